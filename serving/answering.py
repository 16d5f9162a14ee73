"""From a question to its checked answer: search, draft, check."""

import threading
import time
from collections.abc import Generator as Stream
from dataclasses import dataclass

from citewell.records.answers import Answer, Question, Sentence, Sources, Trace
from citewell.records.search import Hit
from citewell.settings import Settings
from citewell.store.access import Caller
from citewell.store.database import Database
from index.search import Searcher
from serving.checking import Checker
from serving.composing import compose
from serving.generator import Draft, Generator
from serving.grounding import ground
from serving.models import load_generator
from serving.retrieval import retrieve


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

    def attempt(
        self, caller: Caller, collection: str, question: Question, cancelled: threading.Event
    ) -> Stream[Sources | Sentence, None, Outcome]:
        """Yield the sources, then each sentence as it passes. `serving.asking` stores the outcome."""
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
        return Outcome(answer, trace_of(sources, grounded.draft, self.checker), found.version_ids)


def trace_of(sources: tuple[Hit, ...], draft: Draft, checker: Checker) -> Trace:
    return Trace(
        sources=sources,
        prompt=draft.prompt,
        prompt_version=draft.prompt_version,
        draft=draft.text,
        checker=checker.name,
        prompt_tokens=draft.prompt_tokens,
        completion_tokens=draft.completion_tokens,
    )


def load_answerer(settings: Settings, database: Database, searcher: Searcher, checker: Checker) -> Answerer:
    slots = threading.Semaphore(settings.max_questions)
    return Answerer(database, searcher, load_generator(settings), checker, slots, settings.mask_credentials)
