"""How keyword and vector evidence become one ranking."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from citewell.records.search import Mode
from citewell.store.generations import Tuned
from index.embedder import Vectors, unit
from index.selection import Ids, positions

Scores = NDArray[np.float64]

# How many candidates each index proposes. The score at this rank counts as no evidence at all.
DEPTH = 100
FEEDBACK_HITS = 5
NEIGHBOURS = 5


class Weights(NamedTuple):
    """The shares of a hybrid score that come from keywords, and from a passage's neighbours."""

    keywords: float
    neighbours: float


# Round numbers from the middle of a plateau, as are those above: see docs/results/retrieval.md.
USUAL = Weights(keywords=0.5, neighbours=0.3)


def weights_of(tuned: Tuned) -> Weights:
    return Weights(tuned.keyword_share, tuned.neighbour_share)


@dataclass(frozen=True)
class Space:
    """The query and the candidates as one model sees them. `trust` is lower for a foreign language.

    Tuned vectors have `own` dimensions that are the model's, and then a lexicon's.
    """

    query: Vectors
    ids: Ids
    vectors: Vectors
    trust: float
    weights: Weights = USUAL
    own: int | None = None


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

    def cosines(self, *, tuned: bool = False) -> Scores:
        """By the model alone, unless `tuned`. Answers' weights were fitted to the model's."""
        cosines = np.full(len(self.ids), np.nan)
        for space in self.spaces:
            vectors, query = space.vectors, space.query
            if space.own and not tuned:
                vectors, query = unit(vectors[:, : space.own]), unit(query[: space.own])
            cosines[self.rows(space)] = vectors @ query
        return cosines


def fuse(pool: Pool, mode: Mode) -> Scores:
    """A score for each candidate: from 0 to 1, or the cosine itself where that alone decides."""
    if mode == "vector" and len(pool.spaces) == 1:
        return pool.cosines(tuned=True)
    bm25 = np.fmax(pool.bm25, 0)
    keyword_share = (pool.spaces[0].weights if pool.spaces else USUAL).keywords
    scores = bm25 / bm25.max(initial=1e-9) if mode == "keyword" else keyword_share * _scaled(bm25)
    for space in pool.spaces:
        if mode == "keyword" or not len(rows := pool.rows(space)):
            continue
        keyword, share = scores[rows], (1 - keyword_share) * space.trust
        fused = keyword + share * _scaled(space.vectors @ space.query)
        if mode == "hybrid":
            fused = keyword + share * _scaled(space.vectors @ _fed_back(space, fused))
            fused = _smoothed(space, fused, pool.documents[rows])
        scores[rows] = fused
    return tiered(scores, pool.exact)


def _fed_back(space: Space, scores: Scores) -> Vectors:
    """The query, moved towards what sets the best hits apart from the other candidates (Rocchio, 1971)."""
    best = (-scores).argsort()[:FEEDBACK_HITS]
    # Squared, so that one clear winner is not diluted by four also-rans.
    squares = scores[best] ** 2 + 1e-9
    shares = np.full(len(scores), -1 / len(scores), np.float32)
    shares[best] += squares / squares.sum()
    moved: Vectors = space.query + shares @ space.vectors
    return moved


def _smoothed(space: Space, scores: Scores, documents: Ids) -> Scores:
    """Passages that are alike answer the same queries, so each takes a share of its neighbours' scores.

    Only other documents count, or a long one would vouch for itself.
    """
    if len(scores) < DEPTH:  # Among so few, the nearest need not be near.
        return scores
    # All that one collection proposes at first. The cost is quadratic, and a deep search has thousands.
    head = np.argsort(-scores, kind="stable")[: 2 * DEPTH]
    vectors = space.vectors[head]
    alike = vectors @ vectors.T
    own = documents[head]
    alike[own[:, None] == own] = 0
    # So few are found sooner one at a time than by partitioning each row.
    rows, total, weight = np.arange(len(head)), np.zeros(len(head)), np.zeros(len(head))
    for _ in range(NEIGHBOURS):
        nearest = alike.argmax(axis=1)
        likeness = np.maximum(alike[rows, nearest], 0)
        alike[rows, nearest] = 0
        total += likeness * scores[head[nearest]]
        weight += likeness
    around = np.zeros(len(scores))
    around[head] = total / np.maximum(weight, 1e-9)
    share = space.weights.neighbours * space.trust
    smoothed: Scores = (1 - share) * scores + share * around
    return smoothed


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
