"""How many of the ten nearest vectors a system finds, by a scan that no index takes part in."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from evals.speed.bench import Bench
from evals.speed.mixing import mixtures, rows_of
from evals.speed.systems import over_http
from index.embedder import Vectors, load_embedder
from index.selection import Ids

QUERIES = 100
DEPTH = 10


@dataclass(frozen=True)
class Truth:
    """Queries, with their vectors and the rows of a mixed collection that are nearest to each."""

    queries: Sequence[str]
    vectors: Vectors
    rows: Ids

    def recall(self, found: Iterable[Iterable[int]]) -> float:
        return fmean(np.isin(true, list(own)).mean() for true, own in zip(self.rows, found, strict=True))


def truth(bench: Bench, size: int, *, one_shelf: bool = False) -> Truth:
    embedder, queries = load_embedder(bench.settings.embedding_model, bench.settings), bench.queries[:QUERIES]
    vectors = np.stack([embedder.embed_query(query) for query in queries])
    rows, scores = np.empty((len(queries), 0), np.int64), np.empty((len(queries), 0), np.float32)
    for batch in mixtures(bench.database, size):
        own = np.flatnonzero(batch.shelves == 0) if one_shelf else np.arange(len(batch.vectors))
        rows = np.hstack([rows, np.tile(batch.first + own, (len(queries), 1))])
        scores = np.hstack([scores, vectors @ batch.vectors[own].T])
        best = np.argpartition(-scores, DEPTH - 1)[:, :DEPTH]
        rows, scores = np.take_along_axis(rows, best, 1), np.take_along_axis(scores, best, 1)
    return Truth(queries, vectors, rows)


def of_citewell(bench: Bench, collection: str, true: Truth, key: str, **fields: object) -> float:
    with over_http(bench, collection, key, mode="vector", k=DEPTH, **fields) as search:
        pages = [search(query)["hits"] for query in true.queries]
    places = [[(hit["document_id"], hit["start"]) for hit in hits] for hits in pages]
    return true.recall(rows_of(bench.database, collection, page) for page in places)
