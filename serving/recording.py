"""Reads a question's earlier turns, and stores its answer with the versions that it depends on."""

import uuid
from collections.abc import Generator as Stream
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from citewell.errors import CitewellError, Invalid, NotFound, TooLarge
from citewell.records.answers import Answer, Question, Sentence, Sources, Trace
from citewell.records.conversations import NEW, QuestionScope
from citewell.store import actions, answers, collections, conversations, default_scope, derivations
from citewell.store.access import Caller
from citewell.store.answer_parts import Basis
from citewell.store.database import Database, missing
from citewell.store.paused import Paused
from citewell.telemetry import metrics
from citewell.text.words import terms
from serving.composing import text_of
from serving.method import Gathered, Grounded
from serving.retrieval.followups import MOST_EXCHANGES
from serving.streams import mapped

NOT_ANSWERED = "This question has no answer yet: it was stopped, it failed, or it is still being answered."
SHARES_WAITING = (
    "Collections that others shared with you are searched only once you accept them, or name them. "
    "Waiting: {}."
)


@dataclass(frozen=True)
class _DraftSoFar:
    sources: Sources
    gathered: Gathered
    shown: list[Sentence] = field(default_factory=list)


@dataclass
class Recording:
    """One question's place in the store, held while it is answered.

    In a conversation the question is stored at once, so that it stays if its asker stops it or leaves.
    """

    database: Database
    caller: Caller
    question: Question
    scope: QuestionScope
    collections: tuple[str, ...]
    """The scope's own, or else those of the default scope."""
    turns: Sequence[answers.Stored]
    answer_id: str
    conversation_id: str | None
    resumed: Paused | None = None
    """The run that this goes on with. Its answer stays as it is until another is stored in its place."""
    _draft: _DraftSoFar | None = None

    def messages(self, *, as_typed: bool) -> list[dict[str, str]]:
        """Each earlier question, as understood unless `as_typed`, and what passed the check of its answer."""
        return [
            {"role": role, "content": content}
            for answer in (turn.answer for turn in self.turns)
            for role, content in (
                ("user", answer.question if as_typed else answer.rewritten_question or answer.question),
                ("assistant", " ".join(s.text for s in answer.sentences if s.verdict == "supported")),
            )
        ]

    def drawn_on_earlier(self) -> set[str]:
        """The collections whose text `messages` may hold, in an answer or in a rewritten question."""
        sentences = (sentence for turn in self.turns for sentence in turn.answer.sentences)
        cited = {citation.collection for sentence in sentences for citation in sentence.citations}
        if not (lent := {each for turn in self.turns for each in turn.question_version_ids}):
            return cited
        with self.database.system() as connection:
            return cited | derivations.collections_of(connection, lent)

    def __enter__(self) -> None:
        if self.conversation_id and not self.resumed:
            self._write(self._unfinished(), Trace(sources=()), Basis())

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        """A question that was cut short keeps the sentences that were shown. A refused one is taken back."""
        if error is None or not self.conversation_id or self.resumed:
            return
        if isinstance(error, Invalid | NotFound | TooLarge):
            conversations.take_back(self.database, self.answer_id)
        elif (draft := self._draft) and draft.shown:
            answer = self._unfinished(draft)
            with suppress(CitewellError):
                self._write(
                    answer, Trace(sources=()), self._basis(answer, draft.gathered), if_unfinished=True
                )

    def noting(
        self, sources: Sources, gathered: Gathered, drafting: Stream[Sentence, None, Grounded]
    ) -> Stream[Sentence, None, Grounded]:
        """Pass the sentences on, and remember them in case the question is stopped."""
        draft = self._draft = _DraftSoFar(sources, gathered)

        def noted(sentence: Sentence) -> Sentence:
            draft.shown.append(sentence)
            return sentence

        return mapped(noted, drafting)

    def save(self, answer: Answer, trace: Trace, gathered: Gathered) -> Answer:
        """The answer as it is stored."""
        answer = replace(
            answer,
            id=self.answer_id,
            conversation_id=self.conversation_id or self.answer_id,
            notices=(*answer.notices, *self._notices(answer)),
        )
        self._write(answer, trace, self._basis(answer, gathered), proposal=gathered.proposal)
        metrics.ANSWERS.labels(answer.status).inc()
        metrics.SENTENCES.labels("shown").inc(len(answer.sentences))
        metrics.SENTENCES.labels("withheld").inc(len(answer.withheld))
        has_actions = gathered.proposal or self.resumed
        return answers.get(self.database, self.caller, answer.id) if has_actions else answer

    def _write(
        self,
        answer: Answer,
        trace: Trace,
        basis: Basis,
        *,
        if_unfinished: bool = False,
        proposal: actions.Proposal | None = None,
    ) -> None:
        cited = {c.collection for sentence in answer.sentences for c in sentence.citations if c.collection}
        among = self.collections if len(self.collections) == 1 else tuple(cited)
        collection = among[0] if len(among) == 1 else None
        with self.database.system() as connection:
            if self.conversation_id:
                conversations.hold(connection, self.caller, self.conversation_id)
            if if_unfinished and not answers.find(connection, self.caller, answer.id).answer.interrupted:
                return  # It was asked again, and that was answered sooner than this was stopped.
            if self.resumed:
                actions.mark_resumed(connection, self.resumed.answer.actions[-1].id)
            answers.save(
                connection, self.caller, answer, trace, basis, scope=self.scope, collection=collection
            )
            if proposal:
                actions.add(connection, answer, self.question, self.collections, proposal)
            if self.conversation_id:
                conversations.add_turn(connection, self.conversation_id, answer.id)

    def _basis(self, answer: Answer, gathered: Gathered) -> Basis:
        is_written = answer.generator.startswith("llm:")
        given = gathered.seen.union(passage.version_id for passage in gathered.passages if is_written)
        if self.resumed:
            return Basis(given | self.resumed.version_ids, gathered.lent | self.resumed.question_version_ids)
        # A rewritten question depends on earlier answers only if it has a word that the asker never typed.
        typed = " ".join([answer.question, *(turn.answer.question for turn in self.turns)])
        if set(terms(answer.rewritten_question or "")) <= set(terms(typed)):
            return Basis(given)
        earlier = (each for turn in self.turns for each in (*turn.version_ids, *turn.question_version_ids))
        return Basis(given, gathered.lent.union(earlier))

    def _notices(self, answer: Answer) -> tuple[str, ...]:
        if answer.status != "abstained" or self.scope.collections is not None:
            return ()
        waiting = default_scope.count_waiting(self.database, self.caller)
        return (SHARES_WAITING.format(waiting),) if waiting else ()

    def _unfinished(self, draft: _DraftSoFar | None = None) -> Answer:
        shown = tuple(draft.shown) if draft else ()
        return Answer(
            id=self.answer_id,
            conversation_id=self.conversation_id,
            question=self.question.text,
            rewritten_question=draft.sources.rewritten_question if draft else None,
            status="answered" if shown else "abstained",
            interrupted=True,
            text=text_of(shown) or NOT_ANSWERED,
            reason=None if shown else NOT_ANSWERED,
            sentences=shown,
            withheld=(),
            documents_cited=len({span.document_id for sentence in shown for span in sentence.spans}),
            generator=draft.sources.generator if draft else "",
            backend=draft.sources.backend if draft else "",
        )


def open_recording(
    database: Database,
    caller: Caller,
    named: Sequence[str] | None,
    question: Question,
    *,
    conversation_id: str | None,
    follows: Sequence[str],
    resumed: Paused | None,
) -> Recording:
    """With no collections `named`, the caller's default scope is asked."""
    scope = QuestionScope(
        collections=None if named is None else tuple(dict.fromkeys(named)),
        document_ids=question.document_ids,
        filter=question.filter,
    )
    if resumed:
        ids = resumed.answer.id, resumed.conversation_id
        return Recording(database, caller, question, scope, resumed.collections, (), *ids, resumed)
    among = tuple(default_scope.names(database, caller)) if scope.collections is None else scope.collections
    if conversation_id is not None:  # The question is stored before the search that would refuse these.
        for name in set(among).difference(collections.readable_among(database, caller, among)):
            raise missing("collection", name)
    answer_id, turns = str(uuid.uuid4()), []
    if conversation_id == NEW:
        conversation_id = conversations.create(database, caller, answer_id)
    elif conversation_id is not None:
        turns = list(conversations.history(database, caller, conversation_id, limit=MOST_EXCHANGES).turns)
        conversation_id = str(uuid.UUID(conversation_id))
        last = turns[-1].answer if turns else None
        # An answer with actions is the record of what was done, so asking again never replaces it.
        if last and last.interrupted and last.question == question.text and not last.actions:
            answer_id = turns.pop().answer.id
    elif follows:
        with database.as_caller(caller) as connection:
            turns = [answers.find(connection, caller, each) for each in follows]
    return Recording(database, caller, question, scope, among, turns, answer_id, conversation_id)
