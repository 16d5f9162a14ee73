"""The steps from a dataset to a tuned model and its score. Each leaves a checkpoint, and is safe to repeat.

The queries are dealt into folds. Each fold is scored by a lexicon that was trained on the others, under the
weights that did best on the others. The model that serves is then trained on them all.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from citewell.records.suites import case_id
from citewell.records.tuning import HeldOutScore
from citewell.store.generations import Recipe, Tuned
from evals.retrieval.keywords import keyword_matches
from evals.statistics import paired_test
from evals.tuning.dataset import Dataset, packed, unpacked
from evals.tuning.scoring import CHOICES, Scorer, fitted
from index.keyword.bm25 import Matches
from index.lexicon import Lexicon

FOLDS = 5
SIGNIFICANCE = 0.05
# Sentences are a poor guide to real queries: a model that passed on them at 0.03 lost on judged ones.
MODEL_LABELLED_SIGNIFICANCE = 0.01
DATASET = "dataset"
STEPS = (DATASET, "keywords", "passages", *(f"fold {fold}" for fold in range(FOLDS)), "final")


@dataclass(frozen=True)
class Outcome:
    """`gains` are over the untuned model, by each judged query's hash."""

    score: HeldOutScore
    lexicon: bytes
    recipe: Recipe
    gains: dict[str, float]


class Study:
    def __init__(self, checkpoints: Mapping[str, bytes]) -> None:
        self.checkpoints = dict(checkpoints)
        self.dataset = Dataset.from_bytes(checkpoints[DATASET])

    @property
    def remaining(self) -> list[str]:
        return [step for step in STEPS if step not in self.checkpoints]

    def take_step(self) -> None:
        """This imports PyTorch."""
        step = self.remaining[0]
        if step.startswith("fold "):
            self.checkpoints[step] = self._fold(int(step.removeprefix("fold ")))
        else:
            others = {"keywords": self._keywords, "passages": self._passages, "final": self._final}
            self.checkpoints[step] = others[step]()

    def outcome(self, lexicon_id: str) -> Outcome:
        corpus = self.dataset.corpus
        folds = [unpacked(self.checkpoints[f"fold {fold}"]) for fold in range(FOLDS)]
        tests, untuned, before, choices = (
            np.concatenate([fold[name] for fold in folds])
            for name in ("tests", "untuned", "serving", "tuned")
        )
        others = [~np.isin(tests, fold["tests"]) for fold in folds]
        after = np.concatenate(
            [f["tuned"][:, fitted(choices[o])] for f, o in zip(folds, others, strict=True)]
        )
        compared = paired_test(before.tolist(), after.tolist())
        p_value = compared.p_value / 2 if compared.difference.value > 0 else 1 - compared.p_value / 2
        is_judged = corpus.examples[tests[0]].source is None
        score = HeldOutScore(
            queries=len(tests),
            labels="judged" if is_judged else "model-labelled",
            before=float(before.mean()),
            after=float(after.mean()),
            low=compared.difference.low,
            high=compared.difference.high,
            p_value=p_value,
            significant=p_value < (SIGNIFICANCE if is_judged else MODEL_LABELLED_SIGNIFICANCE),
        )
        lexicon, (share, weights) = self.checkpoints["final"], CHOICES[fitted(choices)]
        plain, dimensions = corpus.generation.recipe.untuned(), Lexicon.from_bytes(lexicon).table.shape[1]
        tuned = Tuned(
            lexicon=lexicon_id,
            dimensions=dimensions,
            share=share,
            keyword_share=weights.keywords,
            neighbour_share=weights.neighbours,
        )
        keys = (case_id(corpus.examples[at].query) for at in tests)
        gains = dict(zip(keys, (after - untuned).tolist(), strict=True)) if is_judged else {}
        return Outcome(
            score, lexicon, replace(plain, dimensions=plain.dimensions + dimensions, tuned=tuned), gains
        )

    @cached_property
    def scorer(self) -> Scorer:
        stored = unpacked(self.checkpoints["keywords"])
        parts = (np.split(stored[name], stored["ends"][:-1]) for name in ("ids", "scores", "exact"))
        return Scorer(self.dataset, list(map(Matches, *parts)))

    def _keywords(self) -> bytes:
        corpus = self.dataset.corpus
        found = keyword_matches(
            self.dataset.inputs, [each.query for each in corpus.examples], corpus.language
        )
        parts = {
            name: np.concatenate([getattr(m, name) for m in found]) for name in ("ids", "scores", "exact")
        }
        return packed(ends=np.cumsum([len(each.ids) for each in found]), **parts)

    def _passages(self) -> bytes:
        from evals.tuning.training import from_passages

        lexicon, rarity = from_passages(self.dataset)
        return packed(lexicon=np.frombuffer(lexicon.to_bytes(), np.uint8), rarity=rarity)

    def _fold(self, fold: int) -> bytes:
        tests, scorer = self.dataset.tests[fold::FOLDS], self.scorer
        tuned = scorer.tuned(tests, self._trained(set(tests)))
        return packed(tests=tests, untuned=scorer.untuned(tests), serving=scorer.serving(tests), tuned=tuned)

    def _final(self) -> bytes:
        return self._trained(set()).to_bytes()

    def _trained(self, held_out: set[int]) -> Lexicon:
        from evals.tuning.training import on_queries

        start = unpacked(self.checkpoints["passages"])
        judged = [at for at in self.dataset.judged if at not in held_out]
        return on_queries(
            self.dataset, Lexicon.from_bytes(start["lexicon"].tobytes()), start["rarity"], judged
        )
