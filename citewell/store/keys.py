"""Issues keys, and turns one into a caller. Only hashes are stored."""

import hashlib
import secrets
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import LiteralString

from psycopg import sql

from citewell.errors import Forbidden, Invalid, Unauthorized
from citewell.records.users import Scope
from citewell.store.access import ALL_SCOPES, Caller
from citewell.store.database import Connection, Database

_ENDED = "The key is unknown, expired or revoked."


def new_key() -> str:
    return f"cw_{secrets.token_urlsafe(32)}"


def issue(
    connection: Connection,
    user_id: int,
    *,
    label: str,
    scopes: Sequence[Scope] = ALL_SCOPES,
    expires_at: datetime | None = None,
    by: Caller | None = None,
    trusted: bool = False,
) -> str:
    """A key that is made `by` another has no more scopes, lives no longer, and is revoked with it."""
    if by and (beyond := set(scopes) - set(by.scopes)):
        raise Forbidden(f"This key lacks the scope {min(beyond)!r}, so it cannot give it to another.")
    if expires_at is not None and expires_at <= datetime.now(UTC):
        raise Invalid(f"The key would have expired already, at {expires_at.isoformat()}.")
    expires_at = min(filter(None, [expires_at, by.expires_at if by else None]), default=None)
    ancestors = _lineage(connection, by.key_id) if by and by.key_id else []
    key = new_key()
    connection.execute(
        """INSERT INTO api_keys (user_id, sha256, label, scopes, expires_at, ancestors, trusted)
           VALUES (%s, %s, %s, %s, %s, %s, %s)""",
        (user_id, digest(key), label, list(scopes), expires_at, ancestors, trusted),
    )
    return key


def _lineage(connection: Connection, key_id: str) -> list[uuid.UUID]:
    """The key and its ancestors, locked so that revoking one waits for the new key, and then finds it."""
    rows = connection.execute(
        """SELECT k.id, k.revoked_at FROM api_keys own JOIN api_keys k ON k.id = ANY(own.ancestors || own.id)
           WHERE own.id = %s ORDER BY k.created_at FOR SHARE OF k""",
        (key_id,),
    ).fetchall()
    if not rows or any(row.revoked_at for row in rows):
        raise Unauthorized(_ENDED)
    return [row.id for row in rows]


def adopt_configured(connection: Connection, user_id: int, key: str) -> None:
    """Accept the key from the settings, and stop accepting the one that was there before."""
    connection.execute("DELETE FROM api_keys WHERE configured AND sha256 <> %s", (digest(key),))
    connection.execute(
        """INSERT INTO api_keys (user_id, sha256, label, scopes, configured)
           VALUES (%s, %s, 'CITEWELL_ADMIN_KEY', %s, true) ON CONFLICT (sha256) DO NOTHING""",
        (user_id, digest(key), list(ALL_SCOPES)),
    )


@contextmanager
def borrowed(
    database: Database,
    user_id: int,
    *,
    label: str,
    lasting: timedelta,
    key_id: str | None = None,
    read_only: bool = False,
) -> Iterator[str]:
    """A key with which a background job calls the API as its owner. It expires even if the job is killed.

    It is no stronger than `key_id`, the key that asked for the job. Single sign-on has none.
    """
    with database.system() as connection:
        asker = caller_for(connection, user_id, key_id)
        if asker is None:
            raise Unauthorized(
                "The key that asked for this has expired or was revoked, or its user is disabled."
            )
        until = datetime.now(UTC) + lasting
        scopes = [scope for scope in asker.scopes if scope == "read" or not read_only]
        key = issue(connection, user_id, label=label, scopes=scopes, expires_at=until, by=asker)
    try:
        yield key
    finally:
        with database.system() as connection:
            connection.execute("DELETE FROM api_keys WHERE sha256 = %s", (digest(key),))


def caller_for(connection: Connection, user_id: int, key_id: str | None) -> Caller | None:
    """The user as that key would show them, unless it has ended or they are disabled."""
    caller = holder(connection, "SELECT %s::bigint, %s::uuid", user_id, key_id)
    return caller if caller and caller.key_id == key_id else None


def authenticate(database: Database, key: str) -> Caller:
    with database.statement() as connection:
        caller = holder(connection, "SELECT user_id, id FROM api_keys WHERE sha256 = %s", digest(key))
    if caller is None:
        raise Unauthorized(_ENDED)
    return caller


def acting_for(database: Database, front_end: Caller, name: str) -> Caller:
    """The user that a trusted key names, with that key's scope, and so never an administrator.

    Front ends write addresses in lower case. One whom SCIM keeps goes by their present name at the provider.
    """
    proof = """WITH alike AS (
                   SELECT u.id, coalesce(p.name, u.name COLLATE pg_c_utf8) AS name
                   FROM users u LEFT JOIN provisioned p ON p.user_id = u.id AND NOT p.deleted
                   WHERE lower(coalesce(p.name, u.name COLLATE pg_c_utf8)) = lower(%s COLLATE pg_c_utf8)),
               best AS (SELECT id FROM alike WHERE name = %s OR (SELECT count(*) FROM alike) = 1)
               SELECT id, %s::uuid FROM best WHERE (SELECT count(*) FROM best) = 1"""
    with database.statement() as connection:
        caller = holder(connection, proof, name, name, front_end.key_id)
    if caller is None or caller.key_id != front_end.key_id:
        raise Forbidden(
            f"Citewell has no active user {name!r:.200}. Sign in to Citewell once, or ask an administrator.",
            code="unknown_user",
        )
    return caller


def holder(connection: Connection, proof: LiteralString, *values: object) -> Caller | None:
    """Who is calling, given a query that finds a user's id and, unless single sign-on vouched, a key's.

    Nothing is cached, so a revoked key, a disabled user or a lost group takes effect on the next request.
    """
    query = sql.SQL(
        f"""SELECT u.id, u.name, u.admin, u.daily_tokens,
                  k.id::text AS key_id, k.scopes, k.expires_at, k.trusted,
                  ARRAY(SELECT DISTINCT group_name FROM memberships WHERE user_id = u.id ORDER BY 1) AS groups
           FROM ({proof}) AS proof (user_id, key_id)
           JOIN users u ON u.id = proof.user_id LEFT JOIN api_keys k ON k.id = proof.key_id
           WHERE k.revoked_at IS NULL AND NOT u.disabled AND (k.expires_at IS NULL OR k.expires_at > now())"""
    )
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
        trusted=bool(row.trusted),
        daily_tokens=row.daily_tokens,
    )


def digest(key: str) -> bytes:
    # Keys are 256 random bits, so a slow hash would add time to each request and no safety.
    return hashlib.sha256(key.encode()).digest()
