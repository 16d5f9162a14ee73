"""From a query to passages: catch up, narrow to what the caller may see, propose, fuse and read."""

import copy
import logging
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from threadpoolctl import threadpool_limits

from citewell.errors import CitewellError, Invalid
from citewell.passages import Passage
from citewell.records.collection_settings import shared_mode
from citewell.records.search import KEYWORD_BACKEND, Query, Results
from citewell.settings import Settings
from citewell.store.access import Caller
from citewell.store.database import Database
from citewell.store.generations import Recipe
from citewell.store.passages import read_passages
from citewell.text.glossary import Glossary
from index import sources
from index.candidates import Probe, Target, gather, match, nearest
from index.cores import Cores, usable_cores
from index.duplicates import discounted
from index.embedder import embedder_for
from index.followers import Followers
from index.fusion import DEPTH, Pool, fuse
from index.glossaries import Glossaries, expanded
from index.keyword.bm25 import Matches
from index.probes import Begun, Prober, Searched
from index.reranker import RERANK_DEPTH, load_reranker, reranked
from index.scopes import Scopes, narrowing
from index.selection import Ids, Selection
from index.stopwatch import Stopwatch

log = logging.getLogger(__name__)

# When copies or one long document use up the candidates, the indexes are asked once more, for this many.
DEEP = 1000
# Read beyond the page at first, so that a copy or two that sink don't cost a second trip to Postgres.
SPARE = 2
# A search starts again if a document's chunks are replaced under it, or that document would be missing.
TRIES = 2


@dataclass(frozen=True)
class Found:
    """The passages, best first. `timings` are seconds."""

    passages: tuple[Passage, ...]
    backend: str
    notices: tuple[str, ...]
    timings: dict[str, float]
    glossaries: dict[str, Glossary] = field(default_factory=dict)
    """Those that the query was read with, by collection."""

    def results(self) -> Results:
        hits = tuple(passage.hit() for passage in self.passages)
        return Results(hits=hits, backend=self.backend, notices=self.notices, timings=self.timings)


class _Page(NamedTuple):
    """It `is_full` unless the candidates ran out, and `is_overtaken` if one was gone when it was read."""

    passages: list[Passage]
    is_full: bool
    is_overtaken: bool


class Searcher:
    """One to a process. Threads may search at the same time."""

    def __init__(self, settings: Settings, database: Database) -> None:
        # Fusion's matrices are small. BLAS's threads would spin after each, and keep a whole core busy.
        threadpool_limits(1, "blas")
        self._settings, self._database = settings, database
        self._cores = Cores(settings.threads or usable_cores())
        self._scopes = Scopes(database)
        self._glossaries = Glossaries(database)
        self._prober = Prober(settings, database)
        self._followers = Followers(settings, database, self._load_model)
        self._overrides: Mapping[str, Any] = {}
        self._generation: int | None = None

    def overriding(self, settings: Mapping[str, Any], generation: int | None = None) -> Self:
        """A searcher of the same indexes, for which these stand in for each collection's own."""
        other = copy.copy(self)
        other._overrides, other._generation = settings, generation
        return other

    def search(self, caller: Caller, collections: Sequence[str], query: Query) -> Found:
        """Sees every change that was committed before the call."""
        if not query.text.strip():
            raise Invalid("The query is empty.", code="empty_query")
        if not collections:
            return Found((), "", (), {})
        watch = Stopwatch()
        with watch.stage("total"), self._cores.searching() as aside:
            begun = {} if query.mode == "keyword" else self._prober.begin(query.text, aside, watch)
            for _ in range(TRIES):
                views, selections = self._visible(caller, collections, query, watch)
                glossaries = self._glossaries.of(each.source for each in views)
                typed, query = query.text, expanded(self._settled(query, views), glossaries)
                begun = begun if query.text == typed else {}
                wanted = replace(query, k=max(query.k, RERANK_DEPTH)) if query.rerank else query
                with self._cores.turns.take():
                    by_vector = aside(partial(self._by_vector, views, selections, query, begun, watch))
                    matches = match([each.view for each in views], selections, query, watch, DEPTH)
                    targets, neighbours, notices = by_vector()
                    pool, page = self._page(caller, targets, matches, neighbours, wanted, watch)
                if not page.is_overtaken:
                    break
            passages = page.passages
            if query.rerank:
                with watch.stage("rerank"):
                    exact = dict(zip(pool.ids.tolist(), pool.exact.tolist(), strict=True))
                    passages = reranked(load_reranker(self._settings), query.text, passages, exact)
        has_vectors = query.mode != "keyword"
        backends = {t.view.vectors.backend if has_vectors and t.probe else KEYWORD_BACKEND for t in targets}
        backend = "+".join(sorted(backends))
        return Found(tuple(passages[: query.k]), backend, tuple(notices), dict(watch.seconds), glossaries)

    def resembling(self, caller: Caller, collections: Sequence[str], word: str) -> list[Passage]:
        """A few passages of each collection that have the word, or else one that is spelt much like it."""
        views, selections = self._visible(caller, collections, Query(text=word), Stopwatch())
        found = (
            own.view.keywords.resembling(word, each) for own, each in zip(views, selections, strict=True)
        )
        return read_passages(self._database, caller, [chunk_id for ids in found for chunk_id in ids])

    def glossaries(self, caller: Caller, collections: Sequence[str]) -> dict[str, Glossary]:
        """By the name of each of these collections that has one."""
        return self._glossaries.of(sources.named(self._database, caller, collections))

    def lag(self) -> int:
        """How many changes this process's indexes are behind Postgres, at most."""
        return self._followers.lag()

    def close(self) -> None:
        self._followers.close()
        self._cores.close()

    def _visible(
        self, caller: Caller, collections: Sequence[str], query: Query, watch: Stopwatch
    ) -> tuple[list[Searched], list[Selection]]:
        """This may wait for an index to be built, so it takes no turn."""
        narrowed = narrowing(query)
        with watch.stage("access"):
            found = sources.named(self._database, caller, collections, query.generation or self._generation)
        with watch.stage("catch_up"):
            views = [(source, self._followers.view(source)) for source in found]
        with watch.stage("access"):
            visible, selections = [], []
            for source, view in views:
                scope = readable = self._scopes.of(caller, source, None, view.change)
                if narrowed is not None:
                    scope = self._scopes.of(caller, source, narrowed, view.change)
                own = replace(view, keywords=view.keywords.hiding(readable, view.catalog.select(readable)))
                visible.append(Searched(source, own, readable))
                selections.append(view.catalog.select(scope))
        return visible, selections

    def _settled(self, query: Query, views: Sequence[Searched]) -> Query:
        """With what it leaves open as the collections' settings have it. One that reranks is enough."""
        own = [each.source.settings for each in views]
        if self._overrides:
            own = [each.changed(self._overrides) for each in own]
        rerank = query.rerank
        if rerank is None:
            rerank = any(self._settings.rerank if each.rerank is None else each.rerank for each in own)
        return replace(query, mode=query.mode or shared_mode(own), rerank=rerank)

    def _by_vector(
        self,
        views: Sequence[Searched],
        selections: Sequence[Selection],
        query: Query,
        begun: Begun,
        watch: Stopwatch,
    ) -> tuple[list[Target], list[Ids], list[str]]:
        """Each collection with its probe, the chunks nearest to that, and what the caller should be told."""
        probes: Sequence[Probe | None] = [None] * len(views)
        notices: list[str] = []
        if query.mode != "keyword" or query.cosines:
            probes, notices = self._prober.probes(query.text, views, begun, watch)
            gpu = self._followers.gpu
            notices += filter(
                None, dict.fromkeys([*(each.view.notice for each in views), gpu.notice if gpu else None])
            )
        targets = list(map(Target, (each.view for each in views), selections, probes))
        return targets, nearest(targets, query, watch, DEPTH), notices

    def _page(
        self,
        caller: Caller,
        targets: Sequence[Target],
        matches: Sequence[Matches],
        neighbours: Sequence[Ids],
        query: Query,
        watch: Stopwatch,
    ) -> tuple[Pool, _Page]:
        pool = gather(targets, matches, neighbours, watch)
        page = self._read(caller, pool, query, watch)
        if page.is_full or max(map(len, [*neighbours, *(each.ids for each in matches)])) < DEPTH:
            return pool, page
        matches = match([t.view for t in targets], [t.selection for t in targets], query, watch, DEEP)
        pool = gather(targets, matches, nearest(targets, query, watch, DEEP), watch)
        return pool, self._read(caller, pool, query, watch)

    def _read(self, caller: Caller, pool: Pool, query: Query, watch: Stopwatch) -> _Page:
        """Read down the ranking until no unread candidate could enter the page."""
        with watch.stage("fuse"):
            scores = fuse(pool, query.mode or "hybrid")
            parts = {"keyword": pool.bm25, "vector": pool.cosines()}
            ranking = np.lexsort((pool.ids, -parts["vector"], -scores))
            order = _capped(ranking.tolist(), pool, query.per_document)
        read: list[Passage] = []
        kept: list[Passage] = []
        surplus: list[Passage] = []
        start, first = 0, query.k if query.mode == "vector" else query.k + SPARE
        with watch.stage("read"):
            while batch := order[start : max(first, 2 * start)]:
                start += len(batch)
                rows = dict(zip(pool.ids[batch].tolist(), batch, strict=True))
                for passage in read_passages(self._database, caller, list(rows)):
                    row = rows[passage.chunk_id]
                    known = {
                        name: float(part[row]) for name, part in parts.items() if not math.isnan(part[row])
                    }
                    read.append(passage.scored(float(scores[row]), known))
                kept, surplus = (read, []) if query.mode == "vector" else discounted(read)
                if len(kept) >= query.k and kept[query.k - 1].score >= scores[batch[-1]]:
                    return _Page(kept[: query.k], True, len(read) < start)
        return _Page((kept + surplus)[: query.k], False, len(read) < start)

    def _load_model(self, recipe: Recipe) -> None:
        try:
            embedder_for(recipe, self._settings)
        except CitewellError as error:
            log.warning("Vector search with %s will fail: %s", recipe.model, error)


def _capped(order: list[int], pool: Pool, most: int | None) -> list[int]:
    if most is None:
        return order
    taken: Counter[int] = Counter()
    documents = pool.documents.tolist()
    kept = []
    for row in order:
        taken[documents[row]] += 1
        if taken[documents[row]] <= most:
            kept.append(row)
    return kept
