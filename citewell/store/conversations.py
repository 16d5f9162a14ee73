"""Stored conversations: each is its owner's alone, and shows only the turns that they can still see.

A conversation has the id of its first answer, so any answer can be continued.
"""

import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from psycopg import sql
from pydantic import TypeAdapter

from citewell.errors import Invalid
from citewell.records.answers import Answer
from citewell.records.conversations import Conversation, ConversationPage, ConversationSummary
from citewell.store import answers, collections
from citewell.store.access import Caller, readable
from citewell.store.database import Connection, Database, missing, parse_id

_ANSWER = TypeAdapter(Answer)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)
_IS_TURN = sql.SQL(
    "a.id = ANY(%(key)s || ARRAY(SELECT answer_id FROM turns WHERE conversation_id = %(key)s))"
)


@dataclass(frozen=True)
class Turn:
    """An earlier answer, and the document versions that it saw."""

    answer: Answer
    version_ids: tuple[int, ...]


def latest_turns(
    database: Database, caller: Caller, collection: str, conversation_id: str, *, limit: int
) -> list[Turn]:
    """Oldest first."""
    key = parse_id(conversation_id, "conversation")
    with database.as_caller(caller) as connection:
        collections.find(connection, caller, collection)
        held_in = _collection_of(connection, caller, key)
        if held_in != collection:
            raise Invalid(f"This conversation is about the collection {held_in!r}.", code="other_collection")
        query = sql.SQL(
            """SELECT a.answer, ARRAY(SELECT version_id FROM sightings WHERE derivation_id = a.id) AS seen
               FROM answers a WHERE {} AND {} ORDER BY a.created_at DESC LIMIT %(limit)s"""
        ).format(_IS_TURN, answers.visible(caller))
        rows = connection.execute(query, {"key": key, "limit": limit}).fetchall()
    return [Turn(_ANSWER.validate_python(row.answer), tuple(row.seen)) for row in reversed(rows)]


def add_turn(database: Database, caller: Caller, conversation_id: str, answer_id: str) -> None:
    """Put a stored answer into the conversation, which its first answer thereby becomes."""
    ids = {"conversation": conversation_id, "answer": answer_id, "owner": caller.id}
    with database.system() as connection:
        connection.execute(
            """INSERT INTO conversations (id, owner_id, collection_id, created_at)
               SELECT id, asker_id, collection_id, created_at FROM answers
               WHERE id = %(conversation)s AND asker_id = %(owner)s ON CONFLICT DO NOTHING""",
            ids,
        )
        is_there = connection.execute(
            """UPDATE conversations SET updated_at = now()
               WHERE id = %(conversation)s AND owner_id = %(owner)s""",
            ids,
        ).rowcount
        if is_there:
            connection.execute(
                """INSERT INTO turns SELECT id, %(conversation)s FROM answers
                   WHERE id IN (%(conversation)s, %(answer)s) ON CONFLICT DO NOTHING""",
                ids,
            )
        else:
            _purge(connection, [answer_id])
    if not is_there:  # It was deleted while this question was being answered.
        raise missing("conversation", conversation_id)


def list_page(
    database: Database, caller: Caller, *, collection: str | None, limit: int, after: str | None
) -> ConversationPage:
    """Those with a turn to show."""
    conditions: list[sql.Composable] = [sql.SQL("seen.turn_count > 0")]
    with database.as_caller(caller) as connection:
        if collection is not None:
            conditions.append(
                sql.SQL("c.id = {}").format(collections.find(connection, caller, collection).id)
            )
        if after:
            conditions.append(sql.SQL("(v.updated_at, v.id) < ({}, {})").format(*_read_cursor(after)))
        found = _summaries(connection, caller, sql.SQL(" AND ").join(conditions), limit + 1)
    last = found[limit - 1] if found[limit:] else None
    cursor = f"{(last.updated_at - _EPOCH) // _TICK}_{last.id}" if last else None
    return ConversationPage(conversations=tuple(found[:limit]), next=cursor)


def get(database: Database, caller: Caller, conversation_id: str) -> Conversation:
    key = parse_id(conversation_id, "conversation")
    query = sql.SQL(
        "SELECT a.answer, a.created_at FROM answers a WHERE {} AND {} ORDER BY a.created_at"
    ).format(_IS_TURN, answers.visible(caller))
    with database.as_caller(caller) as connection:
        collection = _collection_of(connection, caller, key)
        rows = connection.execute(query, {"key": key}).fetchall()
    if not rows:
        raise missing("conversation", conversation_id)
    turns = tuple(_ANSWER.validate_python(row.answer) for row in rows)
    return Conversation(
        id=str(key),
        collection=collection,
        title=turns[0].question,
        turn_count=len(turns),
        created_at=rows[0].created_at,
        updated_at=rows[-1].created_at,
        turns=turns,
    )


def delete(database: Database, caller: Caller, conversation_id: str) -> None:
    """Its answers and their traces go with it, hidden ones too."""
    key = parse_id(conversation_id, "conversation")
    with database.system() as connection:
        _collection_of(connection, caller, key)
        connection.execute("SELECT FROM conversations WHERE id = %s FOR UPDATE", (key,))
        turns = connection.execute("SELECT answer_id::text FROM turns WHERE conversation_id = %s", (key,))
        _purge(connection, [str(key), *(answer_id for (answer_id,) in turns)])
        connection.execute("DELETE FROM conversations WHERE id = %s", (key,))


def _collection_of(connection: Connection, caller: Caller, key: uuid.UUID) -> str:
    """The collection of the caller's conversation, or of their lone answer that would begin one."""
    query = sql.SQL(
        """SELECT c.name FROM collections c WHERE {collections} AND c.id IN (
               SELECT collection_id FROM conversations WHERE id = %(key)s AND owner_id = {owner}
               UNION ALL
               SELECT a.collection_id FROM answers a WHERE a.id = %(key)s AND {visible}
                  AND NOT EXISTS (SELECT FROM turns WHERE answer_id = a.id))"""
    ).format(collections=readable(caller).collections, owner=caller.id, visible=answers.visible(caller))
    row = connection.execute(query, {"key": key}).fetchone()
    if row is None:
        raise missing("conversation", key)
    return str(row.name)


def _summaries(
    connection: Connection, caller: Caller, condition: sql.Composable, limit: int
) -> list[ConversationSummary]:
    query = sql.SQL(
        """SELECT v.id::text, c.name AS collection, seen.title, seen.turn_count, v.created_at, v.updated_at
           FROM conversations v
           JOIN collections c ON c.id = v.collection_id,
           LATERAL (SELECT (array_agg(a.answer->>'question' ORDER BY a.created_at))[1] AS title,
                           count(*) AS turn_count
                    FROM turns t JOIN answers a ON a.id = t.answer_id
                    WHERE t.conversation_id = v.id AND {}) AS seen
           WHERE v.owner_id = {} AND {} AND {} ORDER BY v.updated_at DESC, v.id DESC LIMIT {}"""
    ).format(answers.visible(caller), caller.id, readable(caller).collections, condition, limit)
    return [ConversationSummary(**row._asdict()) for row in connection.execute(query)]


def _purge(connection: Connection, answer_ids: Iterable[str]) -> None:
    connection.execute("DELETE FROM derivations WHERE id = ANY(%s::uuid[])", (list(answer_ids),))


def _read_cursor(cursor: str) -> tuple[datetime, uuid.UUID]:
    ticks, _, key = cursor.partition("_")
    try:
        return _EPOCH + int(ticks) * _TICK, uuid.UUID(key)
    except (ValueError, OverflowError):
        raise Invalid("`after` must be the `next` of the page before.") from None
