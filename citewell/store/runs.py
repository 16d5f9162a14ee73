"""Stored runs. Whoever can see a suite can see its runs."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from psycopg import sql
from psycopg.types.json import Jsonb
from pydantic import TypeAdapter

from citewell.errors import Conflict
from citewell.records.runs import Run, Trigger, Verdict
from citewell.records.suites import Nightly, Suite
from citewell.store import cases, jobs, suites
from citewell.store.access import Caller, readable
from citewell.store.database import Connection, Database, missing, parse_id

JOB = "eval"

_RUN = TypeAdapter(Run)


def start(database: Database, caller: Caller, suite_id: str) -> Run:
    """Queue a run. A suite has one at a time, so if one is under way this is it."""
    with database.system() as connection:
        suite = suites.lock_for_writing(connection, caller, suite_id)
        return under_way(connection, suite.id) or find(
            connection, caller, queue(connection, suite.id, "manual")
        )


def under_way(connection: Connection, suite_id: str, *, trial: bool = False) -> Run | None:
    condition = sql.SQL("r.suite_id = {} AND r.finished_at IS NULL AND (r.trigger = 'trial') = {}")
    return next(iter(_select(connection, condition.format(suite_id, trial))), None)


def start_due(connection: Connection) -> int:
    """Queue one run of each suite whose hour has come, however many nights were missed, and count them.

    The run and the next due time are written under the suite's lock, so a second scheduler finds nothing.
    """
    due = connection.execute(
        """SELECT id::text, nightly FROM suites WHERE next_run_at <= now() FOR NO KEY UPDATE SKIP LOCKED"""
    ).fetchall()
    started = 0
    for suite in due:
        if not under_way(connection, suite.id):
            queue(connection, suite.id, "nightly")
            suites.plan_next(connection, suite.id, Nightly(**suite.nightly))
            started += 1
    return started


def get(database: Database, caller: Caller, run_id: str) -> Run:
    with database.as_caller(caller) as connection:
        return find(connection, caller, run_id)


def find(connection: Connection, caller: Caller, run_id: str) -> Run:
    for run in _select(connection, sql.SQL("{} AND {}").format(_with_id(run_id), suites.visible(caller))):
        return run
    raise missing("run", run_id)


def history(
    database: Database, caller: Caller, suite_id: str, *, limit: int, trials: bool = False
) -> list[Run]:
    """The suite's latest runs, newest first, with its `trials` among them if wanted."""
    with database.as_caller(caller) as connection:
        suite = suites.find(connection, caller, suite_id)
        condition = sql.SQL("r.suite_id = {} AND ({} OR r.trigger <> 'trial')").format(suite.id, trials)
        return _select(connection, condition, limit)


def pin(database: Database, caller: Caller, suite_id: str, run_id: str) -> Suite:
    """Make this the run that later ones are compared with."""
    with database.system() as connection:
        suite = suites.lock_for_writing(connection, caller, suite_id)
        run = find(connection, caller, run_id)
        if run.suite_id != suite.id or run.status != "done":
            raise Conflict("Only a finished run of this suite can be its baseline.", code="unfit_baseline")
        if run.trigger == "trial":
            raise Conflict(
                "A trial cannot be a baseline, since later runs differ from it.", code="unfit_baseline"
            )
        connection.execute("UPDATE suites SET baseline_id = %s WHERE id = %s", (run.id, suite.id))
        note(connection, run.id, {}, [f"{caller.name} pinned this run as the baseline."])
        return suites.find(connection, caller, suite.id)


def delete(database: Database, caller: Caller, run_id: str) -> None:
    """This also stops a run that is under way."""
    with database.system() as connection:
        run = find(connection, caller, run_id)
        if suites.lock_for_writing(connection, caller, run.suite_id).baseline_id == run.id:
            raise Conflict("This run is its suite's baseline. Pin another one first.", code="is_baseline")
        connection.execute("DELETE FROM runs WHERE id = %s", (run.id,))
        cases.retire(connection, run.suite_id, [])


def for_worker(connection: Connection, run_id: str) -> Run | None:
    """None if it has been deleted."""
    return next(iter(_select(connection, _with_id(run_id))), None)


def last_baseline(connection: Connection, suite_id: str) -> str | None:
    """What the latest finished run was compared with, or that run itself if it became the first baseline."""
    for (baseline_id,) in connection.execute(
        """SELECT coalesce(verdict->>'baseline_id', CASE WHEN (verdict->'passed')::boolean THEN id::text END)
           FROM runs WHERE suite_id = %s AND status = 'done' AND trigger <> 'trial'
           ORDER BY created_at DESC LIMIT 1""",
        (suite_id,),
    ):
        return baseline_id and str(baseline_id)
    return None


def corpus_version(connection: Connection, owner: Caller, collection: str) -> dict[str, Any]:
    """Equal for two runs exactly when they could search the same files under the same names."""
    query = sql.SQL(
        """SELECT count(*) AS documents, left(encode(sha256(coalesce(string_agg(
                      sha256(convert_to(d.name, 'UTF8')) || v.sha256, '' ORDER BY d.name), '')), 'hex'), 16)
                  AS corpus_version
           FROM collections c JOIN documents d ON d.collection_id = c.id
           JOIN versions v ON v.document_key = d.key AND v.number = d.serving_version
           WHERE c.name = %s AND {}"""
    ).format(readable(owner).documents)
    [row] = connection.execute(query, (collection,))
    return dict(row._asdict())


def note(
    connection: Connection, run_id: str, provenance: Mapping[str, Any], notices: Sequence[str] = ()
) -> None:
    """Add to what is known about a run."""
    connection.execute(
        """UPDATE runs SET provenance = provenance || %s, notices = notices || ARRAY(
               SELECT notice FROM unnest(%s::text[]) AS notice WHERE notice <> ALL(notices))
           WHERE id = %s""",
        (Jsonb(dict(provenance)), list(notices), run_id),
    )


def mark_running(connection: Connection, run_id: str, arms: Sequence[str], left: int) -> None:
    connection.execute(
        """UPDATE runs SET status = 'running', arms = %s, total = done + %s
           WHERE id = %s AND finished_at IS NULL""",
        (list(arms), left, run_id),
    )


def finish(connection: Connection, run: Run, verdict: Verdict) -> None:
    """A verdict with no figures is of a run that could not be finished. The first to pass is pinned."""
    first = "UPDATE suites SET baseline_id = %s WHERE id = %s AND baseline_id IS NULL"
    if (
        verdict.passed
        and run.trigger != "trial"
        and connection.execute(first, (run.id, run.suite_id)).rowcount
    ):
        note(connection, run.id, {}, ["There was no baseline to compare with, so this run became it."])
    connection.execute(
        "UPDATE runs SET status = %s, verdict = %s, finished_at = now() WHERE id = %s",
        ("done" if verdict.figures else "failed", Jsonb(asdict(verdict)), run.id),
    )


def people_are_waiting(connection: Connection) -> bool:
    """Whether an upload is being read, or someone got an answer in the last half minute."""
    [(waiting,)] = connection.execute(
        """SELECT EXISTS (SELECT FROM jobs WHERE kind IN ('parse', 'embed'))
               OR EXISTS (SELECT FROM answers WHERE created_at > now() - interval '30 s') AS waiting"""
    )
    return bool(waiting)


def queue(connection: Connection, suite_id: str, trigger: Trigger) -> str:
    [(run_id,)] = connection.execute(
        "INSERT INTO runs (suite_id, trigger) VALUES (%s, %s) RETURNING id::text", (suite_id, trigger)
    )
    jobs.add(connection, JOB, {"run": run_id}, bulk=trigger == "nightly")
    return str(run_id)


def _with_id(run_id: str) -> sql.Composed:
    return sql.SQL("r.id = {}").format(parse_id(run_id, "run"))


def _select(connection: Connection, condition: sql.Composable, limit: int = 1) -> list[Run]:
    query = sql.SQL(
        """SELECT r.id::text, r.suite_id::text, s.name AS suite, c.name AS collection, s.kind, r.trigger,
                  r.status, r.done, r.total, r.arms, r.provenance, r.notices, r.verdict, r.created_at,
                  r.finished_at, r.options, r.variants, r.applied
           FROM runs r JOIN suites s ON s.id = r.suite_id JOIN collections c ON c.id = s.collection_id
           WHERE {} ORDER BY r.created_at DESC LIMIT {}"""
    ).format(condition, limit)
    return [_RUN.validate_python(row._asdict()) for row in connection.execute(query)]
