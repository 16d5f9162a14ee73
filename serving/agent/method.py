"""The agent's method: take steps with tools, then draft and check as for any other question."""

from collections.abc import Generator as Stream
from collections.abc import Iterator
from dataclasses import replace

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
from serving.streams import mapped
from serving.tools import Reach, Toolbox
from serving.tools.documents import LIST_DOCUMENTS, MOST_QUERY_CHARACTERS, READ_DOCUMENT, SEARCH
from serving.tools.tables import DESCRIBE_TABLE, LIST_TABLES, RUN_QUERY, has_tables
from serving.writing.grounding import ground
from serving.writing.writer import Writer

STOPPED = {
    "steps": "it had used all of its steps (CITEWELL_AGENT_STEPS)",
    "time": "its time was up (CITEWELL_AGENT_SECONDS)",
    "tokens": "it had no tokens left (CITEWELL_AGENT_TOKENS, or the model's context)",
    "repeats": "it kept making calls that were repeats or invalid",
}
NEEDS_ACTIONS = "Tools that need your approval are used only if you ask with `actions`, such as: {}."
RESULT_INSTEAD = "The model's wording of the query's result failed its check, so the result itself is shown."


class Agent:
    def __init__(
        self,
        request: Request,
        toolbox: Toolbox,
        servers: ToolServers,
        writer: Writer,
        checker: Checker,
        budgets: AgentSettings,
    ) -> None:
        self._request, self._writer, self._checker = request, writer, checker
        question = request.question
        reach = Reach(request.caller, request.collections, question.filter, question.document_ids)
        # The table tools are offered only where there is a table: a model calls what it is shown.
        tools = (
            SEARCH,
            READ_DOCUMENT,
            LIST_DOCUMENTS,
            *(LIST_TABLES, DESCRIBE_TABLE, RUN_QUERY) * has_tables(toolbox.context(reach)),
        )
        self._outside = Outside(request, servers)
        self._loop = Loop(
            question.text,
            reach,
            tools,
            toolbox=toolbox,
            outside=self._outside,
            llm=writer.llm,
            budgets=budgets,
        )
        self._findings = Findings((), mask=request.mask)
        self._given: list[Passage] = []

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
            self._given = self._writer.select(self._request.question.text, self._findings.passages)
        notices = [notice for result in loop.results for notice in result.notices]
        if loop.stopped:
            notices.append(f"The agent did not finish looking, because {STOPPED[loop.stopped]}.")
        return Gathered(
            passages=tuple(passage for passage in self._given if not is_result(passage)),
            nearest=first.nearest,
            backend=first.backend,
            seen=frozenset(seen for result in loop.results for seen in result.version_ids),
            absent=str(first.subject.absent) if first.subject.absent and not self._given else None,
            notices=tuple(dict.fromkeys(notices)),
            steps=tuple(loop.steps),
            stopped=loop.stopped,
            proposal=self._outside.proposal,
        )

    def draft(self, gathered: Gathered) -> Stream[Sentence, None, Grounded]:
        loop, cite = self._loop, self._findings.cite
        grounded = yield from mapped(cite, ground(self._writer, self._checker, self._request, self._given))
        shown, withheld = tuple(map(cite, grounded.sentences)), tuple(map(cite, grounded.withheld))
        draft = replace(
            grounded.draft,
            prompt_tokens=loop.prompt_tokens + (grounded.draft.prompt_tokens or 0),
            completion_tokens=loop.completion_tokens + (grounded.draft.completion_tokens or 0),
            transcript=loop.transcript,
        )
        if withheld and not shown and (shown := tuple(self._findings.last_result())):
            yield from shown
            draft = replace(draft, notices=(*draft.notices, RESULT_INSTEAD))
        if not shown and (unasked := self._outside.not_offered):
            draft = replace(draft, notices=(*draft.notices, NEEDS_ACTIONS.format(", ".join(unasked[:5]))))
        return replace(grounded, sentences=shown, withheld=withheld, draft=draft)
