"""Scores a dataset's queries with the fusion that serves hybrid search, and fits its weights."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from citewell.records.suites import Case, Gold
from evals.retrieval import trec
from evals.tuning.dataset import Dataset
from index.embedder import Vectors
from index.fusion import DEPTH, USUAL, Pool, Scores, Space, Weights, fuse, weights_of
from index.keyword.bm25 import Matches
from index.lexicon import Lexicon, joined


class Choice(NamedTuple):
    """The lexicon's share of a cosine, and the fusion's weights."""

    share: float
    weights: Weights


SHARES = (0.15, 0.35, 0.5)
WEIGHTS = [Weights(*each) for each in product((0.15, 0.3, 0.5, 0.65), (0.1, 0.3))]
CHOICES = [Choice(*each) for each in product(SHARES, WEIGHTS)]
# Where the fit starts. Keywords count for less than usual, as the lexicon says much of what they do.
PRIOR = Choice(0.35, Weights(0.3, 0.3))


class Scorer:
    """`matches` are keyword search's, for each of the dataset's examples."""

    def __init__(self, dataset: Dataset, matches: Sequence[Matches]) -> None:
        self._dataset, self._matches = dataset, matches
        self._documents = np.array(dataset.corpus.documents)

    def untuned(self, tests: Sequence[int]) -> Scores:
        dataset = self._dataset
        return self.score(tests, dataset.own_passages, dataset.own_queries[list(tests)], [USUAL])[:, 0]

    def serving(self, tests: Sequence[int]) -> Scores:
        """Where the serving lexicon trained on a query, what it gained while that was held out."""
        dataset, untuned = self._dataset, self.untuned(tests)
        if (tuned := dataset.corpus.generation.recipe.tuned) is None:
            return untuned
        served = self.score(tests, dataset.passages, dataset.queries[list(tests)], [weights_of(tuned)])[:, 0]
        gains = np.array([dataset.corpus.examples[at].earlier_gain for at in tests], float)
        return np.where(np.isnan(gains), served, untuned + gains)

    def tuned(self, tests: Sequence[int], lexicon: Lexicon) -> Scores:
        """A row for each query, and a column for each of `CHOICES`."""
        dataset = self._dataset
        passages = dataset.own_passages, lexicon.embed(dataset.inputs)
        texts = [dataset.corpus.examples[at].query for at in tests]
        queries = dataset.own_queries[list(tests)], lexicon.embed(texts)
        return np.hstack(
            [
                self.score(tests, joined(*passages, share), joined(*queries, share), WEIGHTS)
                for share in SHARES
            ]
        )

    def score(
        self, tests: Sequence[int], passages: Vectors, queries: Vectors, weights: Sequence[Weights]
    ) -> Scores:
        """nDCG@10, with a row for each query and a column for each of `weights`."""
        scores = np.zeros((len(tests), len(weights)))
        for row, (at, query, cosines) in enumerate(zip(tests, queries, queries @ passages.T, strict=True)):
            example, matched = self._dataset.corpus.examples[at], self._matches[at]
            ids = np.union1d(matched.ids, np.argsort(-cosines)[:DEPTH])
            bm25, exact = np.full(len(ids), np.nan), np.zeros(len(ids), np.int64)
            places = np.searchsorted(ids, matched.ids)
            bm25[places], exact[places] = matched.scores, matched.exact
            space = Space(query, ids, passages[ids], self._dataset.corpus.trust)
            pool = Pool(ids, self._documents[ids], bm25, exact, [space])
            # People judge documents. A sentence that was cut out belongs to one passage.
            wanted, found = (
                (example.documents, pool.documents) if example.source is None else ([example.source], ids)
            )
            case = Case(id="", question="", evidence=tuple(Gold(document=str(each)) for each in wanted))
            for column, each in enumerate(weights):
                fused = fuse(replace(pool, spaces=[replace(space, weights=each)]), "hybrid")
                ranking = list(map(str, found[np.argsort(-fused)[:DEPTH]].tolist()))
                scores[row, column] = trec.score(case, ranking)["ndcg@10"]
        return scores


def fitted(scores: Scores) -> int:
    """The column of the choice that beats the prior by most, less a standard error, which luck would give."""
    gains = scores - scores[:, [CHOICES.index(PRIOR)]]
    margins = gains.mean(axis=0) - gains.std(axis=0) / np.sqrt(len(scores))
    return int(margins.argmax()) if margins.max() > 0 else CHOICES.index(PRIOR)
