"""People and their keys."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class User:
    name: str
    groups: tuple[str, ...]
    admin: bool
    disabled: bool = False


@dataclass(frozen=True, kw_only=True)
class NewUser(User):
    """A user with their first key. Only its hash is stored, so it is shown this once."""

    key: str
