"""What the indexes read from Postgres: which generations exist, what changed in one, its text and vectors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from psycopg import sql

from citewell.records.collection_settings import CollectionSettings
from citewell.store.access import Caller, readable
from citewell.store.database import Database, id_array, missing
from citewell.store.generations import RECIPE, Generation, recipe_of
from index.embedder import Vectors
from index.selection import Catalog, Ids, unpack
from ingest.chunks import embedded_input

# Rows to a statement: few enough to hold in memory, and to stop promptly between two statements.
BATCH = 5000

_SOURCES = f"""SELECT c.name, c.language, c.change, c.settings, c.glossary_revision, i.epoch::text,
           g.id, g.collection_id, {RECIPE}
    FROM collections c JOIN generations g ON g.collection_id = c.id, installation i"""


@dataclass(frozen=True)
class Source:
    """A generation to index, and the change that its collection had reached when this was read."""

    name: str
    generation: Generation
    language: str | None
    epoch: str
    change: int
    settings: CollectionSettings = field(default_factory=CollectionSettings)
    glossary_revision: int = 0

    @property
    def key(self) -> str:
        """All that an index cannot outlive, as a folder's name."""
        return f"{self.epoch}-{self.generation.id}-{(self.language or '').encode().hex()}"


@dataclass(frozen=True)
class Changes:
    """The documents that changed up to `change`, and the chunks that they now serve."""

    change: int
    documents: Ids
    served: Catalog


def named(database: Database, caller: Caller, names: Sequence[str], trial: int | None = None) -> list[Source]:
    """The active generations of these collections, all of which the caller must be able to read.

    The generation with the id `trial` stands in for its collection's.
    """
    query = sql.SQL(
        f"""{_SOURCES} WHERE (g.state = 'active' OR g.id = %s AND g.state <> 'retired') AND c.name = ANY(%s)
            AND {readable(caller).collections.as_string()} ORDER BY g.state <> 'active'"""
    )
    storable = [name for name in names if name.isprintable()]
    with database.statement() as connection:
        found = {row.name: _source(row) for row in connection.execute(query, (trial, storable))}
    for name in names:
        if name not in found:
            raise missing("collection", name)
    if trial is not None and all(source.generation.id != trial for source in found.values()):
        raise missing("generation", trial)
    return [found[name] for name in dict.fromkeys(names)]


def live(database: Database) -> list[Source]:
    """Every generation that is searched or soon will be."""
    with database.system() as connection:
        return [_source(row) for row in connection.execute(f"{_SOURCES} WHERE g.state <> 'retired'")]


def changes_since(database: Database, source: Source, change: int) -> Changes:
    """One statement, so that the number and the chunks come from one moment."""
    with database.system() as connection:
        row = connection.execute(
            """WITH changed AS (
                   SELECT document_key FROM changes
                   WHERE collection_id = %(collection)s AND change > %(since)s)
               SELECT (SELECT change FROM collections WHERE id = %(collection)s),
                      (SELECT string_agg(int8send(document_key), '') FROM changed) AS documents,
                      (SELECT string_agg(int8send(k.id) || int8send(d.key), '')
                       FROM changed
                       JOIN documents d ON d.key = changed.document_key
                       JOIN versions v ON v.document_key = d.key AND v.number = d.serving_version
                       JOIN chunks k ON k.version_id = v.id AND k.generation_id = %(generation)s
                      ) AS served""",
            {
                "collection": source.generation.collection_id,
                "generation": source.generation.id,
                "since": change,
            },
            binary=True,
            # A first reading wants scans and a later one wants index look-ups, so no one plan will do.
            prepare=False,
        ).fetchone()
    if row is None or row.change is None:
        raise missing("collection", source.name)
    pairs = unpack(row.served).reshape(-1, 2)
    ids, documents = pairs[np.argsort(pairs[:, 0])].T
    return Changes(row.change, unpack(row.documents), Catalog.of(ids, documents))


def texts(database: Database, ids: Ids) -> Iterator[tuple[int, int, str]]:
    """Each chunk's id, document key, and text with its context. One deleted meanwhile is left out."""
    for start in range(0, len(ids), BATCH):
        with database.system() as connection:
            rows = connection.execute(
                "SELECT id, document_key, context, text FROM chunks WHERE id = ANY(%s::bigint[])",
                (id_array(ids[start : start + BATCH].tolist()),),
                binary=True,
            ).fetchall()
        yield from ((row.id, row.document_key, embedded_input(row.context, row.text)) for row in rows)


def vectors(database: Database, ids: Ids, dimensions: int) -> tuple[Ids, Vectors]:
    """Those of the chunks that have a vector, in order of id, with the vectors."""
    with database.system() as connection:
        [(packed,)] = connection.execute(
            """SELECT string_agg(int8send(chunk_id) || vector_send(embedding), '') AS packed
               FROM vectors WHERE chunk_id = ANY(%s::bigint[])""",
            (id_array(ids.tolist()),),
            binary=True,
        )
    rows = np.frombuffer(packed or b"", [("id", ">i8"), ("header", ">i4"), ("vector", ">f4", (dimensions,))])
    order = np.argsort(rows["id"])
    return rows["id"][order].astype(np.int64), rows["vector"][order].astype(np.float32)


def vectors_in_batches(database: Database, ids: Ids, dimensions: int) -> Iterator[tuple[Ids, Vectors]]:
    for start in range(0, len(ids), BATCH):
        yield vectors(database, ids[start : start + BATCH], dimensions)


def _source(row: Any) -> Source:
    generation = Generation(row.id, row.collection_id, recipe_of(row))
    settings = CollectionSettings(**row.settings)
    return Source(row.name, generation, row.language, row.epoch, row.change, settings, row.glossary_revision)
