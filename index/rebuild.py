"""One rebuild of FAISS segments, waiting for the builder's thread or running on it."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Executor
from functools import partial
from typing import TYPE_CHECKING

from index.selection import Selection

if TYPE_CHECKING:
    from index.vectors.faiss_index import FaissIndex
    from index.vectors.segments import Segment


class Rebuild:
    """`new` will be the one segment that replaces `old`."""

    def __init__(
        self, builder: Executor, index: "FaissIndex", old: Sequence["Segment"], served: Selection
    ) -> None:
        self.old = old
        self._stop = threading.Event()
        self._build: Callable[[], Segment] | None = partial(index.rebuild, old, served, self._stop)
        self.new = builder.submit(self._run)

    def cancel(self) -> None:
        """Let go of the segments now: an executor holds even a cancelled call until its turn comes."""
        self._stop.set()
        self.old, self._build = (), None

    def _run(self) -> "Segment":
        if (build := self._build) is None:
            raise CancelledError
        return build()
