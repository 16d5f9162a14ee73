"""What a kind of eval consists of. Storing, scheduling, gating and reporting are the same for all."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from pydantic import BaseModel

from citewell import Answer, Client
from citewell.records.runs import CURRENT, Result, Run, Unit
from citewell.records.suites import Case, KindName, Suite
from citewell.settings import Settings
from citewell.store.access import Caller
from citewell.store.cases import Author
from citewell.store.database import Database
from evals.reports.blocks import Block


@dataclass(frozen=True)
class Metric:
    """A figure: the mean, or else the `quantile`, of one score over the cases that have it.

    The score has the metric's name unless `of` names another. A `gated` metric fails a run by regressing.
    One that `is_cost` is shown beside what a variant gains.
    """

    name: str
    label: str
    unit: Unit = "share"
    better: Literal["higher", "lower"] = "higher"
    gated: bool = True
    of: str | None = None
    quantile: float | None = None
    is_cost: bool = False

    @property
    def score(self) -> str:
        return self.of or self.name

    def gain(self, before: float, after: float) -> float:
        """How much better `after` is; negative when it is worse."""
        return after - before if self.better == "higher" else before - after


@dataclass(frozen=True, kw_only=True)
class Measured:
    """What one case gave in one arm.

    `scores` leaves out those that don't apply. `detail` is JSON, whose "text" reports show. It may draw only
    on the (document id, version) pairs in `seen`, and on the text of the stored `answers`, which the run
    deletes. `trace` is more detail, which may also draw on their traces.
    `provenance` names what served the case, such as the generator, and is added to the run's.
    """

    scores: Mapping[str, float]
    detail: Mapping[str, Any]
    trace: Mapping[str, Any] = field(default_factory=dict)
    seen: Sequence[tuple[str, int]] = ()
    answers: Sequence[Answer] = ()
    provenance: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Setting:
    """What a run works with. `client` is signed in as `caller`: the suite's `owner`, or a case's author."""

    suite: Suite
    owner: Author
    caller: Caller
    client: Client
    settings: Settings
    database: Database
    trial: Run | None = None
    """The run, if it has variants."""

    @property
    def trial_arms(self) -> dict[str, dict[str, Any]]:
        """By each arm of the trial, the fields that put a search or a question into it."""
        if (run := self.trial) is None:
            return {}
        tried = {each.name: {"trial": {"run_id": run.id, "variant": each.name}} for each in run.variants}
        return {CURRENT: {}} | tried


class Evaluator(Protocol):
    """Made afresh for each turn of a run, which lasts some seconds, so it keeps nothing between cases."""

    @property
    def arms(self) -> Sequence[str]:
        """The gated arm first."""

    def prepare(self) -> Sequence[str]:
        """Called before a run's first case. Returns what the run's readers should be told."""

    def measure(self, case: Case, arm: str) -> Measured: ...

    def unanswered(self, case: Case, arm: str) -> Mapping[str, float]:
        """The scores of a case that could not be asked."""


@dataclass(frozen=True, kw_only=True)
class Kind:
    """`metrics` come most important first. `sections` adds to the HTML report of a finished run.

    A trial may change the options in `passing`, which choose no cases, and vary the `settings` named.
    """

    metrics: Sequence[Metric]
    options: type[BaseModel]
    passing: Sequence[str]
    settings: Sequence[str]
    open: Callable[[Setting], AbstractContextManager[Evaluator]]
    sections: Callable[[Run, Sequence[Result]], Sequence[Block]] = lambda run, results: ()


def kind_of(name: KindName) -> Kind:
    kind: Kind = importlib.import_module(f"evals.{name}.kind").KIND
    return kind
