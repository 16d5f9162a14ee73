"""A run of a suite: its figures, its verdict, and what each case gave.

An arm is one way of treating every case, such as a search mode or the model alone. The first is gated.
"""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from citewell.records.collection_settings import Variant
from citewell.records.suites import Case, KindName

Trigger = Literal["manual", "nightly", "trial"]
Unit = Literal["share", "score", "seconds", "count"]

CURRENT = "current"
"""The arm that asks the collection as it is set. A trial compares its variants with this."""


@dataclass(frozen=True, kw_only=True)
class Figure:
    """One metric of one arm with its 95% interval, over the `cases` that it applies to."""

    arm: str
    metric: str
    label: str
    unit: Unit
    better: Literal["higher", "lower"]
    value: float
    low: float
    high: float
    cases: int


@dataclass(frozen=True, kw_only=True)
class Change:
    """A paired test of one metric, over the cases that both sides have. `low` and `high` bound the change."""

    arm: str
    metric: str
    label: str
    unit: Unit
    before: float
    after: float
    low: float
    high: float
    p_value: float
    cases: int
    worse: int
    better: int
    regressed: bool


@dataclass(frozen=True, kw_only=True)
class Cost:
    """What a case costs in time or tokens, as the collection is and with a variant."""

    metric: str
    label: str
    unit: Unit
    before: float
    after: float


@dataclass(frozen=True, kw_only=True)
class Judgement:
    """How a variant did. `gain` is on the chief metric, and `mixed` means that it both gained and lost."""

    variant: str
    outcome: Literal["better", "mixed", "unclear", "worse"]
    gain: float
    summary: str
    costs: tuple[Cost, ...]


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """`changes` compare each arm with itself in the baseline, and `contrasts` with this run's first arm.

    `failures` maps each check that was not met to the reason. `judgements` are of a trial's variants.
    """

    passed: bool
    failures: dict[str, str]
    figures: tuple[Figure, ...] = ()
    thresholds: dict[str, float] | None = None
    baseline_id: str | None = None
    changes: tuple[Change, ...] = ()
    contrasts: tuple[Change, ...] = ()
    judgements: tuple[Judgement, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Run:
    """`done` of `total` counts cases times arms. `provenance` names the settings, models and corpus.

    A run that is `done` may still not have passed. One that `failed` could not be finished.
    A trial has `options` in place of some of its suite's, or `variants`, of which one may be `applied`.
    """

    id: str
    suite_id: str
    suite: str
    collection: str
    kind: KindName
    trigger: Trigger
    status: Literal["queued", "running", "done", "failed"]
    done: int
    total: int
    arms: tuple[str, ...]
    provenance: dict[str, Any]
    notices: tuple[str, ...]
    verdict: Verdict | None
    created_at: datetime
    finished_at: datetime | None
    options: dict[str, Any] = field(default_factory=dict)
    variants: tuple[Variant, ...] = ()
    applied: str | None = None


@dataclass(frozen=True, kw_only=True)
class Result:
    """One case in one arm. `scores` has the metrics that apply, and `detail["text"]` says what came back."""

    case: Case
    arm: str
    scores: dict[str, float]
    detail: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Pair:
    """One case in two runs, with the gated metrics on which it got `worse` and `better`."""

    before: Result
    after: Result
    worse: tuple[str, ...]
    better: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class SideBySide:
    """Two runs. `changes` covers every shared case, and `pairs` the visible ones, worst first."""

    before: Run
    after: Run
    changes: tuple[Change, ...]
    pairs: tuple[Pair, ...]
