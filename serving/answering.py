"""The path that every question takes: understand, gather, draft, check, store."""

import threading
from collections.abc import Generator as Stream
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from citewell.errors import Invalid
from citewell.records.answers import Answer, Question, Sentence, Sources, Step
from citewell.settings import Settings
from citewell.store import collection_settings
from citewell.store.access import Caller
from citewell.store.paused import Paused
from index.stopwatch import Stopwatch
from serving.agent.method import Agent
from serving.checking import Checker
from serving.choices import NOT_READ, Choices
from serving.composing import compose, sources_of, trace_of
from serving.counting import counted
from serving.llm import LLM
from serving.loading import load_quoter, load_synonyms
from serving.method import Method, Request
from serving.outside.servers import ToolServers
from serving.plain.quoted import Quoted
from serving.plain.written import Written
from serving.quoting.quoter import Quoter
from serving.recording import open_recording
from serving.retrieval.rewriting import Rewriter
from serving.retrieval.spelling import corrected
from serving.retrieval.understanding import relate
from serving.structured.fillers import Copier, Filler, Proposer
from serving.structured.forms import read_schema
from serving.structured.method import Structured
from serving.tables.questions import Computed
from serving.tables.synonyms import Synonyms
from serving.tools import Toolbox
from serving.writing.writer import Writer

Event = Step | Sources | Sentence | Answer

NO_AGENT = (
    "The agent needs an LLM to choose its steps: set CITEWELL_LLM_URL, or `llm` in the collection's settings."
)
SEVERAL_LLMS = (
    "These collections use different LLMs. With `agent` or `schema`, ask only those that share one."
)


class _Chosen(NamedTuple):
    """The `generator` is the LLM if there is one: its outage is reported, and never hidden behind quotes."""

    method: Method
    generator: Writer | Quoter
    notices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Answerer:
    settings: Settings
    toolbox: Toolbox
    quoter: Quoter
    llms: Mapping[str, LLM]
    checker: Checker
    synonyms: Synonyms

    @property
    def servers(self) -> ToolServers:
        return ToolServers(self.settings, self.toolbox.database)

    @counted
    def answer(
        self,
        caller: Caller,
        collections: Sequence[str] | None,
        question: Question,
        cancelled: threading.Event,
        *,
        conversation_id: str | None = None,
        follows: Sequence[str] = (),
        earlier: Sequence[Mapping[str, str]] = (),
        agent: bool = False,
        schema: dict[str, Any] | None = None,
        store: bool = True,
        actions: bool = False,
        resumed: Paused | None = None,
    ) -> Stream[Event, None, None]:
        """Yield the steps, the sources, each sentence as it passes its check, and last the answer.

        With `collections` None, the caller's default scope is asked. Outside a conversation, history is the
        stored answers that this one `follows`, or the `earlier` messages of a client that keeps its own.
        Setting `cancelled`, or closing this, stops the generator, and only a conversation keeps the question.
        With `actions` the agent may pause for an approval, after which its run is `resumed`.
        """
        watch, database = Stopwatch(), self.toolbox.database
        recording = open_recording(
            database,
            caller,
            collections,
            question,
            conversation_id=conversation_id,
            follows=follows,
            resumed=resumed,
        )
        with recording, watch.stage("total"):
            # A follow-up is rewritten from earlier answers, so their collections have a say in the LLM.
            involved = self.choices(caller, [*recording.collections, *recording.drawn_on_earlier()], question)
            choices = involved.among(recording.collections)
            # A rewritten question may hold words of those answers, and would carry them to another LLM.
            history = [*earlier, *recording.messages(as_typed=not involved.share_an_llm)]
            question = choices.question
            with watch.stage("rewrite"):
                writer = involved.writer()
                said = replace(question, text=resumed.understood) if resumed else question
                request = self.understand(caller, recording.collections, said, history, cancelled, writer)
                request = replace(request, has_history=bool(history), actions=actions, resumed=resumed)
            with watch.stage("steps" if agent else "search"):
                method, generator, notices = self._method(request, choices, agent=agent, schema=schema)
                yield from method.steps()
                gathered = method.gather()
            notices = (*gathered.notices, *choices.notices, *notices)
            gathered = replace(gathered, lent=request.lent, notices=notices)
            yield (sources := sources_of(question, request, gathered, generator.name))
            with watch.stage("draft"):
                grounded = yield from recording.noting(sources, gathered, method.draft(gathered))
        answer = compose(question, sources, gathered, grounded, watch.seconds, mask=request.mask)
        if store:
            answer = recording.save(answer, trace_of(sources, grounded, self.checker.name), gathered)
        yield answer

    def choices(self, caller: Caller, collections: Sequence[str], question: Question) -> Choices:
        stored = collection_settings.read(self.toolbox.database, caller, collections)
        settings = {name: each.changed(question.overrides) for name, each in stored.items()}
        return Choices(question, settings, self.llms, self.settings)

    def understand(
        self,
        caller: Caller,
        collections: tuple[str, ...],
        question: Question,
        history: Sequence[Mapping[str, str]],
        cancelled: threading.Event,
        writer: Writer | None = None,
    ) -> Request:
        """Corrects the question's typos, and relates it to the conversation."""
        resembling = partial(self.toolbox.searcher.resembling, caller, collections)
        glossaries = self.toolbox.searcher.glossaries(caller, collections)
        text, lent = corrected(
            question.text, self.quoter.weigher.vocabularies, resembling, glossaries.values()
        )
        rewriter = Rewriter(writer.llm, self.settings.history_tokens) if writer else None
        weights = self.quoter.weights.follow_up
        asked = relate(text, history, weights, rewriter, user=f"user:{caller.id}", cancelled=cancelled)
        return Request(
            caller=caller,
            collections=collections,
            question=replace(question, text=asked.meant, glossaries=glossaries),
            asked=asked,
            lent=lent,
            mask=self.settings.mask_credentials,
            cancelled=cancelled,
        )

    def _method(
        self, request: Request, choices: Choices, *, agent: bool, schema: dict[str, Any] | None
    ) -> _Chosen:
        searcher = self.toolbox.searcher.overriding(request.question.overrides, request.question.generation)
        toolbox = replace(self.toolbox, searcher=searcher)
        if (agent or schema is not None) and not choices.share_an_llm:
            raise Invalid(SEVERAL_LLMS, code="several_llms")
        writer = choices.writer()
        if schema is not None:
            if agent or request.question.unsupported == "flag":
                other = "`agent`" if agent else "`unsupported: flag`"
                raise Invalid(f"`schema` cannot be combined with {other}.", code="unsupported_field")
            filler: Filler = Proposer(writer) if writer else Copier(self.quoter)
            structured = Structured(request, read_schema(schema), toolbox.searcher, filler, self.checker)
            return _Chosen(structured, writer or self.quoter)
        if agent and writer is None:
            raise Invalid(NO_AGENT, code="no_llm")
        quoting = partial(Quoted, request, toolbox, self.quoter, self.synonyms)
        if agent and writer and request.collections:
            stepping = Agent(request, toolbox, self.servers, writer, self.checker, self.settings, quoting)
            return _Chosen(stepping, writer)
        return self._plain(quoting(), choices)

    def _plain(self, quoted: Quoted, choices: Choices) -> _Chosen:
        """Where the collections differ, the one with the best passage says who writes, and how."""
        if isinstance(quoted.calculation, Computed):  # Code words a sheet's figures, and needs no LLM.
            return _Chosen(quoted, self.quoter)
        found = [] if choices.share_a_writer else [each.collection for each in quoted.gather().passages]
        writer = choices.writer(*found[:1])
        if writer is None:
            return _Chosen(quoted, self.quoter)
        notices = tuple(NOT_READ.format(name) for name in dict.fromkeys(found) if name in writer.barred)
        return _Chosen(Written(quoted, writer, self.checker), writer, notices)


def load_answerer(settings: Settings, toolbox: Toolbox, checker: Checker) -> Answerer:
    llms = {name: LLM(settings, name) for name in settings.llm_names}
    synonyms = load_synonyms(settings, checker)
    return Answerer(settings, toolbox, load_quoter(settings), llms, checker, synonyms)
