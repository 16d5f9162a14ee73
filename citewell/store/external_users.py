"""How someone whom the identity provider vouches for becomes a caller."""

from dataclasses import dataclass
from datetime import datetime

from citewell.errors import Forbidden, Unauthorized
from citewell.store import users
from citewell.store.access import Caller
from citewell.store.database import Database


@dataclass(frozen=True, kw_only=True)
class Claims:
    issuer: str
    subject: str
    name: str
    groups: tuple[str, ...]
    issued_at: datetime


def admit(database: Database, claims: Claims) -> Caller:
    """Make the user on first sight. Their groups are those of the newest token seen, whichever is shown."""
    find = """SELECT id, name, admin, disabled, claims_at FROM users
              WHERE issuer = %(issuer)s AND subject = %(subject)s"""
    with database.system() as connection:
        user = connection.execute(find, vars(claims)).fetchone()
        if user is None:
            connection.execute(
                """INSERT INTO users (name, issuer, subject) VALUES (%(name)s, %(issuer)s, %(subject)s)
                   ON CONFLICT DO NOTHING""",
                vars(claims) | {"name": users.checked_name(claims.name, "user")},
            )
            user = connection.execute(find, vars(claims)).fetchone()
        if user is None:
            # Joining the two would hand that user's documents to whoever can pick a name at the provider.
            raise Forbidden(f"The name {claims.name!r} belongs to another user here.", code="name_taken")
        if user.disabled:
            raise Unauthorized("This user is disabled.")
        groups = users.groups_of(connection, user.id)
        newer = user.claims_at is None or claims.issued_at > user.claims_at
        if newer or (claims.issued_at == user.claims_at and set(groups) != set(claims.groups)):
            connection.execute("UPDATE users SET claims_at = %s WHERE id = %s", (claims.issued_at, user.id))
            users.set_groups(connection, user.id, claims.groups)
            groups = claims.groups
    return Caller(id=user.id, name=user.name, groups=groups, admin=user.admin)
