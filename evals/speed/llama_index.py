"""The same chunks and queries through LlamaIndex's hybrid search, on the same Postgres.

It has every advantage: it runs in this process, with no HTTP and no access check, and ranks ten hits of each
kind where Citewell ranks a hundred.
"""

# The peers are an optional group, so the type checker may not find them.
# mypy: disable-error-code="import-not-found, import-untyped"

import json
from functools import partial

from psycopg import sql

from evals.retrieval import peers
from evals.speed.bench import Bench, timed
from evals.speed.mixing import mixtures

QUERIES = 50


def latencies(bench: Bench, size: int) -> list[float]:
    from sentence_transformers import SentenceTransformer

    embed = partial(
        SentenceTransformer(bench.settings.embedding_model).encode_query, normalize_embeddings=True
    )
    schema, dimensions = f"llama_index_{size}", len(embed(bench.queries[0]))
    # Its own `add` would take an hour, growing the graph row by row. So the table is filled first.
    peers.pgvector_store(bench.database_url, schema, dimensions, graph=False).add([])
    _fill(bench, schema, size)
    search = peers.hybrid_search(peers.pgvector_store(bench.database_url, schema, dimensions), embed, 10)
    search(bench.queries[0])
    return [timed(search, query)[0] for query in bench.queries[:QUERIES]]


def _fill(bench: Bench, schema: str, size: int) -> None:
    from llama_index.core.schema import TextNode
    from llama_index.core.vector_stores.utils import node_to_metadata_dict

    table = sql.Identifier(schema, "data_llamaindex")
    with bench.database.system() as connection:
        if connection.execute(sql.SQL("SELECT 1 AS any_row FROM {} LIMIT 1").format(table)).fetchone():
            return
        bench.say(f"Loading {size:,} chunks for LlamaIndex.")
        rows = sql.SQL("COPY {} (node_id, text, metadata_, embedding) FROM STDIN (FORMAT BINARY)")
        for batch in mixtures(bench.database, size):
            with connection.cursor().copy(rows.format(table)) as copy:
                copy.set_types(["text", "text", "text", "vector"])
                for text, vector in zip(batch.texts, batch.vectors, strict=True):
                    node = TextNode(text=text)
                    metadata = json.dumps(node_to_metadata_dict(node, remove_text=True))
                    copy.write_row((node.node_id, text, metadata, vector))
        # The index that LlamaIndex would make, under its name for it, but with the memory to be quick.
        connection.execute("SET LOCAL maintenance_work_mem = '1GB'")
        connection.execute("SET LOCAL max_parallel_maintenance_workers = 0")
        graph = "CREATE INDEX data_llamaindex_embedding_idx ON {} USING hnsw (embedding vector_cosine_ops)"
        connection.execute(sql.SQL(graph).format(table))
        connection.execute(sql.SQL("ANALYZE {}").format(table))
