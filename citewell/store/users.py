"""Who the users are, and which groups they are in."""

import re
from collections.abc import Sequence

from citewell.errors import Conflict, Invalid
from citewell.records.users import NewUser, User
from citewell.store import keys
from citewell.store.database import Connection, Database

FIRST_ADMIN = "admin"
NAME = re.compile(r"\w(?:[\w .@+'-]{0,126}[\w.])?")


def create(database: Database, name: str, *, groups: Sequence[str] = (), admin: bool = False) -> NewUser:
    with database.system() as connection:
        row = connection.execute(
            "INSERT INTO users (name, admin) VALUES (%s, %s) ON CONFLICT (name) DO NOTHING RETURNING id",
            (checked_name(name, "user"), admin),
        ).fetchone()
        if row is None:
            raise Conflict(f"There already is a user {name!r}.", code="name_taken")
        set_groups(connection, row.id, groups)
        key = keys.issue(connection, row.id, label="first key")
    return NewUser(name=name, groups=tuple(sorted(set(groups))), admin=admin, key=key)


def set_groups(connection: Connection, user_id: int, groups: Sequence[str]) -> None:
    names = sorted({checked_name(group, "group") for group in groups})
    connection.execute("DELETE FROM memberships WHERE user_id = %s", (user_id,))
    connection.execute("INSERT INTO memberships SELECT %s, unnest(%s::text[])", (user_id, names))


def list_all(database: Database) -> list[User]:
    with database.system() as connection:
        rows = connection.execute(
            """SELECT name, admin, disabled,
                      ARRAY(SELECT group_name FROM memberships WHERE user_id = id ORDER BY 1) AS groups
               FROM users ORDER BY name"""
        )
        return [User(**{**row._asdict(), "groups": tuple(row.groups)}) for row in rows]


def ensure_first_admin(database: Database, key: str) -> None:
    """Make the first administrator, or swap their configured key for this one."""
    with database.system() as connection:
        [(user_id,)] = connection.execute(
            """INSERT INTO users (name, admin) VALUES (%s, true)
               ON CONFLICT (name) DO UPDATE SET admin = true RETURNING id""",
            (FIRST_ADMIN,),
        )
        keys.adopt_configured(connection, user_id, key)


def checked_name(name: str, what: str) -> str:
    if not NAME.fullmatch(name):
        raise Invalid(
            f"{name!r} cannot name a {what}: use up to 128 letters, digits, spaces and . _ @ + ' -",
            code="invalid_name",
        )
    return name


def checked_principals(entries: Sequence[str]) -> list[str]:
    """A `readers` or `writers` list. It may name people and groups that don't exist yet."""
    for entry in entries:
        kind, _, name = entry.partition(":")
        if kind not in ("user", "group"):
            raise Invalid(f"{entry!r} must be user:NAME or group:NAME.", code="invalid_principal")
        checked_name(name, kind)
    return list(dict.fromkeys(entries))
