"""A collection's vectors in FAISS: a few immutable segments, and the rule for when to merge them."""

import itertools
import threading
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from index.embedder import Vectors
from index.selection import NO_IDS, Ids, Selection, overfetch, positions
from index.vectors.coded import STEP, Coded, shortlists
from index.vectors.gpu import Gpu
from index.vectors.segments import Allowed, Plain, Segment

# Below this, an exact scan takes about a millisecond, and the vectors take 15 MB.
CODED_FROM = 20_000
# Bounds the time and the extra disk of one rebuild, whatever the size of the collection.
MAX_SEGMENT = 1_000_000
# A segment is rebuilt once this share of it is deleted.
MAX_DELETED = 0.25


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
        proposed: dict[Segment, Ids] = {}
        coded: list[tuple[Coded, Allowed]] = []
        for segment in self.segments:
            allowed = segment.allowed(selection)
            if not exact and (rows := self._from_gpu(segment, query, allowed, depth)) is not None:
                proposed[segment] = rows
            elif not exact and isinstance(segment, Coded):
                coded.append((segment, allowed))
            else:
                proposed[segment] = segment.scan(query, allowed, depth)
        proposed.update(zip((segment for segment, _ in coded), shortlists(coded, query, depth), strict=True))
        ids, scores = [NO_IDS], [np.empty(0, np.float32)]
        for segment, rows in proposed.items():
            if len(rows):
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
            if present.all():
                return ids, segment.vectors(rows)
            if present.any():
                vectors[present] = segment.vectors(rows[present])
                held |= present
        return (ids, vectors) if held.all() else (ids[held], vectors[held])

    def lacking(self, ids: Ids) -> Ids:
        for segment in self.segments:
            ids = ids[~positions(segment.ids, ids)[1]]
        return ids

    def adding(self, ids: Ids, vectors: Vectors, busy: Collection[Segment] = ()) -> "FaissIndex":
        """Like carrying in a binary counter, so a vector is copied few times. `busy` ones are left alone."""
        if not len(ids):
            return self
        segments = [*self.segments, Plain.build(ids, vectors)]
        while len(segments) > 1 and segments[-2] not in busy and isinstance(segments[-2], Plain):
            before, last = (len(segment.ids) for segment in segments[-2:])
            if before > 2 * last or before + last > CODED_FROM:
                break
            pair = replace(self, segments=tuple(segments[-2:]))
            segments[-2:] = [Plain.build(*pair.vectors(np.concatenate([each.ids for each in pair.segments])))]
        return replace(self, segments=tuple(segments))

    def due_for_rebuild(self, served: Selection) -> list[Segment]:
        """Segments that would be better as one: enough plain ones to be coded, or one much deleted."""
        live = {segment: segment.allowed(served).count for segment in self.segments}
        due = [segment for segment in live if live[segment] < (1 - MAX_DELETED) * len(segment.ids)][:1]
        plain = [segment for segment in live if isinstance(segment, Plain) and segment not in due]
        if sum(live[segment] for segment in plain) < CODED_FROM:
            return due
        total = sum(live[segment] for segment in due)
        coded = sorted((s for s in live if isinstance(s, Coded) and s not in due), key=live.__getitem__)
        for segment in [*plain, *coded]:
            if total + live[segment] <= MAX_SEGMENT and (segment in plain or live[segment] <= total):
                due.append(segment)
                total += live[segment]
        return due

    def still_served(self, old: Sequence[Segment], served: Selection) -> Iterator[tuple[Ids, Vectors]]:
        """What is left of these segments, in steps and in order of id."""
        ids = np.sort(np.concatenate([segment.ids[segment.allowed(served).rows()] for segment in old]))
        source = replace(self, segments=tuple(old))
        for start in range(0, len(ids), STEP):
            yield source.vectors(ids[start : start + STEP])

    def swapping(self, old: Collection[Segment], new: Segment | None) -> "FaissIndex":
        kept = [segment for segment in self.segments if segment not in old]
        return replace(self, segments=(new, *kept) if new else tuple(kept))

    def _from_gpu(self, segment: Segment, query: Vectors, allowed: Allowed, depth: int) -> Ids | None:
        search = self.gpu.search_for(segment, query) if self.gpu and allowed.count > depth else None
        return overfetch(search, allowed.admits, allowed.share, depth) if search else None


def build_segment(
    folder: Path, parts: Iterable[tuple[Ids, Vectors]], stop: threading.Event
) -> Segment | None:
    """Of the kind that suits how many vectors come. Slow, and safe beside searches and additions."""
    coming, first, count = iter(parts), [], 0
    for part in coming:
        first.append(part)
        if (count := count + len(part[0])) >= CODED_FROM:
            return Coded.build(folder, itertools.chain(first, coming), stop)
    return Plain.build(*map(np.concatenate, zip(*first, strict=True))) if count else None


def read_segment(ids: Ids, path: Path) -> Segment:
    return Coded(ids, path) if path.name.startswith("coded") else Plain.read(ids, path)
