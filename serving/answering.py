"""From a question to its checked answer: search, draft, check, record."""

import threading
import time
from collections.abc import Generator as Stream
from dataclasses import dataclass

from citewell.records.answers import Answer, Question, Sentence, Sources, Trace
from citewell.settings import Settings
from citewell.store import answers
from citewell.store.access import Caller
from citewell.store.database import Database
from index.search import Searcher
from serving.checking import Checker
from serving.composing import compose
from serving.generator import Generator
from serving.grounding import ground
from serving.models import load_generator
from serving.retrieval import retrieve

Event = Sources | Sentence | Answer


@dataclass(frozen=True)
class Outcome:
    """An answer that is not yet stored, and every document version that it saw."""

    answer: Answer
    trace: Trace
    version_ids: set[int]


@dataclass(frozen=True)
class Answerer:
    database: Database
    searcher: Searcher
    generator: Generator
    checker: Checker
    slots: threading.Semaphore
    """One for each question that a server may have in hand at once."""
    mask: bool
    """Whether credentials are kept out of answers."""

    def answer(
        self, caller: Caller, collection: str, question: Question, cancelled: threading.Event
    ) -> Stream[Event, None, None]:
        """Yield the sources, each sentence as it passes, and last the stored answer.

        Setting `cancelled`, or closing this, stops the generator and stores nothing.
        """
        outcome = yield from self.attempt(caller, collection, question, cancelled)
        answers.save(self.database, caller, collection, outcome.answer, outcome.trace, outcome.version_ids)
        yield outcome.answer

    def attempt(
        self, caller: Caller, collection: str, question: Question, cancelled: threading.Event
    ) -> Stream[Sources | Sentence, None, Outcome]:
        """All of `answer` but the storing."""
        generator, began = self.generator, time.perf_counter()
        among = [collection, *question.also_in]
        found = retrieve(
            self.searcher, caller, among, question, depth=generator.depth, literal=generator.literal
        )
        passages = generator.select(found.question.text, found.passages)[: question.most_passages]
        sources = tuple(passage.hit() for passage in passages)
        searched = time.perf_counter()
        yield Sources(hits=sources, generator=generator.name, backend=found.backend)

        grounded = yield from ground(
            generator,
            self.checker,
            found.question,
            passages,
            user=f"user:{caller.id}",
            cancelled=cancelled,
            mask=self.mask,
        )
        ended = time.perf_counter()
        timings = {
            "search": searched - began,
            "draft": ended - searched - grounded.checking_seconds,
            "check": grounded.checking_seconds,
            "total": ended - began,
        }
        answer = compose(
            question, found, passages, grounded, generator=generator.name, timings=timings, mask=self.mask
        )
        trace = Trace(
            sources=sources,
            prompt=grounded.draft.prompt,
            prompt_version=grounded.draft.prompt_version,
            draft=grounded.draft.text,
            checker=self.checker.name,
            prompt_tokens=grounded.draft.prompt_tokens,
            completion_tokens=grounded.draft.completion_tokens,
        )
        return Outcome(answer, trace, found.version_ids)


def load_answerer(settings: Settings, database: Database, searcher: Searcher, checker: Checker) -> Answerer:
    slots = threading.Semaphore(settings.max_questions)
    return Answerer(database, searcher, load_generator(settings), checker, slots, settings.mask_credentials)
