"""The retention step: delete what the settings say is too old."""

from datetime import timedelta

from citewell.errors import CitewellError
from citewell.store import jobs, retention
from citewell.store.database import Connection
from workers.step import Step, Worker

EVERY = timedelta(minutes=10)


def plan(worker: Worker) -> None:
    with worker.database.system() as connection:
        jobs.add_once(connection, "retention")


def run(worker: Worker, lease: jobs.Lease) -> None:
    retention.purge(worker.database, worker.settings)
    with worker.database.system() as connection:
        jobs.finish(connection, lease, lease.jobs)
        jobs.add_once(connection, "retention", wait=EVERY)


def give_up(connection: Connection, lease: jobs.Lease, job: jobs.Job, error: CitewellError) -> None:
    """Nobody waits on it, so it only pauses. The worker's log has the cause."""
    jobs.finish(connection, lease, [job])
    jobs.add_once(connection, "retention", wait=EVERY)


STEP = Step(kind="retention", run=run, give_up=give_up, plan=plan)
