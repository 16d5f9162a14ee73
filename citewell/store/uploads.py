"""How bytes become a version with a job, in one transaction: once it commits, nothing can lose them."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, BinaryIO

from psycopg import sql

from citewell.errors import Conflict, Invalid
from citewell.records.documents import Document
from citewell.store import collections, documents, jobs
from citewell.store.access import Caller, readable
from citewell.store.changes import record_change
from citewell.store.database import Connection, Database
from citewell.store.versions import Source

PART_BYTES = 4 * 2**20
# A name is an index key, which Postgres limits to about 2,700 bytes.
MAX_NAME_BYTES = 1024


@dataclass(frozen=True, kw_only=True)
class Upload:
    name: str
    content: BinaryIO
    source: Source = "file"
    edit: documents.Edit = field(default_factory=documents.Edit)


def accept(
    database: Database, caller: Caller, collection: str, uploads: Sequence[Upload], *, bulk: bool = False
) -> list[Document]:
    """Store all the uploads or none. New bytes make a version; the same bytes only retry a failed one."""
    check_names([upload.name for upload in uploads])
    digests = {upload.name: digest_of(upload.content) for upload in uploads}
    with database.system() as connection:
        grant = collections.find(connection, caller, collection).require("writer")
        rows = _lock_names(connection, caller, grant, sorted(digests))
        fresh = {rows[u.name].key: u for u in uploads if rows[u.name].sha256 != digests[u.name][0]}
        version_ids = add_versions(
            connection, {key: (u.source, *digests[u.name]) for key, u in fresh.items()}, bulk=bulk
        )
        _write_originals(connection, {version_ids[key]: upload.content for key, upload in fresh.items()})
        keys = [row.key for row in rows.values()]
        requeue_failed(connection, keys, bulk=bulk)
        edited = documents.apply_edits(connection, {rows[u.name].key: u.edit for u in uploads})
        by_name = {document.name: document for document in documents.describe(connection, keys)}
        served = {row.key for row in rows.values() if row.serving_version is not None}
        if changed := sorted(served.intersection(edited)):
            record_change(connection, grant.id, changed)
    return [by_name[upload.name] for upload in uploads]


def retry(database: Database, caller: Caller, document_id: str) -> Document:
    """Queue a failed document again. Any other is left as it is."""
    with database.system() as connection:
        locked = documents.lock_for_writing(connection, caller, document_id)
        requeue_failed(connection, [locked.key], bulk=False)
        [document] = documents.describe(connection, [locked.key])
    return document


def reparse(
    database: Database, caller: Caller, collection: str, outdated: Callable[[str, str], bool]
) -> list[Document]:
    """Make a new version of each ready file for which `outdated(name, parser)` holds."""
    with database.system() as connection:
        grant = collections.find(connection, caller, collection).require("writer")
        query = sql.SQL(
            """SELECT d.key, d.name, v.id, v.parser, v.sha256, v.size
               FROM documents d
               JOIN collections c ON c.id = d.collection_id
               JOIN versions v ON v.document_key = d.key AND v.number = d.version
               WHERE c.id = %s AND d.status = 'ready' AND v.source = 'file' AND {}
               ORDER BY d.key FOR UPDATE OF d"""
        ).format(readable(caller).documents)
        old = [row for row in connection.execute(query, (grant.id,)) if outdated(row.name, row.parser)]
        new = add_versions(connection, {row.key: ("file", row.sha256, row.size) for row in old}, bulk=True)
        connection.cursor().executemany(
            "INSERT INTO originals SELECT %s, part, content FROM originals WHERE version_id = %s",
            [(new[row.key], row.id) for row in old],
        )
        return documents.describe(connection, list(new))


def check_names(names: Sequence[str]) -> None:
    for name, times in Counter(names).items():
        if not name.strip() or len(name.encode()) > MAX_NAME_BYTES:
            raise Invalid(
                f"A document needs a name of 1 to {MAX_NAME_BYTES} bytes, not {name[:80]!r}.",
                code="invalid_name",
            )
        if times > 1:
            raise Invalid(f"The name {name!r} comes {times} times in one request.", code="duplicate_name")


def digest_of(content: BinaryIO) -> tuple[bytes, int]:
    digest = hashlib.sha256()
    content.seek(0)
    for part in iter(partial(content.read, PART_BYTES), b""):
        digest.update(part)
    return digest.digest(), content.tell()


def _lock_names(
    connection: Connection, caller: Caller, grant: collections.Grant, names: list[str]
) -> dict[str, Any]:
    """Make the documents that are new and lock them all. Each row has its latest version's hash."""
    where = {"collection": grant.id, "names": names, "uploader": caller.id}
    connection.execute(
        """INSERT INTO documents (collection_id, name, uploader_id)
           SELECT %(collection)s, unnest(%(names)s::text[]), %(uploader)s ON CONFLICT DO NOTHING""",
        where,
    )
    # Locked first and read afterwards, so that the read sees a version that another upload just added.
    connection.execute(
        """SELECT FROM documents WHERE collection_id = %(collection)s AND name = ANY(%(names)s)
           ORDER BY key FOR UPDATE""",
        where,
    )
    query = sql.SQL(
        """SELECT d.name, d.key, d.serving_version, v.sha256
           FROM documents d
           JOIN collections c ON c.id = d.collection_id
           LEFT JOIN versions v ON v.document_key = d.key AND v.number = d.version
           WHERE c.id = %(collection)s AND d.name = ANY(%(names)s) AND {}"""
    ).format(readable(caller).documents)
    rows = {row.name: row for row in connection.execute(query, where)}
    for name in names:
        if name not in rows:
            raise Conflict(f"The name {name!r} is taken. Choose another.", code="name_taken")
    return rows


def add_versions(
    connection: Connection, contents: dict[int, tuple[Source, bytes, int]], *, bulk: bool
) -> dict[int, int]:
    """Give each locked document a next version and a parse job. Returns the version ids by document key."""
    if not contents:
        return {}
    keys = list(contents)
    sources, hashes, sizes = map(list, zip(*contents.values(), strict=True))
    # An upload that is overtaken before it was served needs no more work.
    connection.execute(
        """WITH overtaken AS (
               SELECT v.id FROM documents d JOIN versions v ON v.document_key = d.key AND v.number = d.version
               WHERE d.key = ANY(%s::bigint[]) AND d.serving_version IS DISTINCT FROM d.version),
           cancelled AS (DELETE FROM jobs USING overtaken WHERE version_id = overtaken.id)
           DELETE FROM chunks USING overtaken WHERE version_id = overtaken.id""",
        (keys,),
    )
    rows = connection.execute(
        """WITH next AS (
               UPDATE documents
               SET version = version + 1, status = 'queued', error = NULL, progress = 0, updated_at = now()
               WHERE key = ANY(%(keys)s::bigint[]) RETURNING key, version)
           INSERT INTO versions (document_key, number, source, sha256, size)
           SELECT key, version, source, sha256, size
           FROM unnest(%(keys)s::bigint[], %(sources)s::text[], %(hashes)s::bytea[], %(sizes)s::bigint[])
                AS given (key, source, sha256, size)
           JOIN next USING (key)
           RETURNING document_key, id""",
        {"keys": keys, "sources": sources, "hashes": hashes, "sizes": sizes},
    )
    version_ids = {row.document_key: row.id for row in rows}
    jobs.add_for_versions(connection, "parse", list(version_ids.values()), bulk=bulk)
    return version_ids


def _write_originals(connection: Connection, contents: dict[int, BinaryIO]) -> None:
    with connection.cursor().copy("COPY originals (version_id, part, content) FROM STDIN BINARY") as copy:
        copy.set_types(["bigint", "integer", "bytea"])
        for version_id, content in contents.items():
            content.seek(0)
            for number, part in enumerate(iter(partial(content.read, PART_BYTES), b"")):
                copy.write_row((version_id, number, part))


def requeue_failed(connection: Connection, keys: Sequence[int], *, bulk: bool) -> None:
    """Take up each failed document at the step where it stopped."""
    rows = connection.execute(
        """UPDATE documents d
           SET status = CASE WHEN v.parser IS NULL THEN 'queued' ELSE 'embedding' END,
               error = NULL, updated_at = now()
           FROM versions v
           WHERE d.key = ANY(%s::bigint[]) AND d.status = 'failed'
             AND v.document_key = d.key AND v.number = d.version
           RETURNING v.id, d.status""",
        (list(keys),),
    ).fetchall()
    for kind, status in (("parse", "queued"), ("embed", "embedding")):
        if version_ids := [row.id for row in rows if row.status == status]:
            jobs.add_for_versions(connection, kind, version_ids, bulk=bulk)
