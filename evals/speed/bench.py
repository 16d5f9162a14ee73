"""What the parts of the speed benchmark work with, and what they report."""

import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from statistics import median
from typing import Literal, TypeVar

import numpy as np
import psutil

from citewell import Client
from citewell.errors import CitewellError
from citewell.settings import Settings
from citewell.store.database import Database
from evals.retrieval.judged import Entry

T = TypeVar("T")

# A status poll counts a collection's documents, so polling faster would slow what is being timed.
POLL_SECONDS = 0.2


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: Literal["s", "ms", "/s", "times", "GB", "GB/s", ""]

    def __str__(self) -> str:
        return f"{self.value:,.0f} {self.unit}" if self.value >= 100 else f"{self.value:.3g} {self.unit}"


@dataclass(frozen=True)
class Part:
    """`stages` holds the median seconds of each step, as the server timed them."""

    title: str
    figures: Sequence[Figure]
    stages: dict[str, float] = field(default_factory=dict)
    note: str = ""


@dataclass(frozen=True)
class Bench:
    """A stack that nothing else uses, and real text to give it. `reader` is no administrator."""

    settings: Settings
    database_url: str
    database: Database
    admin: Client
    reader: Client
    reader_key: str
    api: Callable[[], psutil.Process]
    corpus: Sequence[Entry]
    queries: Sequence[str]
    say: Callable[[str], None]

    @contextmanager
    def empty_collection(self) -> Iterator[str]:
        """Its vectors go with it, so that a later run finds none to reuse."""
        name = self.admin.put_collection(f"speed-{uuid.uuid4().hex}").name
        try:
            yield name
        finally:
            self.admin.delete_collection(name)

    def new_key(self, group: str) -> str:
        """The key of a new user in that group."""
        return self.admin.create_user(f"reader-{uuid.uuid4().hex}", groups=[group]).key

    def await_status(self, collection: str, *, past: Sequence[str]) -> None:
        """Return once no document has any of these statuses."""
        while True:
            counts = self.admin.collection(collection).counts
            if counts.failed:
                raise CitewellError(f"{counts.failed} of the benchmark's documents failed.")
            if not any(getattr(counts, status) for status in past):
                return
            time.sleep(POLL_SECONDS)

    def await_ready(self, collection: str) -> None:
        self.await_status(collection, past=("queued", "parsing", "embedding"))


def timed(work: Callable[..., T], *arguments: object, **options: object) -> tuple[float, T]:
    began = time.perf_counter()
    result = work(*arguments, **options)
    return time.perf_counter() - began, result


def milliseconds(seconds: Sequence[float], percentile: float = 50) -> float:
    return 1000 * float(np.percentile(seconds, percentile))


def stages(timings: Iterable[Mapping[str, float]]) -> dict[str, float]:
    runs = list(timings)
    names = dict.fromkeys(name for run in runs for name in run if name != "total")
    return {name: median(run.get(name, 0.0) for run in runs) for name in names}
