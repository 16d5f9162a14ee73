"""LanceDB as both benchmarks set it up: its full-text index, its quickest graph, and its own fusion."""

# The peers are an optional group, so the type checker may not find them.
# mypy: disable-error-code="import-not-found, import-untyped"

import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from index.embedder import Vectors

TABLE = "chunks"


class Effort(NamedTuple):
    """The breadth of the graph's search, and how many rows are scored exactly for each that is wanted."""

    ef: int
    refine: int | None


def connect(folder: Path) -> Any:
    # Read on import. Each hybrid search would log two warnings about a later release, and be timed doing so.
    os.environ.setdefault("LANCEDB_LOG", "error")
    import lancedb

    return lancedb.connect(folder)


def rows(first: int, texts: Sequence[str], vectors: Vectors, **columns: ArrayLike) -> Any:
    """A batch of rows, numbered from `first`."""
    import pyarrow

    packed = pyarrow.FixedSizeListArray.from_arrays(vectors.astype(np.float32).ravel(), vectors.shape[1])
    numbers = first + np.arange(len(texts))
    return pyarrow.record_batch({"number": numbers, "text": texts, "vector": packed, **columns})


def build(folder: Path, batches: Iterator[Any], filtered_by: str | None = None) -> Any:
    """The table, written in one piece and with all its indexes."""
    database, first = connect(folder), next(batches)
    from lancedb.index import FTS, Bitmap, HnswSq

    table = database.create_table(
        TABLE, itertools.chain([first], batches), schema=first.schema, mode="overwrite"
    )
    table.create_index("vector", config=HnswSq(distance_type="cosine", num_partitions=1))
    table.create_index("text", config=FTS(stem=True, remove_stop_words=True))
    if filtered_by:
        table.create_index(filtered_by, config=Bitmap())
    return table


def nearest(table: Any, vector: Vectors, depth: int, effort: Effort, where: str | None) -> list[int]:
    found = _limited(table.search(vector).select(["number", "_distance"]), depth, effort, where)
    return list(found["number"].to_pylist())


def hybrid_search(
    table: Any, embed_query: Callable[[str], Vectors], depth: int, effort: Effort, where: str | None = None
) -> Callable[[str], list[dict[str, Any]]]:
    """Gives each hit's `number` and `text`, fused by reciprocal rank."""
    from lancedb.query import MatchQuery

    def search(query: str) -> list[dict[str, Any]]:
        # A bare string in quotes would be read as a phrase.
        both = table.search(query_type="hybrid").vector(embed_query(query)).text(MatchQuery(query, "text"))
        return list(_limited(both.select(["number", "text"]), depth, effort, where).to_pylist())

    return search


def _limited(query: Any, depth: int, effort: Effort, where: str | None) -> Any:
    query = query.distance_type("cosine").limit(depth).ef(effort.ef)
    query = query.refine_factor(effort.refine) if effort.refine else query
    return (query.where(where, prefilter=True) if where else query).to_arrow()
