"""Shares the cores out among searches: one each under load, and two to a search that finds one idle."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import Any, TypeVar

from citewell.turns import Turns

T = TypeVar("T")

# A good part of a search holds the interpreter, so searches on more cores than this would only wait for it.
MOST_BUSY = 6


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Aside:
    """Starts one search's work on a second core, in the order given.

    The function that it returns waits for the work, or does it if it has not begun or there is no such core.
    """

    def __init__(self, helpers: ThreadPoolExecutor | None) -> None:
        self._helpers = helpers
        self._started: list[Future[Any]] = []

    def __call__(self, work: Callable[[], T]) -> Callable[[], T]:
        if self._helpers is None:
            return work
        self._started.append(started := self._helpers.submit(copy_context().run, work))
        return lambda: work() if started.cancel() else started.result()

    def cancel(self) -> None:
        for each in self._started:
            each.cancel()


class Cores:
    def __init__(self, count: int) -> None:
        self._count, self._searches = count, 0
        busy = min(count, MOST_BUSY)
        # One more than the cores, since a search also waits for Postgres, and another that no one user gets.
        self.turns = Turns(busy + 2, share=busy + 1)
        self._helpers = ThreadPoolExecutor(max(1, count // 2), thread_name_prefix="search")
        self._lock = threading.Lock()

    @contextmanager
    def searching(self) -> Iterator[Aside]:
        with self._lock:
            self._searches += 1
            aside = Aside(self._helpers if 2 * self._searches <= self._count else None)
        try:
            yield aside
        finally:
            aside.cancel()
            with self._lock:
                self._searches -= 1

    def close(self) -> None:
        self._helpers.shutdown()
