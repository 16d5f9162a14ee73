"""How a key becomes a caller. Only hashes are stored."""

import hashlib
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import LiteralString

from psycopg import sql

from citewell.errors import Unauthorized
from citewell.records.users import Scope
from citewell.store.access import ALL_SCOPES, Caller
from citewell.store.database import Connection, Database


def new_key() -> str:
    return f"cw_{secrets.token_urlsafe(32)}"


def issue(
    connection: Connection,
    user_id: int,
    *,
    label: str,
    scopes: Sequence[Scope] = ALL_SCOPES,
    expires_at: datetime | None = None,
) -> str:
    key = new_key()
    connection.execute(
        "INSERT INTO api_keys (user_id, sha256, label, scopes, expires_at) VALUES (%s, %s, %s, %s, %s)",
        (user_id, digest(key), label, list(scopes), expires_at),
    )
    return key


def adopt_configured(connection: Connection, user_id: int, key: str) -> None:
    """Accept the key from the settings, and stop accepting the one that was there before."""
    connection.execute("DELETE FROM api_keys WHERE configured AND sha256 <> %s", (digest(key),))
    connection.execute(
        """INSERT INTO api_keys (user_id, sha256, label, scopes, configured)
           VALUES (%s, %s, 'CITEWELL_ADMIN_KEY', %s, true) ON CONFLICT (sha256) DO NOTHING""",
        (user_id, digest(key), list(ALL_SCOPES)),
    )


@contextmanager
def borrowed(database: Database, user_id: int, *, label: str, lasting: timedelta) -> Iterator[str]:
    """A key with which a background job calls the API as its owner. It expires even if the job is killed."""
    with database.system() as connection:
        key = issue(connection, user_id, label=label, expires_at=datetime.now(UTC) + lasting)
    try:
        yield key
    finally:
        with database.system() as connection:
            connection.execute("DELETE FROM api_keys WHERE sha256 = %s", (digest(key),))


def authenticate(database: Database, key: str) -> Caller:
    with database.statement() as connection:
        caller = holder(connection, "SELECT user_id, id FROM api_keys WHERE sha256 = %s", digest(key))
    if caller is None:
        raise Unauthorized("The key is unknown, expired or revoked.")
    return caller


def holder(connection: Connection, proof: LiteralString, *values: object) -> Caller | None:
    """Who is calling, given a query that finds a user's id and, unless single sign-on vouched, a key's.

    Nothing is cached, so a revoked key, a disabled user or a lost group takes effect on the next request.
    """
    query = sql.SQL(
        """SELECT u.id, u.name, u.admin, k.id::text AS key_id, k.scopes, k.expires_at,
                  ARRAY(SELECT group_name FROM memberships WHERE user_id = u.id ORDER BY 1) AS groups
           FROM ({}) AS proof (user_id, key_id)
           JOIN users u ON u.id = proof.user_id LEFT JOIN api_keys k ON k.id = proof.key_id
           WHERE k.revoked_at IS NULL AND NOT u.disabled AND (k.expires_at IS NULL OR k.expires_at > now())"""
    ).format(sql.SQL(proof))
    row = connection.execute(query, values).fetchone()
    if row is None:
        return None
    scopes = ALL_SCOPES if row.key_id is None else tuple(row.scopes)
    return Caller(
        id=row.id,
        name=row.name,
        groups=tuple(row.groups),
        admin=row.admin and "admin" in scopes,
        scopes=scopes,
        key_id=row.key_id,
        expires_at=row.expires_at,
    )


def digest(key: str) -> bytes:
    # Keys are 256 random bits, so a slow hash would add time to each request and no safety.
    return hashlib.sha256(key.encode()).digest()
