"""What a query costs beside itself, and what happens to it when Postgres has hung up."""

import math
from contextlib import closing

import psycopg
import pytest
from psycopg_pool import ConnectionPool

from citewell.errors import Unavailable
from citewell.store.database import Database
from citewell.store.passages import read_passages


@pytest.fixture
def database(database_url, monkeypatch):
    """One connection, which always counts as just used."""
    monkeypatch.setattr("citewell.store.database.FRESH_SECONDS", math.inf)
    with closing(Database(database_url, connections=1)) as database:
        yield database


def backend(database):
    with database.statement() as connection:
        return connection.info.backend_pid


def hang_up(database, url):
    with psycopg.connect(url) as other:
        other.execute("SELECT pg_terminate_backend(%s, 60000)", (backend(database),))


def test_only_a_connection_that_has_been_idle_is_checked(database, monkeypatch):
    backend(database)
    checked = []
    monkeypatch.setattr(ConnectionPool, "check_connection", checked.append)
    backend(database)
    assert checked == []
    monkeypatch.setattr("citewell.store.database.FRESH_SECONDS", 0)
    backend(database)
    assert len(checked) == 1


def test_a_connection_that_died_just_after_use_is_replaced_unseen(store, owner, database, database_url):
    store.add(owner, "note", "Lunch is at noon.")
    hang_up(database, database_url)
    assert len(read_passages(database, owner, [1])) == 1


def test_a_death_that_gave_no_sign_fails_one_read_cleanly(store, owner, database, database_url, monkeypatch):
    store.add(owner, "note", "Lunch is at noon.")
    monkeypatch.setattr("citewell.store.database._is_silent", lambda _: True)
    hang_up(database, database_url)
    with pytest.raises(Unavailable, match="cannot be reached"):
        read_passages(database, owner, [1])
    assert len(read_passages(database, owner, [1])) == 1


def test_the_read_of_a_short_page_is_not_planned_every_time(store, owner, database):
    store.add(owner, "note", "Lunch is at noon.")
    with database.system() as connection:
        connection.execute(
            """WITH d AS (INSERT INTO documents (collection_id, name, uploader_id, serving_version)
                          SELECT 1, n::text, %s, 1 FROM generate_series(1, 4000) n RETURNING key),
                    v AS (INSERT INTO versions (document_key, number, source, sha256, size)
                          SELECT key, 1, 'file', '', 1 FROM d RETURNING id, document_key)
               INSERT INTO chunks (generation_id, document_key, version_id, start_at, end_at,
                                   text, context, layout)
               SELECT 1, document_key, id, 0, 500, repeat('x', 500), '', '' FROM v""",
            (owner.id,),
        )
        connection.execute("ANALYZE")
    for first in range(1, 16):
        read_passages(database, owner, [first, first + 1])
    with database.system() as connection:
        [(reused,)] = connection.execute(
            "SELECT generic_plans FROM pg_prepared_statements WHERE statement LIKE '%FROM chunks k%'"
        )
    assert reused > 0
