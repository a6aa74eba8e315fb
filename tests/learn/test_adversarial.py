import jax
import numpy as np
import pytest

import tests.toy_tasks  # noqa: F401
from demoweigh import Dataset
from demoweigh.envs.rollouts import run_episodes
from demoweigh.envs.task import Task
from demoweigh.learn.adversarial import Adversarial
from demoweigh.learn.confidence import filled_confidence
from demoweigh.learn.discriminator import features, imitation_reward, logits
from demoweigh.learn.settings import configured

SMALL = {"architecture.hidden": [16], "critic_hidden": [16], "discriminator.hidden": [16], "length": 32}
FINISH, BALANCE = Task.named("Finish-v0"), Task.named("Balance-v0")


def demonstrations(task, act, noise, episodes=20):
    rng = np.random.default_rng(0)
    return run_episodes(task, lambda s: act(s) + rng.normal(0, noise, s.shape), episodes, purpose="collect")


def hurried():
    return demonstrations(FINISH, lambda states: 0.5, 0.4)


def trained(data, task, changes, **weighting):
    training = Adversarial(data, task, configured("gail", changes=SMALL | changes), **weighting)
    log = []
    while training.steps < training.config.steps:
        log.append(training.advance())
    return training, log


def length(task, training):
    return run_episodes(task, training.policy, 50).lengths.mean()


def test_the_default_learns_from_an_expert_who_ends_early_where_a_positive_reward_lingers():
    data, changes = hurried(), {"steps": 150_000, "start.steps": 0}
    default, _ = trained(data, FINISH, changes, learn_weights=True)
    lingering, _ = trained(data, FINISH, changes | {"endings": "avoid"}, learn_weights=True)
    assert default.imitates_endings
    assert length(FINISH, default) < 1.25 * data.lengths.mean()
    assert length(FINISH, lingering) > 1.5 * data.lengths.mean()


def test_the_default_learns_from_an_expert_who_survives():
    data = demonstrations(BALANCE, lambda states: -5 * states, 0.2)
    training, log = trained(data, BALANCE, {"steps": 60_000, "start.steps": 0}, learn_weights=True)
    assert not training.imitates_endings
    assert log[0]["length"] < 20 < 58 < length(BALANCE, training)


def test_the_tasks_reward_changes_nothing_but_the_log():
    runs = [
        trained(
            hurried(), Task.named("Finish-v0", pay=pay), {"steps": 4000, "start.steps": 0}, learn_weights=True
        )
        for pay in (1.0, -3.0)
    ]
    assert runs[0][1][-1]["return"] == pytest.approx(runs[1][1][-1]["return"] / -3)
    assert jax.tree.all(jax.tree.map(np.array_equal, runs[0][0].state, runs[1][0].state))


def test_clean_steps_outweigh_corrupted_ones_and_the_weights_then_freeze():
    clean, sloppy = (demonstrations(BALANCE, lambda states: -5 * states, noise) for noise in (0.1, 0.7))
    data = Dataset.from_arrays(
        *([getattr(e, key) for e in (*clean, *sloppy)] for key in ("states", "actions"))
    )
    training, log = trained(
        data, BALANCE, {"steps": 30_000, "start.steps": 250, "until": 0.5}, learn_weights=True
    )
    assert training.weights[: clean.steps].mean() > 1.3 * training.weights[clean.steps :].mean()
    assert len({row["effective_share"] for row in log[16:]}) == 1


def test_cut_logits_keep_a_stretch_that_the_agent_never_reaches_from_gaining_weight():
    steady, rng = demonstrations(BALANCE, lambda states: -5 * states, 0.2), np.random.default_rng(1)
    stuck = 5 + rng.normal(0, 0.05, (200, 1)), rng.normal(0, 0.2, (200, 1))
    data = Dataset.from_arrays(
        [*(e.states for e in steady), stuck[0]], [*(e.actions for e in steady), stuck[1]]
    )

    def gain(cut):
        changes = {"steps": 15_000, "start.steps": 500, "until": 1, "cut_logits": cut}
        weights = trained(data, BALANCE, changes, learn_weights=True)[0].weights
        return weights[steady.steps :].mean() / weights[: steady.steps].mean()

    assert gain(cut=True) < 1.5 < 2.5 < gain(cut=False)


def test_a_positive_logit_means_demonstration():
    data = hurried()
    training, _ = trained(data, FINISH, {"steps": 30_000, "start.steps": 0, "constant_reward": True})
    rows = features(training.policy, np.full((2, 1), 0.5), np.array([[0.5], [-0.9]]), np.zeros(2))
    like, unlike = logits(training.state.discriminator.parameters, rows)
    assert like > 0 > unlike
    rewards = np.asarray(imitation_reward(np.array([100.0, -100, 0, 0]), np.array([0, 0, 0, 1]), 0.9))
    assert rewards == pytest.approx([100, 0, np.log(2), 10 * np.log(2)])


def test_the_policys_own_episodes_cannot_be_told_from_its_rollouts():
    """Scaling or clipping that differed between the two sides would give the discriminator an easy win."""
    config = configured("gail", changes=SMALL | {"start.steps": 0, "anchor": 0, "endings": "avoid"})
    policy = Adversarial(demonstrations(BALANCE, lambda states: 1.0, 2.0), BALANCE, config).policy
    own = run_episodes(BALANCE, policy.sampling(np.random.default_rng(1)), 500)
    assert (np.abs(own.actions) == 1).mean() > 0.2
    training = Adversarial(own, BALANCE, config, start=policy)
    frozen = training.state.agent
    for _ in range(40):
        loss = training.advance()["discriminator_loss"]
        training.state = training.state._replace(agent=frozen)
    assert loss == pytest.approx(2 * np.log(2), abs=0.01)


@pytest.mark.parametrize("low", [0.1, 0.6])
def test_confidence_is_spread_step_by_step(low):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(2000, 2)).astype(np.float32) + np.repeat([[3], [-3]], 1000, axis=0).astype(
        np.float32
    )
    truth = np.repeat([0.8, low], 1000)
    filled = filled_confidence(rows, np.where(np.arange(2000) % 5, np.nan, truth), rng)
    assert filled[::5].tolist() == truth[::5].tolist()
    assert filled.reshape(2, -1).mean(axis=1) == pytest.approx([0.8, low], abs=0.05)
