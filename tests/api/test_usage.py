"""Usage and budgets, with a scripted LLM whose count of tokens is known."""

import csv
import io
import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import psycopg
import pytest

from citewell import Busy, Forbidden, NotFound, Unavailable
from serving.writing.prompt import NO_ANSWER
from tests.api.test_walk import mcp
from tests.local_stack import eventually
from tests.scripted_llm import Reply, count_tokens

RENT, QUESTION = "The rent is 900 euros a month.", "What is the rent?"


@pytest.fixture(scope="module")
def stack(llm_stack):
    return llm_stack


@pytest.fixture(scope="module")
def admin(llm_admin):
    return llm_admin


@pytest.fixture
def lease(owner, shelf, llm):
    llm.play(lambda request: '{"tool": "finish"}' if "response_format" in request else f"{RENT} [1]")
    owner.wait(owner.upload(shelf, RENT.encode(), name="lease.txt"))
    return shelf


def allow(admin, user, tokens):
    admin.send("PATCH", f"/api/users/{user.me().name}", json={"daily_tokens": tokens})


def ways_in(user, collection):
    chat = {"model": collection, "messages": [{"role": "user", "content": QUESTION}], "store": False}
    for path, request in (
        ("/api/ask", {"json": {"question": QUESTION, "stream": True}}),
        ("/api/ask", {"json": {"question": QUESTION, "agent": True}}),
        ("/v1/chat/completions", {"json": chat}),
        ("/v1/responses", {"json": {"model": collection, "input": QUESTION, "store": False}}),
        ("/mcp", mcp("tools/call", name="ask", arguments={"question": QUESTION})),
    ):
        yield user.http.post(path, **request)


def test_every_way_in_is_counted_with_every_token_that_the_llm_read(owner, lease, llm):
    assert all(reply.is_success for reply in ways_in(owner, lease))
    llm.script[:] = ["What is the deposit?", NO_ANSWER]
    asked = len(llm.requests)
    follow_up = owner.ask(lease, "and the deposit?", history=[{"question": QUESTION, "answer": RENT}])
    assert follow_up.status == "abstained" and "Follow-up" in json.dumps(llm.requests[asked])

    [row] = owner.usage().rows
    assert (row.user, row.collection, row.questions, row.declined) == (owner.me().name, lease, 6, 1)
    assert row.prompt_tokens == sum(count_tokens(request["messages"]) for request in llm.requests)
    assert row.completion_tokens >= 5 * len(RENT.split())
    assert (row.tokens, row.estimated_tokens) == (row.prompt_tokens + row.completion_tokens, 0)
    assert row.seconds > follow_up.timings["total"]


def test_a_stopped_question_costs_its_tokens_and_an_outage_or_a_refusal_none(owner, lease, llm):
    llm.play(Reply("Down.", status=400))
    with pytest.raises(Unavailable):
        owner.ask(lease, QUESTION)
    with pytest.raises(NotFound):
        owner.ask("no-such-collection", QUESTION)
    total = owner.usage().total
    assert (total.questions, total.failed, total.tokens) == (1, 1, 0)

    llm.play(Reply(f"{RENT} [1] It is", finish="hang"))
    with owner.http.stream("POST", "/api/ask", json={"question": QUESTION, "stream": True}) as reply:
        assert any(line == "event: sentence" for line in reply.iter_lines())
    total = eventually(lambda: (total := owner.usage().total).stopped and total)
    assert (total.questions, total.estimated_tokens) == (2, total.tokens)
    assert total.completion_tokens > 0
    assert 1 <= total.prompt_tokens / count_tokens(llm.requests[0]["messages"]) < 2


def test_a_spent_budget_closes_every_way_in_and_no_delete_refunds_it(admin, owner, lease, llm):
    allow(admin, owner, 10)
    answer = owner.ask(lease, QUESTION, conversation_id="new")
    owner.delete_conversation(answer.conversation_id)
    *refused, through_mcp = ways_in(owner, lease)
    assert {(reply.status_code, reply.json()["error"]["code"]) for reply in refused} == {
        (429, "budget_spent")
    }
    assert "budget of 10 tokens" in through_mcp.text
    assert owner.search(lease, "rent").hits

    survey = owner.send("POST", f"/api/collections/{lease}/surveys", json={"question": QUESTION}).json()
    assert "budget" in eventually(lambda: owner.send("GET", f"/api/surveys/{survey['id']}").json()["error"])
    owner.delete_collection(lease)
    with pytest.raises(Busy, match="used up") as caught:
        owner.ask(None, QUESTION)
    assert 0 < caught.value.retry_after <= 86_400
    usage = owner.usage()
    assert [(budget.daily_tokens, budget.spent) for budget in usage.budgets] == [
        (10, sum(answer.tokens.values()))
    ]
    assert (len(llm.requests), usage.total.questions) == (1, 1)

    allow(admin, owner, None)
    assert owner.ask(None, QUESTION).status == "abstained"


def test_questions_at_once_do_not_all_pass_for_the_last_one_and_tomorrow_is_afresh(
    stack, admin, owner, lease
):
    def ask(_):
        return owner.http.post("/api/ask", json={"question": QUESTION}).status_code

    allow(admin, owner, 10)
    with ThreadPoolExecutor(4) as threads:
        assert sorted(threads.map(ask, range(4))) == [200, 429, 429, 429]
    with psycopg.connect(stack.database_url) as connection:
        connection.execute("UPDATE usage SET day = day - 1 WHERE collection = %s", [lease])
    assert ask(0) == 200
    yesterday, today = (row.day for row in owner.usage(by=["day"]).rows)
    assert today - yesterday == timedelta(1)
    assert [owner.usage(**days).total.questions for days in ({}, {"since": today}, {"until": yesterday})] == [
        2,
        1,
        1,
    ]


def test_people_see_their_own_and_administrators_everyones_with_no_text(stack, admin, owner, shelf, new_user):
    reader, word = new_user(), uuid.uuid4().hex
    owner.put_collection(shelf, readers=[reader.principal])
    for user in (owner, reader, reader):
        user.ask(shelf, f"Who is {word}?")
    names = [user.me().name for user in (owner, reader)]

    def questions(user):
        return {row.user: row.questions for row in user.usage(by=["user"], collection=shelf).rows}

    assert (questions(owner), questions(reader)) == ({names[0]: 1}, {names[1]: 2})
    assert questions(admin) == {names[0]: 1, names[1]: 2}
    with pytest.raises(Forbidden):
        owner.usage(user=names[1])
    with psycopg.connect(stack.database_url) as connection:
        assert not connection.execute("SELECT FROM usage WHERE usage::text ~ %s", [word]).rowcount

    sheet = reader.http.get("/api/usage.csv").content.decode("utf-8-sig")
    [row] = csv.DictReader(io.StringIO(sheet))
    assert (row["user"], row["collection"], row["questions"], row["declined"]) == (names[1], shelf, "2", "2")
