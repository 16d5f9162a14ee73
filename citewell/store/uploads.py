"""Stores bytes as a version with a job, in one transaction: once it commits, nothing can lose them."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, BinaryIO
from uuid import UUID

from psycopg import sql

from citewell.errors import Conflict, Invalid
from citewell.records.documents import KEEP, Document
from citewell.store import audiences, collections, documents, jobs, versions
from citewell.store.access import Caller, readable
from citewell.store.changes import record_change
from citewell.store.database import Connection, Database, missing
from citewell.store.versions import Source

PART_BYTES = 4 * 2**20


@dataclass(frozen=True, kw_only=True)
class Upload:
    """With `keep_readers`, a new document gets the readers of a deleted one with its name, bytes or text.

    It also gets those of any of its `predecessors` that has much the same text. Unless it `replaces`,
    other bytes under a known name are refused.
    """

    name: str
    content: BinaryIO
    source: Source = "file"
    edit: documents.Edit = field(default_factory=documents.Edit)
    replaces: bool = True
    keep_readers: bool = False
    predecessors: Sequence[UUID] = ()


def accept(
    database: Database, caller: Caller, collection: str, uploads: Sequence[Upload], *, bulk: bool = False
) -> list[Document]:
    """Store all the uploads or none. New bytes make a version; the same bytes only retry a failed one."""
    check_names([upload.name for upload in uploads])
    digests = {upload.name: digest_of(upload.content) for upload in uploads}
    with database.system() as connection:
        grant = collections.find(connection, caller, collection).require("writer")
        return store(connection, caller, grant.id, uploads, digests, bulk=bulk)


def replace_content(
    database: Database,
    caller: Caller,
    document_id: str,
    content: BinaryIO,
    edit: documents.Edit,
    *,
    if_match: str | None = None,
    bulk: bool = False,
) -> Document:
    """Like an upload under the document's name, except that it never makes a document."""
    digest = digest_of(content)
    with database.system() as connection:
        locked = documents.lock_for_writing(connection, caller, document_id, if_match)
        upload = Upload(name=locked.name, content=content, edit=edit)
        return store(connection, caller, locked.collection_id, [upload], {locked.name: digest}, bulk=bulk)[0]


def restore(
    database: Database, caller: Caller, document_id: str, number: int, *, widen: bool, if_match: str | None
) -> Document:
    """Make an earlier version's bytes the next version. It opens them to later readers only with `widen`."""
    with database.system() as connection:
        locked = documents.lock_for_writing(connection, caller, document_id, if_match)
        # Held, so that retention cannot take it meanwhile.
        stored = connection.execute(
            "SELECT document_key AS key, id, source, sha256, size FROM versions WHERE id = %s FOR KEY SHARE",
            (versions.find(connection, caller, document_id, number).id,),
        ).fetchall()
        if not stored:
            raise missing("version", number)
        known = {each.version: each for each in versions.history(connection, caller, document_id)}
        old, latest = known[number], known[max(known)]
        if old.sha256 == latest.sha256:
            requeue_failed(connection, [locked.key], bulk=False)
            return documents.describe(connection, [locked.key])[0]
        if old.closed_to and not widen:
            raise Conflict(
                f"Version {number} was never open to {', '.join(old.closed_to)}, who would read it once "
                "it is restored. Narrow the document's readers first, or restore it with `widen`.",
                code="wider_readers",
            )
        _copy_versions(connection, stored, bulk=False)
        _set_uploader(connection, caller, [locked.key], [])
        [document] = documents.describe(connection, [locked.key])
        record_change(connection, locked.collection_id, [locked.key])
    return document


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
            """SELECT d.key, d.name, v.id, v.parser, v.source, v.sha256, v.size
               FROM documents d
               JOIN collections c ON c.id = d.collection_id
               JOIN versions v ON v.document_key = d.key AND v.number = d.version
               WHERE c.id = %s AND d.status = 'ready' AND v.source = 'file' AND {}
               ORDER BY d.key FOR UPDATE OF d"""
        ).format(readable(caller).latest)
        old = [row for row in connection.execute(query, (grant.id,)) if outdated(row.name, row.parser)]
        _copy_versions(connection, old, bulk=True)
        return documents.describe(connection, [row.key for row in old])


def read_again(database: Database, caller: Caller, document: Document) -> Document:
    """Parse a file again whose new name says another format. One that was parsed gets a new version."""
    with database.system() as connection:
        locked = documents.lock_for_writing(connection, caller, document.id)
        parsed = connection.execute(
            """SELECT d.key, v.id, v.source, v.sha256, v.size
               FROM documents d JOIN versions v ON v.document_key = d.key AND v.number = d.version
               WHERE d.key = %s AND v.source = 'file' AND v.parser IS NOT NULL""",
            (locked.key,),
        ).fetchall()
        _copy_versions(connection, parsed, bulk=False)
        requeue_failed(connection, [locked.key], bulk=False)
        return documents.describe(connection, [locked.key])[0]


def _copy_versions(connection: Connection, old: Sequence[Any], *, bulk: bool) -> None:
    new = add_versions(connection, {row.key: (row.source, row.sha256, row.size) for row in old}, bulk=bulk)
    connection.cursor().executemany(
        "INSERT INTO originals SELECT %s, part, content FROM originals WHERE version_id = %s",
        [(new[row.key], row.id) for row in old],
    )


def check_names(names: Sequence[str]) -> None:
    for name, times in Counter(names).items():
        documents.check_name(name)
        if times > 1:
            raise Invalid(f"The name {name!r} comes {times} times in one request.", code="duplicate_name")


def digest_of(content: BinaryIO) -> tuple[bytes, int]:
    digest = hashlib.sha256()
    content.seek(0)
    for part in iter(partial(content.read, PART_BYTES), b""):
        digest.update(part)
    return digest.digest(), content.tell()


def store(
    connection: Connection,
    caller: Caller,
    collection_id: int,
    uploads: Sequence[Upload],
    digests: dict[str, tuple[bytes, int]],
    *,
    bulk: bool,
) -> list[Document]:
    rows = _lock_names(connection, caller, collection_id, sorted(digests))
    by_key = {rows[upload.name].key: upload for upload in uploads}
    fresh = {key: u for key, u in by_key.items() if rows[u.name].sha256 != digests[u.name][0]}
    for upload in fresh.values():
        if not upload.replaces and rows[upload.name].version:
            raise Conflict(
                f"There already is a document {upload.name!r}, with other contents.", code="exists"
            )
    served = {row.key: row for row in rows.values() if row.serving_version is not None}
    # The same bytes as those of an unfinished replacement are that replacement again, and not an edit.
    again = [key for key, row in served.items() if key not in fresh and row.serving_version < row.version]
    if again:
        audiences.close_replaced(connection, again)
    version_ids = add_versions(
        connection, {key: (u.source, *digests[u.name]) for key, u in fresh.items()}, bulk=bulk
    )
    _write_originals(connection, {version_ids[key]: upload.content for key, upload in fresh.items()})
    requeue_failed(connection, list(by_key), bulk=bulk)

    new = {name: digests[name][0] for name, row in rows.items() if row.version == 0}
    kept = audiences.take_kept(connection, collection_id, new)
    edits = {
        key: replace(u.edit, readers=kept.get(u.name, KEEP))
        if u.keep_readers and u.edit.readers is KEEP
        else u.edit
        for key, u in by_key.items()
    }
    edited = documents.apply_edits(connection, edits, replacing=served.keys() & {*fresh, *again})
    for key, u in by_key.items():
        if u.keep_readers and u.name in new and edits[key].readers is KEEP:
            audiences.await_comparison(connection, caller, key, u.predecessors)
    _set_uploader(connection, caller, list(fresh), edited)
    by_name = {document.name: document for document in documents.describe(connection, list(by_key))}
    if changed := sorted(served.keys() & {*fresh, *edited}):
        record_change(connection, collection_id, changed)
    return [by_name[upload.name] for upload in uploads]


def _set_uploader(connection: Connection, caller: Caller, fresh: list[int], edited: list[int]) -> None:
    """The caller is the uploader of new bytes, and of old ones sent with readers that leave them out."""
    query = sql.SQL(
        """UPDATE documents d SET uploader_id = %(caller)s FROM collections c
           WHERE c.id = d.collection_id AND d.key = ANY(%(all)s::bigint[]) AND d.uploader_id <> %(caller)s
             AND (d.key = ANY(%(fresh)s::bigint[]) OR NOT {})"""
    ).format(readable(caller).latest)
    connection.execute(query, {"caller": caller.id, "fresh": fresh, "all": fresh + edited})


def _lock_names(
    connection: Connection, caller: Caller, collection_id: int, names: list[str]
) -> dict[str, Any]:
    """Make the documents that are new and lock them all. Each row has its latest version's hash."""
    where = {"collection": collection_id, "names": names, "uploader": caller.id}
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
        """SELECT d.name, d.key, d.version, d.serving_version, v.sha256
           FROM documents d
           JOIN collections c ON c.id = d.collection_id
           LEFT JOIN versions v ON v.document_key = d.key AND v.number = d.version
           WHERE c.id = %(collection)s AND d.name = ANY(%(names)s) AND {}"""
    ).format(readable(caller).latest)
    rows = {row.name: row for row in connection.execute(query, where)}
    for name in names:
        if name not in rows:
            raise documents.name_taken(name)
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
           RETURNING document_key, id, number""",
        {"keys": keys, "sources": sources, "hashes": hashes, "sizes": sizes},
    ).fetchall()
    version_ids = {row.document_key: row.id for row in rows}
    if replaced := [row.document_key for row in rows if row.number > 1]:
        audiences.close_replaced(connection, replaced)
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
