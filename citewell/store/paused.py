"""Reads and updates a run that paused for an approval. All of its state is its stored answer."""

from dataclasses import asdict, dataclass, replace

from psycopg.types.json import Jsonb
from pydantic import TypeAdapter

from citewell.records.answers import Answer, Question, Step
from citewell.records.conversations import QuestionScope
from citewell.store import answers
from citewell.store.access import Caller
from citewell.store.database import Connection, Database, missing

_SCOPE = TypeAdapter(QuestionScope)


@dataclass(frozen=True, kw_only=True)
class Paused:
    """`question` is as it was typed. The rest of the run depends on the versions that it had read."""

    answer: Answer
    question: Question
    scope: QuestionScope
    collections: tuple[str, ...]
    conversation_id: str | None
    version_ids: frozenset[int]
    question_version_ids: frozenset[int]

    @property
    def understood(self) -> str:
        return self.answer.rewritten_question or self.answer.question


def find(database: Database, caller: Caller, answer: Answer) -> Paused:
    with database.system() as connection:
        row = connection.execute(
            """SELECT asked, scope, conversation_id::text
               FROM actions x JOIN answers a ON a.id = x.answer_id LEFT JOIN turns t ON t.answer_id = a.id
               WHERE x.id = %s""",
            (answer.actions[-1].id,),
        ).fetchone()
        # Read first, so that a version which is deleted after this is missed when the answer is stored.
        version_ids = frozenset(answers.versions_of(connection, answer.id))
        stored = answers.find(connection, caller, answer.id)
    if row is None or stored.answer.removed:
        raise missing("answer", answer.id)
    scope = _SCOPE.validate_python(row.scope)
    return Paused(
        answer=answer,
        question=replace(Question(**row.asked["question"]), document_ids=scope.document_ids),
        scope=scope,
        collections=tuple(row.asked["collections"]),
        conversation_id=row.conversation_id,
        version_ids=version_ids,
        question_version_ids=frozenset(stored.question_version_ids),
    )


def replace_last_step(connection: Connection, answer_id: str, step: Step) -> None:
    """In the part that holds the steps, which so keeps what it depends on. A purged one stays purged."""
    connection.execute(
        """UPDATE answer_parts SET body = jsonb_set(body, '{steps,-1}', %s)
           WHERE answer_id = %s AND record = 'answer' AND body ? 'steps'""",
        (Jsonb(asdict(step)), answer_id),
    )
