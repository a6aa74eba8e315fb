import gymnasium
import numpy as np
import pytest

from demoweigh.envs.noisy_rollouts import noisy_episodes
from demoweigh.envs.rollouts import run_episodes
from demoweigh.envs.task import Task
from demoweigh.errors import InputError


class Echo(gymnasium.Env):
    """Observes the action that was executed."""

    observation_space = action_space = gymnasium.spaces.Box(-1, 1, (2,), np.float32)

    def reset(self, *, seed=None, options=None):
        return np.zeros(2, np.float32), {}

    def step(self, action):
        return action, 0.0, False, False, {}


gymnasium.register("NoiseEcho-v0", Echo, max_episode_steps=100)


def still(states):
    return np.zeros((len(states), 2))


def executed(dataset):
    return np.concatenate([[*episode.states[1:], episode.final_state] for episode in dataset])


def test_system_noise_is_executed_and_not_recorded():
    episodes = noisy_episodes(Task.named("NoiseEcho-v0"), still, 16, system_noise=0.1)
    assert not episodes.actions.any()
    assert executed(episodes).std() == pytest.approx(0.1, rel=0.05)


def test_policy_noise_is_executed_and_recorded():
    episodes = noisy_episodes(Task.named("NoiseEcho-v0"), still, 16, policy_noise=0.1)
    np.testing.assert_array_equal(episodes.actions, executed(episodes))
    assert episodes.actions.std() == pytest.approx(0.1, rel=0.05)


def test_the_two_noises_are_independent_and_stay_in_bounds():
    task = Task.named("NoiseEcho-v0")
    both = noisy_episodes(task, still, 16, system_noise=0.1, policy_noise=0.1)
    assert executed(both).std() == pytest.approx(0.1 * np.sqrt(2), rel=0.05)
    assert np.abs(executed(noisy_episodes(task, still, 1, system_noise=5))).max() == 1


@pytest.mark.parametrize(("kind", "action_spread"), [("system_noise", 0.0), ("policy_noise", 0.05)])
def test_both_noises_move_pmobstacle_by_the_stated_distance(kind, action_spread):
    task = Task.named("PMObstacle-v0", starts=[[0.2, 0.2]])
    episodes = noisy_episodes(task, still, 20, **{kind: 0.002})
    moves = executed(episodes) - episodes.states
    assert moves.std() == pytest.approx(0.002, rel=0.05)
    assert episodes.actions.std() == pytest.approx(action_spread, rel=0.05)


def test_no_noise_equals_the_clean_run_and_seeds_repeat():
    task = Task.named("Pendulum-v1")

    def brake(states):
        return -states[:, 2:]

    def run(seed, **noise):
        return noisy_episodes(task, brake, 1, seed, **noise).fingerprint

    assert (
        run(3, system_noise=0, policy_noise=0)
        == run_episodes(task, brake, 1, 3, purpose="collect").fingerprint
    )
    assert run(3, system_noise=0.1) == run(3, system_noise=0.1) != run(3)


@pytest.mark.parametrize(
    ("task", "noise", "message"),
    [
        ("PMObstacle-v0", {"system_noise": -0.1}, "System noise .* 0 or more"),
        ("PMObstacle-v0", {"policy_noise": float("nan")}, "Policy noise .* 0 or more"),
        ("CartPole-v1", {"policy_noise": 0.1}, "needs continuous actions"),
        ("Pendulum-v1", {}, "no scripted demonstrator"),
    ],
)
def test_refusals(task, noise, message):
    with pytest.raises(InputError, match=message):
        noisy_episodes(Task.named(task), None, 1, **noise)
