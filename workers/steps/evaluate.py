"""The eval step: one turn at a run of a suite. Its plan is the nightly schedule."""

from contextlib import AbstractContextManager
from datetime import timedelta

from citewell import Client
from citewell.errors import CitewellError, Forbidden, Invalid, NotFound, Unauthorized
from citewell.records.runs import Verdict
from citewell.store import jobs, runs, suites
from citewell.store.access import Caller
from citewell.store.database import Connection
from evals.kind import Setting
from evals.running import advance
from evals.trials import is_waiting
from workers.acting import acting_as, pausing_for_outages
from workers.step import Step, Worker
from workers.steps import webhook

# Runs take turns of this length, so that a long one does not hold up the others.
TURN_SECONDS = 5
# While people are uploading or asking, a nightly run rests this long after each case.
COURTESY = timedelta(seconds=10)
# How often a trial looks whether its collection has been embedded.
LOOK_AGAIN = timedelta(seconds=2)

LABEL = "eval run"
PAUSED = "The run paused for a generator that was down. `citewell doctor` shows whether it still is."
TAKE_OVER = "Any writer takes it over by saving it, and an administrator with `citewell eval take-over`."


def run(worker: Worker, lease: jobs.Lease) -> None:
    [job] = lease.jobs
    with worker.database.system() as connection:
        stored = runs.for_worker(connection, job.payload["run"])
        if stored is None:
            jobs.finish(connection, lease, [job])
            return
        owner = suites.owner_of(connection, stored.suite_id)
        giving_way = stored.trigger == "nightly" and runs.people_are_waiting(connection)

    def paused(connection: Connection, error: CitewellError) -> None:
        runs.note(connection, stored.id, {}, [PAUSED])

    def sign_in(rights: Caller) -> AbstractContextManager[tuple[Caller, Client]]:
        return acting_as(worker, rights.id, LABEL, key_id=rights.key_id, read_only=not rights.admin)

    wait = COURTESY if giving_way else timedelta()
    with pausing_for_outages(worker, lease, give_up, paused):
        try:
            with acting_as(worker, owner.user_id, LABEL, key_id=owner.key_id) as (caller, client):
                suite = suites.get(worker.database, caller, stored.suite_id)
                setting = Setting(suite, owner, caller, client, worker.settings, worker.database)
                if is_waiting(worker.database, caller, stored):
                    verdict, wait = None, LOOK_AGAIN
                else:
                    verdict = advance(setting, stored, 0 if giving_way else TURN_SECONDS, sign_in)
        except (Unauthorized, Forbidden) as error:
            verdict = _unfinished(f"The suite's owner may not run it: {error.message} {TAKE_OVER}")
        except (Invalid, NotFound) as error:
            hint = f" {TAKE_OVER}" if error.code == "suite_not_found" else ""
            verdict = _unfinished(error.message + hint)
        with worker.database.system() as connection:
            if verdict is None:
                jobs.end_turn(connection, lease, wait=wait)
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
        runs.finish(connection, found, verdict)
        if not verdict.passed and found.trigger != "trial":
            jobs.add(connection, webhook.STEP.kind, job.payload)


STEP = Step(kind=runs.JOB, run=run, give_up=give_up, plan=plan)
