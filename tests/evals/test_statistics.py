import numpy as np
import pytest

from citewell.errors import Invalid
from evals.statistics import bootstrap, mean, paired_test


def test_the_interval_of_a_mean_matches_the_normal_approximation():
    estimate = mean([1] * 120 + [0] * 280)
    margin = 1.96 * (0.3 * 0.7 / 400) ** 0.5
    assert estimate.value == pytest.approx(0.3)
    assert (estimate.low, estimate.high) == pytest.approx((0.3 - margin, 0.3 + margin), abs=0.006)


def test_copies_within_a_group_do_not_narrow_the_interval():
    values = np.repeat([0, 1] * 10, 25)
    grouped = bootstrap(lambda drawn: values[drawn].mean(), [at // 25 for at in range(500)])
    assert grouped == mean([0, 1] * 10)


def test_six_losses_and_no_win_have_the_sign_tests_p_value():
    comparison = paired_test([1] * 40, [0] * 6 + [1] * 34)
    assert comparison.difference.value == pytest.approx(-0.15)
    assert comparison.p_value == pytest.approx(2 / 2**6, abs=0.005)


def test_equal_runs_do_not_differ():
    assert paired_test([0.2, 0.9], [0.2, 0.9]).p_value == 1


@pytest.mark.parametrize(("baseline", "candidate"), [([], []), ([1], [1, 0])])
def test_missing_cases_are_refused(baseline, candidate):
    with pytest.raises(Invalid):
        paired_test(baseline, candidate)
