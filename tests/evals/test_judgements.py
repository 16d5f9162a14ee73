"""How a trial's variants are judged."""

import pytest

from cli.trying import read_variants
from evals import gate, judgements
from evals.kind import Metric

METRICS = (
    Metric("right", "Right"),
    Metric("declines", "Declines rightly"),
    Metric("tokens", "Tokens", "count", "lower", gated=False, is_cost=True),
)


def arm(right, declines=6, **more):
    """Twelve cases, of which the first so many are right and decline rightly."""
    return {str(n): {"right": float(n < right), "declines": float(n < declines), **more} for n in range(12)}


def judged(current, **tried):
    verdict = gate.judge(
        METRICS, ["current", *tried], {"current": current, **tried}, thresholds={}, baseline=None
    )
    return judgements.judge(METRICS, list(tried), verdict)


@pytest.mark.parametrize(
    ("variant", "outcome"),
    [
        (arm(12), "better"),
        (arm(9), "unclear"),
        (arm(6, 12), "unclear"),
        (arm(12, 0), "mixed"),
        (arm(0), "worse"),
    ],
)
def test_only_a_significant_gain_on_the_chief_metric_with_no_loss_is_better(variant, outcome):
    assert judged(arm(6), tried=variant)[0].outcome == outcome


def test_a_gain_that_would_do_alone_may_be_luck_among_several():
    assert judged(arm(6), tried=arm(12), other=arm(6))[0].outcome == "unclear"


def test_the_best_comes_first_and_an_arm_with_no_llm_spends_no_tokens():
    best, worst = judged(arm(2, tokens=500), same=arm(2, tokens=500), quoted=arm(12))
    assert (best.variant, best.outcome, worst.variant) == ("quoted", "better", "same")
    assert [(cost.before, cost.after) for cost in best.costs] == [(500, 0)]


def test_instructions_on_the_command_line_may_hold_commas():
    [variant] = read_variants(
        ["instructions=Be brief, and formal., strict=true,llm=default"], changes_suite=False
    )
    assert variant["settings"] == {"instructions": "Be brief, and formal.", "strict": "true", "llm": None}
