"""Brings a source's documents, and no others, into line with its items. The caller holds the source's row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, BinaryIO
from uuid import UUID

from citewell.errors import Conflict, Invalid
from citewell.records.documents import KEEP, Document, Keep
from citewell.store import audiences, documents, source_readers, uploads
from citewell.store.access import Caller
from citewell.store.changes import record_change
from citewell.store.database import Connection
from citewell.store.openai.cleanup import delete_unused_files
from citewell.store.source_readers import BY_HAND, UNSETTLED

# How many vanished documents with new files' bytes are looked at for their old names.
MAX_CANDIDATES = 1000


@dataclass(frozen=True, kw_only=True)
class Fetched:
    """An item's bytes, and what its document takes from others: one's place, or their readers."""

    item: Any
    content: BinaryIO
    digest: tuple[bytes, int]
    renames: Document | None = None
    readers: Sequence[str] | Keep = KEEP
    predecessors: Sequence[str] = ()


def related(
    connection: Connection, source: Any, fetched: Sequence[Fetched]
) -> tuple[list[Document], set[str]]:
    """Lock the documents that these files are, or may be renames or copies of, and say which have vanished.

    Each has its item's name, and only such readers as it was given by hand.
    """
    rows = connection.execute(
        f"""WITH same AS (
                SELECT i.document_key, i.run FROM versions v
                JOIN documents d ON d.key = v.document_key AND d.version = v.number
                JOIN source_items i ON i.document_key = d.key
                WHERE v.sha256 = ANY(%(hashes)s) AND i.source_id = %(source)s
                  AND (i.run < %(run)s OR {BY_HAND} IS NOT NULL)
                ORDER BY {BY_HAND} IS NULL LIMIT %(most)s),
            restricted AS (
                SELECT i.document_key FROM source_items i JOIN documents d ON d.key = i.document_key
                WHERE i.source_id = %(source)s AND i.run < %(run)s AND {BY_HAND} IS NOT NULL)
            SELECT d.key, d.id::text, i.name, i.run < %(run)s AS is_gone, {BY_HAND} AS by_hand
            FROM source_items i JOIN documents d ON d.key = i.document_key
            WHERE d.key = ANY(%(own)s::bigint[] || ARRAY(
                SELECT document_key FROM same UNION SELECT document_key FROM restricted))
            ORDER BY d.key FOR UPDATE OF d""",
        {
            "source": source.id,
            "run": source.run,
            "hashes": [each.digest[0] for each in fetched],
            "own": [each.item.document_key for each in fetched],
            "most": MAX_CANDIDATES,
        },
    ).fetchall()
    by_id = {row.id: row for row in rows}
    found = [
        replace(document, name=by_id[document.id].name, readers=by_id[document.id].by_hand)
        for document in documents.describe(connection, [row.key for row in rows])
    ]
    return found, {row.name for row in rows if row.is_gone}


def store(connection: Connection, source: Any, fetched: Sequence[Fetched]) -> dict[str, str]:
    """Make each item's document, or its next version if the bytes are new. Returns the problems by item."""
    uploader, problems = _uploader(connection), {}
    placed: dict[documents.Locked, Fetched] = {}
    for each in fetched:
        try:
            placed[_document_for(connection, source, each, uploader)] = each
        except (Conflict, Invalid) as error:
            problems[each.item.name] = error.message
    if not placed:
        return problems
    files = [
        uploads.Upload(
            name=document.name,
            content=each.content,
            edit=documents.Edit(readers=each.readers, url=each.item.url),
            keep_readers=True,
            predecessors=list(map(UUID, each.predecessors)),
        )
        for document, each in placed.items()
    ]
    digests = {document.name: each.digest for document, each in placed.items()}
    uploads.store(connection, uploader, source.collection_id, files, digests, bulk=True)
    _note_stored(connection, source, placed)
    changed = source_readers.apply(connection, source, [each.item.name for each in placed.values()])
    if changed := changed + [document.key for document, each in placed.items() if each.renames]:
        record_change(connection, source.collection_id, sorted(set(changed)))
    return problems


def apply_links(connection: Connection, source: Any) -> None:
    connection.execute(
        """UPDATE documents d SET url = i.url, links_lines = i.links_lines FROM source_items i
           WHERE i.source_id = %s AND d.key = i.document_key AND i.is_stored AND i.problem IS NULL
             AND (d.url, d.links_lines) IS DISTINCT FROM (i.url, i.links_lines)""",
        (source.id,),
    )


def apply_readers(connection: Connection, source: Any) -> None:
    if changed := source_readers.apply(connection, source):
        record_change(connection, source.collection_id, changed)


def delete(connection: Connection, source: Any, *, only_gone: bool) -> None:
    """Readers that were given by hand are remembered, in case the file comes back."""
    rows = connection.execute(
        f"""WITH i AS (
                DELETE FROM source_items WHERE source_id = %s AND (run < %s OR NOT %s)
                RETURNING document_key, given_readers)
            SELECT d.key, {BY_HAND} IS NOT NULL AS is_restricted
            FROM i JOIN documents d ON d.key = i.document_key ORDER BY d.key FOR UPDATE OF d""",
        (source.id, source.run, only_gone),
    ).fetchall()
    if keys := [row.key for row in rows]:
        audiences.keep(connection, [row.key for row in rows if row.is_restricted])
        files = connection.execute("DELETE FROM documents WHERE key = ANY(%s) RETURNING file_id", (keys,))
        delete_unused_files(connection, [file_id for (file_id,) in files])
        record_change(connection, source.collection_id, keys)


def _document_for(
    connection: Connection, source: Any, fetched: Fetched, uploader: Caller
) -> documents.Locked:
    item, name = fetched.item, f"{source.name}/{fetched.item.name}"
    if item.document_key is not None:
        own = connection.execute("SELECT key, name FROM documents WHERE key = %s", (item.document_key,))
        if row := own.fetchone():
            return documents.Locked(row.key, source.collection_id, row.name)
    if fetched.renames:
        return _take_over(connection, source, fetched.renames, item, name)
    documents.check_name(name)
    made = connection.execute(
        """INSERT INTO documents (collection_id, name, uploader_id) VALUES (%s, %s, %s)
           ON CONFLICT DO NOTHING RETURNING key""",
        (source.collection_id, name, uploader.id),
    )
    if row := made.fetchone():
        return documents.Locked(row.key, source.collection_id, name)
    raise Conflict(f"A document that is not this source's has the name {name!r}.", code="name_taken")


def _take_over(connection: Connection, source: Any, gone: Document, item: Any, name: str) -> documents.Locked:
    """Hand a vanished item's document on to this item, with its id, versions and readers."""
    with connection.transaction():
        [old] = connection.execute(
            "DELETE FROM source_items WHERE source_id = %s AND name = %s RETURNING *",
            (source.id, gone.name),
        )
        document = documents.Locked(old.document_key, source.collection_id, name)
        documents.rename(connection, document, name)
        connection.execute(
            """UPDATE source_items SET document_key = %s, given_readers = %s
               WHERE source_id = %s AND name = %s""",
            (document.key, old.given_readers, source.id, item.name),
        )
    return document


def _note_stored(connection: Connection, source: Any, placed: Mapping[documents.Locked, Fetched]) -> None:
    """A document that is new, or has inherited readers, is yet to be limited to the source's."""
    connection.execute(
        """WITH item AS (
               UPDATE source_items i
               SET document_key = new.key, stored_mark = mark, given_readers = CASE
                   WHEN document_key IS NULL OR inherits THEN %(unsettled)s ELSE given_readers END
               FROM unnest(%(names)s::text[], %(keys)s::bigint[], %(inherits)s::boolean[])
                    AS new (name, key, inherits)
               WHERE source_id = %(source)s AND i.name = ANY(%(names)s) AND i.name = new.name
               RETURNING document_key, links_lines, changed_at),
           linked AS (
               UPDATE documents d SET links_lines = item.links_lines FROM item
               WHERE d.key = ANY(%(keys)s) AND d.key = document_key RETURNING key, version, changed_at)
           UPDATE versions v SET changed_at = linked.changed_at FROM linked
           WHERE v.document_key = ANY(%(keys)s) AND (v.document_key, v.number) = (key, version)
             AND v.changed_at IS NULL""",
        {
            "source": source.id,
            "names": [each.item.name for each in placed.values()],
            "keys": [document.key for document in placed],
            "inherits": [each.readers is not KEEP for each in placed.values()],
            "unsettled": UNSETTLED,
        },
    )


def _uploader(connection: Connection) -> Caller:
    """An uploader can always read a document, so it is the first administrator and not the source's maker."""
    [user] = connection.execute("SELECT id, name FROM users ORDER BY admin DESC, disabled, id LIMIT 1")
    return Caller(user.id, user.name, admin=True)
