"""The agent's tool calls, and when they stop. The model proposes, and this code decides."""

import json
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ConfigDict, JsonValue, ValidationError

from citewell.errors import Cancelled, Invalid
from citewell.passages import Passage
from citewell.records.answers import Step, StepStatus, Stop
from citewell.records.search import Query
from citewell.settings.agent import AgentSettings
from serving.agent import leads, prompt, revising
from serving.agent.outside import Outside
from serving.llm import LLM
from serving.llm.escaping import printable
from serving.tools import Reach, Result, Tool, Toolbox, validate

PROPOSAL_TOKENS = 300
# One slip gets its correction. At temperature 0, a model that slips again after that goes on slipping.
MOST_SLIPS_IN_A_ROW = 2
# How many hits are looked through for the document that a hit names, and how many of its own are then read.
LOOKED_UP, LEAD_HITS = 20, 2
NO_PROPOSAL = 'That was no tool call. Reply with one JSON object: {"tool": NAME, "arguments": {...}}'
REPEATED = "This call was made already, as step {}. Make another, or finish."
TOO_LONG = "{}. It is too long to show: ask for less."


class _Proposal(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    tool: str
    arguments: dict[str, JsonValue] = {}


class _Deadline(threading.Event):
    """Set once the time is up or the asker has left, so that either ends a call in progress."""

    def __init__(self, seconds: float, cancelled: threading.Event) -> None:
        super().__init__()
        self._end, self._cancelled = time.monotonic() + seconds, cancelled

    def is_set(self) -> bool:
        return self._cancelled.is_set() or time.monotonic() > self._end


class Loop:
    """One question's steps. Once `take_steps` has ended, `results` holds what they found."""

    def __init__(
        self,
        question: str,
        reach: Reach,
        tools: tuple[Tool[Any], ...],
        *,
        toolbox: Toolbox,
        outside: Outside,
        llm: LLM,
        budgets: AgentSettings,
        tables: str = "",
    ) -> None:
        self._tables = tables
        self._question, self._reach, self._tools = question, reach, tools
        self._toolbox, self._outside, self._llm, self._budgets = toolbox, outside, llm, budgets
        self._exchanges: list[prompt.Exchange] = []
        self._made: dict[str, tuple[int, int]] = {}  # Each call's step, and how many hits it asked for.
        self._learned: set[object] = set()
        self.steps: list[Step] = []
        self.results: list[Result] = []
        self.was_led = False  # Whether the second step was found for the model.
        self.was_revised = False  # Whether a query was not as the model first wrote it.
        self.stopped: Stop | None = None
        self.prompt_tokens = self.completion_tokens = 0

    @property
    def transcript(self) -> tuple[dict[str, str], ...]:
        return tuple(self._prompt(example=False))

    @property
    def _offered(self) -> tuple[prompt.Offered, ...]:
        return (*self._tools, *self._outside.offered)

    def take_steps(
        self, first: dict[str, Any], cancelled: threading.Event, taken: Sequence[Step] = ()
    ) -> Iterator[Step]:
        """The first step searches with `first`, as nearly every run would, without asking the model.

        It ends early at a call that needs approval, and is later given the steps that were `taken` by then.
        """
        deadline = _Deadline(self._budgets.agent_seconds, cancelled)
        if taken:
            yield from (self._retake(step, cancelled) for step in taken)
        else:
            yield self._step(_Proposal(tool="search", arguments=first), time.perf_counter(), cancelled)
        try:
            while not (self.stopped or self._outside.proposal):
                began = time.perf_counter()
                if proposal := self._propose(deadline):
                    proposal = self._second_step(proposal) or self._revised(proposal, deadline) or proposal
                if self.stopped or (proposal and proposal.tool == prompt.FINISH):
                    return
                if len(self.steps) >= self._budgets.agent_steps:
                    self.stopped = "steps"
                    return
                yield self._step(proposal, began, deadline)
                # A model that had to be led only wanders from here, unless it has other kinds of tool to try.
                if self.was_led and not (self._tables or self._outside.offered):
                    return
                slips = [s for s in self.steps[-MOST_SLIPS_IN_A_ROW:] if s.status in ("invalid", "repeated")]
                self.stopped = "repeats" if len(slips) == MOST_SLIPS_IN_A_ROW else None
        except Cancelled:
            if cancelled.is_set():
                raise
            self.stopped = "time"

    def _propose(self, deadline: _Deadline) -> _Proposal | None:
        """None for a reply that is no proposal, and when the tokens have run out."""
        # Told that a call was a repeat, a small model makes another. So for one turn it needs a new tool.
        used = {step.tool for step in self.steps} if self.steps[-1].status == "repeated" else ()
        schema = prompt.proposal_schema([tool for tool in self._offered if tool.name not in used])
        reply = self._ask(*self._fitted_prompt(), deadline, schema)
        try:
            # Postgres stores no NUL.
            proposal = _Proposal.model_validate_json(reply.replace("\\u0000", "\\ufffd"))
            json.dumps(proposal.arguments, allow_nan=False)
        except (ValidationError, ValueError):
            return None
        return proposal

    def _second_step(self, proposal: _Proposal) -> _Proposal | None:
        """For a model that wants more than the first search gave, and can only repeat the question."""
        first = self.results[0].retrieved
        if proposal.tool != "search" or self.steps[1:] or not (first and first.passages):
            return None
        if not leads.asks_again(self._question, str(proposal.arguments.get("query"))):
            return None
        second = leads.second_query(self._question, first.passages, self._look_up)
        self.was_led = second is not None
        return _Proposal(tool="search", arguments={"query": second, "k": LEAD_HITS}) if second else None

    def _look_up(self, text: str) -> Sequence[Passage]:
        reach = self._reach
        query = Query(
            text=text, k=LOOKED_UP, filter=reach.filter, document_ids=reach.document_ids, rerank=False
        )
        return self._toolbox.searcher.search(reach.caller, reach.collections, query).passages

    def _revised(self, proposal: _Proposal, deadline: _Deadline) -> _Proposal | None:
        """For a model that repeats a query which failed or was empty, or gives up over a column."""
        last = self.steps[-1]
        if proposal.tool == prompt.FINISH and not self.was_revised and revising.lacked_a_column(last):
            proposal = _Proposal(tool=last.tool, arguments=last.arguments)
        sql = proposal.arguments.get("sql")
        if proposal.tool != "run_query" or not isinstance(sql, str):
            return None
        earlier = zip(self.steps, self.results, strict=True)
        before = next((result for step, result in earlier if step.arguments.get("sql") == sql), None)
        revision = before and revising.revise(sql, before, self._question, self._tables, self.results)
        if not revision:
            return None
        messages = revision.prompt()
        if not (
            revised := revision.read(printable(self._ask(messages, self._llm.count(messages), deadline)))
        ):
            return None
        self.was_revised = True
        return _Proposal(tool=proposal.tool, arguments=proposal.arguments | {"sql": revised})

    def _ask(
        self,
        messages: list[dict[str, str]],
        length: int,
        deadline: _Deadline,
        schema: dict[str, Any] | None = None,
    ) -> str:
        """The model's reply, or nothing once the tokens have run out."""
        left = self._budgets.agent_tokens - self.prompt_tokens - self.completion_tokens
        if length + PROPOSAL_TOKENS > min(left, self._llm.served().context_tokens):
            self.stopped = "tokens"
            return ""
        user = f"user:{self._reach.caller.id}"
        reply = self._llm.complete(
            messages, max_tokens=PROPOSAL_TOKENS, schema=schema, user=user, cancelled=deadline
        )
        self.prompt_tokens += reply.prompt_tokens or length
        self.completion_tokens += reply.completion_tokens or PROPOSAL_TOKENS
        return reply.text

    def _prompt(self, brief: int = 0, *, example: bool = True) -> list[dict[str, str]]:
        return prompt.build_prompt(
            self._question, self._offered, self._exchanges, tables=self._tables, brief=brief, example=example
        )

    def _fitted_prompt(self) -> tuple[list[dict[str, str]], int]:
        """The oldest results shrink to their summaries until the rest fit. They can still be cited."""
        room = self._llm.served().context_tokens - PROPOSAL_TOKENS
        for brief in range(len(self._exchanges) + 1):
            if brief == len(self._exchanges):
                last = self._exchanges[-1]
                self._exchanges[-1] = replace(last, summary=TOO_LONG.format(last.summary))
            messages = self._prompt(brief)
            if (length := self._llm.count(messages)) <= room:
                break
        return messages, length

    def _step(self, proposal: _Proposal | None, began: float, cancelled: threading.Event) -> Step:
        tool, arguments = (proposal.tool, proposal.arguments) if proposal else ("", {})
        status, result = self._carry_out(proposal, cancelled)
        step = Step(
            number=len(self.steps) + 1,
            tool=tool[:200],
            arguments=arguments,
            status=status,
            summary=result.summary,
            needless=status != "proposed" and (status != "done" or _news(result) <= self._learned),
            seconds=time.perf_counter() - began,
            call=result.call,
        )
        return self._note(step, result)

    def _retake(self, step: Step, cancelled: threading.Event) -> Step:
        """What only read is read again, with the rights that the asker has now. Nothing else runs twice."""
        if step.status == "invalid" or all(tool.name != step.tool for tool in self._tools):
            return self._note(step, self._outside.recall(step))
        status, result = self._carry_out(_Proposal(tool=step.tool, arguments=step.arguments), cancelled)
        return self._note(replace(step, status=status, summary=result.summary), result)

    def _note(self, step: Step, result: Result) -> Step:
        self._learned |= _news(result)
        self.steps.append(step)
        self.results.append(result)
        self._exchanges.append(
            prompt.Exchange(
                prompt.proposal_text(step.tool, step.arguments),
                prompt.result_text(result),
                step.summary,
                failed=step.status in ("failed", "invalid"),
                queried=result.figures is not None,
            )
        )
        return step

    def _carry_out(self, proposal: _Proposal | None, cancelled: threading.Event) -> tuple[StepStatus, Result]:
        if proposal is None:
            return "invalid", Result(output=None, summary=NO_PROPOSAL)
        if proposal.tool in self._outside:
            return self._outside.carry_out(proposal.tool, proposal.arguments, cancelled)
        try:
            tool, given = validate(self._tools, proposal.tool, proposal.arguments)
        except Invalid as error:
            return "invalid", Result(output=None, summary=error.message)
        call, hits = f"{tool.name} {given.model_dump_json(exclude={'k'})}", getattr(given, "k", 0)
        # Case and spacing change a query's meaning in SQL, and not in a search.
        call = "".join(call.casefold().split()) if tool.name == "search" else call
        step, most = self._made.get(call, (0, -1))
        if hits <= most:
            return "repeated", Result(output=None, summary=REPEATED.format(step))
        self._made[call] = len(self.steps) + 1, hits
        result = self._toolbox.call(self._reach, tool.name, proposal.arguments, cancelled)
        self._outside.note_reading(result)
        return "failed" if result.is_error else "done", result


def _news(result: Result) -> set[object]:
    return {passage.chunk_id for passage in result.passages} or {result.text}
