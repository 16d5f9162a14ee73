"""One suite for SQLite and Postgres: what a query may read, on files and servers that these tests make."""

import sqlite3
import threading
import uuid
from contextlib import closing

import psycopg
import pytest

from citewell.errors import Invalid
from citewell.records.databases import Rules
from citewell.settings import Settings
from citewell.store.database import Database
from ingest.sources.guard import Guard
from serving.tables.confinement import run_child
from serving.tables.databases.addresses import address_of, location_of
from serving.tables.databases.records import Unreachable, Visit
from serving.tables.databases.visiting import open_session, report

SHOP = """
CREATE TABLE customers (login text PRIMARY KEY, city text, card text);
CREATE TABLE orders (id text PRIMARY KEY, customer text REFERENCES customers, amount integer, note text);
CREATE TABLE items (order_id text REFERENCES orders, product text);
CREATE TABLE salaries (name text, salary integer);
CREATE VIEW numbered AS SELECT id, note FROM orders WHERE lower(lower(lower(customer))) <> 'bob';
INSERT INTO customers VALUES ('ann', 'Oslo', 'hidden card'), ('bob', 'Rome', 'hidden card');
INSERT INTO customers VALUES ('o''hara', '', '');
INSERT INTO orders VALUES ('A1', 'ann', 10, '1'), ('A2', 'ann', 20, '2'), ('B1', 'bob', 4321, 'hidden note'),
                          ('B2', 'bob', 4321, 'hidden note'), ('C1', 'o''hara', 5, '3');
INSERT INTO items VALUES ('A1', 'tea'), ('A1', 'cup'), ('B1', 'hidden item');
INSERT INTO salaries VALUES ('hidden name', 4321);
"""
RULES = Rules(
    tables=("customers", "orders", "items", "numbered"),
    columns={"customers": ("login", "city")},
    row_rules={
        "orders": "customer = :user OR customer IN (:groups)",
        "items": "order_id IN (SELECT id FROM orders WHERE customer = :user)",
    },
)
GUARD = Guard(Settings(sources_allow="127.0.0.1"))


def account(postgres, url, powers=""):
    """The URL for a new account that may do anything to the tables."""
    name = f"clerk_{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE ROLE {name} LOGIN PASSWORD 'p@ss' {powers}")
        connection.execute(f"GRANT ALL ON ALL TABLES IN SCHEMA public TO {name}")
    return f"postgresql://{name}:p%40ss@{url.partition('@')[2]}"


@pytest.fixture(scope="module")
def owners_url(new_database):
    with psycopg.connect(url := new_database(), autocommit=True) as connection:
        connection.execute(f"{SHOP} ANALYZE")
        connection.execute(
            """CREATE FUNCTION payroll(customers) RETURNS text LANGUAGE sql SECURITY DEFINER
               RETURN (SELECT name FROM salaries)"""
        )
    return url


@pytest.fixture(scope="module")
def addresses(postgres, owners_url, tmp_path_factory):
    with closing(sqlite3.connect(path := tmp_path_factory.mktemp("shop") / "my #1 shop.db")) as connection:
        connection.executescript(SHOP)
    return {"main": {"path": str(path)}, "public": address_of(account(postgres, owners_url), GUARD)}


class Shop:
    def __init__(self, schema, address):
        self.schema, self.address = schema, address

    def errand(self, user="ann", rules=RULES, seconds=30, **errand):
        return Visit(address=self.address, rules=rules, user=user, seconds=seconds, rows=10, **errand)

    def visit(self, **errand):
        session = open_session(visit := self.errand(**errand))
        with closing(session._db):
            return report(session, visit)

    def query(self, sql, **errand):
        return self.visit(sql=sql.replace("SCHEMA", self.schema), **errand).result


@pytest.fixture(params=["main", "public"], ids=["sqlite", "postgres"])
def shop(request, addresses):
    return Shop(request.param, addresses[request.param])


@pytest.fixture
def on_postgres(addresses):
    return Shop("public", addresses["public"])


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT sum(amount) FROM orders",
        "SELECT sum(amount) FROM SCHEMA.orders WHERE customer = 'bob' OR 1 = 1; -- all",
        'SELECT sum(SCHEMA.orders.amount) FROM "SCHEMA"."orders"',
        "SELECT sum(O.amount) FROM ORDERS O",
        "WITH orders AS (SELECT * FROM SCHEMA.orders) SELECT sum(amount) FROM orders",
        "WITH orders AS (SELECT * FROM orders) SELECT sum(amount) FROM orders",
        "WITH a AS (SELECT * FROM orders), orders AS (SELECT 1 AS amount) SELECT sum(amount) FROM a",
        "SELECT sum(amount) FROM orders WHERE EXISTS (WITH orders AS (SELECT 1 AS x) SELECT x FROM orders)",
        "WITH citewell_rows_2 AS (SELECT 'bob' AS customer) SELECT sum(amount) FROM orders",
        "SELECT (SELECT sum(amount) FROM orders) FROM (SELECT 'ann' AS customer) AS c",
        "SELECT sum(amount) FROM (SELECT id, amount FROM orders UNION SELECT id, amount FROM orders) AS u",
        "SELECT sum(amount) FROM customers c LEFT JOIN orders o ON o.customer = c.login",
        "SELECT sum(amount) FROM (customers JOIN orders ON customer = login)",
        "SELECT max(s) FROM (SELECT sum(amount) OVER () AS s FROM orders) AS w",
        "WITH orders AS (SELECT 'B1' AS id, 'ann' AS customer) SELECT 15 * count(*) FROM items",
        "WITH RECURSIVE n (i) AS (SELECT 1 UNION SELECT i FROM n) SELECT sum(amount) FROM orders, n",
    ],
)
def test_no_shape_of_query_gets_round_a_row_rule(shop, sql):
    assert shop.query(sql).rows == [[30]]


def test_a_rule_is_bound_to_the_callers_name_and_groups(shop):
    def seen(**caller):
        return [id for [id] in shop.query("SELECT id FROM orders ORDER BY id", **caller).rows]

    assert seen(user="o'hara") == ["C1"]
    assert seen(user="x' OR 'a' = 'a", groups=["\\') OR true --", "100%s"]) == []
    assert seen(user="eve", groups=["bob"]) == ["B1", "B2"]
    anothers, missing = (shop.query(f"SELECT * FROM orders WHERE id = '{id}'") for id in ("B1", "Z9"))
    assert anothers == missing


@pytest.mark.parametrize("table", ["orders", "numbered"])
def test_no_condition_is_tried_on_anothers_row(shop, table):
    """Each would fail on Bob's note, and so tell that it is there."""
    failing = {
        "main": ["abs(-9223372036854775807 - (note = 'hidden note')) > 0"],
        "public": ["CAST(note AS integer) > 0", "note NOT LIKE '%hidden n\\'"],
    }
    for condition in failing[shop.schema]:
        sql = f"SELECT count(*) FROM {table} WHERE id <> 'C1' AND {condition}"
        assert shop.query(sql).rows == [[2]]
        assert shop.query(f"SELECT id FROM {table} WHERE id = 'B1' AND {condition}").rows == []
        with pytest.raises(Invalid, match="says"):
            shop.query(sql.replace(table, "orders"), user="bob")


def test_an_error_in_a_rule_is_not_given_as_the_querys(on_postgres):
    rules = Rules(tables=("orders",), row_rules={"orders": "CAST(note AS integer) > 0"})
    with pytest.raises(Unreachable, match="row rule"):
        on_postgres.query("SELECT * FROM orders", rules=rules)


def test_a_description_counts_and_samples_only_the_callers_rows(shop):
    described = shop.visit(describe="orders")
    assert (described.count, described.examples["note"]) == (2, ["1", "2"])
    everything = [shop.visit(), *(shop.visit(describe=name) for name in RULES.tables)]
    assert not any(word in repr(everything) for word in ("hidden", "4321", "card", "salaries"))
    assert described.tables[0].columns[1].references == "customers.login"


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM customers",
        "SELECT 1; DELETE FROM customers",
        "WITH gone AS (DELETE FROM customers RETURNING *) SELECT * FROM gone",
        "SELECT * INTO copied FROM customers",
        "SELECT * FROM customers FOR UPDATE",
        "PRAGMA table_info(salaries)",
        "ATTACH ':memory:' AS other",
        "SET ROLE citewell",
        "EXPLAIN SELECT * FROM orders",
        "SELECT * FROM salaries",
        "SELECT login FROM customers WHERE login IN salaries",
        "SELECT (SELECT max(salary) FROM SCHEMA.salaries) FROM customers",
        "WITH salaries AS (SELECT 1) SELECT * FROM SCHEMA.salaries",
        "SELECT * FROM orders, citewell_rows_2",
        "SELECT * FROM citewell_table_0",
        "SELECT * FROM sqlite_master",
        "SELECT * FROM pg_stats",
        "SELECT * FROM information_schema.tables",
        "SELECT * FROM pragma_table_info('salaries')",
        "SELECT card FROM customers",
        "SELECT login FROM customers c WHERE c.card LIKE 'h%'",
        "SELECT ctid, rowid FROM orders",
        "SELECT pg_sleep(0)",
        "SELECT pg_catalog.lower(login) FROM customers",
        "SELECT query_to_xml('SELECT * FROM salaries', true, true, '')",
        "SELECT set_config('statement_timeout', '0', true)",
        "SELECT CAST('salaries' AS regclass)",
        "SELECT load_extension('none')",
        "SELECT current_user",
        "SELECT * FROM orders WHERE customer = :user",
        "SELECT 'open",
        "SELECT " + "(" * 3000,
        "",
    ],
    ids=lambda sql: sql[:60],
)
def test_nothing_but_a_select_of_what_is_allowed_is_sent(shop, sql, monkeypatch):
    session = open_session(visit := shop.errand(sql=sql.replace("SCHEMA", shop.schema)))
    monkeypatch.setattr(session, "fetch", lambda sent, *_: pytest.fail(sent))
    with closing(session._db), pytest.raises(Invalid):
        report(session, visit)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT c.payroll AS payroll FROM customers c",
        "SELECT d.payroll FROM (SELECT login, city, 'payroll'::text FROM customers) d",
        "SELECT (c).payroll FROM customers c",
        "SELECT (SELECT c.payroll) FROM customers c",
        "SELECT login AS payroll FROM customers c ORDER BY c.payroll",
        "SELECT login FROM customers c GROUP BY login HAVING max(c.payroll) > ''",
        "SELECT x FROM customers c, LATERAL (SELECT c.payroll AS x) l",
        "SELECT x FROM customers c, LATERAL (VALUES (c.payroll)) l (x)",
        "SELECT (SELECT x FROM (SELECT c.payroll AS x) d) FROM customers c",
        "SELECT (WITH d AS (SELECT c.payroll AS x) SELECT x FROM d) FROM customers c",
        "SELECT c.payroll FROM customers c (a, b, d, payroll)",
        "SELECT 1 FROM customers c WHERE EXISTS (SELECT 1 UNION SELECT 1 WHERE c.payroll > '')",
    ],
)
def test_a_function_cannot_be_called_as_if_it_were_a_column(on_postgres, sql):
    with pytest.raises(Invalid):
        on_postgres.query(sql, rules=Rules(tables=("customers",)))


def test_the_database_itself_refuses_what_the_parser_would(shop):
    refused = ["DELETE FROM customers RETURNING login", "CREATE TABLE more (x int)", "SELECT 1; SELECT 2"]
    by_engine = {
        "main": ["SELECT * FROM salaries", "SELECT count(*) FROM orders", "ATTACH ':memory:' AS other"],
        "public": ["SELECT * FROM customers FOR UPDATE"],
    }
    for sql in refused + by_engine[shop.schema]:
        session = open_session(shop.errand())
        with closing(session._db), pytest.raises(Invalid):
            session.fetch(sql, {}, [], 1)
    session = open_session(shop.errand())
    with closing(session._db), pytest.raises(Exception, match=r"read-?only"):
        session._db.execute("DELETE FROM items")


def test_rows_and_time_are_bounded(shop):
    endless = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"
    result = shop.query(endless.format("i"))
    assert (len(result.rows), result.truncated) == (10, True)
    visit = shop.errand(sql=endless.format("max(i)"), seconds=0.1)
    with pytest.raises((TimeoutError, Invalid)) as raised:
        request = {"job": "visit", "seconds": 100, "visit": visit.model_dump()}
        run_child(request, megabytes=512, cancelled=threading.Event())
    assert raised.type is TimeoutError or raised.value.code == "query_timeout"


def test_a_join_is_worded_by_its_foreign_keys(shop):
    joined = "FROM customers JOIN orders o ON o.customer = login"
    assert shop.query(f"SELECT count(*) {joined} WHERE city = 'Oslo'").statements == [
        "Where customers city is Oslo, the number of orders is 2."
    ]
    assert shop.query(f"SELECT sum(amount) {joined} JOIN items ON order_id = o.id").statements == [
        "The total orders amount across items is 20."
    ]
    assert shop.query(f"SELECT count(DISTINCT login) {joined}").statements == [
        "The number of different customers login across orders is 1."
    ]
    assert shop.query("SELECT count(*) FROM items WHERE product = 'hidden item'").statements == [
        "Where product is a value that no row has, the number of items is 0."
    ]


def test_an_outer_join_is_not_worded_as_an_inner_one(shop):
    joined = "FROM customers LEFT JOIN orders o ON o.customer = login"
    for sql in (
        f"SELECT count(*) {joined} WHERE o.note IS NULL",
        f"SELECT login, count(*) {joined} GROUP BY 1",
        f"WITH paired AS (SELECT login {joined}) SELECT count(*) FROM paired",
        f"SELECT count(DISTINCT login) {joined} AND amount > 15",
        f"SELECT login {joined} AND amount > 15",
        "SELECT sum(amount) FROM orders LEFT JOIN customers ON customer = login AND city = 'Rome'",
    ):
        result = shop.query(sql)
        assert "outer join" in result.uncitable and not result.statements, sql
    assert shop.query(f"SELECT count(o.id) {joined} AND amount > 15").statements == [
        "Where orders amount is over 15, the number of orders is 1."
    ]
    assert shop.query("SELECT count(*) FROM orders LEFT JOIN customers ON customer = login").statements == [
        "The number of orders is 2."
    ]


def test_a_division_that_drops_a_remainder_is_not_cited(shop):
    for cut in ("amount / 7 FROM orders", "id FROM orders WHERE amount / 15 > 0 AND amount / 15 <= 1"):
        result = shop.query(f"SELECT {cut}")
        assert result.rows and "1.0 * a / b" in result.uncitable and not result.statements
    assert shop.query("SELECT sum(amount) / count(*) FROM orders").statements == [
        "The total amount divided by number of orders is 15."
    ]
    assert shop.query("SELECT 1.0 * sum(amount) / 100 FROM orders").statements == [
        "The 1.0 times total amount divided by 100 is 0.3."
    ]


def test_a_sum_that_leaves_out_equal_values_says_so(shop):
    def stated(sql):
        return shop.query(sql, user="bob").statements

    for sql in (
        "SELECT sum(DISTINCT amount) FROM orders",
        "SELECT sum(amount) FROM (SELECT DISTINCT amount FROM orders) d",
        "WITH d AS (SELECT amount FROM orders GROUP BY 1), e AS (SELECT * FROM d) SELECT sum(amount) FROM e",
    ):
        assert stated(sql) == ["The total amount (where each different amount counts once) is 4321."]
    assert stated("SELECT sum(amount) FROM (SELECT DISTINCT id, amount FROM orders) d") == [
        "The total amount is 8642."
    ]


JOINS = {
    "SELECT max(amount) FROM orders JOIN items ON order_id = id": (
        "The highest orders amount across items is 10."
    ),
    "SELECT count(*) FROM orders LEFT JOIN items ON order_id = id WHERE order_id IS NULL": (
        "Where orders have no items, the number of orders is 1."
    ),
    "SELECT count(*) FROM items JOIN orders ON order_id = id JOIN customers ON customer = login": (
        "The number of items is 2."
    ),
    "SELECT count(*) FROM items JOIN customers ON order_id = login": (
        "Where items order id is customers login, the number of items joined with customers is 0."
    ),
    "SELECT count(*) FROM items JOIN orders ON order_id = id WHERE note = product": (
        "Where orders note is items product, the number of items is 0."
    ),
    "SELECT coalesce(product, 'none') FROM orders LEFT JOIN items ON order_id = id WHERE id = 'A2'": (
        "Where orders id is A2, the items product is empty."
    ),
}


@pytest.mark.parametrize("sql", JOINS)
def test_a_join_says_which_rows_it_kept(shop, sql):
    assert shop.query(sql).statements == [JOINS[sql]]


def sqlite_shop(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return Shop("main", {"path": str(path)})


def test_sqlite_states_a_bare_column_only_where_its_value_is_certain(tmp_path):
    shop = sqlite_shop(
        tmp_path / "a.db",
        """CREATE TABLE t (city text, land text, item text, tag text, size integer);
           INSERT INTO t VALUES ('Oslo', 'Norway', 'tea', 'new', 3), ('Oslo', 'Norway', 'cup', NULL, 4)""",
    )
    for sql, stated in {
        "city, land FROM t GROUP BY city": "city is Oslo, and the land is Norway",
        "city, item, tag, count(*) FROM t GROUP BY city": "city is Oslo, and the number of t is 2",
        "size * 10, sum(size) * size, sum(size) FROM t": "total size is 7",
        "item, max(size) FROM t": "item is cup, and the highest size is 4",
        "item, max(size), min(size) FROM t": "highest size is 4, and the lowest size is 3",
        "city FROM t GROUP BY city HAVING size < 4": None,
        "sum(size) FROM (SELECT size FROM t GROUP BY city)": None,
    }.items():
        result = shop.query(f"SELECT {sql}", rules=Rules())
        assert result.statements == [f"The {stated}."] * bool(stated), sql
        assert stated or "GROUP BY" in result.uncitable
    assert shop.query("SELECT item, count(*) FROM t", rules=Rules()).notes[0].startswith("item: SQLite took")


def test_sqlites_dates_are_worded_as_dates(tmp_path):
    script = "CREATE TABLE t (paid_on text); INSERT INTO t VALUES ('2025-03-04')"
    shop, count = sqlite_shop(tmp_path / "a.db", script), "SELECT count(*) FROM t WHERE "
    for test, words in {
        "paid_on LIKE '2025-03%'": "paid on is in March 2025",
        "substr(paid_on, 1, 7) = '2025-03'": "month of paid on is March 2025",
        "CAST(strftime('%m', paid_on) AS integer) = 3": "month of paid on is March",
    }.items():
        assert shop.query(count + test, rules=Rules()).statements == [f"Where {words}, the number of t is 1."]
    for never in ("3", "'3'"):
        result = shop.query(f"{count} strftime('%m', paid_on) = {never}", rules=Rules())
        assert result.rows == [[0]] and "gives text" in result.uncitable


def test_sqlite_reads_a_column_with_an_accented_capital(tmp_path):
    shop = sqlite_shop(tmp_path / "a.db", "CREATE TABLE t (Äpfel integer); INSERT INTO t VALUES (3), (4)")
    assert shop.query('SELECT sum("ÄPFEL") FROM t', rules=Rules()).rows == [[7]]
    with pytest.raises(Invalid, match="t has: Äpfel"):
        shop.query('SELECT sum("äpfel") FROM t', rules=Rules())


def test_sqlite_compares_text_alike_in_a_table_a_view_and_under_a_rule(tmp_path):
    shop = sqlite_shop(
        tmp_path / "a.db",
        """CREATE TABLE t (owner text, city text COLLATE NOCASE, code text COLLATE RTRIM, size integer);
           INSERT INTO t VALUES ('ann', 'Oslo', 'x ', 3); CREATE VIEW v AS SELECT * FROM t""",
    )
    ruled = Rules(tables=("t",), row_rules={"t": "owner = :user"})
    for table, rules in (("t", Rules()), ("v", Rules()), ("t", ruled)):
        sql = f"SELECT city = 'oslo', code = 'x', owner = 'ANN', size = '3' FROM {table}"
        assert shop.query(sql, rules=rules).rows == [[1, 1, 0, 1]]


ANALYSTS = {
    "main": [
        "strftime('%Y-%m', '2025-03-04'), date('2025-03-04', 'start of month'), julianday('2025-03-04')",
        "iif(amount > 15, 1, 0), ifnull(note, ''), instr(id, '1'), substr(id, 1, 1), max(amount, 15)",
    ],
    "public": [
        "to_char(DATE '2025-03-04', 'YYYY-MM'), date_trunc('month', TIMESTAMP '2025-03-04')::date::text",
        "extract(year FROM DATE '2025-03-04' - INTERVAL '90 days'), id ILIKE 'a%', id = ANY(ARRAY['A1'])",
        "round(amount::numeric / 3, 2)::float, split_part(id, 'A', 2), initcap(customer), id ~ '^A'",
    ],
}
IN_BOTH = [
    "amount / 3, 100.0 * amount / sum(amount) OVER () > 50, lag(amount) OVER (ORDER BY id), id || '\\'",
    "count(*) FILTER (WHERE amount > 15) OVER (ORDER BY id ROWS 1 PRECEDING), nullif(amount, 10)",
]


def test_a_query_means_the_same_once_it_is_rewritten(shop):
    session = open_session(shop.errand())
    with closing(session._db):
        for selected in ANALYSTS[shop.schema] + IN_BOTH:
            sql = f"SELECT {selected} FROM orders WHERE customer = 'ann' ORDER BY id DESC"
            assert shop.query(sql).rows == list(map(list, session._db.execute(sql))), sql


def test_citewells_own_database_is_refused(postgres, database_url):
    Database(database_url).close()
    with pytest.raises(Unreachable, match="Citewell's own"):
        Shop("public", address_of(account(postgres, database_url), GUARD)).visit()


def test_a_mistake_says_what_there_is(shop):
    with pytest.raises(Invalid, match="orders has: id, customer, amount, note"):
        shop.query("SELECT total FROM orders")
    with pytest.raises(Invalid, match="The tables are: customers, items, numbered, orders"):
        shop.query("SELECT * FROM sales")


def test_rules_take_the_databases_spelling_and_must_name_what_is_there(shop):
    loose = Rules(
        tables=(f"{shop.schema}.Orders",), row_rules={"ORDERS": "customer = :user"}, notes={"Orders.ID": "A1"}
    )
    assert shop.visit(rules=loose, check=True).rules == Rules(
        tables=("orders",), row_rules={"orders": "customer = :user"}, notes={"orders.id": "A1"}
    )
    for wrong in (
        {"row_rules": {"order": "true"}},
        {"row_rules": {"orders": "client = :user"}},
        {"row_rules": {"orders": "customer = :me"}},
        {"row_rules": {"orders": "customer = :user; SELECT 1"}},
        {"columns": {"orders": ("total",)}},
    ):
        with pytest.raises((Invalid, Unreachable)):
            shop.visit(rules=Rules(tables=("orders",), **wrong), check=True)


@pytest.mark.parametrize(
    "powers", ["SUPERUSER", "NOINHERIT IN ROLE citewell", "IN ROLE pg_read_server_files"]
)
def test_a_superuser_is_refused(postgres, owners_url, powers):
    with pytest.raises(Unreachable, match="superuser"):
        Shop("public", address_of(account(postgres, owners_url, powers), GUARD)).visit()


@pytest.mark.parametrize(
    "url",
    [
        *(
            f"postgresql://clerk:secret@127.0.0.1/shop?{option}"
            for option in ("host=db.test", "hostaddr=", "passfile=p", "service=s", "options=-c", "sslkey=k")
        ),
        "postgresql://clerk:secret@127.0.0.1/shop?sslrootcert=/elsewhere/root.crt",
        "postgresql://clerk:secret@127.0.0.1,db.test/shop",
        "postgresql://clerk:secret@%2Frun/shop",
        "postgresql://clerk:secret@db.test/shop",
        "postgresql://clerk:secret/x@127.0.0.1/shop",
        "postgresql:///shop",
        "host=127.0.0.1 password=secret",
        "mysql://clerk:secret@127.0.0.1/shop",
        "sqlite:///shop.db",
        "sqlite:////elsewhere/shop.db",
    ],
)
def test_a_url_leads_only_where_it_is_allowed_to(url):
    guard = Guard(Settings(sources_allow="127.0.0.1"), lambda host: [host.replace("db.test", "10.0.0.1")])
    with pytest.raises(Invalid) as raised:
        address_of(url, guard)
    assert "secret" not in raised.value.message


def test_a_url_that_names_an_authority_has_the_certificate_checked(tmp_path, monkeypatch):
    for name in ("own.crt", "system.crt"):
        (tmp_path / name).touch()
    monkeypatch.setenv("SSL_CERT_FILE", system := str(tmp_path / "system.crt"))
    guard, own = Guard(Settings(sources_allow=f"127.0.0.1,{tmp_path}")), str(tmp_path / "own.crt")

    def tls(options):
        address = address_of(f"postgresql://clerk:secret@127.0.0.1/shop?{options}", guard)
        return address["sslmode"], address.get("sslrootcert")

    assert tls(f"sslrootcert={own}") == ("verify-full", own)
    assert tls(f"sslrootcert={own}&sslmode=verify-ca") == ("verify-ca", own)
    assert tls("sslrootcert=system") == tls("sslmode=verify-full") == ("verify-full", system)
    assert tls("sslmode=require") == ("require", None)
    with pytest.raises(Invalid, match="stops nothing"):
        tls(f"sslrootcert={own}&sslmode=prefer")


def test_a_location_has_no_password():
    url = "postgresql+psycopg://clerk:s@cret@db.test:5433/shop?sslmode=require"
    assert location_of(url) == "postgresql://clerk@db.test:5433/shop"
