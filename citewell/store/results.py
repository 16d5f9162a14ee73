"""What each case of a run gave: scores that stay, and text that is hidden and deleted with its sources."""

import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from psycopg import sql
from psycopg.types.json import Jsonb

from citewell.errors import Conflict
from citewell.records.answers import REMOVED
from citewell.records.runs import Result
from citewell.store import answers, cases, derivations, runs
from citewell.store.access import Caller, readable
from citewell.store.database import Connection, Database

# By arm, then by case, then by score.
Scores: TypeAlias = dict[str, dict[str, dict[str, float]]]


@dataclass(frozen=True)
class Detail:
    """Some fields of a result's detail, and the versions that their text came from."""

    fields: Mapping[str, Any]
    version_ids: Sequence[int] = ()


def add(
    connection: Connection,
    run_id: str,
    stored: cases.StoredCase,
    arm: str,
    scores: Mapping[str, float],
    details: Iterable[Detail],
    cited: Iterable[str] = (),
) -> None:
    """`cited` are documents' ids. Only the first result counts, so a lost lease does no harm."""
    row = connection.execute(
        """INSERT INTO results (run_id, case_key, arm, scores, case_id, cited)
           SELECT id, %s, %s, %s, (SELECT id FROM cases WHERE id = %s FOR KEY SHARE),
                  ARRAY(SELECT key FROM documents WHERE id = ANY(%s::uuid[]))
           FROM runs WHERE id = %s AND finished_at IS NULL
           ON CONFLICT DO NOTHING RETURNING id, case_id""",
        (stored.case.id, arm, Jsonb(dict(scores)), stored.id, list(cited), run_id),
    ).fetchone()
    if row is None:
        return
    for detail in details if row.case_id else ():
        if detail.fields:
            derivations.add(connection, text_id := str(uuid.uuid4()), detail.version_ids)
            connection.execute(
                "INSERT INTO result_texts (id, result_id, case_id, detail) VALUES (%s, %s, %s, %s)",
                (text_id, row.id, row.case_id, Jsonb(dict(detail.fields))),
            )
            if "text" in detail.fields:
                connection.execute("UPDATE results SET text_id = %s WHERE id = %s", (text_id, row.id))
    connection.execute("UPDATE runs SET done = done + 1 WHERE id = %s", (run_id,))


def versions_of(connection: Connection, seen: Iterable[tuple[str, int]]) -> list[int]:
    """The ids of these (document id, version number) pairs."""
    wanted = set(seen)
    rows = connection.execute(
        """SELECT v.id FROM unnest(%s::uuid[], %s::integer[]) AS seen (id, number)
           JOIN documents d ON d.id = seen.id
           JOIN versions v ON v.document_key = d.key AND v.number = seen.number""",
        ([document for document, _ in wanted], [number for _, number in wanted]),
    ).fetchall()
    if len(rows) < len(wanted):
        raise _source_deleted()
    return [row.id for row in rows]


def take_answers(
    connection: Connection, asker: Caller, ids: Sequence[str]
) -> tuple[list[int], list[int]] | None:
    """Delete the answers that a run asked for, since they are nobody's real questions.

    Returns the versions behind their text, and those behind their traces too; or None if some text has gone.
    """
    stored = answers.load(connection, asker, ids).values()
    behind_text = [id for each in stored for id in (*each.version_ids, *each.question_version_ids)]
    behind_all = [
        version_id for answer_id in ids for version_id in answers.versions_of(connection, answer_id)
    ]
    answers.purge(connection, ids)
    conversation_ids = [each.answer.conversation_id for each in stored]
    connection.execute("DELETE FROM conversations WHERE id = ANY(%s::uuid[])", (conversation_ids,))
    is_whole = len(stored) == len(ids) and not any(each.answer.removed for each in stored)
    return (behind_text, behind_all) if is_whole else None


def scores(connection: Connection, run_id: str) -> Scores:
    """Of every case, hidden ones too: for figures, and never to be shown one by one."""
    found: Scores = {}
    rows = connection.execute(
        "SELECT case_key, arm, scores FROM results WHERE run_id = %s ORDER BY id", (run_id,)
    )
    for row in rows:
        found.setdefault(row.arm, {})[row.case_key] = row.scores
    return found


def cited_what_is_gone(connection: Connection, asker: Caller, run_id: str, case_id: str, arm: str) -> bool:
    """Whether that run's answer to a case cited a document that is now deleted, or hidden from the asker."""
    query = sql.SQL(
        """SELECT FROM results x, unnest(x.cited) AS cited_key
           WHERE x.run_id = %s AND x.case_key = %s AND x.arm = %s AND NOT EXISTS (
               SELECT FROM documents d JOIN collections c ON c.id = d.collection_id
               WHERE d.key = cited_key AND {})"""
    ).format(readable(asker).documents)
    return connection.execute(query, (run_id, case_id, arm)).rowcount > 0


def list_visible(database: Database, caller: Caller, run_id: str) -> list[Result]:
    """Of the cases that the caller sees, with a marker for text that is deleted.

    One whose text is hidden is left out, since its scores tell what that says. Its author gets the marker.
    """
    query = sql.SQL(
        """SELECT k.body, k.copied, {open} AS open, x.arm, x.scores,
                  ARRAY(SELECT t.detail FROM result_texts t WHERE t.result_id = x.id AND {text}) AS details
           FROM results x JOIN cases k ON k.id = x.case_id
           WHERE x.run_id = %s AND {listed} AND (k.author_id = {id} OR {unhidden}) ORDER BY x.id"""
    ).format(
        open=cases.is_open(caller),
        text=derivations.visible(caller, sql.SQL("t.id")),
        unhidden=derivations.visible(caller, sql.SQL("x.text_id")),
        id=caller.id,
        listed=cases.is_listed(caller),
    )
    with database.as_caller(caller) as connection:
        rows = connection.execute(query, (runs.find(connection, caller, run_id).id,)).fetchall()
    return [_result(row) for row in rows]


def _result(row: Any) -> Result:
    case = cases.shown(row)
    detail: dict[str, Any] = {"text": REMOVED}
    for part in row.details if row.open else ():
        detail |= part
    # A rewritten question repeats those before it, which only a written case shows.
    if row.body.get("history") and not case.history and "rewritten_question" in detail:
        detail["rewritten_question"] = None
    return Result(case=case, arm=row.arm, scores=row.scores, detail=detail)


def _source_deleted() -> Conflict:
    return Conflict("A source was deleted while it was being read.", code="source_deleted")
