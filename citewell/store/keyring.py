"""Lists, makes, rotates and revokes keys. No key can make one that outranks or outlives it."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from citewell.errors import Conflict, Forbidden, Invalid
from citewell.records.users import Key, NewKey, Scope
from citewell.store import keys, users
from citewell.store.access import Caller
from citewell.store.database import Connection, Database, missing, parse_id

# Each key has a rate limit of its own, so their number needs one too.
MAX_LIVE_KEYS = 100

_CONFIGURED = (
    "This key comes from the server's settings. To replace it, change CITEWELL_ADMIN_KEY or delete admin.key "
    "in the home, and restart."
)
_KEYS = """SELECT k.id::text, u.name AS user, k.label, k.scopes, k.created_at, k.expires_at, k.revoked_at,
                  k.trusted,
                  CASE WHEN k.revoked_at IS NOT NULL THEN 'revoked' WHEN k.expires_at <= now() THEN 'expired'
                       WHEN u.disabled THEN 'suspended' ELSE 'active' END AS state,
                  (SELECT count(*) FROM api_keys made WHERE made.ancestors @> ARRAY[k.id]
                   AND made.revoked_at IS NULL AND coalesce(made.expires_at > now(), true)) AS descendants
           FROM api_keys k JOIN users u ON u.id = k.user_id"""


def list_for(database: Database, caller: Caller, user: str | None) -> list[Key]:
    with database.system() as connection:
        return _select(connection, "k.user_id = %s", _user_id(connection, caller, user))


def create(
    database: Database,
    caller: Caller,
    user: str | None,
    *,
    label: str,
    scopes: Sequence[Scope],
    expires_at: datetime | None,
    trusted: bool = False,
) -> NewKey:
    with database.system() as connection:
        user_id = _user_id(connection, caller, user)
        return _issue(connection, caller, user_id, label, scopes, expires_at, trusted=trusted)


def rotate(database: Database, caller: Caller, key_id: str, *, grace: timedelta) -> NewKey:
    """A new secret with the same label, scopes and expiry. The old one works on for the `grace` period."""
    with database.system() as connection:
        old = _find(connection, caller, key_id)
        if old.revoked_at is not None:
            raise Conflict("A revoked key cannot be rotated. Make a new one.", code="key_revoked")
        user_id = _user_id(connection, caller, old.user)
        new = _issue(connection, caller, user_id, old.label, old.scopes, old.expires_at, trusted=old.trusted)
        _succeed(connection, old.id, new.id)
        connection.execute(
            "UPDATE api_keys SET expires_at = least(expires_at, now() + %s) WHERE id = %s", (grace, old.id)
        )
    return new


def revoke(database: Database, caller: Caller, key_id: str) -> None:
    """End the key, and every key that was made with it, directly or through others."""
    with database.system() as connection:
        key = _find(connection, caller, key_id)
        # Two statements, so that the second sees any key that the first had to wait for.
        for which in ("id = %s", "ancestors @> ARRAY[%s::uuid]"):
            connection.execute(
                f"UPDATE api_keys SET revoked_at = now() WHERE {which} AND revoked_at IS NULL", (key.id,)
            )


def _succeed(connection: Connection, old_id: str, new_id: str) -> None:
    """Put a new key in the old one's place among ancestors, so that revoking the old one spares it."""
    ids = {"old": old_id, "new": new_id}
    connection.execute(
        """UPDATE api_keys new SET ancestors = ARRAY(
               SELECT k.id FROM api_keys k WHERE k.id = ANY(new.ancestors || old.ancestors)
                 AND k.id <> old.id AND old.id <> ALL(k.ancestors))
           FROM api_keys old WHERE old.id = %(old)s AND new.id = %(new)s""",
        ids,
    )
    connection.execute(
        "UPDATE api_keys SET ancestors = ancestors || %(new)s::uuid WHERE ancestors @> ARRAY[%(old)s::uuid]",
        ids,
    )


def _issue(
    connection: Connection,
    caller: Caller,
    user_id: int,
    label: str,
    scopes: Sequence[Scope],
    expires_at: datetime | None,
    *,
    trusted: bool,
) -> NewKey:
    if trusted and not caller.admin:
        raise Forbidden("Only an administrator may make or rotate a trusted key.")
    if trusted and set(scopes) != {"read"}:
        raise Invalid("A trusted key can have only the scope 'read'.")
    live = "k.user_id = %s AND k.revoked_at IS NULL AND coalesce(k.expires_at > now(), true)"
    if len(_select(connection, live, user_id)) >= MAX_LIVE_KEYS:
        raise Conflict(
            f"A user may have {MAX_LIVE_KEYS} working keys. Revoke one first.", code="too_many_keys"
        )
    secret = keys.issue(
        connection,
        user_id,
        label=label,
        scopes=sorted(set(scopes)),
        expires_at=expires_at,
        by=caller,
        trusted=trusted,
    )
    [key] = _select(connection, "k.sha256 = %s", keys.digest(secret))
    return NewKey(**vars(key), key=secret)


def _find(connection: Connection, caller: Caller, key_id: str) -> Key:
    """One that the caller may end. The local stack signs in with the configured key, so that one stays."""
    for key in _select(connection, "k.id = %s", parse_id(key_id, "key")):
        if caller.admin or key.user == caller.name:
            if _select(connection, "k.configured AND k.id = %s", key.id):
                raise Conflict(_CONFIGURED, code="configured_key")
            return key
    raise missing("key", key_id)


def _user_id(connection: Connection, caller: Caller, user: str | None) -> int:
    if user is None or user == caller.name:
        return caller.id
    if not caller.admin:
        raise Forbidden("Only an administrator may manage another user's keys.")
    return users.id_of(connection, user)


def _select(connection: Connection, condition: str, value: object) -> list[Key]:
    rows = connection.execute(f"{_KEYS} WHERE {condition} ORDER BY k.created_at DESC", (value,))
    return [Key(**row._asdict() | {"scopes": tuple(row.scopes)}) for row in rows]
