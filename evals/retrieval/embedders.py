"""Compares embedders by vector search alone, on samples small enough for a slow model and a small CPU."""

import random
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from citewell.records.suites import Case
from evals.retrieval import trec
from evals.retrieval.judged import Entry, read_cases, read_corpus
from evals.retrieval.keywords import keyword_matches
from index.embedder import Embedder
from ingest.chunks import chunk, embedded_input
from ingest.records import parse_record

# What each query of a sample brings into its corpus: relevant documents, and keyword search's best mistakes.
RELEVANT = 2
DISTRACTORS = 3


@dataclass(frozen=True)
class Sample:
    documents: Sequence[Entry]
    cases: Sequence[Case]


@dataclass(frozen=True)
class Scored:
    """Each query's nDCG@10, and the CPU seconds that the documents and the queries took."""

    scores: list[float]
    document_seconds: float
    query_seconds: float


def sample_of(folder: Path, queries: int | None) -> Sample:
    """The whole set, or so many of its queries with the documents that they bring."""
    documents, cases = list(read_corpus(folder)), read_cases(folder)
    if queries is None:
        return Sample(documents, cases)
    cases = random.Random(0).sample(cases, min(queries, len(cases)))
    texts = [f"{document.title}\n{document.text}" for document in documents]
    kept: set[str] = set()
    for case, found in zip(cases, keyword_matches(texts, [c.question for c in cases], None), strict=True):
        relevant = [gold.document for gold in case.evidence if gold.grade > 0]
        mistakes = [name for at in found.ids if (name := documents[at].id) not in relevant]
        kept.update(relevant[:RELEVANT], mistakes[:DISTRACTORS])
    return Sample(
        [document for document in documents if document.id in kept],
        [replace(case, evidence=tuple(g for g in case.evidence if g.document in kept)) for case in cases],
    )


def score(embedder: Embedder, sample: Sample) -> Scored:
    names, inputs = [], []
    for document in sample.documents:
        parsed = parse_record(document.title, document.text)
        for piece in chunk(parsed, embedder.tokenizer, embedder.chunk_tokens):
            names.append(document.id)
            inputs.append(embedded_input(piece.context, parsed.text[piece.start : piece.end]))
    began = time.process_time()
    vectors = embedder.embed_passages(inputs)
    embedded = time.process_time()
    queries = [embedder.embed_query(case.question) for case in sample.cases]
    query_seconds = time.process_time() - embedded
    scores = [
        trec.score(case, [names[at] for at in np.argsort(-(vectors @ query))[: trec.DEPTH]])["ndcg@10"]
        for case, query in zip(sample.cases, queries, strict=True)
    ]
    return Scored(scores, embedded - began, query_seconds)
