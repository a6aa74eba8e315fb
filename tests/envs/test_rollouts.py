import gymnasium as gym
import numpy as np
import pytest

import tests.toy_tasks  # noqa: F401
from demoweigh import InputError
from demoweigh.envs import rollouts
from demoweigh.envs.rollouts import returns, run_episodes
from demoweigh.envs.task import Task


def still(states):
    return np.zeros((len(states), 1))


def test_no_step_crosses_episodes():
    played = run_episodes(Task.named("Counter-v0"), still, 23, copies=4)
    assert played.ids == tuple(map(str, range(23)))
    for episode in played:
        name, length = episode.states[0, 0], 5 if episode.states[0, 0] % 2 else 1
        assert episode.states.tolist() == [[name, step] for step in range(length)]
        assert episode.final_state.tolist() == [name, length]
        assert (episode.rewards.sum(), episode.success) == (length, length > 1)


def test_short_episodes_are_not_favoured():
    played = run_episodes(Task.named("Counter-v0", long=100), still, 64, copies=32)
    assert 0.35 < (played.lengths == 100).mean() < 0.65


@pytest.mark.parametrize(("long", "ending"), [(5, "terminated"), (6, "truncated")])
def test_termination_wins_over_a_time_out_on_the_same_step(long, ending):
    played = run_episodes(Task.named("Counter-v1", long=long), still, 10)
    assert {episode.ending for episode in played if len(episode) == 5} == {ending}


def test_seeds_and_purposes_share_no_starting_state():
    def names(seed, purpose):
        played = run_episodes(Task.named("Counter-v0"), still, 8, seed, purpose=purpose)
        return [episode.states[0, 0] for episode in played]

    assert names(0, "train") == names(0, "train")
    assert len({*names(0, "train"), *names(1, "train"), *names(0, "evaluate"), *names(1, "collect")}) == 32


def test_the_recorded_action_is_the_clipped_one():
    assert set(run_episodes(Task.named("Counter-v0"), lambda s: still(s) + 7, 3).actions.flat) == {1.0}


def test_an_actor_with_memory_hears_of_each_start():
    class Clock:
        time = np.zeros(2)

        def reset(self, starting):
            self.time = np.where(starting, 0, self.time)

        def __call__(self, states):
            self.time = self.time + 1
            return (self.time - 1) / 8

    played = run_episodes(Task.named("Counter-v0"), Clock(), 12, copies=2)
    assert (played.actions[:, 0] * 8).tolist() == played.states[:, 1].tolist()


def test_envpool_episodes_do_not_depend_on_when_other_copies_pause():
    task, actor = Task.named("Hopper-v4"), lambda states: np.tanh(states[:, :3])
    paused = run_episodes(task, actor, 5, copies=3)
    unpaused = run_episodes(task, actor, 5, copies=3, wrap=gym.vector.VectorWrapper)
    assert len(set(paused.lengths)) > 1
    assert paused.fingerprint == unpaused.fingerprint
    assert returns(paused).tolist() == returns(unpaused).tolist()


def test_an_episode_that_never_ends_is_refused(monkeypatch):
    monkeypatch.setattr(rollouts, "LONGEST_EPISODE", 20)
    with pytest.raises(InputError, match="max_episode_steps"):
        run_episodes(Task.named("Counter-v0", long=1000), still, 8)


def test_same_step_autoreset_is_refused():
    with pytest.raises(InputError, match="next-step"):
        run_episodes(Task.named("SameStep-v0"), still, 2)


def test_a_humanoid_feels_the_floor_and_is_paid_as_in_gymnasium():
    ours = run_episodes(Task.named("Humanoid-v4"), lambda states: np.zeros((len(states), 17)), 1).episodes[0]
    env = gym.make("Humanoid-v4")
    env.reset(seed=0)
    states, rewards, *_ = zip(*(env.step(np.zeros(17)) for _ in range(30)), strict=True)
    assert np.abs(ours.states[1:31, -84:]).mean() == pytest.approx(np.abs(states)[:, -84:].mean(), rel=0.3)
    assert ours.rewards[:30].mean() == pytest.approx(np.mean(rewards), abs=0.15)
