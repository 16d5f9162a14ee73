"""Work to do, as rows. A worker leases jobs, and one whose lease runs out is simply due again."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from psycopg.types.json import Jsonb

from citewell.store.database import Connection
from citewell.telemetry.tracing import traceparent

MAX_ATTEMPTS = 5
# After this many tries a job runs alone, so that a bad one cannot use up the tries of a whole batch.
ALONE_AFTER = 2


@dataclass(frozen=True)
class Job:
    """`attempts` counts this one. `last_error` is None if the last try's worker died without a word."""

    id: int
    version_id: int | None
    payload: dict[str, Any]
    bulk: bool
    attempts: int
    last_error: str | None
    traceparent: str | None


@dataclass(frozen=True)
class Lease:
    """Jobs of one kind that one worker holds, longest due first. Each write about them checks the token."""

    token: uuid.UUID
    jobs: tuple[Job, ...]


def add(connection: Connection, kind: str, payload: dict[str, Any], *, bulk: bool = False) -> None:
    connection.execute(
        "INSERT INTO jobs (kind, payload, bulk, traceparent) VALUES (%s, %s, %s, %s)",
        (kind, Jsonb(payload), bulk, traceparent()),
    )


def add_once(connection: Connection, kind: str, *, wait: timedelta = timedelta()) -> None:
    """Add a recurring job unless one is there. Two workers at once may add two, which soon become one."""
    connection.execute(
        """INSERT INTO jobs (kind, due_at, created_at) SELECT %(kind)s, now() + %(wait)s, now() + %(wait)s
           WHERE NOT EXISTS (SELECT FROM jobs WHERE kind = %(kind)s)""",
        {"kind": kind, "wait": wait},
    )


def add_for_versions(connection: Connection, kind: str, version_ids: Sequence[int], *, bulk: bool) -> None:
    parent = traceparent()
    _add_for_versions(connection, kind, [(id, bulk, parent) for id in version_ids])


def add_next(connection: Connection, kind: str, finished: Sequence[Job]) -> None:
    """Follow each version's job with one of this kind, as urgent as it was and in the same trace."""
    _add_for_versions(connection, kind, [(job.version_id, job.bulk, job.traceparent) for job in finished])


def _add_for_versions(connection: Connection, kind: str, rows: Sequence[tuple[object, ...]]) -> None:
    connection.execute(
        """INSERT INTO jobs (kind, version_id, bulk, traceparent)
           SELECT %s, * FROM unnest(%s::bigint[], %s::boolean[], %s::text[])
           ON CONFLICT (version_id, kind) DO NOTHING""",
        (kind, *map(list, zip(*rows, strict=True))),
    )


def claim(connection: Connection, kind: str, limit: int, term: timedelta) -> Lease | None:
    """Lease the jobs that have been due longest. Bulk jobs go only when no others are due."""
    for bulk in (False, True):
        due = connection.execute(
            """SELECT id, attempts FROM jobs WHERE kind = %s AND bulk = %s AND due_at <= now()
               ORDER BY due_at, id LIMIT %s FOR UPDATE SKIP LOCKED""",
            (kind, bulk, limit),
        ).fetchall()
        if due:
            batch = (
                due[:1] if due[0].attempts >= ALONE_AFTER else [j for j in due if j.attempts < ALONE_AFTER]
            )
            token = uuid.uuid4()
            rows = connection.execute(
                """UPDATE jobs SET lease = %s, due_at = now() + %s, attempts = attempts + 1
                   WHERE id = ANY(%s::bigint[])
                   RETURNING id, version_id, payload, bulk, attempts, last_error, traceparent""",
                (token, term, [job.id for job in batch]),
            )
            by_id = {row.id: Job(*row) for row in rows}
            return Lease(token, tuple(by_id[job.id] for job in batch))
    return None


def renew(connection: Connection, lease: Lease, term: timedelta) -> None:
    connection.execute(
        """UPDATE jobs SET due_at = now() + %s
           WHERE id IN (SELECT id FROM jobs WHERE lease = %s FOR UPDATE SKIP LOCKED)""",
        (term, lease.token),
    )


def finish(connection: Connection, lease: Lease, done: Sequence[Job]) -> list[Job]:
    """End these jobs, and return those that were still this lease's: only their results may be written."""
    rows = connection.execute(
        "DELETE FROM jobs WHERE lease = %s AND id = ANY(%s::bigint[]) RETURNING id",
        (lease.token, [job.id for job in done]),
    )
    held = {job_id for (job_id,) in rows}
    return [job for job in done if job.id in held]


def put_back(connection: Connection, lease: Lease, untouched: Sequence[Job]) -> None:
    """Give up these jobs without having tried them. They are due at once, ahead of the rest of the lease."""
    connection.execute(
        """UPDATE jobs SET lease = NULL, due_at = created_at, attempts = attempts - 1
           WHERE lease = %s AND id = ANY(%s::bigint[])""",
        (lease.token, [job.id for job in untouched]),
    )


def release(connection: Connection, lease: Lease, *, wait: timedelta = timedelta()) -> None:
    """Send the lease's unfinished jobs to the back of the queue. It was a turn, and not a failed try."""
    connection.execute(
        "UPDATE jobs SET lease = NULL, due_at = now() + %s, attempts = attempts - 1 WHERE lease = %s",
        (wait, lease.token),
    )


def postpone(connection: Connection, lease: Lease, error: str) -> None:
    """Count a failed try against the lease's unfinished jobs, which wait twice as long after each."""
    connection.execute(
        """UPDATE jobs SET lease = NULL, last_error = %s, due_at = now() + 2 ^ (attempts - 1) * interval '1 s'
           WHERE lease = %s""",
        (error, lease.token),
    )


def kinds_due(connection: Connection) -> list[str]:
    return [kind for (kind,) in connection.execute("SELECT DISTINCT kind FROM jobs WHERE due_at <= now()")]
