"""A fixed set of vectors: what every segment offers, and the small kind that is scanned in memory.

Nothing is ever added to or removed from a segment, so searches take no lock, and a GPU can hold a copy.
"""

import uuid
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import faiss
import numpy as np
from numpy.typing import NDArray

from index import checksums
from index.embedder import Vectors
from index.selection import Ids, Mask, Selection, spelt_out


@dataclass(frozen=True, eq=False)
class Allowed:
    """The rows of a segment that a selection admits.

    `edges` go from 0 to the number of rows, and the runs between them are in turn left out and admitted.
    """

    edges: Ids

    @cached_property
    def count(self) -> int:
        return int(np.diff(self.edges)[1::2].sum())

    @property
    def share(self) -> float:
        return self.count / int(self.edges[-1])

    def rows(self) -> Ids:
        return spelt_out(self.edges[1:-1:2], self.edges[2::2])

    def other_rows(self) -> Ids:
        return spelt_out(self.edges[::2], self.edges[1::2])

    def admits(self, rows: Ids) -> Mask:
        return ~(self.edges.searchsorted(rows, "right") & 1).astype(np.bool_)

    @cached_property
    def selector(self) -> Any:
        """For FAISS, or None if every row is admitted."""
        if self.count == self.edges[-1]:
            return None
        mask = np.repeat(np.arange(len(self.edges) - 1) % 2 == 1, np.diff(self.edges))
        return faiss.IDSelectorBitmap(np.packbits(mask, bitorder="little"))


class Segment(ABC):
    """Row `i` is the vector of chunk `ids[i]`, in half precision. `ids` is sorted."""

    def __init__(self, ids: Ids, name: str) -> None:
        self.ids, self.name = ids, name
        self._allowed: WeakKeyDictionary[Selection, Allowed] = WeakKeyDictionary()

    @property
    @abstractmethod
    def size(self) -> int:
        """Bytes of memory."""

    @abstractmethod
    def vectors(self, rows: Ids) -> Vectors: ...

    @abstractmethod
    def scan(self, query: Vectors, allowed: Allowed, depth: int) -> Ids:
        """Rows among which are the `depth` nearest allowed ones, found by comparing them all."""

    @abstractmethod
    def save(self, folder: Path) -> Path:
        """Put the segment in a file that has its name, and its checksum as a suffix."""

    def allowed(self, selection: Selection) -> Allowed:
        if (known := self._allowed.get(selection)) is None:
            # Whole runs, and only those that reach into this segment.
            first, last = selection.edges.searchsorted([self.ids[0], self.ids[-1]], "right")
            edges = self.ids.searchsorted(selection.edges[first - first % 2 : last + last % 2])
            known = self._allowed[selection] = Allowed(np.concatenate([[0], edges, [len(self.ids)]]))
        return known


class Plain(Segment):
    """All in memory, and searched exactly."""

    def __init__(self, ids: Ids, index: Any, name: str) -> None:
        super().__init__(ids, name)
        self._index = index

    @classmethod
    def build(cls, ids: Ids, vectors: Vectors) -> "Plain":
        kind = faiss.ScalarQuantizer.QT_fp16
        index = faiss.IndexScalarQuantizer(vectors.shape[1], kind, faiss.METRIC_INNER_PRODUCT)
        on_one_core()
        index.add(vectors)
        return cls(ids, index, f"plain-{uuid.uuid4().hex}")

    @classmethod
    def read(cls, ids: Ids, path: Path) -> "Plain":
        return cls(ids, faiss.read_index(str(path)), path.stem)

    @property
    def size(self) -> int:
        return len(self.ids) * int(2 * self._index.d + 8)

    def vectors(self, rows: Ids) -> Vectors:
        on_one_core()
        vectors: Vectors = self._index.reconstruct_batch(rows)
        return vectors

    def scan(self, query: Vectors, allowed: Allowed, depth: int) -> Ids:
        if allowed.count <= depth:
            return allowed.rows()
        on_one_core()
        only = allowed.selector and faiss.SearchParameters(sel=allowed.selector)
        rows: NDArray[np.int64] = self._index.search(query[None], depth, params=only)[1][0]
        return rows[rows >= 0]

    def save(self, folder: Path) -> Path:
        draft = folder / f"{self.name}{checksums.DRAFT}"
        faiss.write_index(self._index, str(draft))
        return draft.rename(draft.with_suffix(checksums.suffix(draft)))


def on_one_core() -> None:
    """The setting is each thread's own. A second core would be taken from other searches."""
    faiss.omp_set_num_threads(1)
