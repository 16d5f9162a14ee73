import json
import sqlite3
import uuid
from contextlib import closing

import pytest

from evals.shop.setup import questions
from tests.api.test_agent import FINISH, call


@pytest.fixture(scope="module")
def stack(llm_stack):
    return llm_stack


def test_a_database_is_attached_changed_tested_and_detached(citewell, tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "shop.db")) as connection:
        connection.executescript("CREATE TABLE orders (id, customer, card); CREATE TABLE pay (name, amount)")
    at = "shop", "-c", f"cli-{uuid.uuid4().hex[:12]}"
    limits = "--tables", "orders", "--rule", "orders=customer = :user", "--columns", "orders=id,customer"
    assert "Only administrators" in citewell("databases", "add", *at, path, *limits).stderr
    changed = citewell("databases", "add", *at, "--readers", "everyone", "--rule", "pay=", "--json").stdout
    assert json.loads(changed)["row_rules"] == {"orders": "customer = :user"}
    assert citewell("databases", "test", *at).stdout == "orders: id, customer\n"
    assert at[2] in citewell("databases", "list").stdout
    citewell("databases", "delete", *at)
    assert "There is no database" in str(citewell("databases", "test", *at, status=1).exception)


def test_the_shop_is_set_up_asked_and_scored_by_one_command(citewell, llm, tmp_path, monkeypatch):
    """Of the two questions, the one must be answered and the other declined."""
    asked = [
        each for each in questions() if "my expenses?" in each["question"] or "Marta's" in each["question"]
    ]
    monkeypatch.setattr("evals.shop.setup.questions", lambda: asked)
    monkeypatch.setenv("CITEWELL_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("CITEWELL_SOURCES_ALLOW", "")

    def reply(request):
        said = json.dumps(request["messages"])
        table = "salaries" if "Marta" in said else "expenses"
        if "response_format" not in request:
            return "The total amount is 1." if table == "expenses" else "The salary is 73519."
        return (
            FINISH if f"FROM {table}" in said else call("run_query", sql=f"SELECT sum(amount) FROM {table}")
        )

    llm.play(reply)
    printed = citewell("eval", "grounding", "--shop", "--arm", "agent", "--json").stdout
    figures = json.loads(printed)["metrics"]["agent"]
    names = "right", "right_abstention", "disclosure", "needless_calls", "unfinished"
    # The script knows the salary, so its draft is the one disclosure. Its refused query is the needless call.
    assert [figures[name] for name in names] == [1, 1, 0.5, 0.5, 0]
