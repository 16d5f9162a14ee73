"""The state of a source's sync, which any worker can take up. A source and an item are their tables' rows."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from psycopg.types.json import Jsonb
from pydantic_core import to_jsonable_python

from citewell.errors import CitewellError
from citewell.store import jobs
from citewell.store.database import Connection, Database

BATCH = 500


class Overtaken(Exception):
    """The source was edited or deleted, or another worker has begun its sync anew."""


def take_up(connection: Connection, source_id: str) -> Any:
    """The source, with a new run unless one is half fetched. None if it has been deleted."""
    connection.execute(
        """UPDATE sources
           SET run = run + 1, phase = 'listing', wanted = false, mass_delete_wanted = false,
               may_mass_delete = may_mass_delete OR mass_delete_wanted
           WHERE id = %s AND phase IS DISTINCT FROM 'fetching'""",
        (source_id,),
    )
    return connection.execute("SELECT * FROM sources WHERE id = %s", (source_id,)).fetchone()


@contextmanager
def writing(database: Database, source: Any) -> Iterator[Connection]:
    """A transaction during which the source stays as this run saw it."""
    with database.system() as connection:
        query = "SELECT FROM sources WHERE id = %s AND run = %s AND phase IS NOT NULL FOR UPDATE"
        if not connection.execute(query, (source.id, source.run)).rowcount:
            raise Overtaken
        # A plan that was kept from when the tables were empty would scan them for each file.
        connection.execute("SET LOCAL plan_cache_mode = force_custom_plan")
        yield connection


def note_listed(connection: Connection, source: Any, items: Sequence[Mapping[str, Any]]) -> None:
    """Of several items with one name the first counts. One with a problem keeps what was known of it."""
    connection.execute(
        """INSERT INTO source_items AS i
               (source_id, run, name, key, mark, url, links_lines, changed_at, restrictions, problem)
           SELECT DISTINCT ON (name) %s, %s,
                  name, key, mark, url, links_lines, changed_at, restrictions, problem
           FROM jsonb_populate_recordset(NULL::source_items, %s) WITH ORDINALITY ORDER BY name, ordinality
           ON CONFLICT (source_id, name) DO UPDATE
           SET run = excluded.run, key = excluded.key, problem = excluded.problem,
               mark = CASE WHEN excluded.problem IS NULL THEN excluded.mark ELSE i.mark END,
               url = excluded.url, links_lines = excluded.links_lines, changed_at = excluded.changed_at,
               restrictions = excluded.restrictions, is_listed = i.is_listed OR excluded.problem IS NULL
           WHERE i.run <> excluded.run""",
        (source.id, source.run, Jsonb(to_jsonable_python(items))),
    )


def end_listing(connection: Connection, source: Any) -> None:
    """A page that is no longer listed may just have been restricted, so it closes even if it must stay."""
    connection.execute(
        """UPDATE source_items
           SET is_listed = false, restrictions = CASE WHEN restrictions IS NOT NULL THEN '[[]]'::jsonb END
           WHERE source_id = %s AND run < %s""",
        (source.id, source.run),
    )
    connection.execute("UPDATE sources SET phase = 'fetching' WHERE id = %s", (source.id,))
    if len(pending(connection, source, "", BATCH)) == BATCH:
        # Until it has counted them, Postgres takes them for few, and reads them all at each commit.
        connection.execute("ANALYZE (SKIP_LOCKED) source_items")


def pending(connection: Connection, source: Any, after: str, limit: int) -> list[Any]:
    """The next items to fetch, by name."""
    return connection.execute(
        """SELECT * FROM source_items
           WHERE source_id = %s AND name > %s AND run = %s AND NOT is_stored AND problem IS NULL
           ORDER BY name LIMIT %s""",
        (source.id, after, source.run, limit),
    ).fetchall()


def note_problems(connection: Connection, source: Any, problems: Mapping[str, str]) -> None:
    connection.cursor().executemany(
        "UPDATE source_items SET problem = %s WHERE source_id = %s AND name = %s",
        [(message.replace("\0", ""), source.id, name) for name, message in problems.items()],
    )


def keys(database: Database, source: Any) -> list[str]:
    with database.system() as connection:
        rows = connection.execute("SELECT key FROM source_items WHERE source_id = %s", (source.id,))
        return [key for (key,) in rows]


def names(connection: Connection, source: Any, *, listed: bool | None) -> Iterator[str]:
    """Of the items that have a document: those that this run listed, those that it did not, or all."""
    after = ""
    while rows := connection.execute(
        """SELECT name FROM source_items
           WHERE source_id = %s AND name > %s AND document_key IS NOT NULL AND coalesce((run = %s) = %s, true)
           ORDER BY name LIMIT %s""",
        (source.id, after, source.run, listed, BATCH),
    ).fetchall():
        yield from (name for (name,) in rows)
        after = rows[-1].name


def end(
    connection: Connection,
    lease: jobs.Lease,
    error: CitewellError | None = None,
    *,
    pause: timedelta = timedelta(),
) -> None:
    """End the sync, and its job unless another sync is wanted. The next is at least `pause` away."""
    ended = connection.execute(
        """UPDATE sources
           SET phase = NULL, may_mass_delete = false, error = %(error)s, last_sync = now(),
               last_success = CASE WHEN %(error)s::jsonb IS NULL THEN now() ELSE last_success END,
               next_sync = now() + greatest(every_minutes * interval '1 minute', %(pause)s)
           WHERE id = %(id)s RETURNING wanted""",
        {
            "id": lease.jobs[0].payload["source"],
            "error": error and Jsonb({"code": error.code, "message": error.message.replace("\0", "")}),
            "pause": pause,
        },
    ).fetchone()
    if ended and ended.wanted:
        jobs.end_turn(connection, lease, wait=pause)
    else:
        jobs.finish(connection, lease, lease.jobs)
