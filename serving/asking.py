"""The way in for every question: complete it if it follows another, have it answered, and record it."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from collections.abc import Generator as Stream
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from citewell.errors import Invalid
from citewell.records.answers import Answer, Question, Sentence, Sources, Step
from citewell.records.conversations import NEW
from citewell.settings import Settings
from citewell.store import answers, conversations
from citewell.store.access import Caller
from citewell.store.conversations import Turn
from serving.agent.answering import Agent
from serving.answering import Answerer, Outcome
from serving.conversation.rewriting import MOST_EXCHANGES, Rewriter
from serving.streams import mapped
from serving.structured.answering import Extractor, load_extractor
from serving.structured.forms import read_schema
from serving.tools import Toolbox
from serving.writer import Writer

Progress = Step | Sources | Sentence
Event = Progress | Answer
Attempt = Callable[[Caller, str, Question, threading.Event], Stream[Progress, None, Outcome]]


@dataclass(frozen=True)
class Asker:
    answerer: Answerer
    rewriter: Rewriter
    extractor: Extractor
    agent: Agent | None

    def ask(
        self,
        caller: Caller,
        collection: str,
        question: Question,
        cancelled: threading.Event,
        *,
        conversation_id: str | None = None,
        earlier: Sequence[Mapping[str, str]] = (),
        agent: bool = False,
        schema: dict[str, Any] | None = None,
    ) -> Stream[Event, None, None]:
        """Yield the steps, the sources, each sentence as it passes, and last the stored answer.

        `earlier` are the chat messages of a client that keeps its own history.
        Setting `cancelled`, or closing this, stops the generator and stores nothing.
        """
        database, began = self.answerer.database, time.perf_counter()
        attempt = self._way(question, agent=agent, schema=schema)
        continued = None if conversation_id == NEW else conversation_id
        turns: list[Turn] = []
        if continued is not None:
            turns = conversations.latest_turns(database, caller, collection, continued, limit=MOST_EXCHANGES)
        rewrite = self.rewriter.rewrite(
            question.text, [*earlier, *_messages(turns)], user=f"user:{caller.id}", cancelled=cancelled
        )
        rewritten = None if rewrite.text == question.text else rewrite.text
        seconds = time.perf_counter() - began

        def announced(event: Progress) -> Progress:
            return replace(event, rewritten_question=rewritten) if isinstance(event, Sources) else event

        asked = replace(question, text=rewrite.text)
        outcome: Outcome = yield from mapped(announced, attempt(caller, collection, asked, cancelled))
        answer = replace(
            outcome.answer,
            question=question.text,
            rewritten_question=rewritten,
            conversation_id=continued.lower() if continued else outcome.answer.id,
            narrowed=bool(question.filter or question.document_ids is not None or question.also_in),
            notices=(*rewrite.notices, *outcome.answer.notices),
        )
        if turns or earlier:
            total = answer.timings["total"] + seconds
            answer = replace(answer, timings={"rewrite": seconds, **answer.timings, "total": total})
        # A rewrite can hold words of earlier answers, so it is as private as what those saw.
        inherited = {seen for turn in turns for seen in turn.version_ids} if rewritten else set()
        answers.save(database, caller, collection, answer, outcome.trace, outcome.version_ids | inherited)
        if conversation_id is not None:
            conversations.add_turn(database, caller, continued or answer.id, answer.id)
        yield answer

    def _way(self, question: Question, *, agent: bool, schema: dict[str, Any] | None) -> Attempt:
        if schema is not None:
            if agent or question.unsupported == "flag":
                other = "`agent`" if agent else "`unsupported: flag`"
                raise Invalid(f"`schema` cannot be combined with {other}.", code="unsupported_field")
            return partial(self.extractor.attempt, read_schema(schema))
        if not agent:
            return self.answerer.attempt
        if self.agent is None:
            raise Invalid("The agent needs an LLM to choose its steps: set CITEWELL_LLM_URL.", code="no_llm")
        return self.agent.attempt


def load_asker(settings: Settings, answerer: Answerer, toolbox: Toolbox) -> Asker:
    writer = answerer.generator if isinstance(answerer.generator, Writer) else None
    return Asker(
        answerer,
        Rewriter(writer.llm if writer else None, settings.history_tokens),
        load_extractor(settings, answerer),
        Agent(toolbox, writer, answerer.checker, settings, answerer.mask) if writer else None,
    )


def _messages(turns: Sequence[Turn]) -> list[dict[str, str]]:
    """Each question as it was understood, and only what passed the check of its answer."""
    return [
        {"role": role, "content": content}
        for answer in (turn.answer for turn in turns)
        for role, content in (
            ("user", answer.rewritten_question or answer.question),
            ("assistant", " ".join(s.text for s in answer.sentences if s.verdict == "supported")),
        )
    ]
