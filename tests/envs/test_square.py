import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy.spatial.transform import Rotation

from demoweigh.envs.noisy_rollouts import noisy_episodes
from demoweigh.envs.square_script import SquareScript
from demoweigh.envs.square_simulator import plain_square, seeded_reset
from demoweigh.envs.task import Task

SHARED_OBSERVATIONS = "robot0_eef_pos robot0_eef_quat robot0_gripper_qpos SquareNut_pos SquareNut_quat"


@pytest.fixture(scope="module")
def square():
    return gymnasium.make("Square-v0").unwrapped


def test_passes_gymnasiums_checker(square):
    check_env(square)


def test_a_whole_episode_equals_plain_robosuite(square):
    square.reset(seed=1)
    square.step(np.ones(7))  # whatever came before must leave no trace
    plain, script = plain_square(), SquareScript(0)
    seeded_reset(plain, 5)
    square.simulator.reset(5)
    state, success = square.observe(), False
    for _ in range(400):
        action = script(state[None])[0].astype(np.float64)
        state, _, success, _, _ = square.step(action)
        theirs, reward, _, _ = plain.step(action)
        np.testing.assert_allclose(square.simulator.data.qpos[:16], plain.sim.data.qpos[:16], atol=1e-8)
        np.testing.assert_allclose(
            state[:16], np.concatenate([theirs[key] for key in SHARED_OBSERVATIONS.split()]), atol=1e-6
        )
        assert success == bool(reward)
        if success:
            break
    assert success


def test_the_nut_is_also_given_in_the_hands_frame(square):
    state = square.reset(seed=2)[0]
    hand = Rotation.from_quat(state[3:7])
    np.testing.assert_allclose(hand.apply(state[16:19]) + state[:3], state[9:12], atol=1e-6)
    assert (hand * Rotation.from_quat(state[19:])).approx_equal(Rotation.from_quat(state[12:16]), atol=1e-5)


def test_a_reset_leaves_numpys_global_generator_alone(square):
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    assert not np.array_equal(square.reset(seed=0)[0], square.reset(seed=1)[0])
    np.testing.assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002


def test_system_noise_reaches_only_the_displacement(monkeypatch):
    square, sent = gymnasium.make("Square-v0", system_noise=0.2).unwrapped, []
    square.reset(seed=0)
    monkeypatch.setattr(square.simulator, "step", lambda action: bool(sent.append(action)))
    for _ in range(2000):
        square.step(np.zeros(7))
    np.testing.assert_allclose(np.std(sent, axis=0), [0.2, 0.2, 0.2, 0, 0, 0, 0], rtol=0.06)


def test_the_script_succeeds_within_its_speed_limits():
    episodes = noisy_episodes(Task.named("Square-v0"), None, 5)
    assert all(episode.success for episode in episodes)
    assert np.linalg.norm(episodes.actions[:, :3], axis=1).max() == pytest.approx(0.02 / 0.05)
    assert np.linalg.norm(episodes.actions[:, 3:6], axis=1).max() == pytest.approx(0.25 / 0.5)


def test_policy_noise_is_in_metres_and_spares_the_grasp():
    actions = noisy_episodes(Task.named("Square-v0"), None, 1, policy_noise=0.01).actions
    closing = np.argmax(actions[:, 6] > 0)
    assert set(actions[:, 6]) == {-1, 1}
    assert np.diff(actions[:25, :3], axis=0).std() / np.sqrt(2) == pytest.approx(0.01 / 0.05, rel=0.3)
    assert np.diff(actions[closing : closing + 20, :3], axis=0).std() < 0.05
