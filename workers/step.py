"""What a kind of job consists of, and what it has to work with."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from queue import LifoQueue

from citewell import programs
from citewell.errors import CitewellError
from citewell.nudges import Nudger
from citewell.settings import Settings
from citewell.settings.server import required
from citewell.store.database import Connection, Database
from citewell.store.jobs import Job, Lease
from ingest.sandbox import Parser

# Two, so that a long scan does not hold up every other upload.
PARSE_LANES = 2


@dataclass(frozen=True)
class Worker:
    """The dependencies of every step. A parse lane takes one of the `parsers` for its turn."""

    settings: Settings
    database: Database
    nudger: Nudger
    parsers: LifoQueue[Parser]


@contextmanager
def open_worker(settings: Settings) -> Iterator[Worker]:
    with ExitStack() as stack:
        database = Database(required(settings.database_url, "CITEWELL_DATABASE_URL"))
        stack.enter_context(closing(database))
        nudger = stack.enter_context(closing(Nudger(required(settings.broker_url, "CITEWELL_BROKER_URL"))))
        parsers: LifoQueue[Parser] = LifoQueue()
        for _ in range(PARSE_LANES):
            parsers.put(stack.enter_context(closing(Parser(settings, partial(programs.tesseract, settings)))))
        yield Worker(settings, database, nudger, parsers)


@dataclass(frozen=True, kw_only=True)
class Step:
    """One kind of job.

    `run` takes a turn at up to `batch` leased jobs and finishes those that it can; the rest are queued
    again. If it raises, the try counts, and after the last try `give_up` finishes the job and records why.
    A worker takes `lanes` turns at once. `plan` runs at every sweep, to add the jobs that time has made due.
    """

    kind: str
    run: Callable[[Worker, Lease], None]
    give_up: Callable[[Connection, Lease, Job, CitewellError], None]
    batch: int = 1
    lanes: int = 1
    plan: Callable[[Worker], None] | None = None
