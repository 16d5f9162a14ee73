"""Stores an approved answer as a document, for no wider an audience than the documents that it came from."""

import io
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from hashlib import sha256

from psycopg import sql

from citewell.principals import EVERYONE, in_both
from citewell.records.documents import KEEP, Document, Keep
from citewell.records.review import APPROVED_BY, APPROVED_FOLDER
from citewell.store import collections, documents, review, uploads
from citewell.store.access import Caller, readable
from citewell.store.database import Connection, Database

LONGEST_NAME = 120
NARROWED = "It draws on {}, which not everyone here may read, so it is restricted likewise."


@dataclass(frozen=True)
class _Source:
    """A version of a document or table, and the lists of its readers that may keep some of ours out."""

    version_id: int
    name: str
    lists: Sequence[Sequence[str]]


def save(
    database: Database,
    caller: Caller,
    collection: str,
    question: str,
    text: str,
    *,
    answer_id: str | None,
    copied_from: Iterable[set[int]],
    readers: Sequence[str] | Keep | None,
) -> Document:
    """A question that has one gets a new version of it.

    Its sources are those of the answer that it replaces, and the versions that it was `copied_from`: one set
    for each piece of its text. A piece that an open document has too restricts nothing.
    """
    with database.system() as connection:
        grant = collections.find(connection, caller, collection).require("owner")
        found = None if answer_id is None else review.hold(connection, caller, collection, answer_id)[1]
        name, closed = _name(question), list[_Source]()
        if readers is KEEP:
            pieces = [*copied_from, *({each} for each in (found.stored.version_ids if found else ()))]
            closed = _closed(connection, grant.id, pieces)
            if found and any(c.kind == "tool" for each in found.item.sentences for c in each.citations):
                closed.append(_Source(0, "an outside tool", [[]]))
        if lists := [each for source in closed for each in source.lists]:
            readers = list(reduce(in_both, [*_readers_now(connection, caller, grant.id, name), *lists]))
        upload = uploads.Upload(
            name=name,
            content=io.BytesIO(json.dumps({"title": question, "text": text}, ensure_ascii=False).encode()),
            source="record",
            edit=documents.Edit(readers=readers, metadata={APPROVED_BY: caller.name}),
        )
        digests = {name: uploads.digest_of(upload.content)}
        [document] = uploads.store(connection, caller, grant.id, [upload], digests, bulk=False)
        if found:
            review.mark(connection, grant, found.item, "approved_id", document.id)
    names = ", ".join(dict.fromkeys(source.name for source in closed))
    return replace(document, warnings=(*document.warnings, NARROWED.format(names))) if closed else document


def _name(question: str) -> str:
    """With no dot or slash of the question's, which would read as a format or a folder."""
    plain = " ".join(question.replace("/", " ").replace(".", " ").split())
    whole = " ".join(question.split()).rstrip(".")
    # Two questions must not come to share a name, as "1.2 days" and "1/2 days" would.
    if len(plain) > LONGEST_NAME or plain != whole:
        cut = "…" * (len(plain) > LONGEST_NAME)
        plain = f"{plain[:LONGEST_NAME]}{cut} {sha256(whole.encode()).hexdigest()[:6]}"
    return APPROVED_FOLDER + plain


def _closed(connection: Connection, collection_id: int, pieces: Sequence[set[int]]) -> list[_Source]:
    sources = {each.version_id: each for each in _sources(connection, collection_id, set().union(*pieces))}
    holders = ([sources[each] for each in sorted(piece) if each in sources] for piece in pieces)
    return [source for each in holders if all(source.lists for source in each) for source in each]


def _sources(connection: Connection, collection_id: int, version_ids: set[int]) -> Iterator[_Source]:
    """A database's rows that a rule chose for one person are for no one else."""
    rows = connection.execute(
        """WITH read AS (
               SELECT v.id, d.collection_id, d.name, d.readers, v.past_readers
               FROM versions v JOIN documents d ON d.key = v.document_key
               UNION ALL
               SELECT t.id, b.collection_id, b.name,
                      CASE WHEN t.principals = '{}' THEN b.readers ELSE '{}' END, '{}'
               FROM table_versions t JOIN databases b ON b.id = t.database_id),
           audiences AS (
               SELECT c.id, c.readers || c.writers || ('user:' || u.name) AS audience
               FROM collections c JOIN users u ON u.id = c.owner_id)
           SELECT read.*, theirs.audience AS theirs, ours.audience AS ours
           FROM read JOIN audiences theirs ON theirs.id = read.collection_id
           JOIN audiences ours ON ours.id = %s
           WHERE read.id = ANY(%s::bigint[])""",
        (collection_id, list(version_ids)),
    )
    for row in rows:
        wider = [each for each in (row.theirs, *row.past_readers) if not set(row.ours) <= set(each)]
        # A document's own readers always count, since the collection may be shared further.
        lists = wider if row.readers is None else [row.readers, *wider]
        yield _Source(row.id, row.name, [each for each in lists if EVERYONE not in each])


def _readers_now(connection: Connection, caller: Caller, collection_id: int, name: str) -> list[list[str]]:
    """Those of the approved answer that this replaces, if it has any."""
    query = sql.SQL(
        """SELECT d.readers FROM documents d JOIN collections c ON c.id = d.collection_id
           WHERE c.id = %s AND d.name = %s AND {} FOR UPDATE OF d"""
    ).format(readable(caller).latest)
    rows = connection.execute(query, (collection_id, name))
    return [row.readers for row in rows if row.readers is not None]
