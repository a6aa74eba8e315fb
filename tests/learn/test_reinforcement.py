from dataclasses import replace

import numpy as np
import pytest

import tests.toy_tasks  # noqa: F401
from demoweigh.envs.rollouts import returns, run_episodes
from demoweigh.envs.simulator import Simulator
from demoweigh.envs.task import Task
from demoweigh.learn.experience import Scoreboard, flat, gather
from demoweigh.learn.reinforcement import Reinforcement
from demoweigh.learn.settings import configured

SMALL = {"architecture.hidden": [16], "critic_hidden": [16], "length": 32}


def trained(id, **changes):
    training = Reinforcement(Task.named(id), configured("ppo", changes=SMALL | changes))
    log = []
    while training.steps < training.config.steps:
        log.append(training.advance())
    return training, log


def test_a_time_out_is_not_an_ending_for_the_critic():
    training, _ = trained("Endless-v0", steps=100_000, discount=0.98)
    inputs = training.policy.inputs(np.zeros((1, 1), np.float32))
    assert training.state.agent.critic.values(inputs)[0] == pytest.approx(50, abs=1)


def test_ppo_finds_the_fastest_way():
    training, _ = trained("Finish-v0", steps=40_000, discount=0.98)
    assert returns(run_episodes(Task.named("Finish-v0"), training.policy, 50)).mean() > -11.5


def test_trpo_learns_discrete_actions_within_its_trust_region():
    training, log = trained(
        "Doors-v0", steps=2500, policy_step="trpo", copies=8, anneal=False, divergence=0.01
    )
    assert returns(run_episodes(Task.named("Doors-v0"), training.policy, 30)).mean() == 1
    assert 0.005 < max(row["divergence"] for row in log) <= 0.01
    assert training.state.seen.rows == training.steps == sum(row["episodes"] for row in log)


@pytest.fixture
def stretches():
    task, rng = Task.named("Counter-v0"), np.random.default_rng(0)
    policy = Reinforcement(task, configured("ppo", changes=SMALL)).policy
    policy = policy.having(replace(policy.learned, log_spread=np.full(1, 1.5, np.float32)))
    simulator = Simulator(task, 4, rng)
    return policy, [gather(simulator, policy, 7, rng) for _ in range(9)]


def test_real_rows_never_cross_episodes(stretches):
    for experience, _ in stretches[1]:
        follows = (np.diff(experience.states, axis=0) == [0, 1]).all(axis=-1)
        assert follows.tolist() == (experience.real == 1).tolist()


def test_the_density_is_of_the_drawn_action_and_the_task_gets_the_clipped_one(stretches):
    policy, parts = stretches
    drawn, sent = (np.concatenate([flat(getattr(e, name)) for e, _ in parts]) for name in ("drawn", "sent"))
    assert drawn.std() == pytest.approx(np.exp(1.5), rel=0.15)
    assert sent == pytest.approx(np.clip(policy.action_scale.undo(drawn), -1, 1))


def test_returns_add_up_across_stretches(stretches):
    scoreboard = Scoreboard(4)
    for experience, rewards in stretches[1]:
        lengths = experience.states[1:, :, 1][experience.terminated == 1]
        expected = {"return": lengths.mean(), "length": lengths.mean(), "episodes": len(lengths)}
        assert scoreboard.record(experience, rewards) == pytest.approx(expected)
