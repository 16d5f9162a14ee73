"""The same judged set through txtai and through LlamaIndex on pgvector, each set up as its own guide shows.

Both get whole documents, and the vectors that sentence-transformers makes with Citewell's model.
"""

# The peers are an optional group, so the type checker may not find them.
# mypy: disable-error-code="import-not-found, import-untyped"

import hashlib
import importlib.metadata
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from citewell.errors import Unavailable
from evals.retrieval.judged import Entry
from evals.retrieval.trec import DEPTH
from index.embedder import Vectors

PACKAGES = {
    "txtai": "txtai",
    "LlamaIndex": "llama-index-core",
    "its store": "llama-index-vector-stores-postgres",
}
# pgvector's default of 40 would cap LlamaIndex's vector results below the hundred that are scored.
EF_SEARCH = 200

Search = Callable[[str], list[str]]


def versions() -> dict[str, str]:
    try:
        return {name: importlib.metadata.version(package) for name, package in PACKAGES.items()}
    except importlib.metadata.PackageNotFoundError as error:
        raise Unavailable(
            f"{error.name} is not installed. Add the peers with `./run setup --peers`.",
            code="peers_missing",
        ) from None


class Encoder:
    """Documents are embedded once for both peers, and kept on disk for later runs."""

    def __init__(self, model: str, cache: Path) -> None:
        from sentence_transformers import SentenceTransformer

        self._name, self._model, self._cache = model, SentenceTransformer(model), cache

    def documents(self, texts: Sequence[str]) -> Vectors:
        path = self._cache / f"{hashlib.sha256(repr([self._name, *texts]).encode()).hexdigest()}.npy"
        if not path.exists():
            self._cache.mkdir(parents=True, exist_ok=True)
            draft = path.with_suffix(".draft.npy")
            np.save(draft, self._model.encode_document(list(texts), normalize_embeddings=True))
            draft.rename(path)
        vectors: Vectors = np.load(path)
        return vectors

    def query(self, text: str) -> Vectors:
        vector: Vectors = self._model.encode_query(text, normalize_embeddings=True)
        return vector


def whole_text(entry: Entry) -> str:
    return f"{entry.title} {entry.text}".strip()


@contextmanager
def txtai(corpus: Sequence[Entry], encoder: Encoder) -> Iterator[Search]:
    """Hybrid search, with exact vectors: its default approximate index scores lower."""
    from txtai import Embeddings

    texts = [whole_text(entry) for entry in corpus]
    known = dict(zip(texts, encoder.documents(texts), strict=True))

    def transform(batch: Sequence[str]) -> Vectors:
        return np.stack([known[text] if text in known else encoder.query(text) for text in batch])

    with Embeddings(method="external", transform=transform, backend="numpy", hybrid=True) as embeddings:
        embeddings.index([(entry.id, text, None) for entry, text in zip(corpus, texts, strict=True)])
        yield lambda query: [name for name, _ in embeddings.search(query, DEPTH)]


@contextmanager
def llama_index(corpus: Sequence[Entry], encoder: Encoder, database_url: str) -> Iterator[Search]:
    """In a schema of its own, which is dropped afterwards."""
    from llama_index.core.schema import TextNode

    texts = [whole_text(entry) for entry in corpus]
    vectors = encoder.documents(texts)
    schema = f"peers_{uuid.uuid4().hex}"
    store = pgvector_store(database_url, schema, vectors.shape[1])
    try:
        rows = zip(corpus, texts, vectors, strict=True)
        store.add(
            [TextNode(id_=entry.id, text=text, embedding=vector.tolist()) for entry, text, vector in rows]
        )
        yield hybrid_search(store, encoder, DEPTH)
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


def hybrid_search(store: Any, encoder: Encoder, depth: int) -> Search:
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
        hit.node_id for hit in fusion.retrieve(QueryBundle(query, embedding=encoder.query(query).tolist()))
    ]
