import json

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import demoweigh
from demoweigh import Dataset
from demoweigh.quality import neighbourhoods
from demoweigh.quality.features import features_of
from demoweigh.quality.metrics import measure

RNG = np.random.default_rng(0)
STATES = RNG.normal(size=(12, 80, 2)).cumsum(axis=1)
ACTIONS = STATES + RNG.normal(size=STATES.shape) * [0.2, 2]
EPISODE = np.repeat(np.arange(12), 80)


def brute_force(dataset, radius, allowed=True):
    """Cluster sizes [N] and squared residuals [N, action width]."""
    features = features_of(dataset)
    near = (cdist(features.states, features.states) <= radius) & allowed
    with np.errstate(invalid="ignore"):
        return near.sum(axis=1), (features.actions - near @ features.actions / near.sum(axis=1)[:, None]) ** 2


def test_the_pusht_answer_from_scipy(real_data):
    metrics = measure(demoweigh.load(real_data / "zarr-pusht", state=["state"], action=["action"]))
    assert metrics.action_variance == pytest.approx(0.0080729, abs=5e-8)
    assert metrics.cluster_size == pytest.approx(26.138, abs=5e-4)
    assert metrics.state_similarity == pytest.approx(0.0010190, abs=5e-8)


def test_every_level_agrees_with_brute_force():
    dataset = Dataset.from_arrays(STATES, ACTIONS)
    metrics, (sizes, squares) = measure(dataset), brute_force(dataset, 0.2)
    assert metrics.action_variance == pytest.approx(squares.mean())
    assert metrics.state_similarity == pytest.approx(sizes.mean() / 960)
    assert list(metrics.action_variance_by_dimension.values()) == pytest.approx(squares.mean(axis=0))
    assert [e.action_variance for e in metrics.episodes] == pytest.approx(
        squares.reshape(12, -1).mean(axis=1)
    )
    np.testing.assert_allclose(metrics.steps.action_variance, squares.mean(axis=1), atol=1e-12)
    assert (metrics.horizon.mean, metrics.horizon.std, metrics.sampling, metrics.tasks) == (80, 0, None, ())


def test_other_episodes_agree_with_brute_force_at_a_radius_that_covers_most_steps():
    dataset = Dataset.from_arrays(STATES, ACTIONS)
    metrics, others = measure(dataset), EPISODE[:, None] != EPISODE
    sizes, squares = brute_force(dataset, metrics.other_episodes.radius, others)
    np.testing.assert_allclose(metrics.steps.other_action_variance, squares.mean(axis=1))
    assert metrics.other_episodes.action_variance == pytest.approx(np.nanmean(squares))
    assert metrics.other_episodes.covered == pytest.approx((sizes > 0).mean())
    assert 0.7 < (sizes >= 5).mean() < 0.9


@pytest.mark.parametrize("states", [STATES[:1], STATES[:2] + np.array([0, 1000])[:, None, None]])
def test_without_neighbours_the_variance_is_undefined_and_not_zero(states):
    metrics = measure(Dataset.from_arrays(states, ACTIONS[: len(states)]))
    assert metrics.other_episodes.action_variance is None
    assert metrics.episodes[0].other_action_variance is None


def test_tasks_are_measured_apart():
    dataset = Dataset.from_arrays(STATES, ACTIONS, tasks=["push"] * 4 + ["lift"] * 8)
    metrics, pushing = measure(dataset), EPISODE < 4
    sizes, squares = brute_force(dataset, 0.2, pushing[:, None] == pushing)
    lift, push = metrics.tasks
    assert (lift.task, lift.episodes, push.steps) == ("lift", 8, 320)
    assert push.action_variance == pytest.approx(squares[pushing].mean())
    assert lift.state_similarity == pytest.approx(sizes[~pushing].mean() / 640)


def test_a_sample_is_within_its_errors_and_ignores_episode_order(monkeypatch):
    exact = measure(Dataset.from_arrays(STATES, ACTIONS))
    monkeypatch.setattr(neighbourhoods, "EXACT_STEPS", 500)
    monkeypatch.setattr(neighbourhoods, "SAMPLED_STEPS", 300)
    sampled, backward = (measure(Dataset.from_arrays(STATES[::way], ACTIONS[::way])) for way in (1, -1))
    expected_error = exact.steps.action_variance.std() * np.sqrt(1 / 300 - 1 / 960)
    assert sampled.sampling.action_variance_error == pytest.approx(expected_error, rel=0.3)
    assert 0 < abs(sampled.action_variance - exact.action_variance) < 3 * expected_error
    assert (
        abs(sampled.state_similarity - exact.state_similarity) < 3 * sampled.sampling.state_similarity_error
    )
    assert backward.action_variance == pytest.approx(sampled.action_variance)
    assert backward.other_episodes.action_variance == pytest.approx(sampled.other_episodes.action_variance)


def test_coin_flips_in_one_state_have_all_the_variance():
    metrics = measure(Dataset.from_arrays(np.ones((4, 50, 2)), RNG.integers(2, size=(4, 50, 1))))
    assert metrics.action_variance_by_dimension == {"action[0]": pytest.approx(1)}
    assert (metrics.action_variance, metrics.state_similarity) == (pytest.approx(1), 1)


def test_an_episode_of_nans_is_skipped_and_changes_nothing():
    states = STATES.copy()
    states[0] = np.nan
    spoilt, clean = (
        measure(Dataset.from_arrays(states, ACTIONS)),
        measure(Dataset.from_arrays(STATES[1:], ACTIONS[1:])),
    )
    assert (spoilt.skipped_steps, spoilt.episodes[0].action_variance) == (80, None)
    assert spoilt.action_variance == pytest.approx(clean.action_variance)
    assert spoilt.other_episodes.radius == clean.other_episodes.radius


@pytest.mark.parametrize("states", [[[0.0, 1.0]], [[np.nan, 1.0], [1.0, np.nan]], [[np.nan, np.inf]] * 3])
def test_the_smallest_and_emptiest_sets_still_give_strict_json(states):
    summary = measure(Dataset.from_arrays(np.array(states), np.ones((len(states), 1)))).summary()
    assert json.loads(json.dumps(summary, allow_nan=False))["action_variance"] == (
        0 if len(states) == 1 else None
    )
