import numpy as np
import pytest

from demoweigh.learn.weighting import WeightingConfig, cut_at_median, log_weight, step_weights


@pytest.mark.parametrize(
    ("beta", "first", "exponent"), [(1, False, 1 / 2), (2, True, 1 / 2), (2, False, 1 / 3), (0, True, 1)]
)
def test_the_papers_formula(beta, first, exponent):
    agent_probability, density = 0.2, 0.6
    logit = np.log((1 - agent_probability) / agent_probability)
    weight = np.exp(log_weight(logit, np.log(density), beta, first))
    assert weight == pytest.approx(((1 / agent_probability - 1) * density) ** exponent)


def test_logits_are_cut_at_the_median_of_the_steps_in_use():
    logit, prior = np.array([-3.0, 1, 5, 9, 9]), np.array([1.0, 1, 4, 0, 0])
    assert cut_at_median(logit, prior).tolist() == [-3, 1, 1, 1, 1]


@pytest.mark.parametrize("rounds", [5000, 500])
def test_the_papers_schedule_scales_with_the_run(rounds):
    due = [WeightingConfig(times=8, until=0.08).due(done / rounds) for done in range(rounds + 1)]
    assert ((np.flatnonzero(np.diff(due)) + 1) * 5000 / rounds).tolist() == list(range(50, 401, 50))


@pytest.mark.parametrize("normalise", [True, False])
def test_extreme_logits_stay_finite(normalise):
    config = WeightingConfig(normalise=normalise, window=1)
    weights = step_weights(np.float32([100, -100, 0, 1e4]), np.ones(4), np.array([0, 4]), config)
    assert np.isfinite(weights.astype(np.float32)).all()
    assert weights[1] <= weights[2] <= weights[0]


def test_normalised_weights_ignore_units_and_keep_dropped_steps_dropped():
    logs, prior, offsets = np.linspace(-9, 9, 200), np.repeat([2.0, 0], 100), np.array([0, 200])
    weights = step_weights(logs, prior, offsets, WeightingConfig(cap=3))
    assert weights == pytest.approx(step_weights(logs + 50, prior, offsets, WeightingConfig(cap=3)))
    assert (weights.mean(), weights[100:].max(), weights[99] / weights[0]) == pytest.approx((1, 0, 9))


def test_the_window_stays_inside_an_episode():
    logs, config = np.log([1, 1, 1, 4, 4, 4]), WeightingConfig(window=5, normalise=False)
    assert step_weights(logs, np.ones(6), np.array([0, 3, 6]), config) == pytest.approx(np.exp(logs))
