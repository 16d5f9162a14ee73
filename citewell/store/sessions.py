"""How a browser's token becomes a caller, for no longer than the key that it was traded for."""

import secrets
from datetime import timedelta
from typing import Literal

from citewell.errors import Unauthorized
from citewell.store.access import Caller
from citewell.store.database import Connection, Database
from citewell.store.keys import digest, holder

Kind = Literal["cookie", "link"]


def issue(database: Database, kind: Kind, user_id: int, key_id: str | None, lasting: timedelta) -> str:
    token = secrets.token_urlsafe(32)
    with database.system() as connection:
        connection.execute("DELETE FROM sessions WHERE expires_at <= now()")
        connection.execute(
            """INSERT INTO sessions (sha256, kind, user_id, key_id, expires_at)
               VALUES (%s, %s, %s, %s, now() + %s)""",
            (digest(token), kind, user_id, key_id, lasting),
        )
    return token


def authenticate(database: Database, token: str) -> Caller:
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
    proof = "SELECT user_id, key_id FROM sessions WHERE sha256 = %s AND kind = %s AND expires_at > now()"
    return holder(connection, proof, digest(token), kind)


def _delete(connection: Connection, token: str) -> bool:
    return connection.execute("DELETE FROM sessions WHERE sha256 = %s", (digest(token),)).rowcount == 1
