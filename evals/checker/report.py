"""How accurate is the checker on each set and on average, and how sure are those figures?"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from citewell.errors import Invalid
from evals.checker.fitting import fit
from evals.checker.scoring import Case, labels, scores
from evals.statistics import Estimate, Positions, bootstrap, interval, resample
from serving.checking.calibration import THRESHOLD, Calibration


@dataclass(frozen=True)
class Figures:
    """`let_through` is a share of the unsupported claims, and `withheld` of the supported ones."""

    claims: int
    balanced_accuracy: Estimate
    auroc: Estimate
    let_through: Estimate
    withheld: Estimate
    strict_let_through: Estimate
    strict_withheld: Estimate


@dataclass(frozen=True)
class Scorecard:
    sets: dict[str, Figures]
    mean: Figures


@dataclass(frozen=True)
class Verdicts:
    """How many claims got each verdict."""

    supported: int
    contradicted: int
    unsupported: int


@dataclass(frozen=True, kw_only=True)
class Report:
    """`leave_one_set_out` scores each set with weights fitted to the others, rather than those in force."""

    checker: str
    calibration: Calibration
    threshold: float = THRESHOLD
    as_served: Scorecard
    leave_one_set_out: Scorecard | None
    verdicts_by_label: dict[str, dict[str, Verdicts]]
    sentences_timed: int
    median_seconds_per_sentence: Estimate | None


def build_report(
    sets: Mapping[str, Sequence[Case]], checker: str, calibration: Calibration, seconds: Sequence[float]
) -> Report:
    times = np.array(seconds)
    return Report(
        checker=checker,
        calibration=calibration,
        as_served=_scorecard(sets, dict.fromkeys(sets, calibration)),
        leave_one_set_out=_left_out(sets, checker),
        verdicts_by_label={name: _by_label(cases, calibration) for name, cases in sets.items()},
        sentences_timed=len(times),
        median_seconds_per_sentence=(
            bootstrap(lambda drawn: float(np.median(times[drawn])), range(len(times))) if seconds else None
        ),
    )


def _by_label(cases: Sequence[Case], calibration: Calibration) -> dict[str, Verdicts]:
    verdicts = {}
    for label in sorted({case.example.label for case in cases} - {""}):
        own = [case for case in cases if case.example.label == label]
        supported = int(np.sum(scores(own, calibration) >= THRESHOLD))
        contradicted = sum(
            any(signs.contradicted and calibration.score(signs) < THRESHOLD for signs in case.signs)
            for case in own
        )
        verdicts[label] = Verdicts(supported, contradicted, len(own) - supported - contradicted)
    return verdicts


def _left_out(sets: Mapping[str, Sequence[Case]], checker: str) -> Scorecard | None:
    try:
        fitted = {name: fit([sets[other] for other in sets if other != name], checker) for name in sets}
    except Invalid:  # One set alone, or others that leave nothing to fit.
        return None
    return _scorecard(sets, fitted)


def _scorecard(sets: Mapping[str, Sequence[Case]], calibrations: Mapping[str, Calibration]) -> Scorecard:
    values, resampled = [], []
    for seed, (name, cases) in enumerate(sets.items()):
        measures = _measures(labels(cases), scores(cases, calibrations[name]), calibrations[name].strict)
        groups = [case.example.group for case in cases]
        values.append([measure(np.arange(len(cases))) for measure in measures])
        resampled.append([resample(measure, groups, seed) for measure in measures])
    sizes = [len(cases) for cases in sets.values()]
    each = (
        Figures(size, *map(interval, own, drawn))
        for size, own, drawn in zip(sizes, values, resampled, strict=True)
    )
    mean = Figures(sum(sizes), *map(interval, np.mean(values, axis=0), np.mean(resampled, axis=0)))
    return Scorecard(dict(zip(sets, each, strict=True)), mean)


def _measures(
    supported: NDArray[np.bool_], score: NDArray[np.float64], strict: float
) -> list[Callable[[Positions], float]]:
    """In the order of the fields of `Figures`."""

    def error_rate(label: bool, threshold: float) -> Callable[[Positions], float]:
        wrong = (score >= threshold) != supported
        return lambda drawn: _mean(wrong[drawn[supported[drawn] == label]])

    def auroc(drawn: Positions) -> float:
        positive = supported[drawn]
        # The Mann-Whitney form: the chance that a supported claim outscores an unsupported one.
        lead = _mean(rankdata(score[drawn])[positive]) - _mean(rankdata(score[drawn])[~positive])
        return 0.5 + lead / len(drawn)

    let_through, withheld = error_rate(False, THRESHOLD), error_rate(True, THRESHOLD)
    return [
        lambda drawn: 1 - (let_through(drawn) + withheld(drawn)) / 2,
        auroc,
        let_through,
        withheld,
        error_rate(False, strict),
        error_rate(True, strict),
    ]


def _mean(values: NDArray[np.bool_] | NDArray[np.float64]) -> float:
    return float(values.mean()) if len(values) else np.nan
