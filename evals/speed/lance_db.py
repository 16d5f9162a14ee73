"""The same chunks and queries through LanceDB's hybrid search, at the least effort that matches a recall.

It runs in this process, with no HTTP and no access check, and ranks ten hits of each kind where Citewell
ranks a hundred. Its queries go through Citewell's own embedder.
"""

from typing import Any, NamedTuple

from evals.retrieval import lance
from evals.speed.bench import Bench
from evals.speed.mixing import mixtures
from evals.speed.recall import DEPTH, Truth
from evals.speed.systems import Search
from index.embedder import load_embedder

# From the quickest. Re-scoring costs it a read of the table, so it is tried last.
EFFORTS = [lance.Effort(ef, refine) for refine in (None, 2) for ef in (32, 64, 100, 150, 200, 300, 500)]


class Tuned(NamedTuple):
    search: Search
    recall: float
    note: str


def tuned(bench: Bench, size: int, true: Truth, recall: float, *, one_shelf: bool = False) -> Tuned:
    """If no effort reaches the recall, it gets the quickest that comes nearest."""
    table, where = _table(bench, size), "shelf = 0" if one_shelf else None
    reached: dict[lance.Effort, float] = {}
    for effort in EFFORTS:
        found = (lance.nearest(table, vector, DEPTH, effort, where) for vector in true.vectors)
        reached[effort] = true.recall(found)
        if reached[effort] >= recall:
            break
    effort = max(reached, key=reached.__getitem__)
    embed = load_embedder(bench.settings.embedding_model, bench.settings).embed_query
    search = lance.hybrid_search(table, embed, DEPTH, effort, where)
    for query in bench.queries:  # It loads each term's postings on first use.
        search(query)
    note = f"LanceDB has ef {effort.ef} and a refine factor of {effort.refine or 'none'}."
    return Tuned(search, reached[effort], note)


def _table(bench: Bench, size: int) -> Any:
    folder = bench.settings.home / f"lancedb-{size}"
    if not folder.exists():
        bench.say(f"Loading {size:,} chunks for LanceDB.")
        parts = (
            lance.rows(batch.first, batch.texts, batch.vectors, shelf=batch.shelves)
            for batch in mixtures(bench.database, size)
        )
        lance.build(draft := folder.with_suffix(".draft"), parts, filtered_by="shelf")
        draft.rename(folder)
    return lance.connect(folder).open_table(lance.TABLE)
