"""Reads a run's dataset from Postgres."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import replace
from itertools import islice

import numpy as np

from citewell.records.suites import case_id
from citewell.records.tuning import TrainingCounts
from citewell.settings import Settings
from citewell.store import generations, lexicons, training_data, tunings
from citewell.store.database import Database, missing
from citewell.store.glossaries import meanings
from citewell.store.training_data import Judged
from citewell.text.glossary import Glossary
from evals.tuning.dataset import Corpus, Dataset, Example
from evals.tuning.pairs import pairs
from index import sources
from index.embedder import Vectors, embedder_for
from index.familiarity import foreign_share
from index.lexicon import extended
from index.probes import SAMPLE_CHUNKS, trust_at
from ingest.chunks import embedded_input

# This bounds a run's time and memory. A larger collection is sampled, beginning with its judged documents.
MOST_PASSAGES = 20_000
FEWEST_PASSAGES = 20
# With fewer judged queries than this, a paired test can hardly pass, so sentences stand in for them.
FEWEST_TESTS = 10
MOST_MADE_TESTS = 300


def gather(database: Database, settings: Settings, run: tunings.Run) -> tuple[str, Dataset | None]:
    """A new lexicon's id, and what it is to learn from. None if that is too little."""
    with database.system() as connection:
        if (generation := generations.active(connection, run.collection_id)) is None:
            raise missing("collection", run.collection_id)
        recipe = generation.recipe
        rated = training_data.rated(connection, run.collection_id, tunings.MOST_QUERIES - len(run.queries))
        language = training_data.language(connection, run.collection_id)
        glossary = Glossary(meanings(connection, run.collection_id))
        earlier = lexicons.gains(connection, recipe.tuned.lexicon) if recipe.tuned else {}
        named = {key for each in (*run.queries, *rated) for key in each.documents}
        held = training_data.hold_open_chunks(connection, generation, named, MOST_PASSAGES)
        lexicon_id = lexicons.create(connection, run.collection_id, list({k.version_id for k in held}))
        tunings.note_data(connection, run, lexicon_id)
    ids, stored = sources.vectors(database, np.array([k.id for k in held], np.int64), recipe.dimensions)
    rows = {chunk_id: row for row, chunk_id in enumerate(ids.tolist())}
    with database.system() as connection:
        texts = training_data.chunk_texts(connection, rows)
        held = [chunk for chunk in held if chunk.id in texts]
        documents = {chunk.document_key for chunk in held}
        given = [each for each in run.queries if documents.intersection(each.documents)]
        # A question that was answered from a restricted document may say what is in it.
        shared = [each for each in rated if documents.issuperset(each.documents)]
        left_out = len(run.queries) + len(rated) - len(given) - len(shared)
        counts = TrainingCounts(passages=len(held), judged=len(given), rated=len(shared), left_out=left_out)
        tunings.note_counts(connection, run, counts)
    if len(held) < FEWEST_PASSAGES:
        return lexicon_id, None

    embedder = embedder_for(recipe, settings)

    def as_served(own: Vectors, inputs: Sequence[str]) -> Vectors:
        return extended(database, recipe.tuned, own, inputs) if recipe.tuned else own

    spread = [texts[chunk.id][1] for chunk in held[:: max(1, len(held) // SAMPLE_CHUNKS)]]
    corpus = Corpus(
        generation=generation,
        language=language,
        trust=trust_at(foreign_share(embedder.tokenizer, spread)),
        contexts=[texts[chunk.id][0] for chunk in held],
        texts=[texts[chunk.id][1] for chunk in held],
        documents=[chunk.document_key for chunk in held],
        examples=_examples([*given, *shared], documents, glossary, earlier),
    )
    passages = stored[[rows[chunk.id] for chunk in held]]
    if len(corpus.examples) < FEWEST_TESTS:
        corpus = with_made_tests(corpus, passages, lambda cut: as_served(embedder.embed_passages(cut), cut))
        if sum(example.source is not None for example in corpus.examples) < FEWEST_TESTS:
            return lexicon_id, None
    queries = [example.query for example in corpus.examples]
    return lexicon_id, Dataset(corpus, passages, as_served(embedder.embed_queries(queries), queries))


def with_made_tests(corpus: Corpus, passages: Vectors, embed: Callable[[Sequence[str]], Vectors]) -> Corpus:
    """Cut sentences out to be queries, so that nothing trains on them. `passages` is changed to match."""
    made = list(islice(pairs(corpus.contexts, corpus.texts, seed=0), MOST_MADE_TESTS))
    texts = list(corpus.texts)
    for pair in made:
        texts[pair.source] = pair.rest
    cut = [embedded_input(corpus.contexts[pair.source], pair.rest) for pair in made]
    passages[[pair.source for pair in made]] = embed(cut)
    tests = [Example(query=pair.sentence, source=pair.source) for pair in made]
    return replace(corpus, texts=texts, examples=[*corpus.examples, *tests])


def _examples(
    judged: Sequence[Judged], documents: Set[int], glossary: Glossary, earlier: Mapping[str, float]
) -> list[Example]:
    """Repeats become one, or a query would be trained on and scored. The order is by hash, and so mixed."""
    merged: dict[str, tuple[str, set[int]]] = {}
    for each in judged:
        query = glossary.expanded(each.query)
        merged.setdefault(case_id(query), (query, set()))[1].update(documents & set(each.documents))
    return [
        Example(query=query, documents=tuple(sorted(keys)), earlier_gain=earlier.get(key))
        for key, (query, keys) in sorted(merged.items())
    ]
