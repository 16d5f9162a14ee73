"""How text leaves the store: the indexes propose chunk ids, and Postgres reads them as the caller."""

from collections.abc import Sequence

from psycopg import sql

from citewell.layout import Layout
from citewell.passages import Passage
from citewell.store.access import Caller, readable
from citewell.store.database import Database, id_array

# When the original of a version `v` last changed.
CHANGED_AT = sql.SQL(
    """to_char(coalesce(v.changed_at, v.created_at) AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"')"""
)
# The subquery hides the number of ids. Postgres would plan anew for each short list, at twice the cost.
_PASSAGES = f"""SELECT k.id AS chunk_id, c.name AS collection, d.id::text AS document_id,
           d.name AS document_name, v.number AS version, v.id AS version_id, k.start_at AS start,
           k.end_at AS end, k.text, v.title, k.context, k.layout, d.metadata, d.url,
           {CHANGED_AT.as_string()} AS changed_at,
           CASE WHEN d.links_lines THEN line_of(v.id, k.text) END AS line
    FROM chunks k
    JOIN versions v ON v.id = k.version_id
    JOIN documents d ON d.key = v.document_key AND d.serving_version = v.number
    JOIN collections c ON c.id = d.collection_id
    WHERE k.id = ANY((SELECT %s::bigint[])::bigint[]) AND """
# The chunks `k` of the same version and generation as one.
_BESIDE = sql.SQL(
    """FROM chunks k JOIN chunks own ON own.id = %s
       WHERE k.version_id = own.version_id AND k.generation_id = own.generation_id"""
)


def read_passages(database: Database, caller: Caller, chunk_ids: Sequence[int]) -> list[Passage]:
    """These chunks in the order given, less any that is gone, hidden or no longer served."""
    query = sql.SQL(_PASSAGES + readable(caller).documents.as_string())
    rows = {row.chunk_id: row for row in database.read_as(caller, query, (id_array(chunk_ids),))}
    return [
        Passage(**{**row._asdict(), "layout": Layout.from_bytes(row.layout)})
        for chunk_id in chunk_ids
        if (row := rows.get(chunk_id))
    ]


def read_around(database: Database, caller: Caller, passage: Passage, characters: int) -> list[Passage]:
    """The passage among those that begin this near it in its document, in order."""
    query = sql.SQL("SELECT k.id {} AND k.start_at BETWEEN %s AND %s ORDER BY k.start_at").format(_BESIDE)
    values = (passage.chunk_id, passage.start - characters, passage.end + characters)
    found = read_passages(database, caller, [row.id for row in database.read_as(caller, query, values)])
    return found if any(each.chunk_id == passage.chunk_id for each in found) else [passage]


def read_spread(database: Database, caller: Caller, passage: Passage, most: int) -> list[Passage]:
    """Up to `most` passages, evenly from end to end of this one's document, in order."""
    query = sql.SQL(
        """SELECT DISTINCT ON (stretch) id
           FROM (SELECT k.id, k.start_at, ntile(%s) OVER (ORDER BY k.start_at) AS stretch {}) AS numbered
           ORDER BY stretch, start_at"""
    ).format(_BESIDE)
    rows = database.read_as(caller, query, (most, passage.chunk_id))
    return read_passages(database, caller, [row.id for row in rows])
