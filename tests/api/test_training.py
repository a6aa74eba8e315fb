import csv
import json
import subprocess
import sys

import av
import numpy as np
import pytest
import safetensors.numpy

import demoweigh
import tests.toy_tasks  # noqa: F401
from demoweigh import Dataset, InputError, Weights
from demoweigh.learn.adversarial import Adversarial
from demoweigh.learn.cloning import Cloning

ENV = "tests.toy_tasks:Balance-v0"
CLONING = {"hidden": [16], "activation": "relu", "batch_size": 64, "learning_rate": 0.02, "validation": 0}
ADVERSARIAL = {
    "architecture.hidden": [16],
    "critic_hidden": [16],
    "discriminator.hidden": [16],
    "length": 32,
    "start.steps": 250,
}


def flags(settings):
    return [word for name, value in settings.items() for word in ("--set", f"{name}={value}")]


@pytest.fixture
def data(tmp_path):
    """Ten episodes that balance, then ten that push the wrong way."""
    states = np.random.default_rng(0).uniform(-0.2, 0.2, (20, 60, 1))
    np.save(
        tmp_path / "steps.npy", np.concatenate([states, np.repeat([-5, 5], 10)[:, None, None] * states], -1)
    )
    return tmp_path / "steps.npy"


def good_only(data):
    return Weights.of(demoweigh.load(data, state_width=1), np.repeat([1, 0], 600))


def test_a_run_folder_from_the_command_line(cli, data, tmp_path):
    run = tmp_path / "run"
    outcome = cli("train", "wgail", data, "--env", ENV, "--out", run, "--steps", 5000, *flags(ADVERSARIAL))
    assert (outcome.status, outcome.err) == (0, "")
    config = json.loads((run / "config.json").read_text())
    assert (config["settings"]["steps"], config["versions"]["numpy"]) == (5000, np.__version__)
    rows = list(csv.DictReader((run / "metrics.csv").read_text().splitlines()))
    assert 5000 <= int(rows[-1]["steps"]) < 5000 + 1024
    assert (run / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert Weights.load(run).values_for(demoweigh.load(data, state_width=1)).std() > 0
    summary = json.loads(cli("evaluate", run, "--episodes", 7, "--json").out)
    assert (
        summary["interval"][0]
        <= summary["mean_return"]
        == np.mean(summary["returns"])
        <= summary["interval"][1]
    )
    assert json.loads(cli("evaluate", run, "--episodes", 1, "--json").out)["interval"] is None

    checkpoint = min((run / "checkpoints").iterdir())
    assert cli("collect", "--policy", checkpoint, "--episodes", 3, "--out", tmp_path / "new").status == 0
    collected = demoweigh.load(tmp_path / "new")
    assert (len(collected), collected.env["id"]) == (3, ENV)


def test_weights_decide_what_is_cloned(data, tmp_path):
    options = {"env": ENV, "steps": 500, "settings": CLONING, "state_width": 1}
    plain = demoweigh.train("bc", data, out=tmp_path / "plain", **options)
    weighted = demoweigh.train("bc", data, out=tmp_path / "weighted", weights=good_only(data), **options)
    assert demoweigh.evaluate(plain).mean_return < 30 < 60 == demoweigh.evaluate(weighted).mean_return


def test_weights_seed_the_adversarial_loop_and_its_start(data, tmp_path):
    options = {"env": ENV, "steps": 2000, "settings": ADVERSARIAL, "state_width": 1}
    run = demoweigh.train("wgail", data, out=tmp_path / "run", weights=good_only(data), **options)
    assert not Weights.load(run.path).values[600:].any()
    assert demoweigh.evaluate(run).mean_return == 60


def test_2iwil_weights_by_labels(data, tmp_path):
    (tmp_path / "labels.csv").write_text("episode,quality\n0,good\n1,good\n18,bad\n19,bad\n")
    options = {"env": ENV, "steps": 1000, "settings": ADVERSARIAL}
    run = demoweigh.train("2iwil", data, out=tmp_path / "run", labels=tmp_path / "labels.csv", **options)
    weights = Weights.load(run.path).by_episode()
    assert weights["5"].mean() > 5 * weights["15"].mean()


def stop_after(monkeypatch, trainer, steps):
    advance = trainer.advance

    def stopping(self):
        if self.steps >= steps:
            monkeypatch.undo()
            raise KeyboardInterrupt
        return advance(self)

    monkeypatch.setattr(trainer, "advance", stopping)


def test_stopped_cloning_resumes_to_the_very_policy_that_a_fresh_process_gives(data, tmp_path, monkeypatch):
    options = {"env": ENV, "steps": 1000, "settings": CLONING, "out": tmp_path / "stopped"}
    stop_after(monkeypatch, Cloning, 500)
    with pytest.raises(KeyboardInterrupt):
        demoweigh.train("bc", data, **options)
    with pytest.raises(InputError, match="has not finished"):
        demoweigh.load_policy(tmp_path / "stopped")
    run = demoweigh.train("bc", data, **options)
    assert [row["steps"] for row in run.log] == [250, 500, 750, 1000]
    arguments = [
        "train",
        "bc",
        data,
        "--env",
        ENV,
        "--steps",
        "1000",
        "--out",
        tmp_path / "whole",
        *flags(CLONING),
    ]
    subprocess.run([sys.executable, "-m", "demoweigh", *arguments], check=True, capture_output=True)
    assert (run.path / "policy.safetensors").read_bytes() == (
        tmp_path / "whole/policy.safetensors"
    ).read_bytes()


def test_a_stopped_adversarial_run_resumes_with_its_weights(data, tmp_path, monkeypatch):
    options = {"env": ENV, "steps": 6000, "settings": ADVERSARIAL | {"until": 0.3}}
    whole = demoweigh.train("wgail", data, out=tmp_path / "whole", **options)
    stop_after(monkeypatch, Adversarial, 3000)
    with pytest.raises(KeyboardInterrupt):
        demoweigh.train("wgail", data, out=tmp_path / "run", **options)
    run = demoweigh.train("wgail", data, out=tmp_path / "run", **options)
    assert Weights.load(run.path).values.tolist() == Weights.load(whole.path).values.tolist()
    assert [row["critic_loss"] for row in run.log[:3]] == [row["critic_loss"] for row in whole.log[:3]]
    assert (np.diff([row["steps"] for row in run.log]) > 0).all()
    with pytest.raises(InputError, match=r"settings\.steps is 6000, and this one's is 7000"):
        demoweigh.train("wgail", data, out=tmp_path / "run", **options | {"steps": 7000})


def test_cloning_without_a_task_then_a_video_in_one(tmp_path):
    states = np.random.default_rng(0).normal(size=(50, 2))
    run = demoweigh.train(
        "bc", Dataset.from_arrays(states, states[:, :1]), out=tmp_path / "run", steps=250, settings=CLONING
    )
    with pytest.raises(InputError, match="--env"):
        demoweigh.evaluate(run)
    with pytest.raises(InputError, match=r"2 state and 1 action.*has 1 and 1"):
        demoweigh.evaluate(run, env=ENV)
    result = demoweigh.evaluate(run, env="Counter-v0", video=tmp_path / "one.mp4")
    assert result.success.value == np.mean(np.array(result.returns) > 1)
    with av.open(tmp_path / "one.mp4") as video:
        assert len(list(video.decode())) in (2, 6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gail", "DATA"], "needs --env"),
        (["2iwil", "DATA", "--env", ENV], "needs --labels"),
        (["ppo", "DATA", "--env", ENV], "no use for DATA"),
        (["bc"], "needs DATA"),
        (["bc", "DATA", "--env", "Pendulum-v1"], "2 values a row, and Pendulum-v1 has 3 state and 1 action"),
        (["bc", "DATA", "--env", ENV, "--seed", "-1"], "seed"),
        (["bc", "DATA", "--set", "steps"], "NAME=VALUE"),
        (["ppo", "--env", ENV, "--env-option", "colour=red"], "colour"),
    ],
)
def test_refusals_leave_nothing_behind(cli, data, tmp_path, arguments, message):
    outcome = cli(
        "train", *[data if word == "DATA" else word for word in arguments], "--out", tmp_path / "run"
    )
    assert outcome.status == 2
    assert message in outcome.err
    assert not (tmp_path / "run").exists()


def test_a_folder_of_other_files_is_left_alone(data, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/config.json").write_text("{}")
    with pytest.raises(InputError, match="not a run"):
        demoweigh.train("bc", data, env=ENV, out=tmp_path / "notes")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\x80\x04not safetensors", "not a usable file of a run"),
        (safetensors.numpy.save({}), "it has no 'demoweigh'"),
        (safetensors.numpy.save({}, {"demoweigh": '{"format_version": 1}'}), "not a usable policy"),
        (safetensors.numpy.save({}, {"demoweigh": '{"format_version": 99}'}), "newer"),
    ],
)
def test_files_that_are_not_policies(tmp_path, content, message):
    (tmp_path / "policy.safetensors").write_bytes(content)
    with pytest.raises(InputError, match=message):
        demoweigh.load_policy(tmp_path)


def test_default_cloning_predicts_a_real_robots_held_out_episodes(real_data, tmp_path):
    run = demoweigh.train("bc", real_data / "zarr-pusht", out=tmp_path / "run", steps=500)
    assert run.log[-1]["validation_loss"] < 0.05


def test_cloning_that_overfits_keeps_its_best_checkpoint(tmp_path):
    rng = np.random.default_rng(0)
    noise = Dataset.from_arrays(rng.normal(size=(10, 8, 2)), rng.normal(size=(10, 8, 1)))
    settings = CLONING | {"validation": 0.5, "hidden": [64, 64], "learning_rate": 0.001}
    run = demoweigh.train("bc", noise, out=tmp_path / "run", steps=6000, settings=settings)
    assert run.kept["validation_loss"] < run.log[-1]["validation_loss"] / 1.5
    checkpoint = demoweigh.load_policy(run.path / f"checkpoints/{run.kept['steps']:04}.safetensors")
    assert run.policy(noise.states).tolist() == checkpoint(noise.states).tolist()
