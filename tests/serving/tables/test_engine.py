"""What a query cannot do. Every file and server that one aims at here is the test's own."""

import select
import socket
import threading

import duckdb
import pytest

from citewell.errors import Cancelled, Invalid, TooLarge
from citewell.settings import Settings
from serving.tables.catalog import Tables
from serving.tables.engine import Engine
from serving.tables.records import CELL_CHARACTERS

ENDLESS = "SELECT sum(hash(a.range + b.range)) FROM range(100000000) a, range(100000000) b"


@pytest.fixture(scope="module")
def sales(spreadsheet):
    return spreadsheet("Region,Amount\nNorth,$10.50\nNorth,$4.25\nSouth,$7.00\n")


def confined(sales, sql, cancelled=None, **limits):
    return Tables(Settings(**limits), database=None).query(sql, sales.tables, cancelled or threading.Event())


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM t",
        "CREATE TABLE u AS FROM t",
        "SELECT 1; DROP TABLE t",
        "COMMIT; UPDATE t SET amount = 0",
        "SET enable_external_access = true",
        "ATTACH ':memory:' AS other",
        "LOAD httpfs",
        "EXPLAIN ANALYZE DELETE FROM t",
        "WITH gone AS (DELETE FROM t RETURNING *) FROM gone",
        "FROM query('DELETE FROM t')",
        "-- nothing",
    ],
)
def test_nothing_but_one_select_runs(sales, sql):
    with pytest.raises(Invalid):
        sales.query(sql)


def test_the_engine_itself_refuses_to_write_or_to_be_unlocked():
    for sql, refusal in (
        ("SET enable_external_access = true", "locked"),
        ("CREATE TABLE u (x INT)", "read-only"),
    ):
        engine = Engine(256)
        engine.query("SELECT 1", 1)
        with pytest.raises(duckdb.Error, match=refusal):
            engine._db.execute(sql)


@pytest.mark.parametrize(
    "sql", ["FROM read_csv('{}/a.csv')", "FROM '{}/a.csv'", "FROM read_text('{}/a.csv')", "FROM glob('{}/*')"]
)
def test_no_file_is_read(sales, tmp_path, sql):
    (tmp_path / "a.csv").write_text("word\nhidden\n")
    assert duckdb.sql(sql.format(tmp_path)).fetchall()
    with pytest.raises(Invalid, match="out of reach"):
        sales.query(sql.format(tmp_path))


def test_no_file_is_written_and_no_connection_made(sales, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        for sql in (
            f"FROM read_csv('{url}/a.csv')",
            f"INSTALL httpfs FROM '{url}'",
            f"COPY t TO '{tmp_path}/t.csv'",
        ):
            with pytest.raises(Invalid):
                sales.query(sql)
        assert select.select([server], [], [], 0)[0] == []
    assert list(tmp_path.iterdir()) == []


def test_rows_columns_and_cells_are_bounded(sales):
    result = sales.query("SELECT repeat('x', 5000) FROM range(1000000000)", rows=3)
    assert (result.rows, result.truncated) == ([["x" * CELL_CHARACTERS + "…"]] * 3, True)
    assert not sales.query("FROM t", rows=3).truncated
    with pytest.raises(Invalid, match="at most 50"):
        sales.query("SELECT " + ", ".join(["1"] * 51))
    with pytest.raises(TooLarge, match="5 cells"):
        confined(sales, "FROM t", table_cells=5)


def test_a_query_is_ended_at_its_time(sales):
    with pytest.raises(Invalid, match=r"ran for over 0\.2 seconds"):
        confined(sales, ENDLESS, sql_seconds=0.2)


def test_a_query_is_ended_at_its_memory(sales):
    with pytest.raises(Invalid, match="needed over 256 MB"):
        confined(sales, "SELECT length(repeat(region, 100000000)) FROM t", sql_memory_mb=256, sql_seconds=300)


def test_a_query_is_ended_when_its_asker_leaves(sales):
    (left := threading.Event()).set()
    with pytest.raises(Cancelled):
        confined(sales, ENDLESS, left, sql_seconds=900)


def test_a_mistake_says_what_to_try(sales):
    with pytest.raises(Invalid, match=r"amount.*describe_table"):
        sales.query("SELECT amont FROM t")
