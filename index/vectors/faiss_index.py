"""A collection's vectors in FAISS: a few immutable segments, and the rule for when to merge them."""

import threading
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace

import numpy as np

from index.embedder import Vectors
from index.selection import NO_IDS, Ids, Selection, positions
from index.vectors.gpu import Gpu
from index.vectors.segments import GRAPH_FROM, Segment

# Bounds the time and the extra memory of one rebuild, whatever the size of the collection.
MAX_SEGMENT = 250_000
# A segment is rebuilt once this share of it is deleted.
MAX_DELETED = 0.25
# Vectors added to a graph between two looks at whether the process is stopping.
BUILD_STEP = 2000


@dataclass(frozen=True)
class FaissIndex:
    """Each change gives a new value that shares segments with the old, so a swap is one assignment."""

    dimensions: int
    gpu: Gpu | None = None
    segments: tuple[Segment, ...] = ()

    @property
    def backend(self) -> str:
        return "faiss-gpu" if self.gpu and self.gpu.working else "faiss"

    @property
    def size(self) -> int:
        return sum(segment.size for segment in self.segments)

    def nearest(self, query: Vectors, selection: Selection, depth: int, *, exact: bool = False) -> Ids:
        ids, scores = [NO_IDS], [np.empty(0, np.float32)]
        for segment in self.segments:
            on_gpu = self.gpu.search_for(segment, query) if self.gpu else None
            shortcut = None if exact else on_gpu or segment.walk_for(query)
            rows = segment.nearest(query, selection, depth, shortcut)
            ids.append(segment.ids[rows])
            scores.append(segment.vectors(rows) @ query)
        found = np.concatenate(ids)
        return found[np.lexsort((found, -np.concatenate(scores)))[:depth]]

    def vectors(self, ids: Ids) -> tuple[Ids, Vectors]:
        ids = np.sort(ids)
        vectors = np.empty((len(ids), self.dimensions), np.float32)
        held = np.zeros(len(ids), np.bool_)
        for segment in self.segments:
            rows, present = positions(segment.ids, ids)
            vectors[present] = segment.vectors(rows[present])
            held |= present
        return ids[held], vectors[held]

    def lacking(self, ids: Ids) -> Ids:
        for segment in self.segments:
            ids = ids[~positions(segment.ids, ids)[1]]
        return ids

    def adding(self, ids: Ids, vectors: Vectors, busy: Collection[Segment] = ()) -> "FaissIndex":
        """Like carrying in a binary counter, so a vector is copied few times. `busy` ones are left alone."""
        if not len(ids):
            return self
        segments = [*self.segments, Segment.build(ids, self.dimensions, [vectors])]
        while len(segments) > 1 and segments[-2] not in busy and not segments[-2].is_graph:
            before, last = (len(segment.ids) for segment in segments[-2:])
            if before > 2 * last or before + last > GRAPH_FROM:
                break
            pair = replace(self, segments=tuple(segments[-2:]))
            both, vectors = pair.vectors(np.concatenate([segment.ids for segment in pair.segments]))
            segments[-2:] = [Segment.build(both, self.dimensions, [vectors])]
        return replace(self, segments=tuple(segments))

    def due_for_rebuild(self, served: Selection) -> list[Segment]:
        """Segments that would be better as one: enough scanned ones for a graph, or one much deleted."""
        live = {segment: segment.allowed(served)[1] for segment in self.segments}
        due = [segment for segment in live if live[segment] < (1 - MAX_DELETED) * len(segment.ids)][:1]
        scanned = [segment for segment in live if not segment.is_graph and segment not in due]
        if sum(live[segment] for segment in scanned) < GRAPH_FROM:
            return due
        total = sum(live[segment] for segment in due)
        graphs = sorted((s for s in live if s.is_graph and s not in due), key=live.__getitem__)
        for segment in [*scanned, *graphs]:
            if total + live[segment] <= MAX_SEGMENT and (not segment.is_graph or live[segment] <= total):
                due.append(segment)
                total += live[segment]
        return due

    def rebuild(self, old: Sequence[Segment], served: Selection, stop: threading.Event) -> Segment:
        """One segment with what is still served of these. Slow, and safe beside searches and additions."""
        ids = np.sort(np.concatenate([segment.ids[segment.allowed(served)[0]] for segment in old]))
        source = replace(self, segments=tuple(old))

        def parts() -> Iterator[Vectors]:
            for start in range(0, len(ids), BUILD_STEP):
                if stop.is_set():
                    raise CancelledError
                yield source.vectors(ids[start : start + BUILD_STEP])[1]

        return Segment.build(ids, self.dimensions, parts(), graph=len(ids) >= GRAPH_FROM)

    def swapping(self, old: Collection[Segment], new: Segment) -> "FaissIndex":
        kept = [segment for segment in self.segments if segment not in old]
        return replace(self, segments=(new, *kept) if len(new.ids) else tuple(kept))
