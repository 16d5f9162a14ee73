"""Ties stored text to the document versions that it was taken or written from.

A derivation is hidden from whoever cannot read all of its versions, and is deleted with any of them.
A table of such text has its id refer to `derivations`, with ON DELETE CASCADE.
A negative id is a version of a database's table, which `attachments` makes.
"""

from collections.abc import Iterable, Mapping

from psycopg import sql

from citewell.errors import Conflict
from citewell.store.access import Caller, readable
from citewell.store.attachments import may_read
from citewell.store.database import Connection


def add(connection: Connection, derivation_id: str, version_ids: Iterable[int]) -> None:
    """Record the versions that something depends on. Calling it again for the same thing adds to them."""
    wanted = set(version_ids)
    if hold(connection, wanted) != wanted:
        raise Conflict("A source was deleted while it was being read. Try again.", code="source_deleted")
    add_many(connection, {derivation_id: wanted})


def hold(connection: Connection, version_ids: Iterable[int]) -> set[int]:
    """Those of the versions that are still there. None of them is deleted until the transaction ends."""
    ids = list(version_ids)
    query = "SELECT id FROM {} WHERE id = ANY(%s::bigint[]) ORDER BY id FOR KEY SHARE"
    tables = ["versions", *["table_versions"] * has_rows(ids)]
    return {row.id for table in tables for row in connection.execute(query.format(table), (ids,))}


def has_rows(version_ids: Iterable[int]) -> bool:
    """Whether text with these sources may hold something of an attached database."""
    return any(each < 0 for each in version_ids)


def collections_of(connection: Connection, version_ids: Iterable[int]) -> set[str]:
    """The names of the collections that hold these versions."""
    rows = connection.execute(
        """SELECT name FROM collections WHERE id IN (
               SELECT d.collection_id FROM versions v JOIN documents d ON d.key = v.document_key
               WHERE v.id = ANY(%(ids)s::bigint[])
               UNION
               SELECT b.collection_id FROM table_versions t JOIN databases b ON b.id = t.database_id
               WHERE t.id = ANY(%(ids)s::bigint[]))""",
        {"ids": list(version_ids)},
    )
    return {row.name for row in rows}


def add_many(connection: Connection, depending: Mapping[str, Iterable[int]]) -> None:
    """Like `add`, for versions that are already held."""
    pairs = [(derivation_id, each) for derivation_id, ids in depending.items() for each in ids]
    connection.execute(
        "INSERT INTO derivations SELECT unnest(%s::uuid[]) ON CONFLICT DO NOTHING", (list(depending),)
    )
    connection.execute(
        "INSERT INTO sightings SELECT * FROM unnest(%s::uuid[], %s::bigint[]) ON CONFLICT DO NOTHING",
        ([derivation_id for derivation_id, _ in pairs], [version_id for _, version_id in pairs]),
    )


def visible(caller: Caller, derivation_id: sql.Composable) -> sql.Composed:
    """The condition that the caller can still read every version that it depends on."""
    return sql.SQL(
        """NOT EXISTS (SELECT FROM sightings s WHERE s.derivation_id = {} AND NOT EXISTS (
               SELECT FROM versions v
               JOIN documents d ON d.key = v.document_key
               JOIN collections c ON c.id = d.collection_id
               WHERE v.id = s.version_id AND {}) AND NOT EXISTS (
               SELECT FROM table_versions tv
               JOIN databases b ON b.id = tv.database_id
               JOIN collections c ON c.id = b.collection_id
               WHERE tv.id = s.version_id AND tv.principals <@ {}::text[]
                 AND tv.terms = coalesce(b.terms->>tv.name, b.terms->>'*') AND {}))"""
    ).format(derivation_id, readable(caller).versions, caller.sql_principals, may_read(caller))
