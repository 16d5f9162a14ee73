"""One generation's indexes in this process, and the steps that bring them up to Postgres."""

import logging
import shutil
import threading
import time
from concurrent.futures import CancelledError, Executor, Future
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from citewell.errors import Unavailable
from citewell.store.database import Database
from index import snapshot, sources
from index.keyword.bm25 import KeywordIndex, KeywordView
from index.rebuild import Rebuild
from index.selection import NO_IDS, Catalog
from index.sources import Changes, Source
from index.vectors import VectorIndex, postgres

if TYPE_CHECKING:
    from index.vectors.faiss_index import FaissIndex
    from index.vectors.gpu import Gpu

log = logging.getLogger(__name__)

# New vectors of more bytes than this are coded by the builder as they come, and never held in memory.
STREAMED_BYTES = 200_000_000
# After a segment could not be written, as on a full disk.
RETRY_SECONDS = 60
# What an open collection costs however small: a thread and the maps of its files.
OPEN_BYTES = 2 << 20


@dataclass(frozen=True)
class Surroundings:
    """What the replicas of one process share. `builder` runs one slow rebuild at a time.

    A search needs one of the `seats` to wait for an index that is being built.
    """

    database: Database
    faiss: bool
    gpu: "Gpu | None"
    memory: int
    builder: Executor
    seats: threading.Semaphore


@dataclass(frozen=True)
class View:
    """All that a search needs, as of one change. Nothing in it is ever altered."""

    change: int
    catalog: Catalog
    keywords: KeywordView
    vectors: VectorIndex
    notice: str | None
    size: int


class Replica:
    """For one thread at a time. It starts from the folder's snapshot, if there is one."""

    def __init__(self, source: Source, folder: Path, around: Surroundings, stop: threading.Event) -> None:
        self.folder = folder
        self._source, self._around, self._stop = source, around, stop
        self._dimensions = source.generation.recipe.dimensions
        self._change, self._catalog, self._faiss = 0, Catalog(), self._empty_faiss()
        self._unfetched = NO_IDS
        # Those that the builder is fetching.
        self._streamed, self._streamed_from = NO_IDS, STREAMED_BYTES // (2 * self._dimensions)
        self._rebuild: Rebuild | None = None
        self._build_after = 0.0
        self._graph: Future[bool] | None = None
        self._unsaved = False
        # The keyword index may be ahead of the snapshot, so the first changes may be ones that it has seen.
        saved = snapshot.load(folder) if self.intact else None
        self._replaying = saved is not None
        if saved:
            self._restore(saved)
        else:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        self._keywords = KeywordIndex(folder / "keywords", source.language)

    @property
    def intact(self) -> bool:
        return (self.folder / "keywords" / "meta.json").exists()

    @property
    def loading(self) -> bool:
        return len(self._unfetched) + len(self._streamed) > 0

    @property
    def rebuilding(self) -> bool:
        return self._rebuild is not None

    def view(self) -> View:
        vectors: VectorIndex = postgres.PostgresIndex(
            self._around.database, self._source.generation, stands_in=self._faiss is not None
        )
        notice = None
        if self._faiss and not self.loading:
            vectors = self._faiss
        elif self._faiss:
            notice = "FAISS is still loading, so pgvector served this search."
        elif self._around.faiss:
            notice = "This collection is too large for CITEWELL_INDEX_MEMORY_MB, so pgvector serves it."
        size = OPEN_BYTES + self._catalog.size + (self._faiss.size if self._faiss else 0)
        return View(self._change, self._catalog, self._keywords.commit(), vectors, notice, size)

    def catch_up(self) -> None:
        changes = sources.changes_since(self._around.database, self._source, self._change)
        if changes.change < self._change:
            raise ValueError(f"it has seen change {self._change}, and Postgres is at {changes.change}")
        catalog = self._catalog.replacing(changes.documents, changes.served)
        self._index_text(changes)
        self._unsaved |= changes.change != self._change
        self._change, self._catalog, self._replaying = changes.change, catalog, False
        if self._faiss and self._coded_size() > self._around.memory:
            self.abandon()
            self._faiss, self._rebuild, self._unfetched, self._streamed = None, None, NO_IDS, NO_IDS
        if self._faiss:
            lacking = self._faiss.lacking(changes.served.everything.ids)
            self._unfetched = np.sort(np.concatenate([self._unfetched, lacking]), kind="stable")
            self._unfetched = self._unfetched[np.diff(self._unfetched, prepend=-1) > 0]

    def fetch_vectors(self) -> None:
        """Unless there are enough for the builder. A chunk with no vector yet is named by a later change."""
        if self._faiss and not len(self._streamed) and len(self._unfetched) <= self._streamed_from:
            busy = self._rebuild.old if self._rebuild else ()
            for found in sources.vectors_in_batches(self._around.database, self._unfetched, self._dimensions):
                self._faiss = self._faiss.adding(*found, busy=busy)
                self._unsaved |= len(found[0]) > 0
            self._unfetched = NO_IDS

    def tend(self) -> bool:
        """Swap in a finished segment, and start the next one that is due. True if one had finished."""
        if self._faiss is None:
            self._tend_graph()
            return False
        finished = self._rebuild is not None and self._rebuild.new.done()
        if self._rebuild and finished:
            self._faiss = self._swapped(self._faiss, self._rebuild)
        if not self._rebuild and time.monotonic() > self._build_after:
            self._rebuild = self._next_rebuild(self._faiss)
        return finished

    def save(self) -> None:
        if self._unsaved and self.intact:
            try:
                snapshot.save(
                    self.folder, self._change, self._catalog, self._faiss.segments if self._faiss else ()
                )
            except (OSError, RuntimeError) as error:
                log.warning(
                    "No snapshot could be written to %s, so a restart will be slower: %s", self.folder, error
                )
            self._unsaved = False

    def rest(self) -> None:
        self._keywords.rest()

    def abandon(self) -> None:
        """Stop the work that only this replica could have used."""
        if self._rebuild:
            self._rebuild.cancel()

    def _coded_size(self) -> int:
        from index.vectors.coded import bytes_per_vector

        return self._catalog.size + self._catalog.count * bytes_per_vector(self._dimensions)

    def _swapped(self, index: "FaissIndex", rebuild: Rebuild) -> "FaissIndex":
        try:
            index = index.swapping(rebuild.old, rebuild.new.result())
            # A change meanwhile may have named some of them again.
            self._unfetched, self._unsaved = index.lacking(self._unfetched), True
        except (OSError, Unavailable) as error:
            log.warning("The vectors of %r cannot be coded for now: %s", self._source.name, error)
            self._unfetched = np.union1d(self._unfetched, self._streamed)
            self._build_after = time.monotonic() + RETRY_SECONDS
        self._rebuild, self._streamed = None, NO_IDS
        return index

    def _next_rebuild(self, index: "FaissIndex") -> Rebuild | None:
        from index.vectors.faiss_index import MAX_SEGMENT

        served = self._catalog.everything
        if len(self._unfetched) > self._streamed_from:
            self._streamed, self._unfetched = np.split(self._unfetched, [MAX_SEGMENT])
            parts = sources.vectors_in_batches(self._around.database, self._streamed, self._dimensions)
            return Rebuild(self._around.builder, self.folder, parts, ())
        if due := index.due_for_rebuild(served):
            return Rebuild(self._around.builder, self.folder, index.still_served(due, served), due)
        return None

    def _index_text(self, changes: Changes) -> None:
        """Only where chunks differ: an edit of readers or metadata, or new vectors, needs no write."""
        old, new = self._catalog.part(changes.documents), changes.served
        rewritten = old.differences(new)
        if self._replaying:
            self._keywords.remove(np.union1d(rewritten, np.setdiff1d(changes.documents, new.documents)))
        else:
            self._keywords.remove(np.intersect1d(rewritten, old.documents))
        for chunk in sources.texts(self._around.database, new.part(rewritten).everything.ids):
            if self._stop.is_set():
                raise CancelledError
            self._keywords.add(*chunk)
        self._keywords.commit()

    def _tend_graph(self) -> None:
        if self._graph and self._graph.done():
            if error := self._graph.exception():
                log.warning("pgvector's graph for %r was not built: %s", self._source.name, error)
            if error or not self._graph.result():
                self._graph = None
        elif not self._graph and self._catalog.count >= postgres.GRAPH_FROM:
            build = (postgres.build_graph, self._around.database, self._source.generation, self._stop)
            self._graph = self._around.builder.submit(*build)

    def _empty_faiss(self) -> "FaissIndex | None":
        if not self._around.faiss:
            return None
        # On macOS, importing FAISS beside PyTorch can crash the process.
        from index.vectors.faiss_index import FaissIndex

        return FaissIndex(self._dimensions, self._around.gpu)

    def _restore(self, saved: snapshot.Snapshot) -> None:
        self._change, self._catalog = saved.change, saved.catalog
        if self._faiss:
            from index.vectors.faiss_index import read_segment

            segments = tuple(read_segment(ids, path) for path, ids in saved.segments.items())
            self._faiss = replace(self._faiss, segments=segments)
            self._unfetched = self._faiss.lacking(saved.catalog.everything.ids)
