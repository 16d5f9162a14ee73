"""A collection too large to embed in a benchmark, made by mixing the words and vectors of real chunks.

This is the one thing that the benchmark writes to Postgres itself. Every search of it takes the usual path.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from citewell.store import chunks, generations
from citewell.store.changes import record_change
from citewell.store.database import Connection
from evals.speed.bench import Bench
from index.embedder import Vectors

READERS = "speed-readers"
REAL = "speed-real"
REAL_DOCUMENTS = 1000
PARENTS = 3
CHUNKS_PER_DOCUMENT = 50
BATCH = 100 * CHUNKS_PER_DOCUMENT


@dataclass(frozen=True)
class Batch:
    texts: list[str]
    vectors: Vectors


def real_collection(bench: Bench) -> str:
    """The corpus's first documents, taken in as any others are."""
    bench.admin.put_collection(REAL, readers=[f"group:{READERS}"])
    records = ({"name": e.id, "title": e.title, "text": e.text} for e in bench.corpus[:REAL_DOCUMENTS])
    bench.admin.upload_records(REAL, records)
    bench.await_ready(REAL)
    return REAL


def mixed_collection(bench: Bench, size: int) -> str:
    """One transaction fills it, so a kept home holds either all of it or none."""
    name = f"speed-{size}"
    if not bench.admin.put_collection(name, readers=[f"group:{READERS}"]).counts.ready:
        bench.say(f"Loading {size:,} chunks.")
        batches = mixtures(bench, size)
        with bench.database.system() as connection:
            generation = _generation(connection, name)
            keys = [key for batch in batches for key in _store(connection, generation, batch)]
            record_change(connection, generation.collection_id, keys)
        with bench.database.system() as connection:
            connection.execute("ANALYZE")
    return name


def mixtures(bench: Bench, size: int) -> Iterator[Batch]:
    """Each takes a random share of three real chunks' words, and the same shares of their vectors."""
    real = real_collection(bench)
    with bench.database.system() as connection:
        rows = connection.execute(
            """SELECT k.text, v.embedding FROM chunks k JOIN vectors v ON v.chunk_id = k.id
               WHERE k.generation_id = %s ORDER BY k.text""",
            (_generation(connection, real).id,),
        ).fetchall()
    words = [row.text.split() for row in rows]
    vectors = np.stack([row.embedding.to_numpy() for row in rows])
    random = np.random.default_rng(0)

    def excerpt(parent: int, share: float, place: float) -> str:
        length = max(1, round(share * len(words[parent])))
        start = int(place * (len(words[parent]) - length + 1))
        return " ".join(words[parent][start : start + length])

    for done in range(0, size, BATCH):
        shape = min(BATCH, size - done), PARENTS
        parents, places = random.integers(len(rows), size=shape), random.random(shape)
        shares = random.dirichlet(np.ones(PARENTS), shape[0])
        mixed = np.einsum("np,npd->nd", shares.astype(np.float32), vectors[parents])
        recipes = zip(parents.tolist(), shares.tolist(), places.tolist(), strict=True)
        texts = [" ".join(map(excerpt, *recipe)) for recipe in recipes]
        yield Batch(texts, mixed / np.linalg.norm(mixed, axis=1, keepdims=True))


def _generation(connection: Connection, collection: str) -> generations.Generation:
    [(collection_id,)] = connection.execute("SELECT id FROM collections WHERE name = %s", (collection,))
    generation = generations.active(connection, collection_id)
    assert generation is not None
    return generation


def _store(connection: Connection, generation: generations.Generation, batch: Batch) -> list[int]:
    keys, versions, pieces = [], [], []
    for first in range(0, len(batch.texts), CHUNKS_PER_DOCUMENT):
        texts = batch.texts[first : first + CHUNKS_PER_DOCUMENT]
        [(key, version_id)] = connection.execute(
            """WITH document AS (
                   INSERT INTO documents
                       (collection_id, name, uploader_id, version, serving_version, status, progress)
                   SELECT id, gen_random_uuid(), owner_id, 1, 1, 'ready', 1 FROM collections WHERE id = %s
                   RETURNING key)
               INSERT INTO versions (document_key, number, source, sha256, size, text, layout, parser)
               SELECT key, 1, 'record', '', 0, %s, '', 'mixed' FROM document RETURNING document_key, id""",
            (generation.collection_id, "\n".join(texts)),
        )
        keys.append(key)
        versions.append(version_id)
        start = 0
        for text in texts:
            pieces.append(chunks.NewChunk(version_id, start, start + len(text), text, "", b""))
            start += len(text) + 1
    chunks.add(connection, generation.id, pieces)
    ids = connection.execute(
        "SELECT id FROM chunks WHERE version_id = ANY(%s::bigint[]) ORDER BY version_id, start_at",
        (versions,),
        prepare=False,
    ).fetchall()
    columns = "chunk_id, generation_id, input_hash, embedding"
    with connection.cursor().copy(f"COPY vectors ({columns}) FROM STDIN (FORMAT BINARY)") as copy:
        copy.set_types(["int8", "int8", "bytea", "vector"])
        for (chunk_id,), vector in zip(ids, batch.vectors, strict=True):
            copy.write_row((chunk_id, generation.id, chunk_id.to_bytes(32), vector))
    return keys
