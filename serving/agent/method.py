"""The agent's method: take steps with tools, then draft and check as for any other question."""

from collections.abc import Callable, Iterator, Sequence
from collections.abc import Generator as Stream
from dataclasses import replace
from functools import partial

from citewell.errors import Invalid
from citewell.passages import Passage
from citewell.records.answers import Sentence, Step
from citewell.settings.agent import AgentSettings
from serving.agent.evidence import Findings, is_result
from serving.agent.loop import Loop
from serving.agent.outside import Outside
from serving.checking import Checker
from serving.method import Gathered, Grounded, Request
from serving.outside.servers import ToolServers
from serving.plain.quoted import Quoted
from serving.plain.written import Written
from serving.retrieval.passages import Retrieved, in_turns
from serving.streams import mapped
from serving.tables.questions import Computed
from serving.tools import Reach, Toolbox
from serving.tools.documents import LIST_DOCUMENTS, MOST_QUERY_CHARACTERS, READ_DOCUMENT, SEARCH
from serving.tools.tables import DESCRIBE_TABLE, LIST_TABLES, RUN_QUERY, compact_schema
from serving.writing.grounding import ground
from serving.writing.writer import Writer

STOPPED = {
    "steps": "it had used all of its steps (CITEWELL_AGENT_STEPS)",
    "time": "its time was up (CITEWELL_AGENT_SECONDS)",
    "tokens": "it had no tokens left (CITEWELL_AGENT_TOKENS, or the model's context)",
    "repeats": "it kept making calls that were repeats or invalid",
}
NEEDS_ACTIONS = "Tools that need your approval are used only if you ask with `actions`, such as: {}."
# Beside the first search, this many may be quoted from. Each takes as long as a quoted answer.
LAST_SEARCHES = 2
# The check shows only that a figure is what its query gave. A model that got stuck, or could not word the
# result, has often run the wrong query.
UNSURE = 0.5
RESULT_INSTEAD = "No wording of the result passed its check, so the result itself is shown."


class Agent:
    def __init__(
        self,
        request: Request,
        toolbox: Toolbox,
        servers: ToolServers,
        writer: Writer,
        checker: Checker,
        budgets: AgentSettings,
        quoting: Callable[[Sequence[Retrieved]], Quoted],
    ) -> None:
        self._request, self._writer, self._checker, self._quoting = request, writer, checker, quoting
        question = request.question
        reach = Reach(request.caller, request.collections, question.filter, question.document_ids)
        # The table tools are offered only where there is a table: a model calls what it is shown.
        context = toolbox.context(reach, request.cancelled)
        self._schema = compact_schema(context)
        table_tools = (LIST_TABLES, DESCRIBE_TABLE, RUN_QUERY) if self._schema else ()
        self._outside = Outside(request, servers)
        if self._schema:
            self._outside.note_reading(self._schema)
        self._loop = Loop(
            question.text,
            reach,
            (SEARCH, READ_DOCUMENT, LIST_DOCUMENTS, *table_tools),
            toolbox=toolbox,
            outside=self._outside,
            llm=writer.llm,
            budgets=budgets,
            tables=self._schema.text if self._schema else "",
        )
        self._findings = Findings((), mask=request.mask)
        self._given: list[Passage] = []
        self._seen = frozenset[int]()
        self._plain: Quoted | Written | None = None

    def steps(self) -> Iterator[Step]:
        first = {"query": self._request.question.text[-MOST_QUERY_CHARACTERS:]}
        resumed = self._request.resumed
        return self._loop.take_steps(first, self._request.cancelled, resumed.answer.steps if resumed else ())

    def gather(self) -> Gathered:
        loop = self._loop
        first = loop.results[0].retrieved
        if first is None:
            raise Invalid(loop.results[0].summary)
        self._findings = Findings(loop.results, mask=self._request.mask)
        if not self._outside.proposal:
            self._given = self._writer.select(self._request.question.text, self._passages())
        results = [self._schema, *loop.results] if self._schema else loop.results
        notices = [notice for result in results for notice in result.notices]
        if loop.stopped:
            notices.append(f"The agent did not finish looking, because {STOPPED[loop.stopped]}.")
        return Gathered(
            passages=tuple(passage for passage in self._given if not is_result(passage)),
            nearest=first.nearest,
            backend=first.backend,
            seen=self._seen.union(seen for result in results for seen in result.version_ids),
            absent=str(first.subject.absent) if first.subject.absent and not self._given else None,
            notices=tuple(dict.fromkeys(notices)),
            steps=tuple(loop.steps),
            stopped=loop.stopped,
            proposal=self._outside.proposal,
        )

    def _passages(self) -> list[Passage]:
        """What a run found by searching alone is weighed, written from and quoted as a plain answer is."""
        loop = self._loop
        if any(r.figures or r.call or (r.passages and not r.retrieved) for r in loop.results):
            return self._findings.passages
        searches = [result.retrieved for result in loop.results if result.retrieved]
        quoted = self._quoting([*searches[:1], *searches[1:][-LAST_SEARCHES:]])
        gathered = quoted.gather()
        self._seen = gathered.seen
        if isinstance(quoted.calculation, Computed) or self._is_two_step(quoted):
            self._plain = quoted
            return list(gathered.passages)
        self._plain = written = Written(quoted, self._writer, self._checker)
        # The best hit of each search stays, since the model may have stopped on the strength of it.
        best = [passage for result in reversed(loop.results) for passage in result.passages[:1]]
        return in_turns([written.worth_reading(), best])

    def _is_two_step(self, quoted: Quoted) -> bool:
        """A model that could not see the second step would write only the first, so both are quoted."""
        led_to = self._loop.results[1].passages[:1] if self._loop.was_led and self._loop.results[1:] else ()
        return any(
            part.passage.document_id == p.document_id for p in led_to for part in quoted.quotation.parts
        )

    def draft(self, gathered: Gathered) -> Stream[Sentence, None, Grounded]:
        loop, cite = self._loop, self._findings.cite
        unweighed = partial(ground, self._writer, self._checker, self._request, self._given)
        grounded = yield from mapped(cite, self._plain.draft(gathered) if self._plain else unweighed())
        shown, withheld = tuple(map(cite, grounded.sentences)), tuple(map(cite, grounded.withheld))
        draft = replace(
            grounded.draft,
            prompt_tokens=loop.prompt_tokens + (grounded.draft.prompt_tokens or 0),
            completion_tokens=loop.completion_tokens + (grounded.draft.completion_tokens or 0),
            transcript=loop.transcript,
        )
        if not (shown or draft.declined) and (shown := tuple(self._findings.last_result())):
            yield from shown
            draft = replace(draft, notices=(*draft.notices, RESULT_INSTEAD))
        if not shown and (unasked := self._outside.not_offered):
            draft = replace(draft, notices=(*draft.notices, NEEDS_ACTIONS.format(", ".join(unasked[:5]))))
        if (
            shown
            and not self._plain
            and (loop.stopped or loop.was_revised or RESULT_INSTEAD in draft.notices)
        ):
            grounded = replace(grounded, confidence=min(UNSURE, *(sentence.score for sentence in shown)))
        return replace(grounded, sentences=shown, withheld=withheld, draft=draft)
