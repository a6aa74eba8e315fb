import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from demoweigh.envs.noisy_rollouts import noisy_episodes
from demoweigh.envs.pmobstacle import CENTRE, GOAL, RADIUS, distance, shove
from demoweigh.envs.task import Task
from demoweigh.errors import InputError


def success(dataset):
    return 100 * np.mean([episode.success for episode in dataset])


@pytest.mark.filterwarnings("ignore:.*Box action space")
@pytest.mark.parametrize("starts", ["corner", "anywhere"])
def test_passes_gymnasiums_checker(starts):
    check_env(gymnasium.make("PMObstacle-v0", system_noise=0.02, starts=starts).unwrapped)


@pytest.mark.parametrize(
    ("action", "position", "reward", "terminated"),
    [
        ((1, 0), (0.14, 0.1), 0, False),
        ((-5, 30), (0.0, 1.0), 0, False),
        ((10, 10), (0.5, 0.5), 0, True),
        ((20, 20), (0.9, 0.9), 1, True),
    ],
)
def test_one_step(action, position, reward, terminated):
    env = gymnasium.make("PMObstacle-v0")
    env.reset(seed=0)
    state, paid, ended, truncated, info = env.step(np.float32(action))
    np.testing.assert_allclose(state, position, atol=1e-6)
    assert (paid, ended, truncated, info["is_success"]) == (reward, terminated, False, bool(reward))


def test_a_shove_stops_short_of_the_disc():
    moved = shove(np.array([[0.3, 0.5], [0.3, 0.5]]), np.array([[0.15, 0.0], [0.0, 0.15]]))
    np.testing.assert_allclose(moved, [[0.39, 0.5], [0.3, 0.65]])


def test_the_native_vector_task_equals_copies_of_the_single_one():
    native, copies = (gymnasium.make_vec("PMObstacle-v0", 6, mode) for mode in ("vector_entry_point", "sync"))
    np.testing.assert_array_equal(native.reset(seed=0)[0], copies.reset(seed=0)[0])
    actions = np.random.default_rng(0).normal(size=(450, 6, 2)) + np.linspace(-1, 1, 6)[:, None]
    endings = np.zeros(2)
    for step in actions:
        ours, theirs = native.step(step)[:4], copies.step(step)[:4]
        np.testing.assert_array_equal(np.column_stack(ours), np.column_stack(theirs))
        endings += np.sum(ours[2:], axis=1)
    assert endings.all()


@pytest.mark.parametrize(("noise", "published"), [(0.01, 100), (0.02, 100), (0.03, 99), (0.04, 96)])
def test_the_script_is_within_two_points_of_the_papers(noise, published):
    episodes = noisy_episodes(Task.named("PMObstacle-v0"), None, 4000, system_noise=noise)
    assert success(episodes) == pytest.approx(published, abs=2)


def test_the_script_passes_on_either_side():
    episodes = noisy_episodes(Task.named("PMObstacle-v0"), None, 400)
    above = [episode.states[10, 1] > episode.states[10, 0] for episode in episodes]
    assert np.mean(above) == pytest.approx(0.5, abs=0.08)
    assert np.linalg.norm(episodes.actions, axis=1).max() == pytest.approx(1, abs=1e-5)


def test_the_script_succeeds_from_anywhere():
    episodes = noisy_episodes(Task.named("PMObstacle-v0", starts="anywhere"), None, 1500)
    starts = np.array([episode.states[0] for episode in episodes])
    assert success(episodes) == 100
    assert starts.std(axis=0).min() > 0.25
    assert distance(starts, CENTRE).min() > RADIUS
    assert distance(starts, GOAL).min() > 0.19


def test_listed_starts_are_taken_in_order():
    starts = [[0.1, 0.9], [0.9, 0.1], [0.2, 0.2]]
    env = gymnasium.make("PMObstacle-v0", starts=starts)
    np.testing.assert_allclose([env.reset()[0] for _ in range(4)], [*starts, starts[0]], atol=1e-6)
    episodes = noisy_episodes(Task.named("PMObstacle-v0", starts=starts), None, 3)
    np.testing.assert_allclose([episode.states[0] for episode in episodes], starts, atol=1e-6)


@pytest.mark.parametrize("starts", ["middle", [], [[0.5, 0.5]], [[2, 0]], [0.1, 0.1], [[np.nan, 0]]])
def test_impossible_starts_are_refused(starts):
    with pytest.raises(InputError, match="starts must be"):
        gymnasium.make("PMObstacle-v0", starts=starts)
