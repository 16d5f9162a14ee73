"""What a generation that is being built still lacks, and how it takes over once it lacks nothing."""

from collections.abc import Sequence

from citewell.store.changes import record_change
from citewell.store.database import Connection
from citewell.store.generations import Generation


def refill(connection: Connection, generation: Generation) -> bool:
    """Queue each document that changed since the last look and is incomplete. True if there was one."""
    [(queued,)] = connection.execute(
        """WITH looked AS (
               UPDATE generations SET checked = (SELECT change FROM collections WHERE id = %(collection)s)
               WHERE id = %(generation)s),
           queued AS (
               INSERT INTO backfill
               SELECT g.id, d.key FROM generations g
               JOIN changes ON changes.collection_id = g.collection_id AND changes.change > g.checked
               JOIN documents d ON d.key = changes.document_key
               JOIN versions v ON v.document_key = d.key AND v.number = d.serving_version
               WHERE g.id = %(generation)s AND NOT coalesce((
                   SELECT bool_and(EXISTS (SELECT FROM vectors WHERE chunk_id = k.id))
                   FROM chunks k WHERE k.version_id = v.id AND k.generation_id = g.id), false)
               ON CONFLICT DO NOTHING RETURNING 1)
           SELECT count(*) FROM queued""",
        {"collection": generation.collection_id, "generation": generation.id},
        prepare=False,
    )
    return bool(queued)


def upcoming(connection: Connection, generation: Generation, limit: int) -> dict[int, int | None]:
    """The next documents' keys, each with the id of the version that it serves, or None if it is gone."""
    rows = connection.execute(
        """SELECT b.document_key, v.id FROM backfill b
           LEFT JOIN documents d ON d.key = b.document_key
           LEFT JOIN versions v ON v.document_key = d.key AND v.number = d.serving_version
           WHERE b.generation_id = %s ORDER BY b.document_key LIMIT %s""",
        (generation.id, limit),
    )
    return dict(rows.fetchall())


def progress(connection: Connection, generation_id: int) -> float:
    """The share of the served documents that the generation has, from 0 to 1."""
    row = connection.execute(
        """SELECT g.checked, (SELECT count(*) FROM backfill WHERE generation_id = g.id) AS lacking,
                  (SELECT count(serving_version) FROM documents
                   WHERE collection_id = g.collection_id) AS served
           FROM generations g WHERE g.id = %s""",
        (generation_id,),
    ).fetchone()
    return round(max(0.0, 1 - row.lacking / max(row.served, 1)), 3) if row and row.checked else 0.0


def mark_done(connection: Connection, generation: Generation, document_keys: Sequence[int]) -> None:
    """This is a change too, so that each API process has the new indexes built before the switch."""
    connection.execute(
        "DELETE FROM backfill WHERE generation_id = %s AND document_key = ANY(%s::bigint[])",
        (generation.id, list(document_keys)),
    )
    record_change(connection, generation.collection_id, document_keys)


def switch(connection: Connection, generation: Generation) -> bool:
    """Make the generation active if it lacks nothing. Ingest takes the same lock to publish its work."""
    connection.execute("SELECT FROM collections WHERE id = %s FOR NO KEY UPDATE", (generation.collection_id,))
    building = connection.execute(
        "SELECT FROM generations WHERE id = %s AND state = 'building'", (generation.id,)
    )
    if not building.rowcount or refill(connection, generation) or upcoming(connection, generation, 1):
        return False
    connection.execute(
        """UPDATE generations SET state = 'retired', retired_at = now()
           WHERE collection_id = %s AND state = 'active'""",
        (generation.collection_id,),
    )
    connection.execute("UPDATE generations SET state = 'active' WHERE id = %s", (generation.id,))
    record_change(connection, generation.collection_id)
    return True


def prune(connection: Connection, collection_id: int) -> None:
    """Keep one retired generation, to roll back to."""
    connection.execute(
        """DELETE FROM generations WHERE id IN (
               SELECT id FROM generations WHERE collection_id = %s AND state = 'retired'
               ORDER BY retired_at DESC OFFSET 1)""",
        (collection_id,),
    )
