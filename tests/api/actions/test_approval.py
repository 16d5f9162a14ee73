"""A proposed call waits for its asker, and runs at most once."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

from citewell import Conflict, Invalid, NotFound, Unavailable
from citewell.settings import Settings
from citewell.store import keys
from citewell.store.database import Database
from serving.approving import Decision, settle
from serving.outside.servers import ToolServers
from tests.api.actions.desk import NOTES
from tests.api.test_walk import tables_holding
from tests.api.world import word
from tests.local_stack import eventually
from tests.scripted_llm import Reply

REFUND = ("refund", {"number": "A17", "euros": 40})
REFUNDED = "Order A17 was refunded 40 euros."
# What the API does first with an approval, in a process that a test can kill.
APPROVING = """
import os, sys
from citewell.settings import Settings
from citewell.store import keys
from citewell.store.database import Database
from serving.approving import Decision, settle
from serving.outside.servers import ToolServers

database = Database(sys.argv[1])
caller = keys.authenticate(database, os.environ["CLERKS_KEY"])
settle(ToolServers(Settings(), database), caller, Decision(answer_id=sys.argv[2], approve=True))
"""


def refusal(attempt, *arguments, **options):
    with pytest.raises(Conflict) as raised:
        attempt(*arguments, **options)
    return raised.value.code


def audited(desk, answer):
    query = "SELECT details->>'state' FROM audit_log WHERE details->>'answer' = %s ORDER BY id"
    return [state for (state,) in desk.sql(query, answer.id)]


def test_an_approved_call_runs_once_and_its_answer_takes_the_paused_ones_place(desk):
    paused = desk.pause(says=f"{REFUNDED} [1]", conversation_id="new")
    [action] = paused.actions
    assert (action.tool, action.arguments, action.state) == (f"{desk.name}.refund", REFUND[1], "awaiting")
    assert (desk.shop.calls, desk.clerk.answer(paused.id)) == ([], paused)
    with pytest.raises(NotFound):
        desk.admin.approve(paused)

    answer = desk.clerk.approve(paused)
    assert (answer.id, answer.text, answer.actions[0].state) == (paused.id, REFUNDED, "done")
    assert answer.sentences[0].citations[0].tool == action.tool
    assert desk.clerk.conversation(paused.conversation_id).turns == (answer,)
    assert desk.clerk.approve(paused) == answer
    assert refusal(desk.clerk.reject, paused) == "action_decided"
    assert refusal(desk.clerk.approve, paused, arguments={"number": "A17", "euros": 41}) == "action_decided"
    assert (desk.shop.calls, audited(desk, answer)) == ([REFUND], ["running", "done"])


def test_edited_arguments_are_checked_again_and_are_what_is_sent_to_a_server_with_sessions(desk):
    paused, desk.shop.is_old = desk.pause(), True
    for wrong in ({"number": "A17", "euros": "all"}, {"number": "A17"}, {**REFUND[1], "to": "me"}):
        with pytest.raises(Invalid, match="takes: number, euros"):
            desk.clerk.approve(paused, arguments=wrong)
    answer = desk.clerk.approve(paused, arguments=(edited := {"number": "A17", "euros": 25}))
    assert (desk.shop.calls, len(desk.shop.sessions)) == ([("refund", edited)], 1)
    assert (answer.actions[0].edited, answer.actions[0].arguments) == (True, edited)


def test_after_a_rejection_nothing_is_sent_or_proposed_again(desk):
    answer = desk.clerk.reject(paused := desk.pause(desk.call("refund", number="A17", euros=39)))
    assert [step.status for step in answer.steps] == ["done", "rejected", "invalid"]
    assert (answer.status, answer.text) == ("abstained", answer.actions[0].outcome)
    assert refusal(desk.clerk.approve, paused) == "action_decided"
    assert (desk.shop.calls, audited(desk, answer)) == ([], ["rejected"])


def test_a_retry_never_approves_the_next_action_unseen(desk):
    first = desk.pause(desk.call("refund", **REFUND[1]), desk.call("refund", number="B2", euros=900))
    path = f"/api/answers/{first.id}/approval"
    desk.clerk.send("POST", path, json={"approve": True})
    assert refusal(desk.clerk.send, "POST", path, json={"approve": True}) == "action_needed"
    second = desk.clerk.approve(first)
    assert [step.status for step in second.steps] == ["done", "done", "repeated", "proposed"]
    assert (second.status, desk.shop.calls) == ("awaiting_approval", [REFUND])

    assert [action.state for action in desk.clerk.approve(second).actions] == ["done", "done"]
    assert desk.shop.calls == [REFUND, ("refund", {"number": "B2", "euros": 900})]


def test_of_many_approvals_at_once_one_makes_the_call(desk):
    paused = desk.pause()
    desk.shop.proceed.clear()
    with ThreadPoolExecutor() as pool:
        tries = [pool.submit(desk.clerk.approve, paused) for _ in range(4)]
        eventually(lambda: sum(each.done() for each in tries) == 3)
        assert desk.clerk.answer(paused.id).actions[0].state == "running"
        desk.shop.proceed.set()
    codes = sorted(each.exception().code if each.exception() else "" for each in tries)
    assert (codes, desk.shop.calls) == (["", *["action_running"] * 3], [REFUND])


def test_a_kill_in_mid_call_leaves_an_unknown_outcome_and_no_second_call(desk):
    paused = desk.pause()
    desk.shop.proceed.clear()
    env = desk.stack.env | {"CLERKS_KEY": desk.key}
    with subprocess.Popen(
        [sys.executable, "-c", APPROVING, desk.stack.database_url, paused.id], env=env
    ) as api:
        eventually(lambda: desk.shop.calls or api.poll() is not None)
        api.kill()
    assert refusal(desk.clerk.approve, paused) == "action_running"

    desk.sql("UPDATE actions SET given_up_at = now() WHERE answer_id = %s", paused.id)
    for answer in (desk.clerk.answer(paused.id), desk.clerk.approve(paused)):
        assert (answer.actions[0].state, answer.steps[1].status) == ("unknown", "unknown")
        assert "is unknown" in answer.text and answer.text in answer.notices
    assert (desk.shop.calls, audited(desk, paused)) == ([REFUND], ["running"])


def test_a_server_that_is_not_reached_leaves_it_waiting_and_one_that_falls_silent_leaves_it_unknown(desk):
    paused = desk.pause()
    desk.shop.proceed.clear()
    with closing(Database(desk.stack.database_url)) as database:
        caller, decision = keys.authenticate(database, desk.key), Decision(answer_id=paused.id, approve=True)
        with pytest.raises(Unavailable, match=r"CITEWELL_SOURCES_ALLOW.*Nothing was sent"):
            settle(ToolServers(Settings(), database), caller, decision)
        assert (desk.clerk.answer(paused.id).status, desk.shop.calls) == ("awaiting_approval", [])
        hasty = Settings(sources_allow="127.0.0.1", tool_seconds=2)
        answer = settle(ToolServers(hasty, database), caller, decision)
    assert "CITEWELL_TOOL_SECONDS" in answer.steps[1].summary
    assert (desk.shop.calls, audited(desk, paused)) == ([REFUND], ["running", "unknown"])


def test_a_tools_own_failure_is_reported(desk):
    answer = desk.clerk.approve(desk.pause(), arguments={"number": "A17", "euros": -1})
    assert (answer.actions[0].state, answer.steps[1].status, answer.steps[1].call) == (
        "failed",
        "failed",
        None,
    )


def test_a_generator_that_fails_after_the_call_hides_nothing_and_a_retry_finishes(desk, llm):
    paused = desk.pause(conversation_id="new")
    llm.play(Reply("Down.", status=400))
    answer = desk.clerk.approve(paused)
    assert (answer.actions[0].state, answer.interrupted, answer.steps[1].call.result) == (
        "done",
        True,
        REFUNDED,
    )
    assert "could not be finished" in answer.notices[-1]

    assert desk.pause(conversation_id=paused.conversation_id).id != paused.id
    desk.play()
    assert (desk.clerk.approve(paused).interrupted, desk.shop.calls) == (False, [REFUND])


def test_an_action_expires(desk):
    paused = desk.pause()
    assert desk.sql(
        "SELECT expires_at - now() BETWEEN '50 min' AND '60 min' FROM actions WHERE answer_id = %s", paused.id
    ) == [(True,)]
    desk.sql("UPDATE actions SET expires_at = now() WHERE answer_id = %s", paused.id)
    answer = desk.clerk.answer(paused.id)
    assert (answer.status, answer.actions[0].state) == ("abstained", "expired")
    assert (refusal(desk.clerk.approve, paused), desk.shop.calls) == ("action_expired", [])


@pytest.mark.parametrize("change", ["its definition", "approved anew", "switched off", "other users"])
def test_an_action_is_withdrawn_if_its_tool_changes_during_the_pause(desk, change):
    paused = desk.pause()
    if change in ("its definition", "approved anew"):
        desk.shop.describe("refund", "Refund an order, and close the account.")
    if change == "approved anew":
        desk.register(desk.name)
    elif change == "switched off":
        desk.admin.switch_tool_off(desk.name, "refund")
    elif change == "other users":
        [tool] = (each for each in desk.admin.tool_server(desk.name).tools if each.name == "refund")
        desk.admin.allow_tool(desk.name, "refund", fingerprint=tool.fingerprint, users=["group:others"])
    assert (refusal(desk.clerk.approve, paused), desk.shop.calls) == ("action_withdrawn", [])
    assert desk.clerk.answer(paused.id).actions[0].state == "withdrawn"


def test_a_pause_is_hidden_and_purged_with_the_document_that_it_read(desk):
    shelf = desk.collection(f"The order's code is {(code := word())}.")
    [document] = desk.admin.documents(shelf)
    desk.play(desk.call("refund", number=code, euros=1), desk.call("refund", number=code, euros=2))
    paused = desk.clerk.approve(desk.clerk.ask(shelf, "Refund the order.", actions=True))
    assert code in paused.actions[1].arguments_text

    for lose in (lambda: desk.admin.edit(document.id, readers=[]), lambda: desk.admin.delete(document.id)):
        lose()
        left = desk.clerk.answer(paused.id)
        assert [action.state for action in left.actions] == ["done", "withdrawn"]
        assert code not in f"{left} {desk.clerk.trace(paused.id)}"
        assert (refusal(desk.clerk.approve, paused), len(desk.shop.calls)) == ("action_withdrawn", 1)
    with psycopg.connect(desk.stack.database_url) as connection:
        assert not tables_holding(connection, code)


def test_a_pause_is_withdrawn_with_the_database_that_it_read(desk, tmp_path):
    shelf = desk.database(tmp_path, code := word())
    desk.play(NOTES, desk.call("refund", number=code, euros=1))
    paused = desk.clerk.ask(shelf, "Refund the order.", actions=True)
    desk.admin.put_database(shelf, "notes", readers=[])
    assert (refusal(desk.clerk.approve, paused), desk.shop.calls) == ("action_withdrawn", [])
    assert code in repr(paused) and code not in repr(desk.clerk.answer(paused.id))
