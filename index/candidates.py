"""What the indexes of one or several collections propose for a query, gathered for fusion."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from citewell.records.search import Query
from citewell.store.generations import Tuned
from index.embedder import Vectors, unit
from index.fusion import Pool, Space, weights_of
from index.keyword.bm25 import NO_MATCHES, Matches
from index.keyword.query import read_query
from index.replica import View
from index.selection import NO_IDS, Ids, Selection, positions
from index.stopwatch import Stopwatch


@dataclass(frozen=True)
class Probe:
    """The query's vector. Two collections share one `model` only if their vectors can be compared.

    Its first `own` dimensions are the model's. Any others are a lexicon's, and count only if it is `tuned`.
    """

    model: tuple[str, ...]
    vector: Vectors
    trust: float
    own: int
    tuned: Tuned | None


class Target(NamedTuple):
    """One collection, ready to be searched. In keyword mode, it has a probe only for the cosines."""

    view: View
    selection: Selection
    probe: Probe | None


def match(
    views: Sequence[View], selections: Sequence[Selection], query: Query, watch: Stopwatch, depth: int
) -> list[Matches]:
    """Each keyword index's best `depth`."""
    if query.mode == "vector":
        return [NO_MATCHES] * len(views)
    with watch.stage("keyword"):
        wording, together = read_query(query.text), [view.keywords for view in views]
        return [
            keywords.search(wording, selection, depth, together)
            for keywords, selection in zip(together, selections, strict=True)
        ]


def nearest(targets: Sequence[Target], query: Query, watch: Stopwatch, depth: int) -> list[Ids]:
    """Each vector index's best `depth`."""
    if query.mode == "keyword":
        return [NO_IDS] * len(targets)
    with watch.stage("vector"):
        return [
            view.vectors.nearest(probe.vector, selection, depth, exact=query.exact) if probe else NO_IDS
            for view, selection, probe in targets
        ]


def gather(
    targets: Sequence[Target], matches: Sequence[Matches], neighbours: Sequence[Ids], watch: Stopwatch
) -> Pool:
    proposed = []
    by_model = defaultdict(list)
    for target, matched, near in zip(targets, matches, neighbours, strict=True):
        ids = np.array(sorted({*matched.ids.tolist(), *near.tolist()}), np.int64)
        if probe := target.probe:
            with watch.stage("vector"):
                by_model[probe.model].append((probe, *target.view.vectors.vectors(ids)))
        proposed.append(np.stack([ids, target.view.catalog.documents_of(ids)]))
    pairs = np.concatenate(proposed, axis=1)
    ids, documents = pairs[:, np.argsort(pairs[0])]
    bm25, exact = np.full(len(ids), np.nan), np.zeros(len(ids), np.int64)
    for matched in matches:
        rows = positions(ids, matched.ids)[0]
        bm25[rows], exact[rows] = matched.scores, matched.exact
    spaces = [_space(*zip(*parts, strict=True)) for parts in by_model.values()]
    return Pool(ids, documents, bm25, exact, spaces)


def _space(probes: Sequence[Probe], embedded: Sequence[Ids], held: Sequence[Vectors]) -> Space:
    """Of the collections that share a model."""
    first, ids, trust = probes[0], np.concatenate(embedded), min(probe.trust for probe in probes)
    if first.tuned:
        return Space(first.vector, ids, held[0], trust, weights_of(first.tuned), first.own)
    own = [unit(each[:, : first.own]) if each.shape[1] > first.own else each for each in held]
    return Space(unit(first.vector[: first.own]), ids, np.concatenate(own) if own[1:] else own[0], trust)
