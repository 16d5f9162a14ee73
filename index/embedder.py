"""Turns text into vectors, under the recipe that a generation was made with."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from citewell.errors import Conflict, Invalid, Unavailable
from citewell.settings import Settings
from citewell.store.generations import Recipe
from index.inference import load_model, revision_on_disk
from index.inference.model import Model, count_prompt
from ingest.chunks import CHUNKER

Vectors = NDArray[np.float32]

# pgvector indexes no more, even in half precision.
MAX_DIMENSIONS = 4000
# About three paragraphs. A model may read more, but a hit must stay short enough to read and to check.
MAX_CHUNK_TOKENS = 256
# The E5 models were trained with these, and their files don't say so.
_E5 = re.compile(r"intfloat/(?:multilingual-)?e5-(?:small|base|large)(?:-v2)?")
_E5_PROMPTS = {"query": "query: ", "document": "passage: "}


@dataclass(frozen=True)
class Embedder:
    """A model with its prompts. Every vector has unit length, so an inner product is a cosine.

    These are the model's own vectors. For a tuned recipe, `index.lexicon` extends them.
    """

    model: Model
    recipe: Recipe

    @property
    def tokenizer(self) -> Tokenizer:
        return self.model.tokenizer

    @property
    def chunk_tokens(self) -> int:
        """The room for a chunk and its context, beside the special tokens and the passage prompt."""
        taken = len(self.tokenizer.encode(self.recipe.prompts["document"]))
        return min(self.model.max_tokens, MAX_CHUNK_TOKENS) - taken

    def input_hash(self, text: str) -> bytes:
        """Equal for two passages exactly when they have the same vector. A moved model keeps its hashes."""
        return hashlib.sha256(
            f"{self.recipe.revision}\0{self.recipe.prompts['document']}{text}".encode()
        ).digest()

    def embed_passages(self, texts: Sequence[str]) -> Vectors:
        return self._embed(texts, self.recipe.prompts["document"])

    def embed_query(self, text: str) -> Vectors:
        vector: Vectors = self.embed_queries([text])[0]
        return vector

    def embed_queries(self, texts: Sequence[str]) -> Vectors:
        return self._embed(texts, self.recipe.prompts["query"])

    def _embed(self, texts: Sequence[str], prompt: str) -> Vectors:
        """A text past the model's limit, such as a pasted page, is the mean of its parts: none is cut off."""
        split = [self._parts(prompt + text) for text in texts]
        firsts = [(row, parts[0]) for row, parts in enumerate(split) if len(parts[0])]
        others = [(row, part) for row, parts in enumerate(split) for part in parts[1:]]
        vectors = np.zeros((len(texts), self.model.dimensions), np.float32)
        for parts, prompt_tokens in ((firsts, count_prompt(self.tokenizer, prompt)), (others, 0)):
            outputs = self.model.run([part for _, part in parts], prompt_tokens) if parts else []
            for (row, part), vector in zip(parts, outputs, strict=True):
                vectors[row] += len(part) * vector
        # A static model may find no token that it knows. That text's vector stays zero, and is near nothing.
        return unit(vectors)

    def _parts(self, text: str) -> list[Encoding]:
        encoding = self.tokenizer.encode(text, add_special_tokens=False)
        encoding.truncate(self.model.max_tokens - self.tokenizer.num_special_tokens_to_add(False))
        first = self.tokenizer.post_process(encoding)
        return [first, *first.overflowing]


def unit(vectors: Vectors) -> Vectors:
    """One vector or many, at length 1. Zero stays zero."""
    scaled: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled


def load_embedder(name: str, settings: Settings, prompts: dict[str, str] | None = None) -> Embedder:
    """The model as this process loaded it. `prompts` overrides its own, where its files state none."""
    model = load_model(name, "embed", settings, int8=settings.embedding_int8)
    if model.dimensions > MAX_DIMENSIONS:
        raise Invalid(
            f"The model {name!r} has {model.dimensions:,} dimensions, and the limit is {MAX_DIMENSIONS:,}.",
            code="model_too_wide",
        )
    known = _E5_PROMPTS if _E5.fullmatch(name) else {}
    recipe = Recipe(
        model=name,
        revision=model.revision,
        prompts={"query": "", "document": "", **model.prompts, **known, **(prompts or {})},
        dimensions=model.dimensions,
        chunker=CHUNKER,
    )
    return Embedder(model, recipe)


def require_unchanged(recipe: Recipe, settings: Settings) -> None:
    """Refuse a recipe that was made from a loaded model whose files have since changed."""
    if revision_on_disk(recipe.model, settings) not in (None, recipe.revision):
        raise Conflict(
            f"The files of {recipe.model!r} have changed since the server loaded them. Restart Citewell, "
            "workers included, and reindex again. Or copy them to a new folder, and reindex to that.",
            code="restart_needed",
        )


def embedder_for(recipe: Recipe, settings: Settings) -> Embedder:
    """The embedder whose vectors can be compared with those already stored under this recipe."""
    model = load_model(recipe.model, "embed", settings, int8=settings.embedding_int8)
    if model.revision != recipe.revision:
        raise Unavailable(
            f"This collection was embedded with revision {recipe.revision} of {recipe.model!r}, but the "
            f"model here is revision {model.revision}. Put the old files back, or run `citewell reindex`. "
            "A process reads a model once, so restart Citewell after changing its files.",
            code="model_changed",
        )
    return Embedder(model, recipe)
