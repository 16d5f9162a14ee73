"""Which chunks a collection serves, and which of them one search may look at."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int64]
Mask = NDArray[np.bool_]
NO_IDS: Ids = np.empty(0, np.int64)

# Past this many results, a graph or a heap is slower than scoring just the chunks that are allowed.
MAX_OVERFETCH = 1000
# Allowed chunks are seldom spread evenly through a ranking, so ask for half as many again.
OVERFETCH_MARGIN = 1.5
# Memory for remembered selections, for each chunk served: 7 that allow nearly all, or some 60 narrow ones.
SELECTION_BYTES = 64


def unpack(packed: bytes | None) -> Ids:
    """Read `string_agg(int8send(id), '')`, which moves a million ids far faster than a million rows."""
    return np.frombuffer(packed or b"", ">i8").astype(np.int64)


def positions(ordered: Ids, ids: Ids) -> tuple[Ids, Mask]:
    """Where each id stands in a sorted array, and whether it is really there."""
    if not len(ordered):
        return np.zeros(len(ids), np.int64), np.zeros(len(ids), np.bool_)
    places = np.minimum(np.searchsorted(ordered, ids), len(ordered) - 1)
    return places, ordered[places] == ids


@dataclass(frozen=True, eq=False)
class Scope:
    """The documents that a caller's access and filter leave, as of a change: `keys`, or all but `keys`."""

    change: int
    keys: Ids
    inverted: bool

    @cached_property
    def digest(self) -> bytes:
        """Equal for callers who see the same documents, so that they share one selection."""
        return hashlib.sha256(bytes([self.inverted]) + np.sort(self.keys).tobytes()).digest()


@dataclass(frozen=True, eq=False)
class Selection:
    """The sorted ids of the chunks that a search may return, and their share of those served."""

    ids: Ids
    share: float

    def admits(self, ids: Ids) -> Mask:
        return positions(self.ids, ids)[1]


@dataclass(frozen=True, eq=False)
class Catalog:
    """The sorted ids of a generation's served chunks, each with its document's key."""

    ids: Ids = field(default_factory=NO_IDS.copy)
    documents: Ids = field(default_factory=NO_IDS.copy)
    _selections: OrderedDict[bytes, Selection] = field(default_factory=OrderedDict, repr=False)
    _lock: threading.Lock = field(default_factory=threading.Lock, repr=False)

    @cached_property
    def everything(self) -> Selection:
        return Selection(self.ids, 1.0)

    @property
    def size(self) -> int:
        """Bytes of memory, at most."""
        return self.ids.nbytes + self.documents.nbytes + SELECTION_BYTES * len(self.ids)

    def select(self, scope: Scope) -> Selection:
        if not len(self.ids) or (scope.inverted and not len(scope.keys)):
            return self.everything
        if (selection := self._selections.get(scope.digest)) is None:
            ids = self.ids[np.isin(self.documents, scope.keys, invert=scope.inverted)]
            selection = Selection(ids, len(ids) / len(self.ids))
        self._remember(scope.digest, selection)
        return selection

    def documents_of(self, ids: Ids) -> Ids:
        return self.documents[positions(self.ids, ids)[0]]

    def replacing(self, documents: Ids, by: "Catalog") -> "Catalog":
        """This catalog with other chunks for those documents. Itself, if they are the same chunks."""
        replaced = np.isin(self.documents, documents)
        if np.array_equal(self.ids[replaced], by.ids):
            return self
        ids, keys = self.ids[~replaced], self.documents[~replaced]
        places = np.searchsorted(ids, by.ids)
        return Catalog(np.insert(ids, places, by.ids), np.insert(keys, places, by.documents))

    def _remember(self, digest: bytes, selection: Selection) -> None:
        def size(each: Selection) -> int:
            # While it lives, the FAISS segments keep a mask for it, of one byte a chunk.
            return each.ids.nbytes + len(self.ids)

        with self._lock:
            self._selections[digest] = selection
            self._selections.move_to_end(digest)
            held = sum(map(size, self._selections.values()))
            while held > SELECTION_BYTES * len(self.ids):
                held -= size(self._selections.popitem(last=False)[1])


def overfetch(
    best: Callable[[int], Ids], admits: Callable[[Ids], Mask], share: float, depth: int
) -> Ids | None:
    """The best `depth` allowed ids, from an index that knows no filter. None if that cannot fill the page.

    `share` is how much of the index is allowed. On None, the caller scores the allowed ids themselves.
    """
    wanted = depth if share == 1 else depth * OVERFETCH_MARGIN
    if share * MAX_OVERFETCH < wanted:
        return None
    ids = best(int(wanted / share))
    ids = ids[admits(ids)]
    return ids[:depth] if len(ids) >= depth else None
