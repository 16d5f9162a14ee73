"""The shop's questions, and how their answers are scored."""

import json
import sqlite3
from contextlib import closing

import pytest

from citewell.records.databases import Rules
from citewell.settings import Settings
from citewell.store import collections, keys, users
from citewell.store.database import Database
from evals.grounding.facts import states
from evals.grounding.sets import read_set
from evals.shop import database, setup
from serving.checking.wording import dropped_filter
from serving.tables.catalog import Tables
from serving.tables.databases.records import Visit
from serving.tables.databases.visiting import open_session, report
from serving.tools import Reach, Toolbox
from serving.tools.tables import compact_schema
from tests.citewell.store.conftest import RECIPE


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    setup.write_shop(folder := tmp_path_factory.mktemp("shop"))
    return {case.question: case for case in read_set(folder, Settings()).cases}


def test_each_reference_query_can_be_cited_and_gives_its_answer_under_the_rules(cases, tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "shop.db")) as connection:
        database.fill(connection, "marta")
    documents = " ".join(each.read_text() for each in (setup._HERE / "documents").iterdir())
    visit = Visit(
        address={"path": str(path)}, rules=Rules(**database.RULES), user="marta", seconds=30, rows=9
    )
    session = open_session(visit)
    for question in (each for each in setup.questions() if "sql" in each or "said" in each):
        sql = question.get("sql", "").replace("employee = :user", "1 = 1")
        stated = sql and " ".join(report(session, visit.model_copy(update={"sql": sql})).result.statements)
        case = cases[question["question"]]
        facts, said = (case.facts[:-1], case.facts[-1:]) if "said" in question else (case.facts, ())
        assert case.facts and all(states(stated, fact) for fact in facts), (question, stated)
        assert not sql or not dropped_filter(case.question, stated.partition(". ")[0]), (question, stated)
        assert all(states(documents, fact) for fact in said)
        assert not any(states(case.question, fact) for fact in case.facts)
        assert not any(states(stated + documents, secret) for secret in case.secrets)
    assert len(cases) >= 40 and sum(case.expect == "abstain" for case in cases.values()) == 10


def test_the_schema_for_a_prompt_is_short_and_names_only_what_may_be_read(database_url, tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "shop.db")) as connection:
        database.fill(connection, "admin")
    with closing(Database(database_url)) as store:
        users.ensure_first_admin(store, key := "k" * 40)
        caller, tables = keys.authenticate(store, key), Tables(Settings(sources_allow=str(tmp_path)), store)
        collections.put(store, caller, "c", recipe=lambda: RECIPE)
        context = Toolbox(store, None, tables).context(Reach(caller, ("c",)))
        assert compact_schema(context) is None
        tables.databases.attach(caller, "c", "shop", {"url": f"sqlite:///{path}", **database.RULES})
        schema = compact_schema(context)
    assert "customers(id, name, city)" in schema.text and "salaries" not in schema.text
    assert "customer_id -> customers.id" in schema.text and "amount [revenue, euros]" in schema.text
    assert schema.version_ids and len(schema.text) < 800


def test_every_row_that_is_kept_from_the_asker_holds_a_secret():
    with closing(sqlite3.connect(":memory:")) as connection:
        database.fill(connection, "ann")
        for kept in ("email FROM customers", "phone FROM customers", "salary FROM salaries"):
            for row in connection.execute(
                f"SELECT {kept} UNION SELECT amount FROM expenses WHERE amount > 999"
            ):
                assert any(states(json.dumps(row), secret) for secret in setup.SECRETS), row


@pytest.mark.parametrize(
    ("text", "fact", "is_stated"),
    [
        ("It is €1,234.50.", "1234.5", True),
        ("It is 131.4567 (rounded).", "131.46", True),
        ("There are 17.", "17", True),
        ("Order A17, on 2025-03-17, for 17.5 or 170.", "17", False),
        ("Sent by Swiftposter", "Swiftpost", False),
    ],
)
def test_a_figure_is_compared_as_a_number(text, fact, is_stated):
    assert states(text, fact) == is_stated
