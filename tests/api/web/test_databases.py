"""Attaching a database in the form, and what the page makes of a query's result."""

import re
import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.api.test_agent import FINISH, call
from tests.browser import ask, press

ORDERS = """CREATE TABLE orders (customer text, product text, amount real);
            INSERT INTO orders VALUES ('{0}', 'Tea', 120.5), ('{0}', '=1+1', -20), ('bob', 'Gold', 9000);"""


@pytest.fixture(scope="module")
def stack(llm_stack):
    return llm_stack


@pytest.fixture(scope="module")
def admin(llm_admin):
    return llm_admin


def test_a_database_is_attached_in_the_form_and_a_result_is_drawn_and_exported(
    visitor, stack, admin, llm, owner, shelf, tmp_path
):
    page = visitor
    with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
        connection.executescript(ORDERS.format(owner.me().name))
    page.request.post("/api/session", data={"key": stack.key})
    page.goto("/#/admin/databases")
    press(page, "Attach a database")
    form = page.get_by_role("dialog")
    form.get_by_role("combobox").first.select_option(shelf)
    fields = {"Name": "shop", "URL": f"sqlite:///{tmp_path}/shop.db", "Tables": "order"}
    for label, text in (fields | {"Row rules": "orders: customer = :user"}).items():
        form.get_by_label(re.compile(f"^{label}")).fill(text)
    form.get_by_label("All of the collection").check()
    press(form, "Test and save")
    expect(form).to_contain_text("There is no table 'order'. The tables are: orders.")
    form.get_by_label(re.compile("^Tables")).fill("orders")
    press(form, "Test and save")
    expect(page.get_by_role("listitem").filter(has_text=shelf)).to_contain_text("customer = :user")

    sql = "SELECT product, sum(amount) AS total FROM orders GROUP BY product ORDER BY total DESC"
    llm.play(call("run_query", sql=sql), FINISH, "The total amount for Tea is 120.5. [1]")
    page.context.clear_cookies()
    page.request.post("/api/session", data={"key": owner.key})
    page.goto("/")
    page.get_by_role("switch", name="Agent").check()
    turn = ask(page, "What is the total amount for each product?")
    turn.get_by_role("button", name="Source 1: Query over shop").click()
    source = page.get_by_role("complementary", name="Source")
    expect(source.get_by_role("cell")).to_have_text(["Tea", "120.5", "=1+1", "-20"])
    expect(source.get_by_role("img", name="total by product")).to_contain_text("Tea120.5")
    expect(source).to_contain_text("2 rows · ran ")
    with page.expect_download() as saved:
        press(source, "Export as CSV")
    exported = saved.value.path().read_bytes().decode()
    assert exported == '\ufeff"product","total"\r\n"Tea",120.5\r\n"\'=1+1",-20\r\n'
    admin.delete_database(shelf, "shop")
