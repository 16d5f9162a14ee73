"""Work to do, as rows. A worker leases jobs, and one whose lease runs out is simply due again."""

import uuid
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from psycopg.types.json import Jsonb

from citewell.store.database import Connection
from citewell.telemetry.tracing import traceparent
from citewell.turns import current_user

MAX_ATTEMPTS = 5
# After this many tries a job runs alone, so that a bad one cannot use up the tries of a whole batch.
ALONE_AFTER = 2
# A user's bulk jobs let this many turns of their other jobs go first, and then have one.
BULK_PATIENCE = 3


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
    user_id: int


@dataclass(frozen=True)
class Lease:
    """One user's jobs of one kind, longest due first. Each write about them checks the token."""

    token: uuid.UUID
    jobs: tuple[Job, ...]


def add(
    connection: Connection,
    kind: str,
    payload: dict[str, Any],
    *,
    bulk: bool = False,
    wait: timedelta = timedelta(),
) -> None:
    """The job takes its turns as the user whom this request or job works for."""
    connection.execute(
        """INSERT INTO jobs (kind, payload, bulk, traceparent, user_id, due_at, created_at)
           VALUES (%s, %s, %s, %s, %s, now() + %s, now() + %s)""",
        (kind, Jsonb(payload), bulk, traceparent(), current_user(), wait, wait),
    )


def add_once(connection: Connection, kind: str, *, wait: timedelta = timedelta()) -> None:
    """Add a recurring job unless one is there. Two workers at once may add two, which soon become one."""
    connection.execute(
        """INSERT INTO jobs (kind, due_at, created_at) SELECT %(kind)s, now() + %(wait)s, now() + %(wait)s
           WHERE NOT EXISTS (SELECT FROM jobs WHERE kind = %(kind)s)""",
        {"kind": kind, "wait": wait},
    )


def add_for_versions(connection: Connection, kind: str, version_ids: Sequence[int], *, bulk: bool) -> None:
    parent, user_id = traceparent(), current_user()
    _add_for_versions(connection, kind, [(id, bulk, parent, user_id) for id in version_ids])


def add_next(connection: Connection, kind: str, finished: Sequence[Job]) -> None:
    """Follow each version's job with one of this kind, as urgent, in its trace and for its user."""
    _add_for_versions(
        connection, kind, [(job.version_id, job.bulk, job.traceparent, job.user_id) for job in finished]
    )


def _add_for_versions(connection: Connection, kind: str, rows: Sequence[tuple[object, ...]]) -> None:
    connection.execute(
        """INSERT INTO jobs (kind, version_id, bulk, traceparent, user_id)
           SELECT %s, * FROM unnest(%s::bigint[], %s::boolean[], %s::text[], %s::bigint[])
           ON CONFLICT (version_id, kind) DO NOTHING""",
        (kind, *map(list, zip(*rows, strict=True))),
    )


def claim(
    connection: Connection, kind: str, limit: int, term: timedelta, *, except_for: Collection[int] = ()
) -> Lease | None:
    """Lease the longest due jobs of the user whose last turn is longest ago."""
    queues = [queue for queue in _queues(connection, kind) if queue.user_id not in except_for]
    for user_id, bulk in queues:
        due = connection.execute(
            """SELECT id, attempts FROM jobs
               WHERE kind = %s AND user_id = %s AND bulk = %s AND due_at <= now()
               ORDER BY due_at, id LIMIT %s FOR UPDATE SKIP LOCKED""",
            (kind, user_id, bulk, limit),
        ).fetchall()
        if due:
            _note_turn(connection, kind, user_id, passes_over_bulk=not bulk and (user_id, True) in queues)
            batch = (
                due[:1] if due[0].attempts >= ALONE_AFTER else [j for j in due if j.attempts < ALONE_AFTER]
            )
            return _lease(connection, [job.id for job in batch], term)
    return None


def _queues(connection: Connection, kind: str) -> list[Any]:
    """Each user and urgency with a job due, in the order of their turns."""
    # The recursion steps through the index from user to user, where DISTINCT would read every job.
    return connection.execute(
        """WITH RECURSIVE waiting (user_id) AS (
               SELECT min(user_id) FROM jobs WHERE kind = %(kind)s
               UNION ALL
               SELECT (SELECT min(j.user_id) FROM jobs j WHERE j.kind = %(kind)s AND j.user_id > w.user_id)
               FROM waiting w WHERE w.user_id IS NOT NULL)
           SELECT w.user_id, urgency.bulk
           FROM waiting w CROSS JOIN (VALUES (false), (true)) AS urgency (bulk)
           CROSS JOIN LATERAL (
               SELECT FROM jobs j WHERE j.kind = %(kind)s AND j.user_id = w.user_id
                                    AND j.bulk = urgency.bulk AND j.due_at <= now()
               ORDER BY j.due_at LIMIT 1) AS due
           LEFT JOIN job_turns t ON t.kind = %(kind)s AND t.user_id = w.user_id
           ORDER BY t.taken_at NULLS FIRST, w.user_id,
                    urgency.bulk <> (coalesce(t.bulk_passed_over, 0) >= %(patience)s)""",
        {"kind": kind, "patience": BULK_PATIENCE},
    ).fetchall()


def _note_turn(connection: Connection, kind: str, user_id: int, *, passes_over_bulk: bool) -> None:
    connection.execute(
        """INSERT INTO job_turns AS t VALUES (%(kind)s, %(user)s, clock_timestamp(), %(passes)s::integer)
           ON CONFLICT (kind, user_id) DO UPDATE SET taken_at = excluded.taken_at,
               bulk_passed_over = CASE WHEN %(passes)s THEN t.bulk_passed_over + 1 ELSE 0 END""",
        {"kind": kind, "user": user_id, "passes": passes_over_bulk},
    )


def _lease(connection: Connection, job_ids: list[int], term: timedelta) -> Lease:
    token = uuid.uuid4()
    rows = connection.execute(
        """UPDATE jobs SET lease = %s, due_at = now() + %s, attempts = attempts + 1
           WHERE id = ANY(%s::bigint[])
           RETURNING id, version_id, payload, bulk, attempts, last_error, traceparent, user_id""",
        (token, term, job_ids),
    )
    by_id = {row.id: Job(*row) for row in rows}
    return Lease(token, tuple(by_id[job_id] for job_id in job_ids))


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
    """Send the lease's unfinished jobs to the back of the queue, without counting this try."""
    connection.execute(
        "UPDATE jobs SET lease = NULL, due_at = now() + %s, attempts = attempts - 1 WHERE lease = %s",
        (wait, lease.token),
    )


def paused_for(connection: Connection, lease: Lease) -> timedelta:
    """How long an outage has held the lease's jobs up. The first call since `end_turn` starts the clock."""
    rows = connection.execute(
        """UPDATE jobs SET paused_at = coalesce(paused_at, now()) WHERE lease = %s
           RETURNING now() - paused_at AS length""",
        (lease.token,),
    )
    return max((row.length for row in rows), default=timedelta())


def end_turn(connection: Connection, lease: Lease, *, wait: timedelta = timedelta()) -> None:
    """Like `release`, after progress. Earlier tries are forgiven, or a long job would run out of them."""
    connection.execute(
        """UPDATE jobs
           SET lease = NULL, due_at = now() + %s, attempts = 0, last_error = NULL, paused_at = NULL
           WHERE lease = %s""",
        (wait, lease.token),
    )


def is_held(connection: Connection, lease: Lease, job: Job) -> bool:
    """False once the job's document has been deleted or replaced, or another worker has taken it over."""
    found = connection.execute("SELECT FROM jobs WHERE id = %s AND lease = %s", (job.id, lease.token))
    return found.rowcount > 0


def postpone(connection: Connection, lease: Lease, error: str) -> None:
    """Count a failed try against the lease's unfinished jobs, which wait twice as long after each."""
    connection.execute(
        """UPDATE jobs SET lease = NULL, last_error = %s, due_at = now() + 2 ^ (attempts - 1) * interval '1 s'
           WHERE lease = %s""",
        (error, lease.token),
    )


def kinds_due(connection: Connection) -> list[str]:
    return [kind for (kind,) in connection.execute("SELECT DISTINCT kind FROM jobs WHERE due_at <= now()")]
