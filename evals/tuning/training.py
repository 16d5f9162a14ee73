"""Trains a lexicon with sentence-transformers' trainer: from the passages alone, and then on judged queries.

The embedder itself is frozen, and its vectors are known, so no step runs a transformer.
"""

import math
import tempfile
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, chain, islice
from typing import Any

import datasets
import numpy as np
import torch
from scipy import sparse
from sentence_transformers import (
    SentenceTransformer,
    SentenceTransformerTrainer,
    SentenceTransformerTrainingArguments,
)
from sentence_transformers.base.modules import InputModule
from sentence_transformers.sentence_transformer.losses import MultipleNegativesRankingLoss
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from evals.tuning.dataset import Dataset
from evals.tuning.pairs import pairs
from evals.tuning.scoring import PRIOR
from index.embedder import Vectors
from index.lexicon import Lexicon, stems
from ingest.chunks import embedded_input

# These are from the middle of plateaus on the sets in docs/results/tuning.md.
DIMENSIONS = 128
MOST_WORDS = 30_000
BATCH = 256
PAIR_STEPS, PAIR_RATE, PAIR_SCALE = 40, 1.5, 7.5
JUDGED_EPOCHS, JUDGED_RATE, JUDGED_SCALE = 20, 0.018, 20.0
MOST_JUDGED_STEPS = 60
# The passages nearest to a query, which it must rank below its own.
RIVALS = 50
# From so many passages on, a word that only one of them has is noise.
MANY_PASSAGES = 500
# The length of a new word's vector, beside about 0.1 for the others: small, but with a direction to turn.
NEW_WORD_LENGTH = 0.01


class Words(InputModule):  # type: ignore[misc]
    """A lexicon as a model. Rarity is kept apart from what is trained, so that rare words learn fastest."""

    def __init__(self, lexicon: Lexicon, rarity: Vectors) -> None:
        super().__init__()
        self.lexicon, self.rarity = lexicon, torch.from_numpy(rarity)
        table = torch.from_numpy(lexicon.table.astype(np.float32) / rarity[:, None])
        self.table = torch.nn.EmbeddingBag.from_pretrained(table, freeze=False, mode="sum")
        self._bags: dict[str, tuple[list[int], list[float]]] = {}

    def preprocess(self, inputs: Sequence[str], prompt: str | None = None, **_: Any) -> dict[str, Any]:
        self._bags |= {text: self.lexicon.bag(text) for text in inputs if text not in self._bags}
        rows, weights = zip(*(self._bags[text] for text in inputs), strict=True)
        return {
            "input_ids": torch.from_numpy(np.fromiter(chain.from_iterable(rows), np.int64)),
            "offsets": torch.tensor([0, *accumulate(map(len, rows[:-1]))]),
            "weights": torch.from_numpy(np.fromiter(chain.from_iterable(weights), np.float32)),
        }

    def forward(self, features: dict[str, Any], **_: Any) -> dict[str, Any]:
        rows = features["input_ids"]
        sums = self.table(rows, features["offsets"], features["weights"] * self.rarity[rows])
        return features | {"sentence_embedding": torch.nn.functional.normalize(sums, eps=1e-6)}

    def trained(self) -> Lexicon:
        table = self.table.weight.detach() * self.rarity[:, None]
        return Lexicon(self.lexicon.language, self.lexicon.words, table.numpy())

    def save(self, *_: Any, **__: Any) -> None:
        raise NotImplementedError("A lexicon is stored in Postgres.")


class JudgedLoss(torch.nn.Module):  # type: ignore[misc]
    """Cross-entropy over passages, by the tuned cosine, so that the lexicon learns what the embedder misses.

    A query's label is its position among `judged`.
    """

    def __init__(self, model: Any, dataset: Dataset, judged: Sequence[int]) -> None:
        super().__init__()
        self.model, self._inputs = model, dataset.inputs
        self._own = dataset.own_queries[list(judged)] @ dataset.own_passages.T
        documents = np.array(dataset.corpus.documents)
        self._targets = np.zeros_like(self._own)
        self._seen = np.zeros(self._own.shape, bool)
        for row, at in enumerate(judged):
            self._seen[row, np.argsort(-self._own[row])[:RIVALS]] = True
            for key in (relevant := dataset.corpus.examples[at].documents):
                # A judgement is of a document. Its likeliest passages take the credit, and the rest no blame.
                passages = np.flatnonzero(documents == key)
                odds = np.exp(JUDGED_SCALE * self._own[row, passages])
                self._targets[row, passages] = odds / odds.sum() / len(relevant)
        self._seen |= self._targets > 0
        self._batch: tuple[frozenset[int], Any, Any] = (frozenset(), None, None)

    def forward(self, features: Sequence[dict[str, Any]], labels: Any) -> Any:
        rows = labels.tolist()
        if frozenset(rows) != self._batch[0]:
            columns = np.flatnonzero(self._seen[rows].any(axis=0))
            self._batch = (
                frozenset(rows),
                columns,
                self.model.preprocess([self._inputs[at] for at in columns]),
            )
        _, columns, bags = self._batch
        learned = self.model(features[0])["sentence_embedding"] @ self.model(bags)["sentence_embedding"].T
        own, targets = (torch.from_numpy(each[np.ix_(rows, columns)]) for each in (self._own, self._targets))
        cosines = (1 - PRIOR.share) * own + PRIOR.share * learned
        return torch.nn.functional.cross_entropy(JUDGED_SCALE * cosines, targets, reduction="sum")


def from_passages(dataset: Dataset) -> tuple[Lexicon, Vectors]:
    """A lexicon that no query has shaped, and each word's rarity."""
    corpus = dataset.corpus
    words = Words(*_by_latent_semantics(dataset.inputs, corpus.language))
    rounds = (pairs(corpus.contexts, corpus.texts, seed) for seed in range(1, 6))
    if made := list(islice(chain.from_iterable(rounds), PAIR_STEPS * BATCH)):
        model = SentenceTransformer(modules=[words], device="cpu")
        columns = {
            "anchor": [pair.sentence for pair in made],
            "positive": [embedded_input(corpus.contexts[pair.source], pair.rest) for pair in made],
        }
        loss = MultipleNegativesRankingLoss(model, scale=PAIR_SCALE)
        _train(model, columns, loss, math.ceil(len(made) / BATCH), PAIR_RATE)
    return words.trained(), words.rarity.numpy()


def on_queries(dataset: Dataset, lexicon: Lexicon, rarity: Vectors, judged: Sequence[int]) -> Lexicon:
    """The lexicon after training on these examples. It gains the words that only they use, twice or more."""
    if not judged:
        return lexicon
    queries = [dataset.corpus.examples[at].query for at in judged]
    used = Counter(word for query in queries for word in stems(query, lexicon.language))
    new = {word: count for word, count in sorted(used.items()) if count > 1 and word not in lexicon.rows}
    rarities = np.array([math.log(1 + len(queries) / count) for count in new.values()], np.float32)
    start = np.random.default_rng(0).normal(
        0, NEW_WORD_LENGTH / math.sqrt(DIMENSIONS), (len(new), DIMENSIONS)
    )
    grown = Lexicon(lexicon.language, [*lexicon.words, *new], np.vstack([lexicon.table, start]))
    words = Words(grown, np.concatenate([rarity, rarities]))
    model = SentenceTransformer(modules=[words], device="cpu")
    steps = min(JUDGED_EPOCHS * math.ceil(len(judged) / BATCH), MOST_JUDGED_STEPS)
    columns = {"query": queries, "label": list(range(len(judged)))}
    _train(model, columns, JudgedLoss(model, dataset, judged), steps, JUDGED_RATE)
    return words.trained()


def _by_latent_semantics(texts: Sequence[str], language: str | None) -> tuple[Lexicon, Vectors]:
    """Words that share passages get like vectors (Deerwester et al., 1990)."""
    frequencies = Counter(word for text in texts for word in stems(text, language))
    least = 2 if len(texts) >= MANY_PASSAGES else 1
    # A corpus of symbols has no word, and a table needs a row.
    kept = {word: n for word, n in frequencies.most_common(MOST_WORDS) if n >= least} or {"": 1}
    rarity = np.log((len(texts) + 1) / np.array(list(kept.values()))).astype(np.float32)
    lexicon = Lexicon(language, list(kept), np.zeros((len(kept), DIMENSIONS), np.float32))
    rows, weights = zip(*map(lexicon.bag, texts), strict=True)
    parts = (
        list(chain.from_iterable(weights)),
        list(chain.from_iterable(rows)),
        [0, *accumulate(map(len, rows))],
    )
    counts = sparse.csr_array(parts, shape=(len(texts), len(kept)), dtype=np.float32)
    rank = min(DIMENSIONS, *counts.shape)
    *_, topics = randomized_svd(
        normalize(counts @ sparse.diags_array(rarity)), rank, n_iter=4, random_state=0
    )
    lexicon.table[:, :rank] = topics.T * rarity[:, None]
    return lexicon, rarity


def _train(model: Any, columns: dict[str, Any], loss: Any, steps: int, rate: float) -> None:
    """Plain gradient descent, under which a word moves only as far as its examples ask."""
    with tempfile.TemporaryDirectory(prefix="citewell-") as unused:
        arguments = SentenceTransformerTrainingArguments(
            output_dir=unused,
            max_steps=steps,
            per_device_train_batch_size=BATCH,
            learning_rate=rate,
            optim="sgd",
            lr_scheduler_type="constant",
            max_grad_norm=0,
            use_cpu=True,
            dataloader_pin_memory=False,
            save_strategy="no",
            logging_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        _Trainer(model, arguments, datasets.Dataset.from_dict(columns), loss=loss).train()


class _Trainer(SentenceTransformerTrainer):  # type: ignore[misc]
    def add_model_card_callback(self, default_args_dict: dict[str, Any]) -> None:
        """A model card would sample the training texts, and ask the hub about the dataset."""
