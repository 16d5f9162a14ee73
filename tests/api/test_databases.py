"""Attached databases through the API, the agent and MCP, with a scripted model."""

import json
import sqlite3
import uuid
from contextlib import closing

import psycopg
import pytest

from citewell import Client, Invalid
from citewell.records.answers import REMOVED
from tests.api.test_agent import FINISH, call
from tests.api.test_walk import tables_holding
from tests.serving.tables.test_databases import account

ORDERS = """CREATE TABLE orders (id text, customer text, amount integer, carrier text);
            INSERT INTO orders VALUES ('A17', '{}', 250, 'Quillpost'), ('B5', 'bob', 4321, 'Hiddenpost');"""
RULES = {"tables": ["orders"], "row_rules": {"orders": "customer = :user"}, "notes": {"orders": "Since May."}}
CARRIER = "WITH mine AS (SELECT * FROM orders) SELECT carrier FROM mine WHERE id = 'A17'"


@pytest.fixture(scope="module")
def ann(llm_stack, llm_admin):
    """A reader of the collection `shelf`, who is in `group`."""
    name, group, shelf = (f"{each}-{uuid.uuid4().hex[:12]}" for each in ("ann", "buyers", "shelf"))
    llm_admin.put_collection(shelf, readers=[f"user:{name}"])
    llm_admin.wait(llm_admin.upload(shelf, b"Parcels are insured for 600 euros.", name="shipping.txt"))
    with Client(llm_stack.url, llm_admin.create_user(name, groups=[group]).key) as client:
        client.name, client.group, client.shelf = name, f"group:{group}", shelf
        yield client


@pytest.fixture
def shop(ann, llm_admin, tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "shop.db")) as connection:
        connection.executescript(ORDERS.format(ann.name))
    llm_admin.put_database(ann.shelf, "shop", url=f"sqlite:///{path}", readers=[ann.group], **RULES)
    yield path
    for each in llm_admin.databases():
        if each.collection == ann.shelf:
            llm_admin.delete_database(ann.shelf, each.name)


def tool(client, name, **arguments):
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
    message["params"] = {"name": name, "arguments": arguments}
    reply = client.send(
        "POST", "/mcp", json=message, headers={"Accept": "application/json, text/event-stream"}
    )
    result = json.loads(reply.text.partition("data:")[2])["result"]
    return result.get("structuredContent") or result["content"][0]["text"]


def test_an_answer_joins_a_row_with_a_document_and_loses_it_with_access(ann, shop, llm, llm_admin, llm_stack):
    said = "The carrier of order A17 is Quillpost. [1] Parcels are insured for 600 euros. [2]"
    llm.play(call("run_query", sql=CARRIER), FINISH, said)
    answer = ann.ask(ann.shelf, "Who carries order A17, and is it insured?", agent=True)

    [query], [span] = (sentence.citations for sentence in answer.sentences)
    assert (query.sql, query.rows, query.names) == (CARRIER, (("Quillpost",),), ("shop",))
    assert query.ran_at and span.document_name == "shipping.txt"
    assert "Only the rows of orders that you may see were read." in answer.notices

    def kept():
        return "Quillpost" in repr([ann.answer(answer.id), ann.trace(answer.id)])

    assert ann.answer(answer.id) == answer
    for narrower, wider in (
        ({"readers": []}, {"readers": None}),
        ({"row_rules": {"orders": "false"}}, {"row_rules": RULES["row_rules"]}),
    ):
        llm_admin.put_database(ann.shelf, "shop", **narrower)
        assert not kept() and ann.answer(answer.id).text == REMOVED
        llm_admin.put_database(ann.shelf, "shop", **wider)
        assert kept()
    llm_admin.delete_database(ann.shelf, "shop")
    assert ann.answer(answer.id).question == answer.question
    with psycopg.connect(llm_stack.database_url) as connection:
        assert not tables_holding(connection, "Quillpost")


def test_rows_that_an_exemption_showed_go_with_the_group(ann, shop, llm, llm_admin):
    llm_admin.put_database(ann.shelf, "shop", readers=None, exempt=[ann.group])
    llm.play(call("run_query", sql="SELECT max(amount) FROM orders"), FINISH, "The highest amount is 4321.")
    answer = ann.ask(ann.shelf, "What is the highest amount?", agent=True)
    for exempt, is_kept in (([], False), ([ann.group, "group:finance"], True)):
        llm_admin.put_database(ann.shelf, "shop", exempt=exempt)
        assert ("4321" in ann.answer(answer.id).text) == is_kept
    llm_admin.send("PATCH", f"/api/users/{ann.name}", json={"groups": []})
    try:
        assert "4321" not in repr(ann.answer(answer.id).sentences) + ann.trace(answer.id).draft
    finally:
        llm_admin.send("PATCH", f"/api/users/{ann.name}", json={"groups": [ann.group.partition(":")[2]]})


def test_the_tools_reach_it_over_mcp_for_its_readers_and_say_when_it_is_down(ann, shop, llm_admin):
    at = {"collection": ann.shelf, "database": "shop"}
    [listed] = tool(ann, "list_tables", collection=ann.shelf)["tables"]
    assert (listed["database"], listed["table"], listed["note"]) == ("shop", "orders", "Since May.")
    described = tool(ann, "describe_table", table="orders", **at)
    assert (described["rows"], described["columns"][3]["examples"]) == (1, ["Quillpost"])

    shop.unlink()
    down = tool(ann, "run_query", sql=CARRIER, **at)
    assert "shop is down" in down and str(shop) not in down
    assert str(shop) in llm_admin.test_database(ann.shelf, "shop").error.message
    llm_admin.put_database(ann.shelf, "shop", readers=[])
    assert "There is no database 'shop'" in tool(ann, "run_query", sql=CARRIER, **at)


def test_a_name_that_a_sheet_and_a_database_share_must_be_settled_by_the_caller(ann, shop, llm_admin):
    at, total = {"collection": ann.shelf}, "SELECT sum(amount) FROM Orders"
    sheet = llm_admin.upload(ann.shelf, b"id,amount\nZ1,7\nZ2,8\n", name="orders.csv")
    llm_admin.wait(sheet)
    try:
        assert "one of shop, (sheets)" in tool(ann, "run_query", sql=total, **at)
        assert "one of shop, (sheets)" in tool(ann, "describe_table", table="orders", **at)
        assert tool(ann, "run_query", sql=total, database="shop", **at)["rows"] == [[250]]
        assert tool(ann, "run_query", sql=total, database="(sheets)", **at)["rows"] == [[15]]
    finally:
        llm_admin.delete(sheet.id)


def test_postgres_keeps_its_password_and_refuses_a_superuser(
    ann, llm_admin, llm_stack, postgres, database_url
):
    with psycopg.connect(database_url) as connection:
        connection.execute(ORDERS.format(ann.name))
    with pytest.raises(Invalid, match="superuser"):
        llm_admin.put_database(ann.shelf, "live", url=database_url)
    with pytest.raises(Invalid, match="list the `tables`"):
        llm_admin.put_database(ann.shelf, "live", url=database_url, row_rules=RULES["row_rules"])

    url = account(postgres, database_url)
    attached = llm_admin.put_database(ann.shelf, "live", url=url, readers=None, **RULES)
    assert attached == llm_admin.database(ann.shelf, "live") and "%40" not in repr(attached)
    assert tool(ann, "run_query", collection=ann.shelf, sql="SELECT sum(amount) FROM orders")["rows"] == [
        [250]
    ]
    with psycopg.connect(llm_stack.database_url) as connection:
        assert not tables_holding(connection, "p%40ss")
    llm_admin.delete_database(ann.shelf, "live")
