"""How a browser's token becomes a caller, for no longer than the key that it was traded for."""

import hashlib
import secrets
from datetime import timedelta
from typing import Literal

from citewell.errors import Unauthorized
from citewell.store.access import ALL_SCOPES, Caller
from citewell.store.database import Connection, Database

Kind = Literal["cookie", "link"]


def issue(database: Database, kind: Kind, user_id: int, key_id: str | None, lasting: timedelta) -> str:
    token = secrets.token_urlsafe(32)
    with database.system() as connection:
        connection.execute("DELETE FROM sessions WHERE expires_at <= now()")
        connection.execute(
            """INSERT INTO sessions (sha256, kind, user_id, key_id, expires_at)
               VALUES (%s, %s, %s, %s, now() + %s)""",
            (_hash(token), kind, user_id, key_id, lasting),
        )
    return token


def authenticate(database: Database, token: str) -> Caller:
    """Nothing is cached, so revoking the key or disabling the user takes effect on the next request."""
    with database.system() as connection:
        caller = _holder(connection, "cookie", token)
    if caller is None:
        raise Unauthorized("You have been signed out. Sign in again.", code="signed_out")
    return caller


def redeem(database: Database, token: str) -> Caller:
    """Use up a link. Of two browsers that open it at once, only the one that deletes its row gets in."""
    with database.system() as connection:
        caller = _holder(connection, "link", token)
        if caller is None or not _delete(connection, token):
            raise Unauthorized("This sign-in link was used already, or has expired.", code="stale_link")
    return caller


def end(database: Database, token: str) -> None:
    with database.system() as connection:
        _delete(connection, token)


def _holder(connection: Connection, kind: Kind, token: str) -> Caller | None:
    row = connection.execute(
        """SELECT u.id, u.name, u.admin, k.id::text AS key_id, coalesce(k.scopes, %s) AS scopes,
                  ARRAY(SELECT group_name FROM memberships WHERE user_id = u.id ORDER BY 1) AS groups
           FROM sessions s JOIN users u ON u.id = s.user_id LEFT JOIN api_keys k ON k.id = s.key_id
           WHERE s.sha256 = %s AND s.kind = %s AND least(s.expires_at, k.expires_at) > now()
             AND k.revoked_at IS NULL AND NOT u.disabled""",
        (list(ALL_SCOPES), _hash(token), kind),
    ).fetchone()
    if row is None:
        return None
    return Caller(
        id=row.id,
        name=row.name,
        groups=tuple(row.groups),
        admin=row.admin and "admin" in row.scopes,
        scopes=tuple(row.scopes),
        key_id=row.key_id,
    )


def _delete(connection: Connection, token: str) -> bool:
    return connection.execute("DELETE FROM sessions WHERE sha256 = %s", (_hash(token),)).rowcount == 1


def _hash(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()
