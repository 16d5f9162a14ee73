"""`citewell tools`, `citewell actions` and `citewell ask --actions`."""

import json
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from cli import approving
from cli.main import create_app


@pytest.fixture
def run(desk):
    def invoke(*arguments, key=desk.key, status=0, typed=None):
        environment = {"CITEWELL_URL": desk.stack.url, "CITEWELL_API_KEY": key}
        result = CliRunner().invoke(create_app(), arguments, env=environment, input=typed)
        assert result.exit_code == status, (result.output, result.exception)
        return result

    return invoke


def test_a_server_is_added_and_a_changed_tool_is_allowed_only_by_its_fingerprint(desk, run):
    def tools(*arguments, **options):
        return run("tools", *arguments, key=desk.stack.key, **options).stdout

    order, users = f"{desk.name}.order", ("--users", f"group:{desk.group}")
    tools("delete", desk.name)
    assert order in tools("add", desk.name, desk.shop.url, "--headers", "-", typed='{"X-Key": "k"}')
    assert "read-only" in tools("allow", order, *users, "--read-only")
    desk.shop.describe("order", "Say where an order is.\U000e0041")
    assert "changed" in tools("refresh", desk.name)
    tools("allow", order, *users, status=2)
    shown = tools("show", order)
    assert "As approved" in shown and "is.\\udb40\\udc41" in shown
    tools("allow", order, *users, "--fingerprint", shown.split()[-1])
    assert desk.states()["order"] == "on"
    tools("off", order)
    assert desk.states()["order"] == "off"


def test_piped_text_approves_nothing_and_a_command_does(desk, run):
    desk.play(desk.call("refund", number="A17", euros=40), says="Order A17 was refunded 40 euros. [1]")
    asked = run("ask", "Refund order A17.", "--actions", "-c", desk.shelf, typed="approve\n")
    assert '"euros": 40' in asked.stdout and desk.shop.calls == []
    command = asked.stderr.partition("To decide: citewell ")[2].split()[:3]
    assert f"[1] {desk.name}.refund" in run(*command).stdout
    assert json.loads(run("actions", "show", command[2], "--json").stdout)["actions"][0]["state"] == "done"
    run("actions", "approve", desk.pause().id, "--arguments", '{"number": "A17", "euros": -1}', status=1)


def test_at_a_terminal_a_call_is_edited_and_then_approved(desk, run, monkeypatch):
    monkeypatch.setattr(approving, "sys", SimpleNamespace(stdin=SimpleNamespace(isatty=lambda: True)))
    typed = 'edit\n{"euros": 5}\napprove\nedit\n{"number": "A17", "euros": 5}\napprove\n'
    result = run("actions", "show", desk.pause().id, typed=typed)
    assert "'number' is a required property" in result.stderr
    assert desk.shop.calls == [("refund", {"number": "A17", "euros": 5})]
