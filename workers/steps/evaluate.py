"""The eval step: one turn at a run of a suite. Its plan is the nightly schedule."""

from datetime import timedelta

from citewell.errors import CitewellError, Forbidden, Invalid, NotFound, Unauthorized
from citewell.records.runs import Verdict
from citewell.store import jobs, runs, suites
from citewell.store.database import Connection
from evals.kind import Setting
from evals.running import advance
from workers.acting import acting_as, carry_on, waiting_out_the_api
from workers.step import Step, Worker
from workers.steps import webhook

# Runs take turns of this length, so that a long one does not hold up the others.
TURN_SECONDS = 5
# While people are uploading or asking, a nightly run rests this long after each case.
COURTESY = timedelta(seconds=10)


def run(worker: Worker, lease: jobs.Lease) -> None:
    [job] = lease.jobs
    with worker.database.system() as connection:
        found = runs.for_worker(connection, job.payload["run"])
        if found is None:
            jobs.finish(connection, lease, [job])
            return
        stored, owner_id = found
        giving_way = stored.trigger == "nightly" and runs.people_are_waiting(connection)
    with waiting_out_the_api(worker, lease):
        try:
            with acting_as(worker, owner_id, "eval run") as (owner, client):
                suite = suites.get(worker.database, owner, stored.suite_id)
                setting = Setting(suite, owner, client, worker.settings, worker.database)
                verdict = advance(setting, stored, 0 if giving_way else TURN_SECONDS)
        except (Unauthorized, Forbidden) as error:
            verdict = _unfinished(f"The suite's owner may not run it: {error.message}")
        except (Invalid, NotFound) as error:
            # An answer goes missing when its source is deleted, and asking again will do.
            if error.code == "answer_not_found":
                raise
            verdict = _unfinished(error.message)
        with worker.database.system() as connection:
            if verdict is None:
                carry_on(connection, lease, COURTESY if giving_way else timedelta())
            else:
                _finish(connection, lease, job, verdict)


def give_up(connection: Connection, lease: jobs.Lease, job: jobs.Job, error: CitewellError) -> None:
    _finish(connection, lease, job, _unfinished(error.message))


def plan(worker: Worker) -> None:
    with worker.database.system() as connection:
        started = runs.start_due(connection)
    if started:
        worker.nudger.nudge(runs.JOB)


def _unfinished(reason: str) -> Verdict:
    return Verdict(passed=False, failures={"run": reason})


def _finish(connection: Connection, lease: jobs.Lease, job: jobs.Job, verdict: Verdict) -> None:
    if jobs.finish(connection, lease, [job]) and (found := runs.for_worker(connection, job.payload["run"])):
        runs.finish(connection, found[0], verdict)
        if not verdict.passed:
            jobs.add(connection, webhook.STEP.kind, job.payload)


STEP = Step(kind=runs.JOB, run=run, give_up=give_up, plan=plan)
