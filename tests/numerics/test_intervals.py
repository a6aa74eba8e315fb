import pytest
from scipy import stats

from demoweigh.numerics.intervals import mean_interval, rate_interval


def test_the_mean_interval_is_students():
    samples = [1.0, 4.0, 2.5, 9.0]
    ours = mean_interval(samples)
    assert (ours.low, ours.high) == pytest.approx(tuple(stats.ttest_1samp(samples, 0).confidence_interval()))


@pytest.mark.parametrize("successes", [0, 7, 20])
def test_the_rate_interval_is_wilsons(successes):
    ours, theirs = rate_interval(successes, 20), stats.binomtest(successes, 20).proportion_ci(method="wilson")
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs))
