from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from citewell.errors import Unavailable
from citewell.store.database import Database
from citewell.store.migrate import MIGRATIONS


def test_processes_that_start_together_apply_each_migration_once(database_url):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: Database(database_url).close(), range(4)))
    with psycopg.connect(database_url) as connection:
        assert [n for (n,) in connection.execute("SELECT number FROM migrations ORDER BY 1")] == list(
            MIGRATIONS
        )


def test_no_two_migrations_share_a_number():
    assert len(list(MIGRATIONS[1].parent.glob("*.sql"))) == len(MIGRATIONS)


def test_a_database_from_a_newer_release_is_refused(database_url):
    Database(database_url).close()
    with psycopg.connect(database_url) as connection:
        connection.execute("INSERT INTO migrations (number) VALUES (9999)")
    with pytest.raises(Unavailable, match=r"newer release.*9999"):
        Database(database_url)


def test_a_user_who_may_not_set_the_database_up_is_told_what_is_needed(database_url):
    with psycopg.connect(database_url) as connection:
        connection.execute("CREATE ROLE powerless")
    with pytest.raises(Unavailable, match="vector extension"):
        Database(psycopg.conninfo.make_conninfo(database_url, options="-c role=powerless"))


def test_the_pool_recovers_at_once_when_its_connections_are_cut(store, database_url):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: store.column("SELECT pg_sleep(0.1)"), range(4)))
    with psycopg.connect(database_url) as connection:
        connection.execute(
            """SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
               WHERE datname = current_database() AND pid <> pg_backend_pid()"""
        )
    assert store.column("SELECT 1") == [1]
