"""Keeps a document's audience from widening when it is replaced, or deleted and added again."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Any
from uuid import UUID

from psycopg import sql
from psycopg.types.json import Jsonb

from citewell.principals import in_both
from citewell.store.access import Caller, readable
from citewell.store.database import Connection
from citewell.text.fingerprints import OPENING_CHARACTERS, are_alike, fingerprint

INHERITED = "Its text is much like that of a restricted document whose file is gone, so it has those readers."


def admitted_by_all(connection: Connection, lists: Iterable[Sequence[str] | None]) -> list[str] | None:
    """One list that admits those whom all these admit, where None admits all.

    Where their groups differ, it names the people who pass them all today.
    """
    limits = [list(each) for each in lists if each is not None]
    if len(limits) < 2:
        return limits[0] if limits else None
    common = reduce(in_both, limits)
    people = connection.execute(
        """SELECT own[1] FROM users u, LATERAL (
               SELECT ('user:' || u.name) || ARRAY(SELECT 'group:' || group_name FROM memberships
                                                   WHERE user_id = u.id) || 'everyone'::text AS own) AS their
           WHERE is_in_every(%s::jsonb[], own) AND NOT own && %s::text[]""",
        ([Jsonb(each) for each in limits], common),
    )
    return sorted({*common, *(principal for (principal,) in people)})


def close_replaced(connection: Connection, document_keys: Sequence[int]) -> None:
    """Limit all but the latest version to each document's present readers. Call it before those change."""
    keys = (list(document_keys),)
    connection.execute(
        """UPDATE versions v SET uploader_id = d.uploader_id FROM documents d
           WHERE d.key = ANY(%s::bigint[]) AND v.document_key = d.key AND v.number < d.version
             AND v.uploader_id IS NULL""",
        keys,
    )
    connection.execute(
        """UPDATE versions v SET past_readers = array_append(past_readers, audience)
           FROM documents d JOIN users u ON u.id = d.uploader_id,
                to_jsonb(d.readers || ('user:' || u.name)) AS audience
           WHERE d.key = ANY(%s::bigint[]) AND v.document_key = d.key AND v.number < d.version
             AND d.readers IS NOT NULL AND audience <> ALL(past_readers)""",
        keys,
    )


def close_retired(connection: Connection, document_keys: Sequence[int]) -> None:
    """Limit the versions that no longer serve to those whom the collection is shared with now."""
    connection.execute(
        """UPDATE versions v SET past_readers = array_append(past_readers, audience)
           FROM documents d JOIN collections c ON c.id = d.collection_id JOIN users u ON u.id = c.owner_id,
                to_jsonb(c.readers || c.writers || ('user:' || u.name)) AS audience
           WHERE d.key = ANY(%s::bigint[]) AND v.document_key = d.key AND v.number < d.serving_version
             AND audience <> ALL(past_readers)""",
        (list(document_keys),),
    )


def open_serving(
    connection: Connection, document_key: int, before: Sequence[str] | None, after: Sequence[str] | None
) -> None:
    """Let those whom an edit adds read the version that serves while its replacement is unfinished.

    Only those: readers who came with the replacement are in both lists, and must not get the old text.
    """
    if before is None and after is None:
        return
    added = [principal for principal in after or () if principal not in (before or ())]
    connection.execute(
        """UPDATE versions v
           SET past_readers = ARRAY(
               SELECT list || %(added)s FROM unnest(past_readers) AS list WHERE %(limited)s)
           FROM documents d
           WHERE d.key = %(key)s AND v.document_key = d.key AND v.number = d.serving_version
             AND past_readers <> '{}'""",
        {"key": document_key, "added": Jsonb(added), "limited": after is not None},
    )


def keep(connection: Connection, document_keys: Sequence[int]) -> None:
    """Remember the readers of documents that are being deleted, by hashes of their names, bytes and text."""
    for row in _restricted(connection, sql.SQL("d.key = ANY({}::bigint[])").format(list(document_keys))):
        connection.execute(
            """INSERT INTO kept_readers VALUES (%s, sha256(convert_to(%s, 'UTF8')), %s, %s, %s)
               ON CONFLICT (collection_id, name_sha256) DO UPDATE
               SET sha256 = excluded.sha256, readers = excluded.readers,
                   fingerprint = excluded.fingerprint""",
            (
                row.collection_id,
                row.name,
                row.sha256,
                row.readers,
                fingerprint(row.text) if row.text else None,
            ),
        )


def take_kept(
    connection: Connection, collection_id: int, hashes: Mapping[str, bytes]
) -> dict[str, list[str]]:
    """The readers kept for these new names, or for their bytes. Where several match, those in all."""
    rows = connection.execute(
        """WITH new AS (SELECT * FROM unnest(%(names)s::text[], %(hashes)s::bytea[]) AS new (name, sha256)),
           kept AS NOT MATERIALIZED (SELECT * FROM kept_readers WHERE collection_id = %(collection)s),
           by_name AS (
               MERGE INTO kept_readers k USING new
               ON k.collection_id = %(collection)s AND k.name_sha256 = sha256(convert_to(name, 'UTF8'))
               WHEN MATCHED AND k.sha256 = new.sha256 THEN DELETE
               -- The name is another file's now, and the deleted one may still return under any other.
               WHEN MATCHED THEN UPDATE SET name_sha256 = uuid_send(gen_random_uuid())
               RETURNING name, readers)
           SELECT * FROM by_name UNION ALL SELECT name, readers FROM new JOIN kept USING (sha256)""",
        {"collection": collection_id, "names": list(hashes), "hashes": list(hashes.values())},
    )
    found: dict[str, list[str]] = {}
    for name, readers in rows:
        found[name] = in_both(found.get(name, readers), readers)
    return found


def await_comparison(connection: Connection, caller: Caller, document_key: int, ids: Sequence[UUID]) -> None:
    """Have a new file compared, once it is parsed, with these documents and the deleted restricted ones."""
    query = sql.SQL(
        """UPDATE documents new SET predecessors = ARRAY(
               SELECT d.id FROM documents d JOIN collections c ON c.id = d.collection_id
               WHERE c.id = new.collection_id AND d.id = ANY(%(ids)s::uuid[]) AND {})
           WHERE key = %(key)s AND (cardinality(%(ids)s::uuid[]) > 0 OR EXISTS (
               SELECT FROM kept_readers k WHERE k.collection_id = new.collection_id))"""
    ).format(readable(caller).latest)
    connection.execute(query, {"key": document_key, "ids": list(ids)})


def inherit_by_text(connection: Connection, collection_id: int, texts: Mapping[int, str]) -> None:
    """Limit each document that awaits it to the readers of those that it is like. `texts` is by its key."""
    waiting = connection.execute(
        """SELECT key, predecessors, readers FROM documents
           WHERE key = ANY(%s::bigint[]) AND predecessors IS NOT NULL""",
        (list(texts),),
    ).fetchall()
    if not waiting:
        return
    named = sql.SQL("d.id = ANY({}::uuid[])").format([each for row in waiting for each in row.predecessors])
    # The living are read first, so that one which is deleted meanwhile is found among the kept.
    living = {
        row.id: (fingerprint(row.text), row.readers) for row in _restricted(connection, named) if row.text
    }
    deleted = connection.execute(
        "SELECT fingerprint, readers FROM kept_readers WHERE collection_id = %s AND fingerprint IS NOT NULL",
        (collection_id,),
    ).fetchall()
    for key, predecessors, before in waiting:
        own = fingerprint(texts[key])
        candidates = [*deleted, *(living[each] for each in predecessors if each in living)]
        lists = [readers for other, readers in candidates if are_alike(own, other)]
        inherited = reduce(in_both, lists) if lists else None
        readers = admitted_by_all(connection, [before, inherited])
        connection.execute(
            """WITH compared AS (
                   UPDATE documents SET readers = %s, hand_readers = %s, predecessors = NULL
                   WHERE key = %s RETURNING key, version)
               UPDATE versions SET warnings = array_append(warnings, %s) FROM compared
               WHERE document_key = key AND number = version AND %s""",
            (readers, inherited, key, INHERITED, readers != before),
        )


def _restricted(connection: Connection, condition: sql.Composable) -> Iterable[Any]:
    """Those of `documents d` that have readers, with the hash of their bytes and how their text opens."""
    query = sql.SQL(
        """SELECT d.id, d.collection_id, d.name, d.readers, v.sha256, left(served.text, {}) AS text
           FROM documents d JOIN versions v ON v.document_key = d.key AND v.number = d.version
           LEFT JOIN versions served ON served.document_key = d.key AND served.number = d.serving_version
           WHERE d.readers IS NOT NULL AND {}"""
    )
    return connection.execute(query.format(OPENING_CHARACTERS, condition)).fetchall()
