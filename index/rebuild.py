"""The making of one FAISS segment, waiting for the builder's thread or running on it."""

import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import CancelledError, Executor
from pathlib import Path
from typing import TYPE_CHECKING

from index.embedder import Vectors
from index.selection import Ids

if TYPE_CHECKING:
    from index.vectors.segments import Segment


class Rebuild:
    """`new` will be the one segment of these `parts`, and replaces `old`."""

    def __init__(
        self, builder: Executor, folder: Path, parts: Iterable[tuple[Ids, Vectors]], old: Sequence["Segment"]
    ) -> None:
        self.old = old
        self._stop = threading.Event()
        self._parts: Iterable[tuple[Ids, Vectors]] | None = parts
        self.new = builder.submit(self._run, folder)

    def cancel(self) -> None:
        """Let go of the segments now: an executor holds even a cancelled call until its turn comes."""
        self._stop.set()
        self.old, self._parts = (), None

    def _run(self, folder: Path) -> "Segment | None":
        from index.vectors import faiss_index

        if (parts := self._parts) is None:
            raise CancelledError
        return faiss_index.build_segment(folder, parts, self._stop)
