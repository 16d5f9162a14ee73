"""A collection too large to embed in a benchmark, made by mixing the words and vectors of real chunks.

The benchmark writes it to Postgres itself. Every search of it takes the usual path.
"""

import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from citewell.store import generations
from citewell.store.changes import record_change
from citewell.store.database import Connection, Database
from evals.speed.bench import Bench
from index.embedder import Vectors
from index.selection import Ids

# The groups that may read all of a mixed collection, 99% of it, and 1% of it.
READERS, MOST, FEW = "speed-readers", "speed-most", "speed-few"
# Documents are dealt out to this many shelves. `FEW` read only the first, and `MOST` all but the last.
SHELVES = 100
ONE_SHELF = {"type": "eq", "key": "shelf", "value": 0}
REAL = "speed-real"
REAL_DOCUMENTS = 1000
PARENTS = 3
CHUNKS_PER_DOCUMENT = 50
BATCH = SHELVES * CHUNKS_PER_DOCUMENT


@dataclass(frozen=True)
class Batch:
    """The rows from `first` on. Their texts are made only if they are asked for."""

    first: int
    vectors: Vectors
    _write: Callable[[], list[str]]

    @cached_property
    def texts(self) -> list[str]:
        return self._write()

    @property
    def shelves(self) -> Ids:
        return np.arange(len(self.vectors)) // CHUNKS_PER_DOCUMENT


def real_collection(bench: Bench) -> str:
    """The corpus's first documents, taken in as any others are."""
    bench.admin.put_collection(REAL, readers=[f"group:{READERS}"])
    records = ({"name": e.id, "title": e.title, "text": e.text} for e in bench.corpus[:REAL_DOCUMENTS])
    bench.admin.upload_records(REAL, records)
    bench.await_ready(REAL)
    return REAL


def mixed_collection(bench: Bench, size: int) -> str:
    """One transaction fills it, so a kept home holds either all of it or none."""
    name = f"mixed-{size}"
    groups = [f"group:{group}" for group in (READERS, MOST, FEW)]
    if not bench.admin.put_collection(name, readers=groups).counts.ready:
        bench.say(f"Loading {size:,} chunks.")
        real_collection(bench)
        fill(bench.database, name, size)
    return name


def fill(database: Database, collection: str, size: int) -> None:
    with database.system() as connection:
        generation = _generation(connection, collection)
        # The rows are consistent as they are made, and checking their references would double the time.
        connection.execute("SET LOCAL session_replication_role = replica")
        connection.execute("SET LOCAL default_toast_compression = lz4")
        keys = [key for batch in mixtures(database, size) for key in _store(connection, generation, batch)]
        record_change(connection, generation.collection_id, keys)
    with database.system() as connection:
        connection.execute("ANALYZE")


def mixtures(database: Database, size: int) -> Iterator[Batch]:
    """Each takes a random share of three real chunks' words, and the same shares of their vectors."""
    with database.system() as connection:
        rows = connection.execute(
            """SELECT k.text, v.embedding FROM chunks k JOIN vectors v ON v.chunk_id = k.id
               WHERE k.generation_id = %s ORDER BY k.text""",
            (_generation(connection, REAL).id,),
        ).fetchall()
    words = [row.text.split() for row in rows]
    vectors = np.stack([row.embedding.to_numpy() for row in rows])
    random = np.random.default_rng(0)

    def excerpt(parent: int, share: float, place: float) -> str:
        length = max(1, round(share * len(words[parent])))
        start = int(place * (len(words[parent]) - length + 1))
        return " ".join(words[parent][start : start + length])

    def write(*recipes: Any) -> list[str]:
        rows = zip(*(each.tolist() for each in recipes), strict=True)
        return [" ".join(map(excerpt, *row)) for row in rows]

    for done in range(0, size, BATCH):
        shape = min(BATCH, size - done), PARENTS
        parents, places = random.integers(len(rows), size=shape), random.random(shape)
        shares = random.dirichlet(np.ones(PARENTS), shape[0])
        mixed = np.einsum("np,npd->nd", shares.astype(np.float32), vectors[parents])
        mixed /= np.linalg.norm(mixed, axis=1, keepdims=True)
        yield Batch(done, mixed, partial(write, parents, shares, places))


def rows_of(database: Database, collection: str, hits: Sequence[tuple[str, int]]) -> list[int]:
    """The rows of `mixtures` that these hits are, given each one's document id and start."""
    with database.system() as connection:
        found = connection.execute(
            """SELECT k.id - (SELECT id FROM chunks WHERE generation_id = %s
                              ORDER BY generation_id, id LIMIT 1) AS row
               FROM unnest(%s::uuid[], %s::int[]) AS hit (document_id, start_at)
               JOIN documents d ON d.id = hit.document_id JOIN versions v ON v.document_key = d.key
               JOIN chunks k ON k.version_id = v.id AND k.start_at = hit.start_at""",
            (_generation(connection, collection).id, [id for id, _ in hits], [start for _, start in hits]),
        )
        return [row for (row,) in found]


def _generation(connection: Connection, collection: str) -> generations.Generation:
    [(collection_id,)] = connection.execute("SELECT id FROM collections WHERE name = %s", (collection,))
    generation = generations.active(connection, collection_id)
    assert generation is not None
    return generation


def _store(connection: Connection, generation: generations.Generation, batch: Batch) -> list[int]:
    count = len(batch.texts)
    # Nothing else writes chunks to this stack meanwhile, so the ids can be taken as one block.
    [(last,)] = connection.execute(
        """SELECT setval(name, nextval(name) + %s - 1) AS last
           FROM pg_get_serial_sequence('chunks', 'id') AS name""",
        (count,),
    )
    ids = range(last - count + 1, last + 1)
    keys, rows = [], []
    for shelf, first in enumerate(range(0, count, CHUNKS_PER_DOCUMENT)):
        texts, start = batch.texts[first : first + CHUNKS_PER_DOCUMENT], 0
        key, version_id = _document(connection, generation, shelf, "\n".join(texts))
        keys.append(key)
        for chunk_id, text in enumerate(texts, ids[first]):
            rows.append((chunk_id, generation.id, key, version_id, start, start + len(text), text, "", b""))
            start += len(text) + 1
    columns = "id, generation_id, document_key, version_id, start_at, end_at, text, context, layout"
    with connection.cursor().copy(f"COPY chunks ({columns}) FROM STDIN (FORMAT BINARY)") as copy:
        copy.set_types(["int8", "int8", "int8", "int8", "int4", "int4", "text", "text", "bytea"])
        for row in rows:
            copy.write_row(row)
    columns = "chunk_id, generation_id, input_hash, embedding"
    header = struct.pack(">HH", generation.recipe.dimensions, 0)
    with connection.cursor().copy(f"COPY vectors ({columns}) FROM STDIN (FORMAT BINARY)") as copy:
        # As bytes in pgvector's own format, which is several times quicker than its adapter.
        copy.set_types(["int8", "int8", "bytea", "bytea"])
        for chunk_id, vector in zip(ids, batch.vectors.astype(">f4"), strict=True):
            copy.write_row((chunk_id, generation.id, chunk_id.to_bytes(32), header + vector.tobytes()))
    return keys


def _document(
    connection: Connection, generation: generations.Generation, shelf: int, text: str
) -> tuple[int, int]:
    """Store a document that is ready, and give its key and its version's id."""
    groups = [READERS, *[MOST] * (shelf < SHELVES - 1), *[FEW] * (shelf == 0)]
    [(key, version_id)] = connection.execute(
        """WITH document AS (
               INSERT INTO documents (collection_id, name, uploader_id, readers, metadata,
                                      version, serving_version, status, progress)
               SELECT id, gen_random_uuid(), owner_id, %s, jsonb_build_object('shelf', %s::int),
                      1, 1, 'ready', 1
               FROM collections WHERE id = %s RETURNING key)
           INSERT INTO versions (document_key, number, source, sha256, size, text, layout, parser)
           SELECT key, 1, 'record', '', 0, %b, '', 'mixed' FROM document RETURNING document_key, id""",
        ([f"group:{group}" for group in groups], shelf, generation.collection_id, text),
    )
    return key, version_id
