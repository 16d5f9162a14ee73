"""One generation's indexes in this process, and the steps that bring them up to Postgres."""

import logging
import shutil
import threading
from concurrent.futures import CancelledError, Executor, Future
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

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

# What a chunk costs in memory beside its vector: its links in the graph, and its ids.
CHUNK_BYTES = 300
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
        self._rebuild: Rebuild | None = None
        self._graph: Future[bool] | None = None
        self._unsaved = False
        # The keyword index may be ahead of the snapshot, so the first changes may be ones that it has seen.
        self._replaying = (folder / snapshot.STATE).exists() and self.intact
        if self._replaying:
            self._restore(snapshot.load(folder))
        else:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        self._keywords = KeywordIndex(folder / "keywords", source.language)

    @property
    def intact(self) -> bool:
        return (self.folder / "keywords" / "meta.json").exists()

    @property
    def loading(self) -> bool:
        return len(self._unfetched) > 0

    @property
    def rebuilding(self) -> bool:
        return self._rebuild is not None

    def view(self) -> View:
        vectors: VectorIndex = postgres.PostgresIndex(self._around.database, self._source.generation)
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
        if len(catalog.ids) * (2 * self._dimensions + CHUNK_BYTES) > self._around.memory:
            self._faiss, self._unfetched = None, NO_IDS
        if self._faiss:
            self._unfetched = np.union1d(self._unfetched, self._faiss.lacking(changes.served.ids))

    def fetch_vectors(self) -> None:
        """Load one batch. A chunk that has no vector yet will be named by a later change."""
        if self._faiss and self.loading:
            found = sources.vectors(self._around.database, self._unfetched[: sources.BATCH], self._dimensions)
            self._faiss = self._faiss.adding(*found, busy=self._rebuild.old if self._rebuild else ())
            self._unfetched = self._unfetched[sources.BATCH :]
            self._unsaved |= len(found[0]) > 0

    def tend(self) -> bool:
        """Swap in a finished rebuild, and start the next one that is due. True if there was a swap."""
        builder, served = self._around.builder, self._catalog.everything
        finished = self._rebuild is not None and self._rebuild.new.done()
        if self._rebuild and finished:
            self._faiss = self._faiss and self._faiss.swapping(self._rebuild.old, self._rebuild.new.result())
            self._rebuild, self._unsaved = None, True
        if self._faiss is None:
            self._tend_graph()
        elif not self._rebuild and not self.loading and (due := self._faiss.due_for_rebuild(served)):
            self._rebuild = Rebuild(builder, self._faiss, due, served)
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

    def _index_text(self, changes: Changes) -> None:
        """Only where chunks differ: an edit of readers or metadata, or new vectors, needs no write."""
        old, new = self._catalog, changes.served
        was = np.isin(old.documents, changes.documents)
        gone = old.documents[was][~new.everything.admits(old.ids[was])]
        rewritten = np.union1d(gone, new.documents[~old.everything.admits(new.ids)])
        if self._replaying:
            self._keywords.remove(np.union1d(rewritten, np.setdiff1d(changes.documents, new.documents)))
        else:
            self._keywords.remove(np.intersect1d(rewritten, old.documents[was]))
        for chunk in sources.texts(self._around.database, new.ids[np.isin(new.documents, rewritten)]):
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
        elif not self._graph and len(self._catalog.ids) >= postgres.GRAPH_FROM:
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
            from index.vectors.segments import Segment

            segments = tuple(Segment.read(ids, path) for path, ids in saved.segments.items())
            self._faiss = replace(self._faiss, segments=segments)
            self._unfetched = self._faiss.lacking(saved.catalog.ids)
