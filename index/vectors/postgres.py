"""Vector search inside Postgres: pgvector's HNSW graph for a large generation, and a scan otherwise."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from psycopg import sql

from citewell.errors import Unavailable
from citewell.store.database import Connection, Database, id_array
from citewell.store.generations import Generation
from index import sources
from index.embedder import Vectors
from index.selection import Ids, Selection, overfetch

log = logging.getLogger(__name__)

# Below this, Postgres scans about as fast as it walks a graph, and each index slows all planning.
GRAPH_FROM = 5000
SEARCH_BREADTH = 256
# A scan of this many takes seconds, which the build that it stands in for could have used.
LONGEST_STAND_IN = 500_000
BUILD_MEMORY = "512MB"
# In earlier releases, a vacuum that meets an insert can corrupt a graph, so they get none.
SOUND_FROM = (0, 8, 4)
_PREFIX = "vectors_graph_"
_LOCK = int.from_bytes(b"cw-graph")


@dataclass(frozen=True)
class PostgresIndex:
    """One that `stands_in` while FAISS loads has no graph, and so refuses a long scan."""

    database: Database
    generation: Generation
    stands_in: bool = False
    backend: str = "pgvector"

    def nearest(self, query: Vectors, selection: Selection, depth: int, *, exact: bool = False) -> Ids:
        if self.stands_in and selection.count > LONGEST_STAND_IN:
            raise Unavailable("The vector index is being built. Try again shortly.", code="index_building")
        if not exact and selection.count >= GRAPH_FROM:
            ids = overfetch(lambda limit: self._walk(query, limit), selection.admits, selection.share, depth)
            if ids is not None:
                return ids
        with self.database.system() as connection:
            rows = connection.execute(
                "SELECT chunk_id FROM vectors WHERE chunk_id = ANY(%s::bigint[]) "
                "ORDER BY embedding <#> %s, chunk_id LIMIT %s",
                (id_array(selection.ids.tolist()), query, depth),
            )
            return np.array([chunk_id for (chunk_id,) in rows], np.int64)

    def vectors(self, ids: Ids) -> tuple[Ids, Vectors]:
        return sources.vectors(self.database, ids, self.generation.recipe.dimensions)

    def _walk(self, query: Vectors, limit: int) -> Ids:
        # The generation is a literal, or the planner could not match it to the partial index.
        statement = sql.SQL(
            """SELECT chunk_id, embedding::halfvec({0}) <#> %s::vector::halfvec({0}) AS distance
               FROM vectors WHERE generation_id = {1} ORDER BY distance LIMIT {2}"""
        ).format(self.generation.recipe.dimensions, self.generation.id, limit)
        with self.database.system() as connection:
            # An iterative scan goes on past rows that were deleted and are not yet vacuumed.
            connection.execute(
                """SELECT set_config('hnsw.ef_search', %s::text, true) AS breadth,
                          set_config('enable_sort', 'off', true) AS sorting,
                          set_config('hnsw.iterative_scan', 'relaxed_order', true) AS scan""",
                (max(limit, SEARCH_BREADTH),),
            )
            rows = connection.execute(statement, (query,), prepare=False).fetchall()
        return np.array([row.chunk_id for row in sorted(rows, key=lambda row: row.distance)], np.int64)


def build_graph(database: Database, generation: Generation, stop: threading.Event) -> bool:
    """Give the generation its graph, without blocking writers. False if another process is building one."""
    with _session(database, stop) as connection:
        [(locked,)] = connection.execute("SELECT pg_try_advisory_lock(%s)", (_LOCK,))
        if not locked:
            return False
        # The code that runs is that of the installed files, whichever release made the extension.
        [(version,)] = connection.execute(
            "SELECT default_version FROM pg_available_extensions WHERE name = 'vector'"
        )
        is_sound = tuple(map(int, version.split("."))) >= SOUND_FROM
        _drop_useless_graphs(connection, is_sound)
        if not is_sound:
            log.warning(
                "pgvector %s can corrupt an HNSW index, so every vector is scanned. Upgrade it.", version
            )
            return True
        connection.execute("SELECT set_config('maintenance_work_mem', %s, false)", (BUILD_MEMORY,))
        connection.execute(
            sql.SQL(
                """CREATE INDEX CONCURRENTLY IF NOT EXISTS {} ON vectors
                   USING hnsw ((embedding::halfvec({})) halfvec_ip_ops) WHERE generation_id = {}"""
            ).format(sql.Identifier(f"{_PREFIX}{generation.id}"), generation.recipe.dimensions, generation.id)
        )
        return True


def _drop_useless_graphs(connection: Connection, is_sound: bool) -> None:
    """Those of deleted generations, those that a stopped build left invalid, and any that may be corrupt."""
    useless = connection.execute(
        """SELECT relname FROM pg_index JOIN pg_class ON oid = indexrelid
           WHERE indrelid = 'vectors'::regclass AND starts_with(relname, %(prefix)s)
             AND NOT (%(sound)s AND indisvalid AND relname IN (SELECT %(prefix)s || id FROM generations))""",
        {"prefix": _PREFIX, "sound": is_sound},
    ).fetchall()
    for (name,) in useless:
        connection.execute(sql.SQL("DROP INDEX CONCURRENTLY IF EXISTS {}").format(sql.Identifier(name)))


@contextmanager
def _session(database: Database, stop: threading.Event) -> Iterator[Connection]:
    """A connection outside any transaction, which `stop` cancels. Its lock and settings end with it."""
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.2):
            if stop.is_set():
                connection.cancel_safe()

    with database.system() as connection:
        connection.autocommit = True
        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield connection
        finally:
            done.set()
            watcher.join()
            connection.execute("SELECT pg_advisory_unlock_all()")
            connection.execute("RESET maintenance_work_mem")
            connection.autocommit = False
