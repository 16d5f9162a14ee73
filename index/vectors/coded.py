"""A large segment: short codes in memory propose rows, and the vectors on disk give their true scores.

The rows are sorted into lists around centroids. A row's code spends four bits on each pair of dimensions of
what its centroid leaves over, which FAISS's fast scan looks up in SIMD registers. The recall that these
constants give is in docs/results/speed.md.
"""

import math
import mmap
import struct
import threading
import uuid
import weakref
from collections.abc import Iterable, Sequence
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from index import checksums
from index.embedder import Vectors
from index.selection import NO_IDS, Ids
from index.vectors.segments import Allowed, Segment, on_one_core

# Of `n` allowed vectors, a search reads the codes of this many times the root of `n`: 40% of 100,000.
BREADTH = 128
# How many rows are scored from disk for each that is wanted. Among more vectors than `CROWDED` the best lie
# closer together than codes can tell, so it then grows with the root of their number.
RESCORED, CROWDED = 2, 1_000_000
# Up to this many allowed vectors are read from disk sooner than their codes are found among the others.
SCANNED_UP_TO = 3000
# Further samples and rounds lengthen a build, and did not raise recall.
SAMPLES_PER_LIST, CODEBOOK_SAMPLES, ROUNDS = 40, 4096, 6
# Rows that are held in 32 bits at once.
STEP = 10_000
# The kernel maps 64 KB around each row that is read, and counts it as this process's until it is given back.
MAPPED_PER_ROW, MOST_MAPPED = 64 << 10, 128 << 20
# What ends the file, after the vectors and the codes: the number of dimensions.
_TRAILER = struct.Struct("<I")


def bytes_per_vector(dimensions: int) -> int:
    """Its code, its chunk's id, its row, and its list."""
    return (_subspaces(dimensions) + 1) // 2 + 8 + 8 + 2


class Coded(Segment):
    """Its file is mapped, so it stays whole even if that is deleted."""

    def __init__(self, ids: Ids, path: Path) -> None:
        super().__init__(ids, path.stem)
        self._path, self._suffix = path, path.suffix
        with path.open("rb") as file:
            self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            [dimensions] = _TRAILER.unpack(self._map[-_TRAILER.size :])
            file.seek(2 * dimensions * len(ids))
            self._index = faiss.read_index(faiss.PyCallbackIOReader(file.read))
        self._map.madvise(mmap.MADV_RANDOM)
        self._halves = np.frombuffer(self._map, np.uint8, 2 * dimensions * len(ids)).reshape(len(ids), -1)
        self._decoder = faiss.ScalarQuantizer(dimensions, faiss.ScalarQuantizer.QT_fp16)
        self._rows_read = 0
        self.centroids: Vectors = self._index.quantizer.reconstruct_n(0, self._index.nlist)
        self._lists = np.empty(len(ids), np.uint16)
        for number in range(len(self.centroids)):
            if size := self._index.invlists.list_size(number):
                self._lists[faiss.rev_swig_ptr(self._index.invlists.get_ids(number), size)] = number
        self._sizes = np.bincount(self._lists, minlength=len(self.centroids))
        self._counts: weakref.WeakKeyDictionary[Allowed, Ids] = weakref.WeakKeyDictionary()

    @classmethod
    def build(cls, folder: Path, parts: Iterable[tuple[Ids, Vectors]], stop: threading.Event) -> "Coded":
        """From ids and vectors in order of id, of which only a step's worth are in memory at a time."""
        draft = folder / f"coded-{uuid.uuid4().hex}{checksums.DRAFT}"
        try:
            segment = cls(_write(draft, parts, stop), draft)
            segment._suffix = checksums.suffix(draft)
        except BaseException:
            draft.unlink(missing_ok=True)
            raise
        # For a segment that is replaced before it is ever saved.
        weakref.finalize(segment, draft.unlink, missing_ok=True)
        return segment

    @property
    def size(self) -> int:
        return len(self.ids) * bytes_per_vector(self.centroids.shape[1]) + 2 * self.centroids.nbytes

    def vectors(self, rows: Ids) -> Vectors:
        on_one_core()
        vectors: Vectors = self._decoder.decode(self._halves.take(rows, axis=0))
        self._rows_read += len(rows)
        if min(self._rows_read * MAPPED_PER_ROW, len(self._map)) > MOST_MAPPED:
            # The pages stay in the kernel's cache for as long as it has room.
            self._rows_read = 0
            self._map.madvise(mmap.MADV_DONTNEED)
        return vectors

    def scan(self, query: Vectors, allowed: Allowed, depth: int) -> Ids:
        rows = allowed.rows()
        if len(rows) <= depth:
            return rows
        steps = range(0, len(rows), STEP)
        scores = np.concatenate([self.vectors(rows[start : start + STEP]) @ query for start in steps])
        return rows[np.argpartition(-scores, depth)[:depth]]

    def save(self, folder: Path) -> Path:
        self._path = self._path.rename(folder / f"{self.name}{self._suffix}")
        return self._path

    def counts(self, allowed: Allowed) -> Ids:
        """How many allowed rows each list holds."""
        if (counts := self._counts.get(allowed)) is None:
            is_most = allowed.share > 0.5
            fewer = self._lists[allowed.other_rows() if is_most else allowed.rows()]
            counts = np.bincount(fewer, minlength=len(self._sizes))
            counts = self._counts[allowed] = self._sizes - counts if is_most else counts
        return counts

    def estimate(self, query: Vectors, allowed: Allowed, lists: int, limit: int) -> tuple[Vectors, Ids]:
        """The scores and rows of the best allowed codes in that many nearest lists. A row of -1 is none."""
        on_one_core()
        options = faiss.SearchParametersIVF(nprobe=lists, sel=allowed.selector)
        scores, rows = self._index.search(query[None], limit, params=options)
        return scores[0], rows[0]


def shortlists(parts: Sequence[tuple[Coded, Allowed]], query: Vectors, depth: int) -> list[Ids]:
    """For each segment, the rows to score. The lists of all compete, so one of other topics costs little."""
    count = sum(allowed.count for _, allowed in parts)
    limit = int(RESCORED * depth * math.sqrt(max(1, count / CROWDED)))
    if count <= max(SCANNED_UP_TO, limit):
        return [segment.scan(query, allowed, depth) for segment, allowed in parts]
    nearness = [segment.centroids @ query for segment, _ in parts]
    together = np.concatenate(nearness)
    order = np.argsort(-together)
    reached = np.concatenate([segment.counts(allowed) for segment, allowed in parts])[order].cumsum()
    farthest = together[order[reached.searchsorted(min(count, max(BREADTH * math.sqrt(count), limit)))]]
    found = [
        segment.estimate(query, allowed, lists, limit)
        if (lists := int(np.count_nonzero(near >= farthest)))
        else (np.empty(0, np.float32), NO_IDS)
        for (segment, allowed), near in zip(parts, nearness, strict=True)
    ]
    least = np.sort(np.concatenate([scores for scores, _ in found]))[-limit]
    return [rows[(scores >= least) & (rows >= 0)] for scores, rows in found]


def _write(path: Path, parts: Iterable[tuple[Ids, Vectors]], stop: threading.Event) -> Ids:
    """The vectors in half precision, then their codes, then the trailer. Gives the ids."""
    ids = []
    with path.open("w+b") as file:
        for part, vectors in parts:
            _stop_if(stop)
            dimensions = vectors.shape[1]
            halver = faiss.ScalarQuantizer(dimensions, faiss.ScalarQuantizer.QT_fp16)
            on_one_core()
            file.write(halver.compute_codes(vectors))
            ids.append(part)
        count = sum(map(len, ids))

        def read(first: int, rows: int) -> Vectors:
            file.seek(2 * dimensions * first)
            halves = np.frombuffer(file.read(2 * dimensions * rows), np.uint8)
            vectors: Vectors = halver.decode(halves.reshape(-1, 2 * dimensions))
            return vectors

        lists = math.isqrt(count)
        chosen = np.random.default_rng(0).permutation(count)[: SAMPLES_PER_LIST * lists]
        index = _trained(np.concatenate([read(row, 1) for row in chosen.tolist()]), lists)
        for first in range(0, count, STEP):
            _stop_if(stop)
            index.add(read(first, STEP))
        file.seek(2 * dimensions * count)
        faiss.write_index(index, faiss.PyCallbackIOWriter(file.write))
        file.write(_TRAILER.pack(dimensions))
    return np.concatenate(ids)


def _trained(sample: Vectors, lists: int) -> Any:
    dimensions = sample.shape[1]
    clustering = faiss.Kmeans(dimensions, lists, niter=ROUNDS, spherical=True, min_points_per_centroid=1)
    clustering.train(sample)
    centroids = faiss.IndexFlatIP(dimensions)
    centroids.add(clustering.centroids)
    index = faiss.IndexIVFPQFastScan(
        centroids, dimensions, lists, _subspaces(dimensions), 4, faiss.METRIC_INNER_PRODUCT
    )
    index.by_residual = True
    index.pq.cp.niter, index.pq.cp.min_points_per_centroid = ROUNDS, 1
    index.train(sample[:CODEBOOK_SAMPLES])
    return index


def _subspaces(dimensions: int) -> int:
    return dimensions if dimensions % 2 else dimensions // 2


def _stop_if(stop: threading.Event) -> None:
    if stop.is_set():
        raise CancelledError
