import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, chi2, chi2_contingency

from demoweigh.errors import InputError
from demoweigh.numerics.trials import Tally, compare, difference_interval, leader

tallies = st.integers(1, 300).flatmap(lambda n: st.builds(Tally, st.integers(0, n), st.just(n)))


def differ(wins_a, trials_a, wins_b, trials_b):
    """The N - 1 chi-squared test, which the interval inverts, from SciPy's Pearson statistic."""
    table = np.array([[wins_a, trials_a - wins_a], [wins_b, trials_b - wins_b]])
    if not table.sum(axis=0).all():
        return False
    pearson = chi2_contingency(table, correction=False).statistic
    return pearson * (table.sum() - 1) / table.sum() > chi2.ppf(0.95, 1)


@pytest.mark.parametrize(
    ("candidate", "baseline", "limits"),
    [
        ((56, 70), (48, 80), (0.0528, 0.3382)),
        ((9, 10), (3, 10), (0.1700, 0.8406)),
        ((6, 7), (2, 7), (0.0342, 0.8534)),
        ((5, 56), (0, 29), (-0.0326, 0.1933)),
        ((0, 10), (0, 20), (-0.1658, 0.2844)),
        ((0, 10), (0, 10), (-0.2879, 0.2879)),
        ((10, 10), (0, 20), (0.7156, 1.0)),
        ((10, 10), (0, 10), (0.6636, 1.0)),
    ],
)
def test_the_interval_matches_published_values_for_newcombes_examples(candidate, baseline, limits):
    interval = difference_interval(Tally(*baseline), Tally(*candidate))
    assert (interval.low, interval.high) == pytest.approx(limits, abs=6e-5)


@given(tallies)
def test_each_rate_has_wilsons_interval(tally):
    reference = binomtest(tally.successes, tally.trials).proportion_ci(method="wilson")
    assert (tally.rate.low, tally.rate.high) == pytest.approx(tuple(reference), abs=1e-12)


@given(tallies, tallies)
def test_the_interval_the_quick_rule_and_the_chi_squared_test_agree(a, b):
    interval, swapped = difference_interval(a, b), difference_interval(b, a)
    side = int(interval.low > 0) - int(interval.high < 0)
    assert side == leader(a.successes, a.trials, b.successes, b.trials)
    assert bool(side) == differ(a.successes, a.trials, b.successes, b.trials)
    assert -1 <= interval.low <= interval.value <= interval.high <= 1
    assert (interval.low, interval.high) == pytest.approx((-swapped.high, -swapped.low), abs=1e-6)


def test_the_interval_covers_the_true_difference_in_simulation():
    wins = np.random.default_rng(0).binomial(20, [0.4, 0.7], (20_000, 2))
    outcomes, counts = np.unique(wins, axis=0, return_counts=True)
    intervals = [difference_interval(Tally(a, 20), Tally(b, 20)) for a, b in outcomes]
    assert np.average([i.low <= 0.3 <= i.high for i in intervals], weights=counts) == pytest.approx(
        0.95, abs=0.015
    )


@pytest.mark.parametrize(("a", "b"), [((12, 30), (19, 30)), ((9, 10), (14, 20)), ((40, 100), (45, 100))])
def test_the_advised_trials_settle_it_as_often_as_promised(a, b):
    result = compare(Tally(*a), Tally(*b))
    rng = np.random.default_rng(0)

    def share_settled(more, rate_a, rate_b):
        new_a, new_b = rng.binomial(more, rate_a, 40_000), rng.binomial(more, rate_b, 40_000)
        return np.mean(leader(a[0] + new_a, a[1] + more, b[0] + new_b, b[1] + more) != 0)

    seen = [wins / trials for wins, trials in (a, b)]
    doubted = [rng.beta(wins + 1, trials - wins + 1, 40_000) for wins, trials in (a, b)]
    assert 0.79 < share_settled(result.more_trials, *seen) < 0.84
    assert share_settled(int(0.8 * result.more_trials), *seen) < 0.79
    assert share_settled(result.more_trials, *doubted) == pytest.approx(result.chance, abs=0.01)


def test_two_trials_each_settle_nothing():
    assert compare(Tally(0, 2), Tally(2, 2)).better is None


def test_equal_rates_get_the_trials_that_narrow_the_interval():
    result = compare(Tally(10, 20), Tally(10, 20))
    assert (result.better, result.more_trials, result.chance) == (None, None, None)
    assert 20 + result.trials_to_narrow == pytest.approx(2 * 0.25 * (1.96 / 0.1) ** 2, abs=3)


def test_millions_of_trials_give_the_normal_interval():
    result = compare(Tally(5_000_000, 10_000_000), Tally(4_990_000, 10_000_000))
    half = 1.96 * (2 * 0.25 / 1e7) ** 0.5
    assert result.better == "baseline"
    assert result.difference.high == pytest.approx(-0.001 + half, rel=1e-3)


@pytest.mark.parametrize("counts", [(31, 30), (-1, 30), (0, 0), (0.4, 30), ("12", 30), (None, 3)])
def test_impossible_counts_are_refused(counts):
    with pytest.raises(InputError, match="12/30"):
        Tally(*counts)
