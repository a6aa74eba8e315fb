from dataclasses import replace

import av
import gymnasium
import minari
import numpy as np
import pytest

import demoweigh
from demoweigh.data.frames import Stacks
from demoweigh.envs import atari
from demoweigh.envs.noisy_rollouts import scripted
from demoweigh.envs.rollouts import returns, run_episodes
from demoweigh.envs.simulator import Simulator
from demoweigh.envs.task import Task
from demoweigh.envs.video import record_video
from demoweigh.errors import InputError
from demoweigh.formats.minari import write

BREAKOUT = Task.named("ALE/Breakout-v5")
SHORT = {"max_num_frames_per_episode": 200}


def random_play(task, seed=0):
    rng = np.random.default_rng(seed)
    return lambda states: rng.integers(task.action_space.n, size=len(states))


def test_a_game_starts_with_three_black_frames_and_ends_with_its_last_life():
    simulator, act = Simulator(BREAKOUT, 1, np.random.default_rng(0)), random_play(BREAKOUT)
    assert simulator.states.reshape(4, -1).any(axis=1).tolist() == [False, False, False, True]
    lives = []
    while not (step := simulator.step(act([0])[:, None])).terminated[0]:
        lives.append(step.info["lives"][0])
    assert sorted(set(lives)) == [1, 2, 3, 4, 5]
    step = simulator.step(np.zeros((1, 1)))
    assert not step.real[0] and step.info["lives"][0] == 5


def test_stored_frames_give_back_exactly_the_stacks_that_were_acted_on(tmp_path):
    seen, act = [], random_play(BREAKOUT)
    played = run_episodes(BREAKOUT, lambda s: seen.append(s.copy()) or act(s), 3, copies=2, filmed=True)
    write(played, tmp_path / "set")
    loaded = demoweigh.load(tmp_path / "set")
    first, second, third = loaded.lengths
    seen = np.array(seen)
    expected = np.vstack([seen[:first, 0], seen[:second, 1], seen[first + 1 : first + 1 + third, 0]])
    assert np.array_equal(Stacks(loaded, 4, atari.FRAME).take(np.arange(loaded.steps)), expected)
    assert loaded.fingerprint == played.fingerprint and loaded.env["kwargs"] == BREAKOUT.kwargs
    official = minari.MinariDataset(tmp_path / "set" / "data")[0].observations
    assert np.array_equal(official[:-1].reshape(first, -1), seen[:first, 0, -atari.FRAME :])


def test_points_are_not_clipped():
    task = Task.named("ALE/Qbert-v5", max_num_frames_per_episode=1200)
    assert np.concatenate([e.rewards for e in run_episodes(task, random_play(task), 2)]).max() == 25


def test_the_id_sets_stickiness_and_every_option_is_stated():
    assert BREAKOUT.kwargs["repeat_action_probability"] == 0.25
    plain = Task.named("BreakoutNoFrameskip-v4")
    assert plain.kwargs == BREAKOUT.kwargs | {"repeat_action_probability": 0.0}
    accepted = set(atari.import_ale().AtariVectorEnv.__init__.__kwdefaults__)
    about_running = {"batch_size", "num_threads", "thread_affinity_offset", "autoreset_mode"}
    assert accepted - set(plain.kwargs) == about_running | {"continuous_action_threshold"}


@pytest.mark.parametrize(
    "option", [{"episodic_life": True}, {"frameskip": 0}, {"noop_max": 1.5}, {"maxpool": "no"}, {"mode": 1}]
)
def test_unusable_options_are_named(option):
    with pytest.raises(InputError, match=next(iter(option))):
        Task.named("ALE/Pong-v5", **option)


def test_demonstrations_prepared_otherwise_are_refused():
    data = demoweigh.collect("ALE/Pong-v5", episodes=1, env_options=SHORT)
    Task.named("ALE/Pong-v5", **SHORT).refuse_misfit(data, data.actions)
    for set_, task, message in [
        (
            data,
            Task.named("ALE/Pong-v5", maxpool=False, **SHORT),
            "maxpool=True, and this task has maxpool=False",
        ),
        (data, Task.named("PongNoFrameskip-v4", **SHORT), "repeat_action_probability=0.25"),
        (data, BREAKOUT, "recorded in Pong, not in Breakout"),
        (replace(data, env={"id": "ALE/Pong-v5"}), BREAKOUT, "how they were prepared"),
        (data, Task.named("CartPole-v1"), "0 state"),
    ]:
        with pytest.raises(InputError, match=message):
            task.refuse_misfit(set_, set_.actions)


def test_every_game_with_a_known_score_exists():
    specs = [spec for spec in gymnasium.registry.values() if spec.namespace == "ALE"]
    listed = (atari.resources.files("demoweigh.envs") / "atari_scores.csv").read_text().count("\n") - 1
    assert sum(top < bottom <= 84 for top, bottom in map(atari.score_rows, specs)) == listed


def test_pongs_score_changes_only_within_its_masked_rows():
    task = Task.named("ALE/Pong-v5", max_num_frames_per_episode=1600)
    [game] = run_episodes(task, random_play(task), 1, filmed=True)
    above_the_table = game.cameras["observations"].pixels[20:, :13]
    changing = np.flatnonzero(np.ptp(above_the_table, axis=0).any(axis=1))
    assert game.rewards.sum() < -3 and len(changing) and changing.max() < atari.score_rows(task.spec)[1]


def test_the_good_scripts_keep_the_ball_in_play():
    pong, breakout = (
        Task.named(f"ALE/{g}-v5", max_num_frames_per_episode=3000) for g in ("Pong", "Breakout")
    )
    assert returns(run_episodes(pong, scripted(pong), 1))[0] >= -1  # random play is 15 down by then
    assert returns(run_episodes(breakout, scripted(breakout), 1))[0] >= 15


def test_skills_that_do_not_exist_are_refused():
    with pytest.raises(InputError, match="Choose from good, slips, weak"):
        demoweigh.collect("ALE/Pong-v5", skill="best")
    with pytest.raises(InputError, match="no scripted demonstrator"):
        demoweigh.collect("ALE/Qbert-v5")


def test_a_video_shows_each_step(tmp_path):
    task = Task.named("ALE/Pong-v5", **SHORT)
    record_video(task, random_play(task), tmp_path / "game.mp4")
    with av.open(tmp_path / "game.mp4") as video:
        frames = list(video.decode())
    assert 35 < len(frames) < 55 and frames[0].width == 336
