"""Stores what tuning learned, and the checkpoints on the way there.

Triggers delete a lexicon as soon as a version that it learned from is deleted or closed to a reader.
"""

from collections.abc import Mapping, Sequence

from psycopg.types.json import Jsonb

from citewell.store.database import Connection


def create(connection: Connection, collection_id: int, version_ids: Sequence[int]) -> str:
    [(lexicon_id,)] = connection.execute(
        "INSERT INTO lexicons (collection_id, version_ids) VALUES (%s, %s::bigint[]) RETURNING id::text",
        (collection_id, list(version_ids)),
    )
    return str(lexicon_id)


def content(connection: Connection, lexicon_id: str) -> bytes | None:
    row = connection.execute("SELECT content FROM lexicons WHERE id = %s", (lexicon_id,), binary=True)
    return next((each for (each,) in row), None)


def gains(connection: Connection, lexicon_id: str) -> dict[str, float]:
    row = connection.execute("SELECT gains FROM lexicons WHERE id = %s", (lexicon_id,))
    return next((each for (each,) in row), {})


def complete(connection: Connection, lexicon_id: str, learned: bytes, gained: Mapping[str, float]) -> bool:
    """False if it was withdrawn meanwhile."""
    found = connection.execute(
        "UPDATE lexicons SET content = %b, gains = %s WHERE id = %s", (learned, Jsonb(gained), lexicon_id)
    )
    connection.execute("DELETE FROM checkpoints WHERE lexicon_id = %s", (lexicon_id,))
    return found.rowcount > 0


def checkpoints(connection: Connection, lexicon_id: str | None) -> dict[str, bytes]:
    query = "SELECT name, content FROM checkpoints WHERE lexicon_id = %s"
    return dict(connection.execute(query, (lexicon_id,), binary=True).fetchall())


def add_checkpoints(connection: Connection, lexicon_id: str, new: Mapping[str, bytes]) -> None:
    """Nothing is stored for a lexicon that was withdrawn."""
    connection.cursor().executemany(
        """INSERT INTO checkpoints SELECT id, %s, %b FROM lexicons WHERE id = %s FOR KEY SHARE
           ON CONFLICT DO NOTHING""",
        [(name, each, lexicon_id) for name, each in new.items()],
    )


def delete_unused(connection: Connection) -> None:
    """Those that neither a generation nor a run under way refers to."""
    connection.execute(
        """DELETE FROM lexicons l
           WHERE NOT EXISTS (SELECT FROM tunings WHERE lexicon_id = l.id AND status = 'running')
             AND NOT EXISTS (SELECT FROM generations
                             WHERE collection_id = l.collection_id AND tuned->>'lexicon' = l.id::text)"""
    )
