"""One immutable FAISS index: scanned while it is small, and a graph once it is large.

Nothing is ever added to or removed from a segment, so searches take no lock, and a GPU can hold a copy.
"""

import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import faiss
import numpy as np

from index.embedder import Vectors
from index.selection import Ids, Mask, Selection, overfetch, positions

# Below this, a scan takes about as long as a walk of the graph, and it is exact.
GRAPH_FROM = 20_000
# Links for each vector, and the candidates kept while building and while searching: see docs/search.md.
LINKS = 32
BUILD_BREADTH = 80
SEARCH_BREADTH = 256
# A larger graph needs a wider search for the same recall: one candidate for this many of its vectors.
VECTORS_PER_CANDIDATE = 300


@dataclass(frozen=True, eq=False)
class Segment:
    """Row `i` of `index` is the vector of chunk `ids[i]`, in half precision. `ids` is sorted."""

    ids: Ids
    index: Any
    name: str = field(default_factory=lambda: uuid.uuid4().hex)
    _masks: WeakKeyDictionary[Selection, tuple[Mask, int]] = field(default_factory=WeakKeyDictionary)

    @classmethod
    def build(cls, ids: Ids, dimensions: int, parts: Iterable[Vectors], *, graph: bool = False) -> "Segment":
        kind = faiss.ScalarQuantizer.QT_fp16
        if graph:
            index = faiss.IndexHNSWSQ(dimensions, kind, LINKS, faiss.METRIC_INNER_PRODUCT)
            index.hnsw.efConstruction = BUILD_BREADTH
            # Half precision has nothing to learn, but the graph asks to be trained all the same.
            index.is_trained = True
        else:
            index = faiss.IndexScalarQuantizer(dimensions, kind, faiss.METRIC_INNER_PRODUCT)
        # The setting is each thread's own. A second core would be taken from searches.
        faiss.omp_set_num_threads(1)
        for vectors in parts:
            index.add(vectors)
        return cls(ids, index)

    @classmethod
    def read(cls, ids: Ids, path: Path) -> "Segment":
        return cls(ids, faiss.read_index(str(path)), path.stem)

    def write(self, path: Path) -> None:
        faiss.write_index(self.index, str(path))

    @property
    def is_graph(self) -> bool:
        return isinstance(self.index, faiss.IndexHNSW)

    @property
    def size(self) -> int:
        """Bytes of memory."""
        return len(self.ids) * int(2 * self.index.d + 8 + (8 * LINKS + 16 if self.is_graph else 0))

    def allowed(self, selection: Selection) -> tuple[Mask, int]:
        """Which rows the selection admits, and how many."""
        if (known := self._masks.get(selection)) is None:
            if len(selection.ids) < len(self.ids):
                rows, present = positions(self.ids, selection.ids)
                mask = np.zeros(len(self.ids), np.bool_)
                mask[rows[present]] = True
            else:
                mask = selection.admits(self.ids)
            known = self._masks[selection] = (mask, int(np.count_nonzero(mask)))
        return known

    def nearest(
        self, query: Vectors, selection: Selection, depth: int, unfiltered: Callable[[int], Ids] | None
    ) -> Ids:
        """The rows of the nearest selected vectors. `unfiltered` is a quicker way to the nearest of all."""
        mask, count = self.allowed(selection)
        if count <= depth:
            return np.flatnonzero(mask)
        faiss.omp_set_num_threads(1)
        # A graph searched under a filter loses its way without a sign. Counting what survives shows it.
        if (
            unfiltered
            and (rows := overfetch(unfiltered, mask.__getitem__, count / len(mask), depth)) is not None
        ):
            return rows
        bitmap = np.packbits(mask, bitorder="little")
        only = faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bitmap)) if count < len(mask) else None
        return _rows(self._storage.search(query[None], depth, params=only))

    def walk_for(self, query: Vectors) -> Callable[[int], Ids] | None:
        """A function from a count to about that many nearest rows, if there is a graph to walk."""
        return partial(self._walk, query) if self.is_graph else None

    def vectors(self, rows: Ids) -> Vectors:
        faiss.omp_set_num_threads(1)
        vectors: Vectors = self._storage.reconstruct_batch(rows)
        return vectors

    @property
    def _storage(self) -> Any:
        return self.index.storage if self.is_graph else self.index

    def _walk(self, query: Vectors, limit: int) -> Ids:
        breadth = max(limit, SEARCH_BREADTH, len(self.ids) // VECTORS_PER_CANDIDATE)
        return _rows(
            self.index.search(query[None], limit, params=faiss.SearchParametersHNSW(efSearch=breadth))
        )


def _rows(result: tuple[Vectors, Ids]) -> Ids:
    rows: Ids = result[1][0]
    return rows[rows >= 0]
