import envpool
import gymnasium
import numpy as np
import pytest

from demoweigh.envs.pool import make_pool

LONE_ROBOTS = ["Ant-v4", "HalfCheetah-v5", "Hopper-v4", "Humanoid-v5", "InvertedPendulum-v5", "Walker2d-v5"]


@pytest.mark.parametrize("id", [*LONE_ROBOTS, "Pusher-v5", "Reacher-v5"])
def test_a_pool_moves_exactly_as_envpools_own(id):
    ours = make_pool(gymnasium.spec(id), [3, 8], 1)
    stock = envpool.make_gymnasium(id, num_envs=2, num_threads=1, env_seed=[3, 8])
    assert (ours.config["base_path"] != stock.config["base_path"]) == (id in LONE_ROBOTS)
    np.testing.assert_array_equal(ours.reset()[0], stock.reset()[0])
    for actions in np.random.default_rng(0).uniform(-1, 1, (200, 2, *stock.action_space.shape)):
        for mine, theirs in zip(ours.step(actions)[:4], stock.step(actions)[:4], strict=True):
            np.testing.assert_array_equal(mine, theirs)
