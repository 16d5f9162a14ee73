"""People, their groups and their keys."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

Scope = Literal["read", "write", "admin"]


@dataclass(frozen=True, kw_only=True)
class User:
    """An `external` user comes from the identity provider, as do `provided_groups`, a part of `groups`."""

    name: str
    groups: tuple[str, ...]
    admin: bool
    disabled: bool = False
    external: bool = False
    provided_groups: tuple[str, ...] = ()
    daily_tokens: int | None = None
    """Their own budget. None leaves it to the server's setting."""
    etag: str | None = None


@dataclass(frozen=True, kw_only=True)
class NewUser(User):
    """A user with their first key. Only its hash is stored, so it is shown this once."""

    key: str


@dataclass(frozen=True, kw_only=True)
class Group:
    name: str
    members: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Key:
    """`descendants` counts the working keys that were made with this one, and would be revoked with it."""

    id: str
    user: str
    label: str
    scopes: tuple[Scope, ...]
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None
    descendants: int
    trusted: bool = False
    """It is a front end's, and reads as whichever user a request names."""
    state: Literal["active", "revoked", "expired", "suspended"] = "active"
    """A `suspended` key is a disabled user's, and works again if they are enabled."""


@dataclass(frozen=True, kw_only=True)
class NewKey(Key):
    """A key with its secret, which is shown this once."""

    key: str
