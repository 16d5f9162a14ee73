"""Stored answers: each is its asker's alone, and only while they can read all that it saw."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from psycopg import sql
from psycopg.types.json import Jsonb
from pydantic import TypeAdapter

from citewell.errors import NotFound
from citewell.records.answers import Answer, Trace
from citewell.store import collections, derivations
from citewell.store.access import Caller, readable
from citewell.store.database import Database, missing, parse_id
from citewell.telemetry import metrics

_ANSWER = TypeAdapter(Answer)
_TRACE = TypeAdapter(Trace)


def save(
    database: Database,
    caller: Caller,
    collection: str,
    answer: Answer,
    trace: Trace,
    version_ids: Iterable[int],
) -> None:
    """`answer.id` is a UUID. `version_ids` are all the versions that were retrieved, cited or not."""
    with database.system() as connection:
        grant = collections.find(connection, caller, collection)
        derivations.add(connection, answer.id, version_ids)
        connection.execute(
            "INSERT INTO answers (id, asker_id, collection_id, answer, trace) VALUES (%s, %s, %s, %s, %s)",
            (answer.id, caller.id, grant.id, Jsonb(asdict(answer)), Jsonb(asdict(trace))),
        )
    metrics.ANSWERS.labels(answer.status).inc()
    metrics.SENTENCES.labels("shown").inc(len(answer.sentences))
    metrics.SENTENCES.labels("withheld").inc(len(answer.withheld))


def get(database: Database, caller: Caller, answer_id: str) -> Answer:
    return _ANSWER.validate_python(_read(database, caller, answer_id, "answer"))


def get_trace(database: Database, caller: Caller, answer_id: str) -> Trace:
    trace = _read(database, caller, answer_id, "trace")
    if trace is None:
        raise NotFound("This answer's trace was deleted when it grew old.", code="trace_expired")
    return _TRACE.validate_python(trace)


def visible(caller: Caller) -> sql.Composed:
    """The condition on `answers a` under which the caller may see one."""
    return sql.SQL(
        "a.asker_id = {} AND EXISTS (SELECT FROM collections c WHERE c.id = a.collection_id AND {}) AND {}"
    ).format(caller.id, readable(caller).collections, derivations.visible(caller, sql.SQL("a.id")))


def _read(database: Database, caller: Caller, answer_id: str, column: str) -> Any:
    query = sql.SQL("SELECT {} FROM answers a WHERE a.id = %s AND {}")
    with database.as_caller(caller) as connection:
        row = connection.execute(
            query.format(sql.Identifier(column), visible(caller)), (parse_id(answer_id, "answer"),)
        ).fetchone()
    if row is None:
        raise missing("answer", answer_id)
    return row[0]
