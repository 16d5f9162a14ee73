"""`map` for a generator whose return value matters."""

from collections.abc import Callable
from collections.abc import Generator as Stream
from contextlib import closing
from typing import TypeVar

Item = TypeVar("Item")
End = TypeVar("End")


def mapped(change: Callable[[Item], Item], stream: Stream[Item, None, End]) -> Stream[Item, None, End]:
    """Closing this closes `stream`."""
    with closing(stream):
        while True:
            try:
                item = next(stream)
            except StopIteration as stop:
                end: End = stop.value
                return end
            yield change(item)
