"""Lets a job call the API as the user whose job it is, and wait while that cannot answer."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from citewell import Client
from citewell.errors import BudgetSpent, Busy, CitewellError, Unavailable
from citewell.metering import metering
from citewell.settings.server import required
from citewell.store import jobs, keys
from citewell.store.access import Caller
from citewell.store.database import Connection
from workers.step import Worker

# A turn lasts seconds, but its last question may wait on a slow generator.
KEY_LIFE = timedelta(hours=1)
AWAY = timedelta(seconds=5)
# Long enough for a large model to load again. After it, a wrong address or key is the likelier cause.
PATIENCE = timedelta(minutes=30)


@contextmanager
def acting_as(
    worker: Worker, user_id: int, label: str, *, key_id: str | None = None, read_only: bool = False
) -> Iterator[tuple[Caller, Client]]:
    url = required(worker.settings.url, "CITEWELL_URL")
    with (
        keys.borrowed(
            worker.database, user_id, label=label, lasting=KEY_LIFE, key_id=key_id, read_only=read_only
        ) as key,
        Client(url, key) as client,
    ):
        caller = keys.authenticate(worker.database, key)
        with metering(worker.database, caller, worker.settings.daily_tokens):
            yield caller, client


@contextmanager
def pausing_for_outages(
    worker: Worker,
    lease: jobs.Lease,
    give_up: Callable[[Connection, jobs.Lease, jobs.Job, CitewellError], None],
    paused: Callable[[Connection, CitewellError], None] = lambda connection, error: None,
) -> Iterator[None]:
    """An API that is busy or restarting, or a generator that is down, costs the job none of its tries.

    A budget that is spent ends the job, which would otherwise stand still for hours with no word of why.
    """
    try:
        yield
    except (Busy, Unavailable) as error:
        if isinstance(error, Unavailable) and error.code not in (
            "server_unreachable",
            "generator_unavailable",
        ):
            raise
        with worker.database.system() as connection:
            if error.code == BudgetSpent.code:
                give_up(connection, lease, lease.jobs[0], error)
            elif error.code != "generator_unavailable":
                jobs.release(connection, lease, wait=AWAY)
            elif jobs.paused_for(connection, lease) < PATIENCE:
                paused(connection, error)
                jobs.release(connection, lease, wait=AWAY)
            else:
                give_up(connection, lease, lease.jobs[0], error)
