"""When the loop stops, and what it lets through to a tool. The tools themselves are tested with the API."""

import json
import threading
from contextlib import closing
from types import SimpleNamespace

import jsonschema
import pytest

from citewell.errors import Cancelled
from citewell.settings.agent import AgentSettings
from citewell.settings.answering import AnsweringSettings
from serving.agent.loop import Loop
from serving.llm import LLM
from serving.tools import Reach, Result
from serving.tools.documents import READ_DOCUMENT, SEARCH, Hits
from tests.scripted_llm import Reply, ScriptedLLM, count_tokens


def search(query, **more):
    return json.dumps({"tool": "search", "arguments": {"query": query, **more}})


FINISH = '{"tool": "finish", "arguments": {}}'


class Echo:
    """Stands where the toolbox does, and notes what reached it."""

    def __init__(self):
        self.queries = []

    def call(self, reach, name, arguments, cancelled):
        self.queries.append(query := arguments["query"])
        return Result(output=Hits(hits=[], notices=[f"About {query}. " * 100]), summary=f"Found {query}")


class NoOutside(frozenset):
    offered, proposal = (), None

    def note_reading(self, result):
        pass


@pytest.fixture(scope="module")
def served():
    with ScriptedLLM(context=1500) as server, closing(LLM(AnsweringSettings(llm_url=server.url))) as llm:
        yield server, llm


@pytest.fixture
def run(served):
    def take(*script, cancelled=None, **budgets):
        server, llm = served
        server.play(*script)
        reach, toolbox = Reach(SimpleNamespace(id=1)), Echo()
        run = Loop(
            "Why?",
            reach,
            (SEARCH, READ_DOCUMENT),
            toolbox=toolbox,
            outside=NoOutside(),
            llm=llm,
            budgets=AgentSettings(**budgets),
        )
        run.statuses = [
            step.status for step in run.take_steps({"query": "why"}, cancelled or threading.Event())
        ]
        run.queries, run.requests = toolbox.queries, server.requests
        return run

    return take


def test_the_last_step_may_be_followed_by_finishing_and_by_nothing_else(run):
    assert run(search("a"), FINISH, agent_steps=2).stopped is None
    over = run(search("a"), search("b"), agent_steps=2)
    assert (over.stopped, over.queries) == ("steps", ["why", "a"])


def test_time_runs_out_in_the_middle_of_a_reply(run):
    assert run(Reply('{"tool":', finish="hang"), agent_seconds=0.3).stopped == "time"


def test_the_asker_leaving_is_no_budget(run):
    """They leave once the request has arrived, so that it cannot turn up in the next test."""
    left = threading.Event()

    def leaving(request):
        left.set()
        return Reply('{"tool":', finish="hang")

    with pytest.raises(Cancelled):
        run(leaving, cancelled=left)


def test_no_request_is_sent_that_could_pass_the_token_budget(run):
    spent = run(*map(search, "abcdef"), agent_tokens=2500)
    assert spent.stopped == "tokens"
    assert 0 < spent.prompt_tokens + spent.completion_tokens <= 2500
    assert spent.prompt_tokens == sum(count_tokens(request["messages"]) for request in spent.requests)


def test_the_oldest_results_shrink_to_fit_the_context(run):
    long = run(*map(search, "abcde"), FINISH)
    last = json.dumps(long.requests[-1]["messages"])
    assert long.stopped is None
    assert "Found a" in last and "About a" not in last and "About e" in last


def test_a_repeat_is_not_run_and_a_second_in_a_row_ends_the_run(run):
    stuck = run(search("a"), search(" A", k=5), search("b"), search("a"), search("b"))
    assert stuck.statuses == ["done", "done", "repeated", "done", "repeated", "repeated"]
    assert (stuck.stopped, stuck.queries) == ("repeats", ["why", "a", "b"])


@pytest.mark.parametrize(
    ("proposal", "correction"),
    [
        ("I will search now.", "That was no tool call"),
        ("[" * 500, "That was no tool call"),
        ('{"tool": "search", "arguments": {"query": "a", "k": NaN}}', "That was no tool call"),
        ('{"tool": "run_query", "arguments": {"sql": "SELECT 1"}}', "Use one of: search, read_document"),
        (search("a", k=1000), "k: it must be less than or equal to 20"),
        (search("a", caller="admin"), "caller: there is no such field"),
    ],
    ids=["prose", "deep", "nan", "not offered", "out of range", "an identity"],
)
def test_an_invalid_proposal_never_runs_and_is_corrected(run, proposal, correction):
    corrected = run(proposal, search("b"), FINISH)
    assert (corrected.statuses, corrected.queries) == (["done", "invalid", "done"], ["why", "b"])
    assert correction in corrected.requests[1]["messages"][-1]["content"]


def test_the_server_is_asked_to_bind_each_reply_to_the_tools_on_offer(run):
    schema = run(FINISH).requests[0]["response_format"]["json_schema"]["schema"]
    allows = jsonschema.Draft202012Validator(schema).is_valid
    assert all(allows(json.loads(each)) for each in (search("a"), search("a", k=2), FINISH))
    assert not any(allows(json.loads(each)) for each in (search("a", collection="b"), '{"tool": "send"}'))


def test_a_repeated_tool_cannot_be_proposed_in_the_next_turn(run):
    requests = run(search("why", k=2), search("a"), FINISH).requests
    schemas = (request["response_format"]["json_schema"]["schema"] for request in requests)
    allowed = [jsonschema.Draft202012Validator(each).is_valid(json.loads(search("b"))) for each in schemas]
    assert allowed == [True, False, True]


def test_a_search_for_more_hits_is_no_repeat(run):
    assert run(search("why", k=10), FINISH).statuses == ["done", "done"]
