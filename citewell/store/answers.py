"""Stored answers. Each is its asker's alone, and shows a marker for any text that they can no longer read."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from psycopg import sql
from psycopg.types.json import Jsonb

from citewell.errors import Conflict, NotFound
from citewell.records.answers import Answer, Trace
from citewell.records.conversations import QuestionScope
from citewell.store import actions, answer_parts, derivations
from citewell.store.access import Caller
from citewell.store.answer_parts import Basis, Json, Split, VersionKey
from citewell.store.database import Connection, Database, missing, parse_id

# Stands for a version that was deleted while the question was being answered. Real ids start at 1.
_GONE = 0


@dataclass(frozen=True)
class Stored:
    """An answer, with the versions that its sentences and its rewritten question depend on."""

    answer: Answer
    asker_id: int
    version_ids: tuple[int, ...]
    question_version_ids: tuple[int, ...]


def save(
    connection: Connection,
    caller: Caller,
    answer: Answer,
    trace: Trace,
    basis: Basis,
    *,
    scope: QuestionScope,
    collection: str | None,
) -> None:
    """Store the answer, in place of any with its id. `collection` is the one whose suites may draw on it."""
    ids = _version_ids(connection, answer_parts.versions_named(answer, trace))
    of_answer, of_trace = answer_parts.split(answer, trace, basis, ids)
    there = derivations.hold(connection, [*ids.values(), *basis.given, *basis.inherited])
    if not all(version_ids <= there for version_ids in of_answer.parts):
        raise Conflict("A source was deleted while it was being read. Try again.", code="source_deleted")
    connection.execute(
        """INSERT INTO answers (id, asker_id, collection_id, scope, answer, trace)
           VALUES (%s, %s, (SELECT id FROM collections WHERE name = %s), %s, %s, %s)
           ON CONFLICT (id) DO UPDATE
           SET (collection_id, scope, answer, trace)
               = (excluded.collection_id, excluded.scope, excluded.answer, excluded.trace)""",
        (answer.id, caller.id, collection, *map(Jsonb, (asdict(scope), of_answer.kept, of_trace.kept))),
    )
    connection.execute("DELETE FROM answer_parts WHERE answer_id = %s", (answer.id,))
    _add_parts(connection, answer.id, {"answer": of_answer, "trace": of_trace}, there)


def get(database: Database, caller: Caller, answer_id: str) -> Answer:
    with database.as_caller(caller) as connection:
        return find(connection, caller, answer_id).answer


def find(connection: Connection, caller: Caller, answer_id: str) -> Stored:
    """One of the caller's own."""
    for stored in load(connection, caller, [_own_id(connection, caller, answer_id)]).values():
        return stored
    raise missing("answer", answer_id)


def get_trace(database: Database, caller: Caller, answer_id: str) -> Trace:
    with database.as_caller(caller) as connection:
        rows = _read(connection, caller, [_own_id(connection, caller, answer_id)], "trace")
    if not rows or rows[0].kept is None:
        raise NotFound("This answer's trace was deleted when it grew old.", code="trace_expired")
    return answer_parts.join_trace(rows[0].kept, _found(rows))


def load(connection: Connection, caller: Caller, ids: Iterable[str | uuid.UUID]) -> dict[str, Stored]:
    """These answers, whoever asked them, with markers for what the caller cannot read."""
    rows = defaultdict(list)
    for row in _read(connection, caller, ids, "answer"):
        rows[row.id].append(row)
    joined = {key: answer_parts.join_answer(parts[0].kept, _found(parts)) for key, parts in rows.items()}
    found = actions.with_actions(connection, joined)
    return {
        answer_id: Stored(
            found[answer_id],
            parts[0].asker_id,
            _versions_behind(parts, "sentences/"),
            _versions_behind(parts, "rewritten_question"),
        )
        for answer_id, parts in rows.items()
    }


def versions_of(connection: Connection, answer_id: str) -> list[int]:
    """Every version that any part of the answer or of its trace depends on."""
    rows = connection.execute(
        """SELECT DISTINCT version_id FROM answer_parts p JOIN sightings s ON s.derivation_id = p.id
           WHERE p.answer_id = %s""",
        (answer_id,),
    )
    return [row.version_id for row in rows]


def purge(connection: Connection, ids: Iterable[str | uuid.UUID]) -> int:
    """Delete these answers with their traces and ratings, and say how many there were."""
    return connection.execute("DELETE FROM answers WHERE id = ANY(%s::uuid[])", ([*map(str, ids)],)).rowcount


def _version_ids(connection: Connection, keys: set[VersionKey]) -> dict[VersionKey, int]:
    rows = connection.execute(
        """SELECT d.id::text AS document_id, v.number, v.id
           FROM unnest(%s::uuid[], %s::integer[]) AS named (id, number)
           JOIN documents d ON d.id = named.id
           JOIN versions v ON v.document_key = d.key AND v.number = named.number""",
        ([document_id for document_id, _ in keys], [number for _, number in keys]),
    )
    return dict.fromkeys(keys, _GONE) | {(row.document_id, row.number): row.id for row in rows}


def _add_parts(connection: Connection, answer_id: str, splits: dict[str, Split], there: set[int]) -> None:
    """A part of a version that is no longer there is left out, as if it had been purged."""
    parts = {
        str(uuid.uuid4()): (record, body, version_ids)
        for record, split in splits.items()
        for version_ids, body in split.parts.items()
        if version_ids <= there
    }
    derivations.add_many(connection, {part_id: version_ids for part_id, (*_, version_ids) in parts.items()})
    connection.cursor().executemany(
        "INSERT INTO answer_parts VALUES (%s, %s, %s, %s)",
        [(part_id, answer_id, record, Jsonb(body)) for part_id, (record, body, _) in parts.items()],
    )


def _own_id(connection: Connection, caller: Caller, answer_id: str) -> str:
    row = connection.execute(
        "SELECT id FROM answers WHERE id = %s AND asker_id = %s", (parse_id(answer_id, "answer"), caller.id)
    ).fetchone()
    if row is None:
        raise missing("answer", answer_id)
    return str(row.id)


def _read(
    connection: Connection, caller: Caller, ids: Iterable[str | uuid.UUID], record: Literal["answer", "trace"]
) -> list[Any]:
    """A row for each part that the caller may read, or one with no `body` for an answer that has none."""
    query = sql.SQL(
        """SELECT a.id::text, a.asker_id, a.{} AS kept, p.body,
                  ARRAY(SELECT version_id FROM sightings WHERE derivation_id = p.id) AS version_ids
           FROM answers a LEFT JOIN answer_parts p ON p.answer_id = a.id AND p.record = {} AND {}
           WHERE a.id = ANY(%s::uuid[])"""
    ).format(sql.Identifier(record), record, derivations.visible(caller, sql.SQL("p.id")))
    return connection.execute(query, ([*map(str, ids)],)).fetchall()


def _found(rows: Sequence[Any]) -> Json:
    return {key: value for row in rows for key, value in (row.body or {}).items()}


def _versions_behind(rows: Sequence[Any], prefix: str) -> tuple[int, ...]:
    holding = (row for row in rows if any(key.startswith(prefix) for key in row.body or ()))
    return tuple(sorted({version_id for row in holding for version_id in row.version_ids}))
