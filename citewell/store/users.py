"""Users and their groups."""

from collections.abc import Sequence
from datetime import datetime

from citewell.errors import Conflict
from citewell.principals import checked_name
from citewell.records.documents import KEEP, Keep
from citewell.records.users import Group, NewUser, Scope, User
from citewell.store import keys, memberships
from citewell.store.access import ALL_SCOPES, Caller
from citewell.store.database import Connection, Database, missing
from citewell.store.etags import etag_of, require_match

FIRST_ADMIN = "admin"


def create(
    database: Database,
    name: str,
    *,
    groups: Sequence[str] = (),
    admin: bool = False,
    scopes: Sequence[Scope] | None = None,
    expires_at: datetime | None = None,
    by: Caller | None = None,
) -> NewUser:
    """`scopes` and `expires_at` are their first key's. By default, those of the key that it is made `by`."""
    scopes = sorted(set(scopes)) if scopes else by.scopes if by else ALL_SCOPES
    with database.system() as connection:
        row = connection.execute(
            "INSERT INTO users (name, admin) VALUES (%s, %s) ON CONFLICT (name) DO NOTHING RETURNING id",
            (checked_name(name, "user"), admin),
        ).fetchone()
        if row is None:
            raise Conflict(f"There already is a user {name!r}.", code="name_taken")
        memberships.set_groups(connection, row.id, "hand", groups)
        key = keys.issue(connection, row.id, label="first key", scopes=scopes, expires_at=expires_at, by=by)
    return NewUser(name=name, groups=tuple(sorted(set(groups))), admin=admin, key=key)


def id_of(connection: Connection, name: str) -> int:
    row = connection.execute("SELECT id FROM users WHERE name = %s", (name,)).fetchone()
    if row is None:
        raise missing("user", name)
    return int(row.id)


def edit(
    database: Database,
    caller: Caller,
    name: str,
    *,
    groups: Sequence[str] | None,
    admin: bool | None,
    disabled: bool | None,
    daily_tokens: int | Keep | None = KEEP,
    if_match: str | None = None,
) -> User:
    """None keeps a field, but clears the budget. No administrator can shut themselves out, so one remains.

    The provider's groups stay as they are, and one that `groups` repeats still ends when the provider says.
    """
    if name == caller.name and (disabled or admin is False):
        raise Conflict(
            "You cannot disable or demote yourself. Ask another administrator.", code="own_account"
        )
    with database.system() as connection:
        user_id = id_of(connection, name)
        connection.execute("SELECT FROM users WHERE id = %s FOR NO KEY UPDATE", (user_id,))
        require_match(if_match, _select(connection, user_id)[0].etag, "user")
        connection.execute(
            "UPDATE users SET admin = coalesce(%s, admin), disabled = coalesce(%s, disabled) WHERE id = %s",
            (admin, disabled, user_id),
        )
        if daily_tokens is not KEEP:
            connection.execute("UPDATE users SET daily_tokens = %s WHERE id = %s", (daily_tokens, user_id))
        [user] = _select(connection, user_id)
        if groups is not None:
            memberships.set_groups(connection, user_id, "hand", set(groups) - set(user.provided_groups))
        return _select(connection, user_id)[0]


def list_all(database: Database) -> list[User]:
    with database.system() as connection:
        return _select(connection, None)


def list_groups(database: Database) -> list[Group]:
    with database.system() as connection:
        rows = connection.execute(
            """SELECT group_name, array_agg(DISTINCT name ORDER BY name) AS members
               FROM memberships JOIN users ON id = user_id GROUP BY group_name ORDER BY group_name"""
        )
        return [Group(name=row.group_name, members=tuple(row.members)) for row in rows]


def ensure_first_admin(database: Database, key: str) -> None:
    """Make the first administrator, or swap their configured key for this one."""
    with database.system() as connection:
        [(user_id,)] = connection.execute(
            """INSERT INTO users (name, admin) VALUES (%s, true)
               ON CONFLICT (name) DO UPDATE SET admin = true, disabled = false RETURNING id""",
            (FIRST_ADMIN,),
        )
        keys.adopt_configured(connection, user_id, key)


def _select(connection: Connection, user_id: int | None) -> list[User]:
    rows = connection.execute(
        """SELECT name, admin, disabled, daily_tokens,
                  subject IS NOT NULL OR EXISTS (SELECT FROM provisioned WHERE user_id = users.id)
                      AS external,
                  ARRAY(SELECT DISTINCT group_name FROM memberships WHERE user_id = id ORDER BY 1) AS groups,
                  ARRAY(SELECT group_name FROM memberships WHERE user_id = id
                        GROUP BY 1 HAVING bool_and(source <> 'hand') ORDER BY 1) AS provided
           FROM users WHERE id = coalesce(%s, id) ORDER BY name""",
        (user_id,),
    )
    return [
        User(
            name=row.name,
            groups=tuple(row.groups),
            admin=row.admin,
            disabled=row.disabled,
            external=row.external,
            provided_groups=tuple(row.provided),
            daily_tokens=row.daily_tokens,
            etag=etag_of(*row),
        )
        for row in rows
    ]
