"""Which weights, and which strict threshold, suit these labelled claims?"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from citewell.errors import Invalid
from evals.checker.scoring import Case, labels, scores
from serving.checking.calibration import THRESHOLD, Calibration

# The promise is 10% on other data than this, so the fit leaves room for the sampling error of both.
STRICT_LET_THROUGH = 0.07
# Only enough to keep the weights finite on a set that they can separate perfectly.
_RIDGE = 0.001
_LEAST_MODEL_WEIGHT = 0.05


def fit(sets: Sequence[Sequence[Case]], model: str) -> Calibration:
    """Logistic regression on each text's weakest sentence. Each label of each set weighs the same."""
    rows: list[tuple[float, ...]] = []
    starts, sides, shares = [], [], []
    for cases in sets:
        supported = int(labels(cases).sum())
        for case in cases:
            # No weight can change the verdict on a text that a rule refuses.
            if case.signs and not any(signs.refused for signs in case.signs):
                starts.append(len(rows))
                rows += [(signs.support, signs.words, signs.pairs, 1.0) for signs in case.signs]
                sides.append(1 if case.example.supported else -1)
                shares.append(
                    1 / len(sets) / (supported if case.example.supported else len(cases) - supported)
                )
    if len(set(sides)) < 2:
        raise Invalid("There is nothing to fit: the rules alone refuse every claim of one label.")
    features, side, share = np.array(rows), np.array(sides), np.array(shares)

    def loss(weights: NDArray[np.float64]) -> float:
        weakest = np.minimum.reduceat(features @ weights, starts)
        return float(share @ np.logaddexp(0, -side * weakest) + _RIDGE * weights[:-1] @ weights[:-1])

    bounds = [(_LEAST_MODEL_WEIGHT, None), (0, None), (0, None), (None, None)]
    support, words, pairs, bias = minimize(loss, [1, 0, 0, 0], bounds=bounds).x.round(3)
    weighted = Calibration(model=model, support=support, words=words, pairs=pairs, bias=bias)
    return weighted.model_copy(update={"strict": _strict_threshold(sets, weighted)})


def _strict_threshold(sets: Sequence[Sequence[Case]], calibration: Calibration) -> float:
    unsupported = [scores(cases, calibration)[~labels(cases)] for cases in sets]
    for threshold in np.arange(THRESHOLD, 1, 0.005).round(3):
        if np.mean([np.mean(each >= threshold) for each in unsupported]) <= STRICT_LET_THROUGH:
            return float(threshold)
    return 1.0
