"""From a hard question to its checked answer: take steps, then draft and check as for any other."""

import threading
import time
from collections.abc import Generator as Stream
from dataclasses import dataclass, replace

from citewell.errors import Invalid
from citewell.passages import Passage
from citewell.records.answers import Question, Sentence, Sources, Step
from citewell.records.tables import QueryCitation
from citewell.settings.agent import AgentSettings
from citewell.store.access import Caller
from serving.agent.evidence import Gathered, is_query
from serving.agent.loop import Run
from serving.answering import Outcome, trace_of
from serving.checking import Checker
from serving.composing import compose
from serving.grounding import Grounded, ground
from serving.retrieval import Retrieved
from serving.streams import mapped
from serving.subjects import Subject
from serving.tools import Reach, Toolbox
from serving.tools.documents import LIST_DOCUMENTS, MOST_QUERY_CHARACTERS, READ_DOCUMENT, SEARCH
from serving.tools.spreadsheets import DESCRIBE_TABLE, LIST_TABLES, RUN_QUERY
from serving.writer import Writer

STOPPED = {
    "steps": "it had used all of its steps (CITEWELL_AGENT_STEPS)",
    "time": "its time was up (CITEWELL_AGENT_SECONDS)",
    "tokens": "it had no tokens left (CITEWELL_AGENT_TOKENS, or the model's context)",
    "repeats": "it kept making calls that were repeats or invalid",
}
RESULT_INSTEAD = "The model's wording of the query's result failed its check, so the result itself is shown."


@dataclass(frozen=True)
class Agent:
    toolbox: Toolbox
    writer: Writer
    checker: Checker
    budgets: AgentSettings
    mask: bool

    def attempt(
        self, caller: Caller, collection: str, question: Question, cancelled: threading.Event
    ) -> Stream[Step | Sources | Sentence, None, Outcome]:
        began = time.perf_counter()
        run = self._run(Reach(caller, collection, question.filter, question.document_ids), question.text)
        yield from run.take_steps({"query": question.text[-MOST_QUERY_CHARACTERS:]}, cancelled)
        gathered = Gathered(run.results, mask=self.mask)
        passages = self.writer.select(question.text, gathered.passages)
        read = [passage for passage in passages if not is_query(passage)]
        found = _retrieved(question, run, gathered)
        sources = tuple(passage.hit() for passage in read)
        stepped = time.perf_counter()
        yield Sources(hits=sources, generator=self.writer.name, backend=found.backend)

        grounded = yield from self._ground(question, passages, gathered, f"user:{caller.id}", cancelled)
        ended = time.perf_counter()
        timings = {
            "steps": stepped - began,
            "draft": ended - stepped - grounded.checking_seconds,
            "check": grounded.checking_seconds,
            "total": ended - began,
        }
        answer = compose(
            question, found, read, grounded, generator=self.writer.name, timings=timings, mask=self.mask
        )
        cited = _documents_cited(grounded)
        answer = replace(
            answer,
            steps=tuple(run.steps),
            stopped=run.stopped,
            documents_cited=len(cited),
            documents_read=len(cited | {passage.document_id for passage in read}),
        )
        trace = replace(
            trace_of(sources, grounded.draft, self.checker),
            prompt_tokens=run.prompt_tokens + (grounded.draft.prompt_tokens or 0),
            completion_tokens=run.completion_tokens + (grounded.draft.completion_tokens or 0),
            transcript=run.transcript,
        )
        return Outcome(answer, trace, {seen for result in run.results for seen in result.version_ids})

    def _run(self, reach: Reach, question: str) -> Run:
        """The table tools are offered only where there is a table: a model calls what it is shown."""
        assert reach.collection is not None
        has_tables = bool(self.toolbox.tables.files(reach.caller, reach.collection, reach.within))
        tools = (
            SEARCH,
            READ_DOCUMENT,
            LIST_DOCUMENTS,
            *(LIST_TABLES, DESCRIBE_TABLE, RUN_QUERY) * has_tables,
        )
        return Run(question, reach, tools, toolbox=self.toolbox, llm=self.writer.llm, budgets=self.budgets)

    def _ground(
        self,
        question: Question,
        passages: list[Passage],
        gathered: Gathered,
        user: str,
        cancelled: threading.Event,
    ) -> Stream[Sentence, None, Grounded]:
        drafting = ground(
            self.writer, self.checker, question, passages, user=user, cancelled=cancelled, mask=self.mask
        )
        grounded = yield from mapped(gathered.cite, drafting)
        shown, withheld = (
            tuple(map(gathered.cite, each)) for each in (grounded.sentences, grounded.withheld)
        )
        if withheld and not shown and (stated := gathered.last_result()):
            yield from stated
            draft = replace(grounded.draft, notices=(*grounded.draft.notices, RESULT_INSTEAD))
            return replace(grounded, sentences=tuple(stated), withheld=withheld, draft=draft)
        return replace(grounded, sentences=shown, withheld=withheld)


def _retrieved(question: Question, run: Run, gathered: Gathered) -> Retrieved:
    notices = [notice for result in run.results for notice in result.notices]
    if run.stopped:
        notices.append(f"The agent did not finish looking, because {STOPPED[run.stopped]}.")
    first = run.results[0].retrieved
    if first is None:
        raise Invalid(run.results[0].summary)
    return replace(
        first,
        question=question,
        passages=tuple(gathered.found),
        subject=Subject() if gathered.passages else first.subject,
        notices=tuple(dict.fromkeys(notices)),
    )


def _documents_cited(grounded: Grounded) -> set[str]:
    citations = (each for s in grounded.sentences if s.verdict == "supported" for each in s.citations)
    return {
        source.document_id
        for citation in citations
        for source in (citation.tables if isinstance(citation, QueryCitation) else [citation])
    }
