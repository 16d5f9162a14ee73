"""All that a tuning run learns from and is scored on, as one snapshot that needs no database."""

import io
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from citewell.store.generations import Generation
from index.embedder import Vectors, unit
from ingest.chunks import embedded_input


@dataclass(frozen=True, kw_only=True)
class Example:
    """A query, and the keys of the documents that answer it.

    A model-labelled one is a sentence that was cut out of the passage at position `source`.
    `earlier_gain` is what the serving lexicon gained on it while held out, if it has since trained on it.
    """

    query: str
    documents: tuple[int, ...] = ()
    source: int | None = None
    earlier_gain: float | None = None


@dataclass(frozen=True, kw_only=True)
class Corpus:
    """Each passage's context, text and document's key. `generation` serves, and is the one to beat."""

    generation: Generation
    language: str | None
    trust: float
    contexts: list[str]
    texts: list[str]
    documents: list[int]
    examples: list[Example]


_CORPUS = TypeAdapter(Corpus)


@dataclass(frozen=True, eq=False)
class Dataset:
    """With the vectors that the serving generation gives its passages and its examples."""

    corpus: Corpus
    passages: Vectors
    queries: Vectors

    @cached_property
    def own_passages(self) -> Vectors:
        return unit(self.passages[:, : self.corpus.generation.recipe.untuned().dimensions])

    @cached_property
    def own_queries(self) -> Vectors:
        return unit(self.queries[:, : self.corpus.generation.recipe.untuned().dimensions])

    @cached_property
    def inputs(self) -> list[str]:
        return list(map(embedded_input, self.corpus.contexts, self.corpus.texts))

    @property
    def judged(self) -> list[int]:
        """The positions of the examples to train on."""
        return [at for at, example in enumerate(self.corpus.examples) if example.source is None]

    @property
    def tests(self) -> list[int]:
        """The positions of the examples to score on: the model-labelled ones, if there had to be any."""
        made = [at for at, example in enumerate(self.corpus.examples) if example.source is not None]
        return made or self.judged

    def to_bytes(self) -> bytes:
        corpus = np.frombuffer(_CORPUS.dump_json(self.corpus), np.uint8)
        return packed(corpus=corpus, passages=self.passages.astype(np.float16), queries=self.queries)

    @classmethod
    def from_bytes(cls, content: bytes) -> "Dataset":
        arrays = unpacked(content)
        corpus = _CORPUS.validate_json(arrays["corpus"].tobytes())
        return cls(corpus, arrays["passages"].astype(np.float32), arrays["queries"])


def packed(**arrays: Any) -> bytes:
    np.savez(buffer := io.BytesIO(), **arrays)
    return buffer.getvalue()


def unpacked(content: bytes) -> dict[str, Any]:
    return dict(np.load(io.BytesIO(content)))
