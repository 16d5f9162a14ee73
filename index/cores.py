"""Shares the cores out among searches: one each under load, and two to a search that finds one idle."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import TypeVar

from citewell.turns import Turns

T = TypeVar("T")

# A good part of a search holds the interpreter, so searches on more cores than this would only wait for it.
MOST_BUSY = 6


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Cores:
    def __init__(self, count: int) -> None:
        self._count, self._running = count, 0
        busy = min(count, MOST_BUSY)
        # One more than the cores, since a search also waits for Postgres, and another that no one user gets.
        self._turns = Turns(busy + 2, share=busy + 1)
        self._idle_helpers = threading.Semaphore(helpers := max(1, count // 2))
        self._helpers = ThreadPoolExecutor(helpers, thread_name_prefix="search")
        self._lock = threading.Lock()

    @contextmanager
    def turn(self) -> Iterator[None]:
        with self._turns.take():
            with self._lock:
                self._running += 1
            try:
                yield
            finally:
                with self._lock:
                    self._running -= 1

    def aside(self, work: Callable[[], T]) -> Callable[[], T]:
        """Start the work now if a core would be idle beside the search that is about to take its turn.

        The function returned waits for the work, or else does it.
        """
        if 2 * (self._running + 1) > self._count or not self._idle_helpers.acquire(blocking=False):
            return work
        started = self._helpers.submit(copy_context().run, work)
        started.add_done_callback(lambda _: self._idle_helpers.release())
        return started.result

    def close(self) -> None:
        self._helpers.shutdown()
