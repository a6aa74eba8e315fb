import csv
import sys

import gymnasium
import pytest

from demoweigh.api.studying import study
from demoweigh.envs.noisy_rollouts import noisy_episodes
from demoweigh.envs.task import Task
from demoweigh.learn.cloning import CloningConfig, clone
from demoweigh.learn.policy import Architecture
from demoweigh.learn.storage import save_policy

TASK = """
import gymnasium, numpy as np

class Homing(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-9, 9, (1,))
    action_space = gymnasium.spaces.Box(-2, 2, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.uniform(-1, 1, 1).astype(np.float32)
        return self.x, {}

    def step(self, action):
        self.x = self.x + action
        return self.x, -abs(float(self.x[0])), False, False, {}

gymnasium.register("Homing-v0", Homing, max_episode_steps=5)

def expert(state):
    return -state
"""
FILE = """
task = "homing:Homing-v0"
demonstrator = "homing:expert"
episodes = 20
system_noise = [0, 0.3]
seeds = 2
evaluation_episodes = 40

[training]
hidden = [64, 64]
updates = 500
"""


@pytest.fixture
def own_study(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    sys.modules.pop("homing", None)
    gymnasium.registry.pop("Homing-v0", None)
    (tmp_path / "homing.py").write_text(TASK)
    (tmp_path / "mine.toml").write_text(FILE)
    return tmp_path / "mine.toml"


def test_a_users_own_task_and_demonstrator(cli, own_study, tmp_path):
    out = tmp_path / "out"
    outcome = cli("study", own_study, "--out", out, "--workers", 2)
    assert outcome.status == 0
    assert outcome.out == (out / "study.md").read_text()
    assert "Mean return" in outcome.out
    assert outcome.out.splitlines()[-1].startswith("Collect 20 episodes")
    assert (out / "study.png").read_bytes().startswith(b"\x89PNG")
    means = [float(line["mean"]) for line in csv.DictReader((out / "study.csv").read_text().splitlines())]
    five_shoves = -5 * 0.3 * (2 / 3.1416) ** 0.5
    assert means == pytest.approx([0, five_shoves] * 3, abs=0.15)

    saved = {path: path.stat().st_mtime_ns for path in (out / "cells").iterdir()}
    assert cli("study", own_study, "--out", out).out == outcome.out
    assert {path: path.stat().st_mtime_ns for path in (out / "cells").iterdir()} == saved

    (tmp_path / "homing.py").write_text(TASK.replace("return -state", "return [0, 0]"))
    changed = cli("study", own_study, "--out", out, "--workers", 1)
    assert changed.status == 1
    assert "homing:expert gave 2 action values" in changed.out


def test_a_demonstrator_with_a_memory_is_told_when_episodes_begin(own_study, tmp_path):
    memory = """
class FirstStepOnly:
    def reset(self, starting):
        self.due = starting.copy()

    def __call__(self, states):
        actions, self.due = -states * self.due[:, None], np.zeros_like(self.due)
        return actions
"""
    (tmp_path / "homing.py").write_text(TASK + memory)
    changes = {"demonstrator": "homing:FirstStepOnly", "system_noise": 0, "seeds": 1}
    assert study(own_study, tmp_path / "out", workers=0, **changes).demonstrator.overall.mean == 0


def test_a_trained_run_as_the_demonstrator(tmp_path):
    task = Task.named("PMObstacle-v0")
    config = CloningConfig(Architecture((64, 64)), steps=2000)
    policy = clone(noisy_episodes(task, None, 30, system_noise=0.02), None, config, task=task)
    save_policy(tmp_path / "run/policy.safetensors", policy, None)
    text = 'task = "PMObstacle-v0"\ndemonstrator = "run"\nepisodes = 30\nsystem_noise = 0.02\nseeds = 1'
    (tmp_path / "mine.toml").write_text(text)
    results = study(tmp_path / "mine.toml", tmp_path / "out", workers=0, training={"updates": 2000})
    [row] = results.rows.values()
    assert min(row.overall.mean, results.demonstrator.overall.mean) > 85
    assert row.published is None


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds", "sedes", "'sedes' is not a known key"),
        ("0.3", "-0.3", "system_noise must be a number of 0 or more"),
        ("homing:Homing-v0", "Homeless-v0", "No task is registered"),
        ("homing:Homing-v0", "CartPole-v1", "system_noise needs continuous actions"),
        ("homing:expert", "homing:novice", "homing:novice could not be imported"),
        ("homing:expert", "scripted", "no scripted demonstrator"),
        ("homing:expert", "runs/none", "none does not exist"),
    ],
)
def test_a_mistake_is_refused_before_any_work(cli, own_study, tmp_path, old, new, message):
    own_study.write_text(FILE.replace(old, new))
    outcome = cli("study", own_study, "--out", tmp_path / "out")
    assert outcome.status == 2
    assert message in outcome.err
    assert "mine.toml" in outcome.err
    assert not (tmp_path / "out").exists()


def test_a_folder_of_other_files_is_left_alone(cli, own_study, tmp_path):
    outcome = cli("study", own_study, "--out", tmp_path)
    assert (outcome.status, "already holds other files" in outcome.err) == (2, True)
