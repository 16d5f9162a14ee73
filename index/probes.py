"""Embeds a query for each collection, and judges how far that collection's model can be trusted."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from citewell.settings import Settings
from citewell.store.database import Database
from index import sources
from index.candidates import Probe
from index.cores import Aside
from index.embedder import Embedder, Vectors, embedder_for
from index.familiarity import foreign_share
from index.lexicon import extended
from index.replica import View
from index.selection import Scope
from index.sources import Source
from index.stopwatch import Stopwatch

SAMPLE_CHUNKS = 32
# Below this share, the foreign passages are more likely quotations or misjudged tables.
NOTICE_FROM = 0.2
# The weight left to vectors where every passage is foreign to the model.
FOREIGN_TRUST = 0.3
REMEMBERED_SAMPLES = 4096


def trust_at(foreign: float) -> float:
    """The weight left to vectors where this share of the passages is foreign to the model."""
    return 1 - (1 - FOREIGN_TRUST) * foreign if foreign >= NOTICE_FROM else 1


class Searched(NamedTuple):
    """A collection's indexes, and the documents in it that the caller may read."""

    source: Source
    view: View
    readable: Scope


# What a query's vector depends on: the model's revision, and its prompts.
ModelKey = tuple[str, ...]
Begun = dict[ModelKey, Callable[[], Vectors]]


class Prober:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings, self._database = settings, database
        self._foreign: dict[tuple[str, bytes], tuple[tuple[int, int], float]] = {}
        self._latest: Embedder | None = None

    def begin(self, text: str, aside: Aside, watch: Stopwatch) -> Begun:
        """Start on the query before its collections are known. Nearly all use the last search's model."""
        guess = self._latest
        return {_key(guess): aside(partial(_embed, guess, text, watch))} if guess else {}

    def probes(
        self, text: str, views: Sequence[Searched], begun: Begun, watch: Stopwatch
    ) -> tuple[list[Probe], list[str]]:
        """A probe for each collection, embedding once for each model, and what the caller should be told."""
        embedded: dict[ModelKey, Vectors] = {}
        probes, notices = [], []
        for source, view, readable in views:
            recipe = source.generation.recipe
            embedder = self._latest = embedder_for(recipe, self._settings)
            if (model := _key(embedder)) not in embedded:
                embedded[model] = begun[model]() if model in begun else _embed(embedder, text, watch)
            foreign = self._foreign_share(source, view, readable, embedder)
            if foreign >= NOTICE_FROM:
                notices.append(
                    f"Documents in {source.name!r} are in a language that {recipe.model} doesn't know, so "
                    "search leans on keywords. `citewell reindex --model multilingual` changes the model."
                )
            vector, tuned = embedded[model], recipe.tuned
            if tuned and (tuned.withdrawn or len(views) > 1):
                # One ranking over several collections needs the one scale that their model gives them all.
                vector, tuned = np.pad(vector, (0, tuned.dimensions)), None
            elif tuned:
                vector = extended(self._database, tuned, vector[None], [text])[0]
            probes.append(Probe(model, vector, trust_at(foreign), len(embedded[model]), tuned))
        return probes, notices

    def _foreign_share(self, source: Source, view: View, readable: Scope, embedder: Embedder) -> float:
        """Of what the caller may read. Sampled again when that, or the number of changes, has doubled."""
        selection, key = view.catalog.select(readable), (source.key, readable.digest)
        stage = (selection.count.bit_length(), view.change.bit_length())
        known = self._foreign.get(key)
        if known is None or known[0] != stage:
            texts = [text for _, _, text in sources.texts(self._database, selection.spread(SAMPLE_CHUNKS))]
            if len(self._foreign) >= REMEMBERED_SAMPLES:
                self._foreign.clear()
            known = self._foreign[key] = (stage, foreign_share(embedder.tokenizer, texts))
        return known[1]


def _key(embedder: Embedder) -> ModelKey:
    recipe = embedder.recipe
    return recipe.revision, recipe.prompts["query"], recipe.prompts["document"]


def _embed(embedder: Embedder, text: str, watch: Stopwatch) -> Vectors:
    with watch.stage("embed"):
        return embedder.embed_query(text)
