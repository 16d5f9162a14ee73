"""Gives a source's documents their readers: those whom the source, the origin and any hand edit all admit."""

import json
from collections.abc import Sequence
from functools import cache
from typing import Any

from psycopg.types.json import Jsonb

from citewell.store import audiences
from citewell.store.database import Connection

# As `given_readers`, it equals no list of readers, so the next `apply` sees to the document.
UNSETTLED = ["unsettled"]
# The readers that a person gave `documents d`, of `source_items i`. Giving it the source's own undoes that.
BY_HAND = """CASE WHEN d.readers IS NOT DISTINCT FROM d.left_readers THEN d.hand_readers
                  WHEN d.readers IS DISTINCT FROM i.given_readers THEN d.readers END"""


def apply(connection: Connection, source: Any, names: Sequence[str] | None = None) -> list[int]:
    """See to these items, or all. Returns the keys of the documents whose change the indexes must follow.

    Narrower readers apply at once. Wider ones wait until an item is listed, and any new bytes are stored.
    """

    @cache
    def admitted(lists: str) -> list[str] | None:
        return audiences.admitted_by_all(connection, json.loads(lists))

    items = "i.source_id = %(source)s" + " AND i.name = ANY(%(names)s)" * (names is not None)
    where = {"source": source.id, "names": list(names or ())}
    kinds = connection.execute(f"SELECT DISTINCT restrictions FROM source_items i WHERE {items}", where)
    wanted = [
        {"restrictions": levels, "readers": admitted(json.dumps([*(levels or ()), source.readers]))}
        for (levels,) in kinds.fetchall()
    ]
    stale = connection.execute(
        f"""SELECT d.key, d.readers, d.serving_version, i.is_stored AND i.is_listed AS may_widen,
                   w.readers AS wanted, {BY_HAND} AS by_hand
            FROM source_items i JOIN documents d ON d.key = i.document_key
            JOIN jsonb_to_recordset(%(wanted)s) AS w (restrictions jsonb, readers text[])
              ON coalesce(w.restrictions, '[]') = coalesce(i.restrictions, '[]')
            WHERE {items} AND i.given_readers IS DISTINCT FROM w.readers ORDER BY d.key FOR UPDATE OF d""",
        where | {"wanted": Jsonb(wanted)},
    ).fetchall()
    changes = [
        {
            "key": row.key,
            "readers": admitted(
                json.dumps([row.wanted, row.by_hand, None if row.may_widen else row.readers])
            ),
            "given": row.wanted if row.may_widen else UNSETTLED,
            "by_hand": row.by_hand,
        }
        for row in stale
    ]
    if changes:
        _write(connection, changes)
    return [row.key for row in stale if row.serving_version is not None]


def _write(connection: Connection, changes: list[dict[str, Any]]) -> None:
    connection.execute(
        """WITH new AS (
               SELECT * FROM jsonb_to_recordset(%s)
               AS new (key bigint, readers text[], given text[], by_hand text[])),
           noted AS (UPDATE source_items SET given_readers = given FROM new WHERE document_key = new.key)
           UPDATE documents d
           SET readers = new.readers, left_readers = new.readers, hand_readers = by_hand, updated_at = now()
           FROM new WHERE d.key = new.key""",
        (Jsonb(changes),),
    )
