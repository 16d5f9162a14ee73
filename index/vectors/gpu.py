"""FAISS on a CUDA device: half-precision copies of the segments, behind the one thread that may touch them.

A GPU index is not thread-safe, cannot remove a vector, may ignore a filter, and gives at most 2,048 results.
So it is asked only for the nearest rows of an immutable segment, and the rest is left to `FaissIndex`.
"""

import logging
import queue
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from weakref import WeakSet

import numpy as np

from index.embedder import Vectors
from index.inference.model import first_line
from index.selection import NO_IDS, Ids
from index.vectors.device import Device
from index.vectors.segments import Plain, Segment

log = logging.getLogger(__name__)

# A smaller segment is scanned by the CPU sooner than a GPU could be asked.
GPU_FROM = 5000
COPY_STEP = 20_000
# Half precision moves a cosine by less than this, so only neighbours that close may change places.
TOLERANCE = 2e-3
# How often an idle thread frees the copies of segments that are gone.
SWEEP_SECONDS = 5


@dataclass(frozen=True)
class _Request:
    segment: Segment
    query: Vectors
    limit: int
    rows: Future[Ids] = field(default_factory=Future)


class Gpu:
    """Searches on a device, which it tests first. After a fault, `notice` says why it no longer does."""

    def __init__(self, device: Device) -> None:
        self.notice: str | None = None
        self._device = device
        self._held: set[str] = set()
        self._copied: WeakSet[Segment] = WeakSet()
        self._requests: queue.SimpleQueue[_Request | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="faiss-gpu", daemon=True)
        self._thread.start()
        self._test()

    @property
    def working(self) -> bool:
        return self.notice is None

    def search_for(self, segment: Segment, query: Vectors) -> Callable[[int], Ids] | None:
        """A function from a count to that many nearest rows. It gives none once the device has failed."""
        if not self.working or len(segment.ids) < GPU_FROM:
            return None
        return lambda limit: self._ask(segment, query, limit).result()

    def close(self) -> None:
        self.notice = self.notice or "The GPU index is closed."
        self._requests.put(None)
        self._thread.join()

    def _ask(self, segment: Segment, query: Vectors, limit: int) -> Future[Ids]:
        request = _Request(segment, query, limit)
        self._requests.put(request)
        return request.rows

    def _test(self) -> None:
        vectors = np.random.default_rng(0).standard_normal((2000, 64), np.float32)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        segment = Plain.build(np.arange(len(vectors)), vectors)
        queries, depth = vectors[:8], 100
        for query, rows in [(query, self._ask(segment, query, depth)) for query in queries]:
            cosines = vectors @ query
            found, expected = cosines[rows.result()], np.sort(cosines)[::-1][:depth]
            if self.working and not (len(found) == depth and np.allclose(found, expected, atol=TOLERANCE)):
                self._give_up("its results differ from the CPU's")

    def _serve(self) -> None:
        while self._serve_batch():
            self._sweep()
        self._device.close()

    def _sweep(self) -> None:
        """Free the copies of segments that are gone, and after a fault the whole device."""
        if not self.working:
            self._device.close()
        elif gone := self._held - {segment.name for segment in self._copied}:
            self._held -= gone
            with self._giving_up():
                self._device.drop(gone)

    def _serve_batch(self) -> bool:
        """Whatever arrived while the device was busy goes in one call for each segment."""
        try:
            waiting = [self._requests.get(timeout=SWEEP_SECONDS)]
        except queue.Empty:
            return True
        while not self._requests.empty():
            waiting.append(self._requests.get())
        batches = defaultdict(list)
        for request in filter(None, waiting):
            batches[request.segment].append(request)
        for segment, batch in batches.items():
            for request, rows in zip(batch, self._search(segment, batch), strict=True):
                request.rows.set_result(rows[rows >= 0][: request.limit])
        return None not in waiting

    def _search(self, segment: Segment, batch: list[_Request]) -> list[Ids]:
        with self._giving_up():
            if self.working:
                self._copy(segment)
                queries = np.stack([request.query for request in batch])
                return list(self._device.search(segment.name, queries, max(each.limit for each in batch)))
        return [NO_IDS] * len(batch)

    def _copy(self, segment: Segment) -> None:
        if segment.name not in self._held:
            for start in range(0, len(segment.ids), COPY_STEP):
                rows = np.arange(start, min(start + COPY_STEP, len(segment.ids)))
                self._device.add(segment.name, segment.vectors(rows))
            self._held.add(segment.name)
        self._copied.add(segment)

    @contextmanager
    def _giving_up(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # FAISS gives CUDA's errors, out of memory included, no type of their own.
            self._give_up(first_line(error))

    def _give_up(self, cause: str) -> None:
        self.notice = f"Vector search has gone back from the GPU to the CPU: {cause}"
        log.warning(self.notice)
