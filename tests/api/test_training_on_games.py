from dataclasses import replace

import numpy as np
import pytest

import demoweigh
from demoweigh.data.frames import Frames
from demoweigh.data.weights import Weights
from demoweigh.envs.task import Task
from demoweigh.errors import InputError
from demoweigh.learn.adversarial import Adversarial
from demoweigh.learn.settings import configured

PONG, SHORT = "ALE/Pong-v5", {"max_num_frames_per_episode": 600}
NETWORK = {"architecture.channels": [4, 8, 8], "architecture.hidden": [32]}
ROUND = NETWORK | {"copies": 4, "length": 32}
ADVERSARIAL = ROUND | {"start.steps": 0, "agent.minibatches": 2, "discriminator.minibatches": 2}


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    folder = tmp_path_factory.mktemp("games") / "pong"
    demoweigh.collect(PONG, episodes=4, out=folder, env_options=SHORT)
    return folder


def test_a_clone_takes_its_game_from_the_set_and_fits_the_script(played, tmp_path):
    run = demoweigh.train(
        "bc",
        played,
        out=tmp_path / "run",
        steps=250,
        settings=NETWORK | {"learning_rate": 3e-3, "batch_size": 32, "jitter": 0},
    )
    episode, policy = demoweigh.load(played).episodes[0], demoweigh.load_policy(run)
    frames = np.array(list(episode.cameras["observations"].frames(range(len(episode)))))[..., 0]
    stacks = np.array([frames[t - 3 : t + 1] for t in range(3, len(frames))])
    due = episode.actions[3:, 0]
    assert (policy(stacks) == due).mean() > (due == 0).mean() + 0.05
    assert policy(stacks[50]) == policy(stacks)[50]
    rescored = stacks.copy()
    rescored[:, :, :10] = 255
    assert (policy(rescored) == policy(stacks)).all()
    assert policy.learned.network.background.max() == policy.state_scale.centre.max()  # it never decays
    assert 130 < demoweigh.evaluate(run, 1).mean_length <= 150
    with pytest.raises(InputError, match="uint8 frames"):
        policy(stacks / 255)


def test_wgail_2iwil_and_ppo_run_on_pixels(played, tmp_path):
    common = {"env": PONG, "env_options": SHORT, "steps": 250}
    learned = demoweigh.train("wgail", played, out=tmp_path / "wgail", settings=ADVERSARIAL, **common)
    assert Weights.load(learned.path).values.std() > 0
    (tmp_path / "labels.csv").write_text("episode,quality\n0,1\n1,0.25\n")
    labelled = demoweigh.train(
        "2iwil",
        played,
        out=tmp_path / "2iwil",
        labels=tmp_path / "labels.csv",
        settings=ADVERSARIAL,
        **common,
    )
    weights = Weights.load(labelled.path).by_episode()
    assert weights["0"].mean() == pytest.approx(4 * weights["1"].mean())
    rewarded = demoweigh.train("ppo", out=tmp_path / "ppo", settings=ROUND, **common)
    assert (
        rewarded.log[0]["entropy"] == pytest.approx(np.log(6), abs=0.01) and rewarded.log[0]["divergence"] > 0
    )


def test_the_policys_own_recorded_play_cannot_be_told_from_its_live_play(played, tmp_path):
    """The discriminator sees whole frames, and is judged on new steps. A one-pixel shift is the control."""
    task = Task.named(PONG, **SHORT)
    config = configured("gail", changes=ADVERSARIAL | {"motion_only": False}, game=True)
    run = demoweigh.train("bc", played, out=tmp_path / "run", steps=1, settings=NETWORK)
    for seed in (0, 1):
        demoweigh.collect(policy=run, episodes=8, seed=seed, out=tmp_path / str(seed))
    recorded, held_out = (demoweigh.load(tmp_path / str(seed)) for seed in (0, 1))

    def accuracy(shown, unseen):
        training = Adversarial(shown, task, config, start=run.policy)
        frozen = training.state.agent
        for _ in range(12):
            training.advance()
            training.state = training.state._replace(agent=frozen)
        network = training.state.discriminator.parameters

        def logits(dataset):
            steps = Adversarial(dataset, task, config, start=run.policy)._shown
            return steps.over_all(lambda rows: network(steps.rows(rows)))[:, 0]

        return np.mean(logits(unseen)[:, None] > logits(live))

    def shifted(dataset):
        def film(episode):
            frames = np.array(list(episode.cameras["observations"].frames([*range(len(episode)), -1])))
            return {"observations": Frames(np.roll(frames[..., 0], 1, axis=1))}

        return replace(dataset, episodes=tuple(replace(e, cameras=film(e)) for e in dataset))

    live = demoweigh.collect(policy=run, episodes=8, seed=2)
    assert accuracy(recorded, held_out) == pytest.approx(0.5, abs=0.07)
    assert accuracy(shifted(recorded), shifted(held_out)) > 0.95


def test_settings_of_the_other_kind_of_task_are_refused():
    with pytest.raises(InputError, match="policy_step names no"):
        configured("gail", changes={"policy_step": "trpo"}, game=True)
    with pytest.raises(InputError, match="channels names no"):
        configured("bc", changes={"channels": "8,8,8"})
    with pytest.raises(InputError, match="takes 3 whole numbers"):
        configured("bc", changes={"channels": "8,8"}, game=True)
