import numpy as np
import pytest
from scipy.special import erf, ndtr

from demoweigh.theory.coverage import corrected_bound, exact_coverage, printed_bound
from demoweigh.theory.generalisation import paired_coverage, single_step_coverage
from demoweigh.theory.trials import log_any_hit, samples_needed

FORMULAS = [exact_coverage, corrected_bound, printed_bound, paired_coverage, single_step_coverage]


@pytest.mark.parametrize(("samples", "dimensions", "ratio"), [(5, 1, 0.1), (30, 2, 0.3), (50, 6, 1.0)])
def test_exact_coverage_equals_a_simulation_of_the_definition(samples, dimensions, ratio):
    states = np.random.default_rng(0).normal(size=(20_000, samples + 1, dimensions))
    covered = np.abs(states[:, 1:] - states[:, :1]).max(2).min(1) <= ratio
    assert exact_coverage(samples, dimensions, ratio) == pytest.approx(covered.mean(), abs=0.011)


def test_exact_coverage_at_astronomical_sizes_equals_a_sampled_expectation():
    z = np.random.default_rng(0).normal(size=(20_000, 100))
    sampled = -np.expm1(-1e32 * (ndtr(z + 1) - ndtr(z - 1)).prod(1)).mean()
    assert 0.2 < sampled < 0.8
    assert exact_coverage(1e32, 100, 1) == pytest.approx(sampled, abs=0.011)


@pytest.mark.parametrize(("dimensions", "ratio"), [(1, 1), (3, 1e-9), (500, 1), (2, 8), (100_000, 6)])
def test_one_sample_has_a_closed_form_even_when_it_is_tiny(dimensions, ratio):
    assert exact_coverage(1, dimensions, ratio) == pytest.approx(
        erf(ratio / 2) ** dimensions, rel=1e-6, abs=0
    )


def test_the_bounds_can_be_empty_where_coverage_is_nearly_certain():
    assert exact_coverage(1000, 4, 1) == pytest.approx(0.994, abs=0.001)
    assert printed_bound(1000, 4, 1) == corrected_bound(1000, 4, 1) == 0


@pytest.mark.parametrize(("bound", "factor"), [(printed_bound, 1), (corrected_bound, 0.5)])
def test_the_bounds_are_their_formulas_at_the_best_alpha(bound, factor):
    alpha, (n, d, ratio) = np.linspace(1, 6, 500_001), (100_000, 2, 0.5)
    cube = (ratio / np.sqrt(2 * np.pi)) ** d * np.exp(-factor * alpha**2 * d)
    formula = 1 - (1 - cube) ** n - np.exp(-factor * (alpha - 1) ** 2 * d)
    assert formula.max() > 0.5
    assert bound(n, d, ratio) == pytest.approx(formula.max(), abs=1e-7)


def test_the_corrected_bound_never_exceeds_the_truth():
    grid = np.ix_([1, 30, 1e4, 1e9], [1, 2, 8], [0.05, 1, 3, 50])
    bounds = corrected_bound(*grid)
    assert bounds.shape == (4, 3, 4)
    assert (bounds > 0.5).sum() > 10
    assert (bounds <= exact_coverage(*grid) + 1e-9).all()


def test_theorem_a_1_and_its_single_step_reading_equal_simulations():
    rng = np.random.default_rng(0)
    system, policy, expert = rng.normal(size=(3, 40_000, 10, 4))
    ours, theirs = np.linalg.norm(system + 2 * policy, axis=2), np.linalg.norm(expert, axis=2)
    assert paired_coverage(10, 4, 2) == pytest.approx((ours < theirs).any(1).mean(), abs=0.008)
    assert single_step_coverage(10, 4, 2) == pytest.approx((ours[:, 0] < theirs.max(1)).mean(), abs=0.008)


def test_without_policy_noise_the_learner_is_one_more_sample():
    samples = np.array([1, 2, 10, 1000])
    np.testing.assert_allclose(paired_coverage(samples, 7, 0), 1 - 0.5**samples)
    np.testing.assert_allclose(single_step_coverage(samples, 7, 0), samples / (samples + 1), rtol=1e-9)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("formula", FORMULAS)
def test_every_formula_is_a_rising_probability_at_any_size(formula):
    values = formula(*np.ix_([1, 1e6, 1e60, 1e300], [1, 60, 100_000], [1e-200, 1, 1e200]))
    assert ((values >= 0) & (values <= 1)).all()
    assert (np.diff(values, axis=0) > -1e-9).all()


@pytest.mark.parametrize("formula", FORMULAS)
def test_samples_needed_is_the_least_that_reaches_the_target(formula):
    needed = samples_needed(formula, [0.6, 0.9], 2, 0.7)
    assert (formula(needed, 2, 0.7) >= [0.6, 0.9]).all()
    assert (formula(needed - 1, 2, 0.7) < [0.6, 0.9]).all()


def test_samples_needed_at_the_extremes():
    assert samples_needed(exact_coverage, 0.9, [1, 5000], [20, 0.1]).tolist() == [1, np.inf]


def test_a_chance_that_underflows_still_counts():
    assert log_any_hit(1e300, -1000) == pytest.approx(np.log(1e300) - 1000)
    assert np.exp(log_any_hit(3, np.log(0.5))) == pytest.approx(0.875)
