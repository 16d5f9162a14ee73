"""Which chunks a collection serves, and which of them one search may look at.

A document's chunks get consecutive ids, so both are kept as runs of ids. Their memory, and the work of
following a change, then grow with the number of documents and not with that of chunks.
"""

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
# Memory for remembered selections, for each chunk served: some 80 of them, where documents are long.
SELECTION_BYTES = 24


def unpack(packed: bytes | None) -> Ids:
    """Read `string_agg(int8send(id), '')`, which moves a million ids far faster than a million rows."""
    return np.frombuffer(packed or b"", ">i8").astype(np.int64)


def positions(ordered: Ids, ids: Ids) -> tuple[Ids, Mask]:
    """Where each id stands in a sorted array, and whether it is really there."""
    if not len(ordered):
        return np.zeros(len(ids), np.int64), np.zeros(len(ids), np.bool_)
    places = np.minimum(ordered.searchsorted(ids), len(ordered) - 1)
    return places, ordered[places] == ids


def spelt_out(starts: Ids, stops: Ids) -> Ids:
    """Every number from each start up to its stop."""
    lengths = stops - starts
    numbers: Ids = np.repeat(stops - lengths.cumsum(), lengths) + np.arange(lengths.sum())
    return numbers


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
    """The chunks that a search may return, the keys of their documents, and their share of those served.

    `edges` ascend: the first id of a run, the id after its last, the first of the next run, and so on.
    """

    edges: Ids
    documents: Ids
    share: float

    @cached_property
    def count(self) -> int:
        return int(self.edges[1::2].sum() - self.edges[::2].sum())

    @property
    def ids(self) -> Ids:
        """In order. This takes time and memory for each chunk."""
        return spelt_out(self.edges[::2], self.edges[1::2])

    def admits(self, ids: Ids) -> Mask:
        return (self.edges.searchsorted(ids, "right") & 1).astype(np.bool_)

    def spread(self, most: int) -> Ids:
        """Up to `most` of the ids, evenly from the first to the last."""
        places = np.linspace(0, self.count - 1, min(most, self.count), dtype=np.int64)
        ends = (self.edges[1::2] - self.edges[::2]).cumsum()
        runs = ends.searchsorted(places, "right")
        ids: Ids = self.edges[1::2][runs] - (ends[runs] - places)
        return ids


@dataclass(frozen=True, eq=False)
class Catalog:
    """A generation's served chunks, as ascending runs of ids that each belong to one document."""

    starts: Ids = field(default_factory=NO_IDS.copy)
    stops: Ids = field(default_factory=NO_IDS.copy)
    documents: Ids = field(default_factory=NO_IDS.copy)
    _selections: OrderedDict[bytes, Selection] = field(default_factory=OrderedDict, repr=False)
    _lock: threading.Lock = field(default_factory=threading.Lock, repr=False)

    @classmethod
    def of(cls, ids: Ids, documents: Ids) -> "Catalog":
        """From ascending ids, each with its document's key."""
        if not len(ids):
            return cls()
        breaks = (np.diff(ids) != 1) | (np.diff(documents) != 0)
        first, last = np.append(True, breaks), np.append(breaks, True)
        return cls(ids[first], ids[last] + 1, documents[first])

    @cached_property
    def count(self) -> int:
        return int(self.stops.sum() - self.starts.sum())

    @cached_property
    def everything(self) -> Selection:
        return Selection(_edges(self.starts, self.stops), self.documents, 1.0)

    @property
    def size(self) -> int:
        """Bytes of memory, at most."""
        return 5 * self.starts.nbytes + SELECTION_BYTES * self.count

    def select(self, scope: Scope) -> Selection:
        if not len(self.starts) or (scope.inverted and not len(scope.keys)):
            return self.everything
        with self._lock:
            if (selection := self._selections.get(scope.digest)) is not None:
                self._selections.move_to_end(scope.digest)
                return selection
        part = self._keeping(np.isin(self.documents, scope.keys, invert=scope.inverted))
        selection = Selection(_edges(part.starts, part.stops), part.documents, part.count / self.count)
        self._remember(scope.digest, selection)
        return selection

    def documents_of(self, ids: Ids) -> Ids:
        return self.documents[self.stops.searchsorted(ids, "right")]

    def part(self, documents: Ids) -> "Catalog":
        """The chunks of these documents."""
        return self._keeping(np.isin(self.documents, documents))

    def replacing(self, documents: Ids, by: "Catalog") -> "Catalog":
        """This catalog with other chunks for those documents. Itself, if they are the same chunks."""
        replaced = np.isin(self.documents, documents)
        if not len(self._keeping(replaced).differences(by)):
            return self
        kept = self._keeping(~replaced)
        places = kept.starts.searchsorted(by.starts)
        starts, stops, keys = np.insert(kept.runs, places, by.runs, axis=1)
        return Catalog(starts, stops, keys)

    def differences(self, other: "Catalog") -> Ids:
        """The keys of the documents whose chunks are not the same in both."""
        return np.union1d(self._not_in(other), other._not_in(self))

    @property
    def runs(self) -> tuple[Ids, Ids, Ids]:
        return self.starts, self.stops, self.documents

    def _not_in(self, other: "Catalog") -> Ids:
        places, shared = positions(other.starts, self.starts)
        shared[shared] = other.stops[places[shared]] == self.stops[shared]
        return self.documents[~shared]

    def _keeping(self, runs: Mask) -> "Catalog":
        return Catalog(self.starts[runs], self.stops[runs], self.documents[runs])

    def _remember(self, digest: bytes, selection: Selection) -> None:
        def size(each: Selection) -> int:
            # While it lives, the vector segments keep a bit for each chunk, and their own copy of its runs.
            return 2 * each.edges.nbytes + each.documents.nbytes + self.count // 8

        with self._lock:
            self._selections[digest] = selection
            held = sum(map(size, self._selections.values()))
            while held > SELECTION_BYTES * self.count and len(self._selections) > 1:
                held -= size(self._selections.popitem(last=False)[1])


def _edges(starts: Ids, stops: Ids) -> Ids:
    """Runs that touch become one."""
    edges = np.stack([starts, stops], axis=1).ravel()
    kept = np.ones(len(edges), np.bool_)
    kept[1:-1] = np.repeat(stops[:-1] != starts[1:], 2)
    return edges[kept]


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
