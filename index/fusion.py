"""How keyword and vector evidence become one ranking."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from citewell.records.search import Mode
from index.embedder import Vectors
from index.selection import Ids, positions

Scores = NDArray[np.float64]

# How many candidates each index proposes. The score at this rank counts as no evidence at all.
DEPTH = 100
KEYWORD_SHARE = 0.5
FEEDBACK_HITS = 5
FEEDBACK_WEIGHT = 1.0


@dataclass(frozen=True)
class Space:
    """The query and the candidates as one model sees them. `trust` is lower for a foreign language."""

    query: Vectors
    ids: Ids
    vectors: Vectors
    trust: float


@dataclass(frozen=True)
class Pool:
    """The candidates in order of id. A part of the evidence that one lacks is NaN."""

    ids: Ids
    documents: Ids
    bm25: Scores
    exact: Ids
    spaces: Sequence[Space]

    def rows(self, space: Space) -> Ids:
        return positions(self.ids, space.ids)[0]

    def cosines(self) -> Scores:
        cosines = np.full(len(self.ids), np.nan)
        for space in self.spaces:
            cosines[self.rows(space)] = space.vectors @ space.query
        return cosines


def fuse(pool: Pool, mode: Mode) -> Scores:
    """A score for each candidate: from 0 to 1, or the cosine itself where that alone decides."""
    if mode == "vector" and len(pool.spaces) == 1:
        return pool.cosines()
    keyword = np.nan_to_num(pool.bm25) / np.nanmax(pool.bm25, initial=1e-9)
    scores = keyword if mode == "keyword" else KEYWORD_SHARE * _scaled(np.nan_to_num(pool.bm25))
    for space in pool.spaces:
        rows = pool.rows(space)
        first = scores[rows] + (1 - KEYWORD_SHARE) * space.trust * _scaled(space.vectors @ space.query)
        if mode == "hybrid" and len(rows):
            best = np.argsort(-first)[:FEEDBACK_HITS]
            query = space.query + FEEDBACK_WEIGHT * space.vectors[best].mean(axis=0)
            first = scores[rows] + (1 - KEYWORD_SHARE) * space.trust * _scaled(space.vectors @ query)
        scores[rows] = first
    return tiered(scores, pool.exact)


def tiered(scores: Scores, exact: Ids) -> Scores:
    """Put each chunk above all that hold fewer of the query's identifiers and phrases."""
    return (scores + exact) / float(exact.max(initial=0) + 1)


def _scaled(raw: NDArray[np.floating]) -> Scores:
    if not len(raw):
        return np.empty(0)
    ordered = np.sort(raw)[::-1]
    floor = ordered[DEPTH - 1] if len(raw) >= DEPTH else min(ordered[-1], 0)
    scaled: Scores = np.maximum(raw - floor, 0).astype(np.float64) / max(float(ordered[0] - floor), 1e-9)
    return scaled
