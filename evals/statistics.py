"""How sure is a measured figure, and is one run really different from another?

Everything is seeded, so the same cases always give the same interval and the same p-value.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from citewell.errors import Invalid

CONFIDENCE = 0.95
# Enough that another seed moves an interval's ends by about a twentieth of its width, or less.
RESAMPLES = 2000
# A p-value near 0.05 is then good to about 0.002.
PERMUTATIONS = 10_000

Positions = NDArray[np.intp]


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"


@dataclass(frozen=True)
class Comparison:
    """The mean of candidate minus baseline, and the two-sided chance of so large a gap by luck."""

    difference: Estimate
    p_value: float


def resample(
    statistic: Callable[[Positions], float], groups: Sequence[Hashable], seed: int = 0
) -> list[float]:
    """The statistic of each bootstrap sample. Cases with the same group are drawn together."""
    members: dict[Hashable, list[int]] = {}
    for position, group in enumerate(groups):
        members.setdefault(group, []).append(position)
    if not members:
        raise Invalid("There are no cases to measure.")
    group_of = np.empty(len(groups), dtype=np.intp)
    for number, positions in enumerate(members.values()):
        group_of[positions] = number
    random, cases, count = np.random.default_rng(seed), np.arange(len(groups)), len(members)
    draws = (np.bincount(random.integers(count, size=count), minlength=count) for _ in range(RESAMPLES))
    return [statistic(np.repeat(cases, drawn[group_of])) for drawn in draws]


def interval(value: float, resampled: Sequence[float]) -> Estimate:
    """The percentile interval. Samples in which the figure is undefined (NaN) are left out."""
    defined = [each for each in resampled if not np.isnan(each)] or [value]
    low, high = np.quantile(defined, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return Estimate(float(value), float(low), float(high))


def bootstrap(statistic: Callable[[Positions], float], groups: Sequence[Hashable]) -> Estimate:
    """Any figure, computed from the positions of the cases to use, with its interval."""
    resampled = resample(statistic, groups)
    return interval(statistic(np.arange(len(groups))), resampled)


def mean(values: Sequence[float]) -> Estimate:
    """The mean of independent cases, such as one score for each question."""
    array = np.asarray(values, dtype=float)
    return bootstrap(lambda drawn: float(array[drawn].mean()), range(len(array)))


def paired_test(baseline: Sequence[float], candidate: Sequence[float]) -> Comparison:
    """Compare two runs on the same cases, by swapping each pair at random (Fisher's randomisation test)."""
    if len(baseline) != len(candidate):
        raise Invalid(f"A paired test needs the same cases twice, not {len(baseline)} and {len(candidate)}.")
    differences = np.asarray(candidate, dtype=float) - np.asarray(baseline, dtype=float)
    difference = mean(differences.tolist())
    changed = differences[differences != 0]
    random = np.random.default_rng(0)
    # Rounding must not make a sum look smaller than its own reordering.
    observed = abs(changed.sum()) - 1e-12
    as_large = sum(
        abs(np.where(random.random(len(changed)) < 0.5, changed, -changed).sum()) >= observed
        for _ in range(PERMUTATIONS)
    )
    return Comparison(difference, float(as_large + 1) / (PERMUTATIONS + 1))
