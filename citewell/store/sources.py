"""Defines, describes and deletes sources, and asks for their syncs. Only administrators come here."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from citewell.errors import Invalid
from citewell.records.documents import Failure
from citewell.records.sources import ItemProblem, Kind, Source, SourceCounts
from citewell.store import collections, source_documents
from citewell.store.access import Caller
from citewell.store.database import Connection, Database, missing

PROBLEMS_SHOWN = 20
# The fields that say which files a source has. New readers who come with a change to one see no old file.
_SELECTING = ("kind", "location", "branch", "include", "exclude")


@dataclass(frozen=True, kw_only=True)
class Definition:
    """What an administrator says of a source. `credentials` are encrypted."""

    kind: Kind
    location: str
    branch: str | None = None
    link: str | None = None
    every_minutes: int = 60
    include: list[str] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    readers: list[str] | None = field(default_factory=list)
    credentials: bytes | None = None

    @classmethod
    def of(cls, row: Any) -> "Definition":
        return cls(**{each.name: getattr(row, each.name) for each in fields(cls)})


def definition(database: Database, caller: Caller, collection: str, name: str) -> Definition | None:
    with database.system() as connection:
        row = _row(connection, caller, collection, name)
    return row and Definition.of(row)


def put(
    database: Database, caller: Caller, collection: str, name: str, defined: Definition, *, new_login: bool
) -> Source:
    """Its readers apply at once, and a sync begins anew. Only a `new_login` replaces stored credentials."""
    if not collections.NAME.fullmatch(name):
        raise Invalid(f"{name!r:.200} cannot name a source: use letters, digits, spaces and . _ -")
    values = asdict(defined)
    changed = [column for column in values if new_login or column != "credentials"]
    with database.system() as connection:
        grant = collections.find(connection, caller, collection)
        before = _row(connection, caller, collection, name, lock=True)
        if before and (new_login or any(getattr(before, each) != values[each] for each in _SELECTING)):
            connection.execute("UPDATE source_items SET is_listed = false WHERE source_id = %s", (before.id,))
        [row] = connection.execute(
            f"""INSERT INTO sources AS s (collection_id, name, {", ".join(values)})
                VALUES (%s, %s, {", ".join(["%s"] * len(values))})
                ON CONFLICT (collection_id, name) DO UPDATE
                SET {", ".join(f"{column} = excluded.{column}" for column in changed)},
                    wanted = true, mass_delete_wanted = false, may_mass_delete = false, phase = NULL,
                    run = s.run + 1
                RETURNING *""",
            (grant.id, name, *values.values()),
        )
        source_documents.apply_readers(connection, row)
        add_due_jobs(connection, row.id)
        return _describe(connection, row.id)[0]


def replace_credentials(database: Database, before: bytes | None, after: bytes) -> None:
    """No two encryptions are alike, so `before` names its source, unless others have been entered since."""
    with database.system() as connection:
        connection.execute("UPDATE sources SET credentials = %s WHERE credentials = %s", (after, before))


def get(database: Database, caller: Caller, collection: str, name: str) -> Source:
    with database.system() as connection:
        for source in _describe(connection, _find(connection, caller, collection, name).id):
            return source
    raise missing("source", name)


def list_all(database: Database) -> list[Source]:
    with database.system() as connection:
        return _describe(connection, None)


def ask_for_sync(
    database: Database, caller: Caller, collection: str, name: str, *, allow_mass_delete: bool
) -> Source:
    with database.system() as connection:
        source_id = _find(connection, caller, collection, name, lock=True).id
        connection.execute(
            "UPDATE sources SET wanted = true, mass_delete_wanted = mass_delete_wanted OR %s WHERE id = %s",
            (allow_mass_delete, source_id),
        )
        add_due_jobs(connection, source_id)
        return _describe(connection, source_id)[0]


def delete(database: Database, caller: Caller, collection: str, name: str, *, keep_documents: bool) -> None:
    with database.system() as connection:
        row = _find(connection, caller, collection, name, lock=True)
        if not keep_documents:
            source_documents.delete(connection, row, only_gone=False)
        connection.execute("DELETE FROM sources WHERE id = %s", (row.id,))


def add_due_jobs(connection: Connection, source_id: uuid.UUID | None = None) -> int:
    """Give each source that is due one job, and count the new ones. They take their turns as Citewell's."""
    return connection.execute(
        """INSERT INTO jobs (kind, payload, bulk)
           SELECT 'source', jsonb_build_object('source', id), true FROM sources
           WHERE (wanted OR phase IS NOT NULL OR next_sync <= now()) AND coalesce(id = %s, true)
           FOR UPDATE SKIP LOCKED
           ON CONFLICT DO NOTHING""",
        (source_id,),
    ).rowcount


def ids(connection: Connection) -> set[str]:
    return {source_id for (source_id,) in connection.execute("SELECT id::text FROM sources")}


def _row(connection: Connection, caller: Caller, collection: str, name: str, *, lock: bool = False) -> Any:
    grant = collections.find(connection, caller, collection)
    if not collections.NAME.fullmatch(name):
        return None
    query = "SELECT * FROM sources WHERE collection_id = %s AND name = %s" + " FOR UPDATE" * lock
    return connection.execute(query, (grant.id, name)).fetchone()


def _find(connection: Connection, caller: Caller, collection: str, name: str, *, lock: bool = False) -> Any:
    if (row := _row(connection, caller, collection, name, lock=lock)) is None:
        raise missing("source", name)
    return row


def _describe(connection: Connection, source_id: uuid.UUID | None) -> list[Source]:
    rows = connection.execute(
        """SELECT c.name AS collection, s.name, kind, location, s.error, last_sync, last_success, next_sync,
                  every_minutes, branch, link, include, exclude, s.readers,
                  credentials IS NOT NULL AS has_credentials,
                  CASE WHEN wanted OR phase IS NOT NULL THEN 'syncing'
                       WHEN s.error IS NOT NULL THEN 'failed' ELSE 'idle' END AS status,
                  items.*
           FROM sources s JOIN collections c ON c.id = s.collection_id, LATERAL (
               SELECT jsonb_build_object(
                          'listed', count(*), 'documents', count(document_key), 'failed', count(message),
                          'pending', count(*) FILTER (WHERE NOT is_stored AND problem IS NULL)) AS counts,
                      (array_agg(jsonb_build_object('name', i.name, 'message', message) ORDER BY i.name)
                       FILTER (WHERE message IS NOT NULL))[1 : %s] AS problems
               FROM source_items i LEFT JOIN documents d ON d.key = i.document_key,
                    coalesce(i.problem, d.error->>'message') AS message
               WHERE i.source_id = s.id) AS items
           WHERE coalesce(s.id = %s, true) ORDER BY c.name, s.name""",
        (PROBLEMS_SHOWN, source_id),
    )
    return [_source(row._asdict()) for row in rows]


def _source(row: Mapping[str, Any]) -> Source:
    problems: Sequence[dict[str, str]] = row["problems"] or ()
    lists = {name: tuple(row[name]) for name in ("include", "exclude", "readers") if row[name] is not None}
    records = {
        "error": row["error"] and Failure(**row["error"]),
        "counts": SourceCounts(**row["counts"]),
        "problems": tuple(ItemProblem(**problem) for problem in problems),
    }
    return Source(**{**row, **lists, **records})
