"""How the indexes learn that something changed.

A plain sequence commits out of order, and a follower would skip rows. So the number lives in the
collection's row, whose lock is held until commit: whoever sees change N sees every change before it.
"""

from collections.abc import Sequence

from citewell.store.database import Connection


def record_change(connection: Connection, collection_id: int, document_keys: Sequence[int] = ()) -> None:
    """Take the collection's next change number. Call it last, so that the lock is brief and taken last."""
    connection.execute(
        """WITH taken AS (UPDATE collections SET change = change + 1 WHERE id = %s RETURNING id, change)
           INSERT INTO changes (document_key, collection_id, change)
           SELECT key, id, change FROM taken, unnest(%s::bigint[]) AS key
           ON CONFLICT (document_key) DO UPDATE SET change = excluded.change""",
        (collection_id, list(document_keys)),
    )
