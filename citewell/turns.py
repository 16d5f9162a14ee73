"""Shares scarce things out by user, and stops work whose caller has left.

A request or a job says once whom it works for. The database pool, the models and the child processes far
below it read that from the context, as the logs read the request's id.
"""

import math
import threading
import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from citewell.errors import Busy, Cancelled

# In place of a user's id, for what Citewell does for itself.
NOBODY = 0
# Each look takes the interpreter from other requests, and one user may have hundreds waiting.
CANCEL_POLL_SECONDS = 0.5


class _Work(NamedTuple):
    user: int
    cancelled: threading.Event | None


_work: ContextVar[_Work] = ContextVar("work", default=_Work(NOBODY, None))  # noqa: B039


@contextmanager
def working_for(user: int, cancelled: threading.Event | None = None) -> Iterator[None]:
    """Count what runs inside against this user, and end its waits and model runs once `cancelled` is set."""
    token = _work.set(_Work(user, cancelled))
    try:
        yield
    finally:
        _work.reset(token)


def current_user() -> int:
    return _work.get().user


def stop_if_cancelled() -> None:
    cancelled = _work.get().cancelled
    if cancelled is not None and cancelled.is_set():
        raise Cancelled("The request was cancelled.")


class Turns:
    """A semaphore of which one user holds at most `share`. A free place goes to whoever holds fewest."""

    def __init__(self, places: int, share: int) -> None:
        self._free, self._share = places, share
        self._held: Counter[int] = Counter()
        # In order of who goes first among users who hold as many.
        self._waiting: dict[int, deque[threading.Event]] = {}
        self._lock = threading.Lock()

    @classmethod
    def at_cores(cls, cores: int) -> "Turns":
        """For work that keeps a core busy: one user gets half of them."""
        return cls(max(2, cores), max(1, cores // 2))

    @contextmanager
    def take(self, seconds: float = math.inf) -> Iterator[None]:
        """Wait for a place. Raises `Cancelled` if the caller leaves meanwhile, and `Busy` after `seconds`."""
        user, granted = current_user(), None
        deadline = time.monotonic() + seconds
        with self._lock:
            if self._free and not self._waiting and self._held[user] < self._share:
                self._hold(user)
            else:
                self._waiting.setdefault(user, deque()).append(granted := threading.Event())
                self._grant()
        try:
            while granted and not granted.wait(min(CANCEL_POLL_SECONDS, seconds)):
                stop_if_cancelled()
                if time.monotonic() > deadline:
                    raise Busy("Too many requests are waiting for their turn. Try again in a moment.")
            yield
        finally:
            with self._lock:
                self._leave(user, granted)
                self._grant()

    def _leave(self, user: int, granted: threading.Event | None) -> None:
        if granted is None or granted.is_set():
            self._free += 1
            _count_out(self._held, user)
        else:
            self._waiting[user].remove(granted)
        if queue := self._waiting.pop(user, None):
            self._waiting[user] = queue

    def _grant(self) -> None:
        while self._free and self._waiting:
            user = min(self._waiting, key=self._held.__getitem__)
            if self._held[user] >= self._share:
                return
            self._waiting[user].popleft().set()
            if not self._waiting[user]:
                del self._waiting[user]
            self._hold(user)

    def _hold(self, user: int) -> None:
        self._held[user] += 1
        self._free -= 1


def _count_out(held: Counter[int], user: int) -> None:
    held[user] -= 1
    if not held[user]:
        del held[user]


class Slots:
    """A bound on work in hand, past which it is refused. A user gets three quarters of what others leave."""

    def __init__(self, count: int, refusal: str) -> None:
        self._free, self._refusal = count, refusal
        self._held: Counter[int] = Counter()
        self._lock = threading.Lock()

    @contextmanager
    def take(self) -> Iterator[None]:
        user = current_user()
        with self._lock:
            if self._held[user] >= 3 * self._free:
                raise Busy(f"{self._refusal} Try again in a moment.")
            self._held[user] += 1
            self._free -= 1
        try:
            yield
        finally:
            with self._lock:
                _count_out(self._held, user)
                self._free += 1


class Pace:
    """Lets each user spend `per_second` of some cost, after a `burst` that needs no wait."""

    def __init__(self, per_second: float, burst: float) -> None:
        self._per_second, self._burst_seconds = per_second, burst / per_second
        self._paid_until: dict[int, float] = {}
        self._lock = threading.Lock()

    def spend(self, cost: float) -> None:
        """Wait until the user can afford it. Raises `Cancelled`, at no cost, if the caller leaves."""
        user, seconds = current_user(), cost / self._per_second
        with self._lock:
            self._paid_until[user] = max(self._paid_until.get(user, 0), time.monotonic()) + seconds
            due = self._paid_until[user] - self._burst_seconds
        try:
            while (left := due - time.monotonic()) > 0:
                stop_if_cancelled()
                time.sleep(min(left, CANCEL_POLL_SECONDS))
        except Cancelled:
            with self._lock:
                self._paid_until[user] -= seconds
            raise
