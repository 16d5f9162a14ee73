"""How text leaves the store: the indexes propose chunk ids, and Postgres reads them as the caller."""

from collections.abc import Sequence

from psycopg import sql

from citewell.layout import Layout
from citewell.passages import Passage
from citewell.store.access import Caller, readable
from citewell.store.database import Database


def read_passages(database: Database, caller: Caller, chunk_ids: Sequence[int]) -> list[Passage]:
    """These chunks in the order given, less any that is gone, hidden or no longer served."""
    # The subquery hides the number of ids. Postgres would plan anew for each short list, at twice the cost.
    query = sql.SQL(
        """SELECT k.id AS chunk_id, c.name AS collection, d.id::text AS document_id, d.name AS document_name,
                  v.number AS version, v.id AS version_id, k.start_at AS start, k.end_at AS end,
                  k.text, v.title, k.context, k.layout, d.metadata
           FROM chunks k
           JOIN versions v ON v.id = k.version_id
           JOIN documents d ON d.key = v.document_key AND d.serving_version = v.number
           JOIN collections c ON c.id = d.collection_id
           WHERE k.id = ANY((SELECT %s::bigint[])::bigint[]) AND {}"""
    ).format(readable(caller).documents)
    rows = {row.chunk_id: row for row in database.read_as(caller, query, (list(chunk_ids),))}
    return [
        Passage(**{**row._asdict(), "layout": Layout.from_bytes(row.layout)})
        for chunk_id in chunk_ids
        if (row := rows.get(chunk_id))
    ]
