"""Tuning a collection's search: what it learns from, and how it went."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from citewell.records.documents import Failure

TuningStatus = Literal["idle", "running", "applied", "on_trial", "no_gain", "failed"]


@dataclass(frozen=True, kw_only=True)
class TrainingCounts:
    """`left_out` counts the queries and ratings that name no document which all readers may read."""

    passages: int
    judged: int
    rated: int
    left_out: int


@dataclass(frozen=True, kw_only=True)
class HeldOutScore:
    """Mean nDCG@10, with each query scored by a model that never trained on it.

    `low` and `high` bound the gain at 95%, and `p_value` is the one-sided chance of so much by luck.
    """

    queries: int
    labels: Literal["judged", "model-labelled"]
    before: float
    after: float
    low: float
    high: float
    p_value: float
    significant: bool


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """A collection's latest run. `serving` is whether search uses a tuned model now, of this run or not."""

    collection: str
    status: TuningStatus
    serving: bool
    progress: float = 0.0
    learned_from: TrainingCounts | None = None
    score: HeldOutScore | None = None
    generation: int | None = None
    """The id of what was built, by which a trial is adopted."""
    reason: str | None = None
    error: Failure | None = None
    started_at: datetime | None = None
    finished_at: datetime | None = None
