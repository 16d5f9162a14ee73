"""Is a home's stack up, and is anyone still using it?

Three file locks say so. The kernel releases them however a process ends, so none is ever stale.

- `gate` is held while a command joins or starts the stack, so that two never both start one.
- `owner` is held by the supervisor for as long as it lives.
- `users` is shared by the commands at work. A temporary stack stops once it can have this lock alone.
"""

import fcntl
import json
from dataclasses import asdict, dataclass
from typing import IO, Literal

from cli.stack.home import Home, write_private

Lock = IO[bytes]


@dataclass(frozen=True)
class Running:
    """What the supervisor tells other commands, from when the stack is ready until it starts to stop."""

    pid: int
    temporary: bool
    url: str
    key: str
    database_url: str
    broker_url: str


def open_lock(home: Home, name: Literal["gate", "owner", "users"]) -> Lock:
    """Closing it releases it."""
    return (home.run / f"{name}.lock").open("ab")


def try_lock(lock: Lock, mode: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(lock, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def try_to_own(home: Home, owner: Lock) -> bool:
    """Become the home's supervisor unless it has one. Call this inside the gate."""
    if not try_lock(owner):
        return False
    withdraw(home)
    return True


def has_users(home: Home) -> bool:
    with open_lock(home, "users") as users:
        # Where it cannot even be shared, the holder is a supervisor on its way out.
        return not try_lock(users) and try_lock(users, fcntl.LOCK_SH)


def announce(home: Home, running: Running) -> None:
    write_private(home.run / "stack.json", json.dumps(asdict(running)))


def withdraw(home: Home) -> None:
    (home.run / "stack.json").unlink(missing_ok=True)


def announced(home: Home) -> Running | None:
    """The last announcement. A killed supervisor leaves its own behind, so look at `owner` first."""
    try:
        return Running(**json.loads((home.run / "stack.json").read_text()))
    except FileNotFoundError:
        return None


def running(home: Home) -> Running | None:
    """The stack that is up now, for those who only look."""
    if announced(home) is None:
        return None
    with open_lock(home, "owner") as owner:
        return None if try_lock(owner, fcntl.LOCK_SH) else announced(home)
