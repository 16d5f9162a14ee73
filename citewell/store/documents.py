"""Finding, listing, editing and deleting documents."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from psycopg import sql
from psycopg.types.json import Jsonb

from citewell.records.documents import KEEP, Document, DocumentPage, Failure, Keep, Status
from citewell.store import collections
from citewell.store.access import Caller, readable
from citewell.store.changes import record_change
from citewell.store.database import Connection, Database, missing, parse_id
from citewell.store.users import checked_principals


@dataclass(frozen=True, kw_only=True)
class Edit:
    """New readers and metadata. Readers of None inherit the collection's."""

    readers: Sequence[str] | Keep | None = KEEP
    metadata: dict[str, Any] | Keep = KEEP


@dataclass(frozen=True)
class Locked:
    """A document that this transaction holds, and that the caller may change."""

    key: int
    collection_id: int


def get(database: Database, caller: Caller, document_id: str) -> Document:
    condition = sql.SQL("d.id = {} AND {}").format(
        parse_id(document_id, "document"), readable(caller).documents
    )
    with database.as_caller(caller) as connection:
        for document in _select(connection, condition, limit=1):
            return document
    raise missing("document", document_id)


def list_page(
    database: Database,
    caller: Caller,
    collection: str,
    *,
    limit: int,
    after: str = "",
    statuses: Sequence[Status] = (),
    name_contains: str = "",
    where: sql.Composable | None = None,
) -> DocumentPage:
    """`where` is a further condition on `documents d`."""
    with database.as_caller(caller) as connection:
        grant = collections.find(connection, caller, collection)
        conditions: list[sql.Composable] = [
            sql.SQL("d.collection_id = {} AND d.name > {}").format(grant.id, after),
            readable(caller).documents,
        ]
        if statuses:
            conditions.append(sql.SQL("d.status = ANY({}::text[])").format(list(statuses)))
        if name_contains:
            contains = sql.SQL("strpos(lower(d.name COLLATE pg_c_utf8), lower({} COLLATE pg_c_utf8)) > 0")
            conditions.append(contains.format(name_contains))
        if where is not None:
            conditions.append(where)
        found = _select(connection, sql.SQL(" AND ").join(conditions), limit=limit + 1)
    return DocumentPage(documents=tuple(found[:limit]), next=found[limit - 1].name if found[limit:] else None)


def edit(database: Database, caller: Caller, document_id: str, change: Edit) -> Document:
    with database.system() as connection:
        locked = lock_for_writing(connection, caller, document_id)
        edited = apply_edits(connection, {locked.key: change})
        [document] = describe(connection, [locked.key])
        if edited:
            record_change(connection, locked.collection_id, edited)
    return document


def delete(database: Database, caller: Caller, document_id: str) -> None:
    """Its bytes, texts, chunks, vectors and jobs go with it, and so does every answer that saw it."""
    with database.system() as connection:
        locked = lock_for_writing(connection, caller, document_id)
        connection.execute("DELETE FROM documents WHERE key = %s", (locked.key,))
        record_change(connection, locked.collection_id, [locked.key])


def lock_for_writing(connection: Connection, caller: Caller, document_id: str) -> Locked:
    query = sql.SQL(
        """SELECT d.key, c.name FROM documents d JOIN collections c ON c.id = d.collection_id
           WHERE d.id = %s AND {} FOR UPDATE OF d"""
    ).format(readable(caller).documents)
    row = connection.execute(query, (parse_id(document_id, "document"),)).fetchone()
    if row is None:
        raise missing("document", document_id)
    return Locked(row.key, collections.find(connection, caller, row.name).require("writer").id)


def apply_edits(connection: Connection, edits: dict[int, Edit]) -> list[int]:
    """Apply each edit to the document with that key, and return the keys of those that it changed."""
    fields = [
        {"key": key}
        | ({} if edit.metadata is KEEP else {"metadata": edit.metadata})
        | ({} if edit.readers is KEEP else {"readers": edit.readers and checked_principals(edit.readers)})
        for key, edit in edits.items()
    ]
    # Laying the JSON over the row keeps each field that it leaves out.
    rows = connection.execute(
        """UPDATE documents SET readers = new.readers, metadata = new.metadata, updated_at = now()
           FROM jsonb_array_elements(%s) AS fields
           JOIN documents old ON old.key = (fields->>'key')::bigint,
                jsonb_populate_record(old, fields) AS new
           WHERE documents.key = old.key
             AND (old.readers, old.metadata) IS DISTINCT FROM (new.readers, new.metadata)
           RETURNING documents.key""",
        (Jsonb(fields),),
    )
    return [key for (key,) in rows]


def describe(connection: Connection, keys: Sequence[int]) -> list[Document]:
    """The documents that a write has just touched, even one that it has hidden from the writer."""
    return _select(connection, sql.SQL("d.key = ANY({}::bigint[])").format(list(keys)), limit=len(keys))


def _select(connection: Connection, condition: sql.Composable, *, limit: int) -> list[Document]:
    query = sql.SQL(
        """SELECT d.id::text, c.name AS collection, d.name, d.version, d.serving_version, d.status,
                  d.progress, d.error, v.warnings, d.metadata, d.readers, v.title, v.parser, v.size,
                  encode(v.sha256, 'hex') AS sha256, d.created_at, d.updated_at
           FROM documents d
           JOIN collections c ON c.id = d.collection_id
           JOIN versions v ON v.document_key = d.key AND v.number = d.version
           WHERE {} ORDER BY d.name LIMIT {}"""
    ).format(condition, limit)
    return [
        Document(
            **row._asdict()
            | {
                "error": row.error and Failure(**row.error),
                "warnings": tuple(row.warnings),
                "readers": None if row.readers is None else tuple(row.readers),
            }
        )
        for row in connection.execute(query)
    ]
