"""The answers that a collection's owner may review: those sent to them, and their own."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from psycopg import sql

from citewell.records.answers import REMOVED
from citewell.records.review import ReviewItem, Waiting
from citewell.store import answers, collections
from citewell.store.access import Caller, readable
from citewell.store.answer_parts import MARKER
from citewell.store.collections import Grant
from citewell.store.database import Connection, Database, missing, parse_id

# A decline that was rated up was right, so it is a rating like any other.
_IS_DECLINE = sql.SQL("(a.answer->>'status' = 'abstained' AND f.rating IS DISTINCT FROM 'up')")


@dataclass(frozen=True)
class Reviewed:
    """An item, with its answer as the owner may read it."""

    item: ReviewItem
    stored: answers.Stored


def latest(
    database: Database, caller: Caller, collection: str, *, declines: bool, done: bool, limit: int
) -> list[ReviewItem]:
    """The declines, or else the ratings. Newest first, but the caller's own and those rated up come last."""
    with database.as_caller(caller) as connection:
        grant = collections.find(connection, caller, collection).require("owner")
        which = sql.SQL("{} = {} AND coalesce(r.done, false) = {}").format(_IS_DECLINE, declines, done)
        return [each.item for each in _select(connection, caller, grant, which, limit)]


def hold(connection: Connection, caller: Caller, collection: str, answer_id: str) -> tuple[Grant, Reviewed]:
    """One item. Its asker cannot take it back until the transaction ends."""
    grant, key = (
        collections.find(connection, caller, collection).require("owner"),
        parse_id(answer_id, "answer"),
    )
    connection.execute("SELECT FROM answers WHERE id = %s FOR SHARE", (key,))
    for found in _select(connection, caller, grant, sql.SQL("a.id = {}").format(key), 1):
        return grant, found
    raise missing("answer", answer_id)


def set_done(database: Database, caller: Caller, collection: str, answer_id: str, *, done: bool) -> None:
    with database.system() as connection:
        grant, found = hold(connection, caller, collection, answer_id)
        mark(connection, grant, found.item, "done", done)


def mark(
    connection: Connection,
    grant: Grant,
    item: ReviewItem,
    what: Literal["done", "case_id", "approved_id"],
    value: bool | str,
) -> None:
    query = sql.SQL(
        """INSERT INTO reviewed (answer_id, collection_id, {0}) VALUES (%s, %s, %s)
           ON CONFLICT (answer_id, collection_id) DO UPDATE SET {0} = excluded.{0}"""
    )
    connection.execute(query.format(sql.Identifier(what)), (item.id, grant.id, value))


def waiting(database: Database, caller: Caller) -> list[Waiting]:
    """For each of the caller's collections that has any."""
    query = sql.SQL(
        """SELECT c.name, count(*) AS items FROM shares s JOIN collections c ON c.id = s.collection_id
           LEFT JOIN reviewed r USING (answer_id, collection_id)
           WHERE ({} OR c.owner_id = {}) AND r.done IS NOT TRUE GROUP BY c.name ORDER BY c.name"""
    ).format(caller.admin, caller.id)
    return [Waiting(collection=row.name, items=row.items) for row in database.read_as(caller, query, ())]


def _select(
    connection: Connection, caller: Caller, grant: Grant, which: sql.Composable, limit: int
) -> list[Reviewed]:
    """One of the caller's own belongs where sharing it would send it."""
    query = sql.SQL(
        """WITH own AS (
               SELECT a.id FROM answers a
               WHERE a.asker_id = {caller} AND NOT a.answer @> '{{"interrupted": true}}'
                 AND (a.answer->>'status' = 'abstained'
                      OR EXISTS (SELECT FROM feedback WHERE answer_id = a.id))
                 AND NOT EXISTS (SELECT FROM survey_rows WHERE answer_id = a.id)
                 AND (a.collection_id = {collection} OR a.collection_id IS NULL AND EXISTS (
                     SELECT FROM answer_parts p, jsonb_each(p.body) AS part
                     WHERE p.answer_id = a.id AND p.record = 'answer' AND (
                         key = 'nearest/0' AND value->>'collection' = %(name)s
                         OR starts_with(key, 'sentences/') AND value->'citations' @> jsonb_build_array(
                             jsonb_build_object('collection', %(name)s::text))))))
           SELECT a.id::text, u.name AS asker, a.created_at, f.rating, f.correction,
                  f.comment,
                  coalesce(r.done, false) AS done,
                  (SELECT suite_id::text FROM cases k WHERE k.id = r.case_id AND NOT k.retired) AS suite_id,
                  (SELECT d.id::text FROM documents d JOIN collections c ON c.id = d.collection_id
                   WHERE d.id = r.approved_id AND {readable}) AS approved_id
           FROM (TABLE own UNION SELECT answer_id FROM shares WHERE collection_id = {collection}) AS listed
           JOIN answers a USING (id) JOIN users u ON u.id = a.asker_id
           LEFT JOIN feedback f ON f.answer_id = a.id
           LEFT JOIN shares s ON s.answer_id = a.id AND s.collection_id = {collection}
           LEFT JOIN reviewed r ON r.answer_id = a.id AND r.collection_id = {collection}
           WHERE {which}
           ORDER BY f.rating IS NOT DISTINCT FROM 'up', s.answer_id IS NULL,
                    coalesce(f.created_at, a.created_at) DESC LIMIT {limit}"""
    ).format(
        caller=caller.id, collection=grant.id, readable=readable(caller).latest, which=which, limit=limit
    )
    rows = connection.execute(query, {"name": grant.name}).fetchall()
    stored = answers.load(connection, caller, [row.id for row in rows])
    shown = {
        key: _without_tools(each) if each.asker_id != caller.id else each for key, each in stored.items()
    }
    return [Reviewed(_item(row, shown[row.id]), shown[row.id]) for row in rows if row.id in shown]


def _without_tools(stored: answers.Stored) -> answers.Stored:
    """What an outside tool told the asker is theirs alone, and so is all that was written after it."""
    answer = stored.answer
    if not answer.used_outside_tools:
        return stored
    sentences = (MARKER,) * bool(answer.sentences)
    return replace(stored, answer=replace(answer, sentences=sentences, reason=REMOVED))


def _item(row: Any, stored: answers.Stored) -> ReviewItem:
    """Whoever shares a question does not share those before it, which a rewritten one repeats."""
    answer = stored.answer
    removed = any(sentence.kind == "removed" for sentence in answer.sentences)
    return ReviewItem(
        id=row.id,
        asker=row.asker,
        asked_at=row.created_at,
        question=answer.question,
        status=answer.status,
        sentences=answer.sentences,
        reason=None if answer.rewritten_question or answer.reason == REMOVED else answer.reason,
        narrowed=answer.narrowed,
        removed=removed,
        rating=row.rating,
        comment=row.comment or "",
        # A correction says what a document says, so it is hidden with that document.
        correction=REMOVED if removed and row.correction else row.correction or "",
        done=row.done,
        suite_id=row.suite_id,
        approved_id=row.approved_id,
    )
