"""Lists a document's versions, and reads what one holds: its text and its original bytes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from psycopg import sql

from citewell.errors import NotFound
from citewell.principals import EVERYONE
from citewell.records.documents import DocumentVersion
from citewell.store.access import Caller, readable
from citewell.store.database import Connection, Database, missing, parse_id

Source = Literal["file", "record"]


@dataclass(frozen=True)
class Version:
    """One upload of a document that the caller may read."""

    id: int
    number: int
    document_name: str
    source: Source
    size: int


def find(connection: Connection, caller: Caller, document_id: str, number: int | None) -> Version:
    """By default the version that search serves or, while there is none, the latest."""
    may_read = readable(caller)
    query = sql.SQL(
        """SELECT v.id, v.number, d.name, v.source, v.size, {} AS is_open, {} AS has_document,
                  d.predecessors IS NOT NULL AND d.uploader_id <> {} AS may_be_restricted
           FROM documents d
           JOIN collections c ON c.id = d.collection_id
           LEFT JOIN versions v
             ON v.document_key = d.key AND v.number = coalesce(%s::numeric, d.serving_version, d.version)
           WHERE d.id = %s"""
    ).format(may_read.documents if number is None else may_read.versions, may_read.documents, caller.id)
    row = connection.execute(query, (number, parse_id(document_id, "document"))).fetchone()
    if row is not None and row.id is not None and row.is_open and (caller.admin or not row.may_be_restricted):
        return Version(row.id, row.number, row.name, row.source, row.size)
    if row is not None and row.has_document:
        raise missing("version", number)
    raise missing("document", document_id)


def history(connection: Connection, caller: Caller, document_id: str) -> list[DocumentVersion]:
    """The versions that the caller may read, the latest first."""
    query = sql.SQL(
        """SELECT v.number, v.number IS NOT DISTINCT FROM d.serving_version AS serving,
                  v.text IS NOT NULL AS has_text, u.name AS uploader, v.created_at, v.size,
                  encode(v.sha256, 'hex') AS sha256, v.past_readers,
                  CASE WHEN {} THEN c.readers || c.writers || ('user:' || owner.name) END AS shared, d.readers
           FROM documents d
           JOIN collections c ON c.id = d.collection_id JOIN users owner ON owner.id = c.owner_id
           JOIN versions v ON v.document_key = d.key
           JOIN users u ON u.id = coalesce(v.uploader_id, d.uploader_id)
           WHERE d.id = %s AND {} ORDER BY v.number DESC"""
    ).format(readable(caller).latest, readable(caller).versions)
    rows = connection.execute(query, (parse_id(document_id, "document"),)).fetchall()
    if not rows:
        raise missing("document", document_id)
    return [
        DocumentVersion(
            version=row.number,
            serving=row.serving,
            has_text=row.has_text,
            uploader=row.uploader,
            created_at=row.created_at,
            size=row.size,
            sha256=row.sha256,
            # Today's readers are not told to one who can read only their own earlier upload.
            closed_to=_newcomers(row.past_readers, row.shared, row.readers) if row.shared else (),
        )
        for row in rows
    ]


def _newcomers(
    past: Sequence[Sequence[str]], shared: Sequence[str], listed: Sequence[str] | None
) -> tuple[str, ...]:
    """A reader is in both of today's lists, so a past one shuts no one out if it holds either of them."""
    today = [shared] if listed is None or EVERYONE in listed else [listed, shared]
    closed = (each for each in past if EVERYONE not in each and not any({*now} <= {*each} for now in today))
    return tuple(sorted({principal for each in closed for principal in today[0] if principal not in each}))


def read_text(database: Database, caller: Caller, document_id: str, number: int | None = None) -> str:
    with database.as_caller(caller) as connection:
        version = find(connection, caller, document_id, number)
        row = connection.execute("SELECT text FROM versions WHERE id = %s", (version.id,)).fetchone()
    if row is None or row.text is None:
        raise NotFound(
            f"Version {version.number} of {version.document_name!r} has no text: it has not been parsed.",
            code="no_text",
        )
    return str(row.text)


def read_original(
    database: Database, caller: Caller, document_id: str, number: int | None = None
) -> tuple[Version, Iterator[bytes]]:
    """The uploaded bytes. Each part is a transaction of its own, so a slow download holds no connection."""
    with database.as_caller(caller) as connection:
        version = find(connection, caller, document_id, number)

    def parts() -> Iterator[bytes]:
        sent = part = 0
        while sent < version.size:
            with database.as_caller(caller) as connection:
                row = connection.execute(
                    "SELECT content FROM originals WHERE version_id = %s AND part = %s",
                    (version.id, part),
                    binary=True,
                ).fetchone()
            if row is None:
                raise missing("document", document_id)
            yield row.content
            sent, part = sent + len(row.content), part + 1

    return version, parts()
