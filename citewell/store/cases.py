"""The cases of a suite. Each is a derivation of the documents that it names or was made from."""

import uuid
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from psycopg import sql
from psycopg.types.json import Jsonb
from pydantic import TypeAdapter

from citewell.records.suites import Case, Origin
from citewell.store import derivations
from citewell.store.access import Caller, readable
from citewell.store.database import Connection

CASE = TypeAdapter(Case)


@dataclass(frozen=True, kw_only=True)
class Held:
    """A case with what guards it: the versions it was made from, its source answer, and its only reader."""

    case: Case
    version_ids: tuple[int, ...] = ()
    answer_id: str | None = None
    private_to: int | None = None


def visible(caller: Caller, table: str) -> sql.Composed:
    """The condition under which the caller may read the text in a row of `cases` or `result_texts`."""
    return sql.SQL("coalesce({} = {}, true) AND {}").format(
        sql.Identifier(table, "private_to"),
        caller.id,
        derivations.visible(caller, sql.Identifier(table, "id")),
    )


def list_visible(connection: Connection, caller: Caller, suite_id: str) -> list[Case]:
    query = sql.SQL("SELECT k.body FROM cases k WHERE k.suite_id = %s AND {} ORDER BY k.position")
    rows = connection.execute(query.format(visible(caller, "k")), (suite_id,))
    return [CASE.validate_python(body) for (body,) in rows]


def runnable(connection: Connection, owner: Caller, suite_id: str) -> list[Held]:
    """The cases whose documents the suite's owner can read, other people's private questions among them."""
    query = sql.SQL(
        """SELECT k.body, k.answer_id::text, k.private_to,
                  ARRAY(SELECT version_id FROM sightings WHERE derivation_id = k.id) AS version_ids
           FROM cases k WHERE k.suite_id = %s AND {} ORDER BY k.position"""
    ).format(derivations.visible(owner, sql.SQL("k.id")))
    return [
        Held(
            case=CASE.validate_python(row.body),
            version_ids=tuple(row.version_ids),
            answer_id=row.answer_id,
            private_to=row.private_to,
        )
        for row in connection.execute(query, (suite_id,))
    ]


def origins(connection: Connection, suite_id: str) -> dict[str, Origin]:
    """Of every case, by its id, oldest first."""
    rows = connection.execute(
        "SELECT key, origin FROM cases WHERE suite_id = %s ORDER BY position", (suite_id,)
    )
    return dict(rows.fetchall())


def replace_given(connection: Connection, caller: Caller, suite_id: str, given: Sequence[Case]) -> bool:
    """Make these the cases that a person wrote, and return whether that changed anything."""
    rows = connection.execute("SELECT body FROM cases WHERE suite_id = %s AND origin = 'given'", (suite_id,))
    if {CASE.validate_python(body) for (body,) in rows} == set(given):
        return False
    connection.execute("DELETE FROM cases WHERE suite_id = %s AND origin = 'given'", (suite_id,))
    names = {gold.document for case in given for gold in case.evidence}
    latest = latest_versions(connection, caller, suite_id, sorted(names))
    for case in given:
        seen = tuple(latest[gold.document] for gold in case.evidence if gold.document in latest)
        add(connection, suite_id, Held(case=case, version_ids=seen))
    return True


def latest_versions(
    connection: Connection, caller: Caller, suite_id: str, names: Sequence[str]
) -> dict[str, int]:
    """Of those named documents in the suite's collection that the caller can read."""
    query = sql.SQL(
        """SELECT d.name, v.id FROM suites s
           JOIN collections c ON c.id = s.collection_id
           JOIN documents d ON d.collection_id = c.id AND d.name = ANY(%s::text[])
           JOIN versions v ON v.document_key = d.key AND v.number = d.version
           WHERE s.id = %s AND {}"""
    ).format(readable(caller).documents)
    return dict(connection.execute(query, (list(names), suite_id)).fetchall())


def add(connection: Connection, suite_id: str, held: Held) -> None:
    """It takes the place of any case with the same id."""
    remove(connection, suite_id, [held.case.id])
    row_id, case = str(uuid.uuid4()), held.case
    derivations.add(connection, row_id, held.version_ids)
    connection.execute(
        """INSERT INTO cases (id, suite_id, key, origin, body, answer_id, private_to)
           VALUES (%s, %s, %s, %s, %s, %s, %s)""",
        (row_id, suite_id, case.id, case.origin, Jsonb(asdict(case)), held.answer_id, held.private_to),
    )


def remove(connection: Connection, suite_id: str, ids: Sequence[str]) -> None:
    connection.execute(
        "DELETE FROM cases WHERE suite_id = %s AND key = ANY(%s::text[])", (suite_id, list(ids))
    )
