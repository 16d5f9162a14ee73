"""The same judged set through LanceDB, txtai, and LlamaIndex on pgvector, each set up as its guide shows.

All get whole documents and Citewell's own vectors, so that only the searching differs.
"""

# The peers are an optional group, so the type checker may not find them.
# mypy: disable-error-code="import-not-found, import-untyped"

import importlib.metadata
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from citewell.errors import Unavailable
from citewell.settings import Settings
from citewell.store.database import Database
from evals.retrieval import lance
from evals.retrieval.judged import Entry
from evals.retrieval.trec import DEPTH
from index import sources
from index.embedder import Vectors, embedder_for

PACKAGES = {
    "LanceDB": "lancedb",
    "txtai": "txtai",
    "LlamaIndex": "llama-index-core",
    "its store": "llama-index-vector-stores-postgres",
}
# pgvector's default of 40 would cap LlamaIndex's vector results below the hundred that are scored.
EF_SEARCH = 200

Search = Callable[[str], list[str]]
EmbedQuery = Callable[[str], Vectors]


def versions(names: Iterable[str] = PACKAGES) -> dict[str, str]:
    try:
        return {name: importlib.metadata.version(PACKAGES[name]) for name in names}
    except importlib.metadata.PackageNotFoundError as error:
        raise Unavailable(
            f"{error.name} is not installed. Add the peers with `./run setup --peers`.",
            code="peers_missing",
        ) from None


@dataclass(frozen=True)
class Corpus:
    """Whole documents, each with a vector, and the function that gives a query's."""

    names: list[str]
    texts: list[str]
    vectors: Vectors
    embed_query: EmbedQuery


def embedded_corpus(
    entries: Iterable[Entry], collection: str, database: Database, settings: Settings
) -> Corpus:
    """A document's vector is the mean of its chunks', by length, so no part of it is cut off."""
    sums: dict[str, Vectors] = {}
    [source] = [each for each in sources.live(database) if each.name == collection]
    with database.system() as connection:
        rows = connection.execute(
            """SELECT d.name, k.end_at - k.start_at AS length, vector_send(e.embedding) AS packed
               FROM documents d
               JOIN versions v ON v.document_key = d.key AND v.number = d.serving_version
               JOIN chunks k ON k.version_id = v.id AND k.generation_id = %s
               JOIN vectors e ON e.chunk_id = k.id""",
            (source.generation.id,),
            binary=True,
        )
        for name, length, packed in rows:
            sums[name] = sums.get(name, 0) + length * np.frombuffer(packed, ">f4", offset=4)
    texts = {entry.id: f"{entry.title} {entry.text}".strip() for entry in entries if entry.id in sums}
    vectors = np.stack([sums[name] / np.linalg.norm(sums[name]) for name in texts])
    embedder = embedder_for(source.generation.recipe, settings)
    return Corpus(list(texts), list(texts.values()), vectors, embedder.embed_query)


@contextmanager
def lance_db(corpus: Corpus) -> Iterator[Search]:
    with tempfile.TemporaryDirectory() as folder:
        table = lance.build(Path(folder), iter([lance.rows(0, corpus.texts, corpus.vectors)]))
        search = lance.hybrid_search(table, corpus.embed_query, DEPTH, lance.Effort(2 * EF_SEARCH, 2))
        yield lambda query: [corpus.names[hit["number"]] for hit in search(query)]


@contextmanager
def txtai(corpus: Corpus) -> Iterator[Search]:
    """Hybrid search, with exact vectors: its default approximate index scores lower."""
    from txtai import Embeddings

    known = dict(zip(corpus.texts, corpus.vectors, strict=True))

    def transform(batch: Sequence[str]) -> Vectors:
        return np.stack([known[text] if text in known else corpus.embed_query(text) for text in batch])

    with Embeddings(method="external", transform=transform, backend="numpy", hybrid=True) as embeddings:
        embeddings.index([(name, text, None) for name, text in zip(corpus.names, corpus.texts, strict=True)])
        yield lambda query: [name for name, _ in embeddings.search(query, DEPTH)]


@contextmanager
def llama_index(corpus: Corpus, database_url: str) -> Iterator[Search]:
    """In a schema of its own, which is dropped afterwards."""
    from llama_index.core.schema import TextNode

    schema = f"peers_{uuid.uuid4().hex}"
    store = pgvector_store(database_url, schema, corpus.vectors.shape[1])
    try:
        rows = zip(corpus.names, corpus.texts, corpus.vectors, strict=True)
        store.add([TextNode(id_=name, text=text, embedding=vector.tolist()) for name, text, vector in rows])
        yield hybrid_search(store, corpus.embed_query, DEPTH)
    finally:
        with psycopg.connect(database_url) as connection:
            connection.execute(sql.SQL("DROP SCHEMA IF EXISTS {} CASCADE").format(sql.Identifier(schema)))


def pgvector_store(database_url: str, schema: str, dimensions: int, *, graph: bool = True) -> Any:
    """LlamaIndex's store. On first use it makes its table, and its HNSW index, if they are missing."""
    from llama_index.vector_stores.postgres import PGVectorStore
    from sqlalchemy import URL

    where = {name: str(value) for name, value in conninfo_to_dict(database_url).items()}
    return PGVectorStore.from_params(
        connection_string=URL.create("postgresql+psycopg2", query=where),
        async_connection_string=URL.create("postgresql+asyncpg", query=where),
        schema_name=schema,
        embed_dim=dimensions,
        hybrid_search=True,
        hnsw_kwargs={"hnsw_m": 16, "hnsw_ef_construction": 64, "hnsw_ef_search": EF_SEARCH}
        if graph
        else None,
    )


def hybrid_search(store: Any, embed_query: EmbedQuery, depth: int) -> Search:
    """pgvector's HNSW and Postgres's text search, joined by LlamaIndex's relative-score fusion."""
    from llama_index.core import MockEmbedding, QueryBundle, VectorStoreIndex
    from llama_index.core.llms import MockLLM
    from llama_index.core.retrievers import QueryFusionRetriever

    # Neither stand-in is ever called: each query brings its vector, and none is rewritten.
    index = VectorStoreIndex.from_vector_store(store, MockEmbedding(store.embed_dim))
    halves = [
        index.as_retriever(vector_store_query_mode=mode, similarity_top_k=depth)
        for mode in ("default", "sparse")
    ]
    fusion = QueryFusionRetriever(
        halves, MockLLM(), mode="relative_score", similarity_top_k=depth, num_queries=1, use_async=False
    )
    return lambda query: [
        hit.node_id for hit in fusion.retrieve(QueryBundle(query, embedding=embed_query(query).tolist()))
    ]
