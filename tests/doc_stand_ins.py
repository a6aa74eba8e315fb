"""Small files under the names that the examples in the docs use."""

import re
import shutil
from pathlib import Path

import h5py
import numpy as np

import demoweigh
from demoweigh.envs.task import Task
from demoweigh.formats import minari
from tests.formats.builders import made
from tests.numbered_sets import write_lerobot

STUDY = """
task = "PMObstacle-v0"
episodes = [2]
system_noise = [0]
seeds = 1
evaluation_episodes = 2
training = { updates = 1 }
"""


def walk(rng, width):
    return rng.normal(size=(12, width)).cumsum(axis=0)


def lerobot(path):
    write_lerobot(path, range(12))
    for episode in range(12, 43):
        shutil.copy(path / "data/chunk-000/episode_000004.parquet", path / f"data/episode_{episode}.parquet")


def robomimic(path):
    rng, widths = np.random.default_rng(0), {"eef_pos": 3, "eef_quat": 4, "gripper_qpos": 2}
    with h5py.File(made(path), "w") as file:
        for number in range(6):
            demo = file.create_group(f"data/demo_{number}")
            demo.update({f"obs/robot0_{key}": walk(rng, width) for key, width in widths.items()})
            demo.update({"obs/object": walk(rng, 3), "actions": walk(rng, 7)})
            demo["obs/agentview_image"] = np.zeros((12, 8, 8, 3), np.uint8)
        for first, mask in enumerate(("better", "okay", "worse")):
            file[f"mask/{mask}"] = np.array([f"demo_{first}", f"demo_{first + 3}"], "S")


def recorded_in(env, path):
    task, rng = Task.named(env), np.random.default_rng(0)
    arrays = ([walk(rng, width) for _ in range(3)] for width in (task.state_dim, task.action_dim))
    shutil.rmtree(path, ignore_errors=True)
    minari.write(demoweigh.Dataset.from_arrays(*arrays), path)


def audit_of(name):
    def write(path):
        provide([name], "")
        demoweigh.audit(name, out=path)

    return write


STAND_INS = {
    r"DATA|my-(set|data|dataset)|(.*/)?cups|monday/|tuesday/": lerobot,
    r".*\.hdf5": robomimic,
    r"AUDIT_DIR": audit_of("DATA"),
    r"labels\.csv": lambda path: path.write_text("episode,quality\n3,good\n8,bad\n"),
    r"mine\.toml": lambda path: path.write_text(STUDY),
    r".*/EARLY\.safetensors": lambda path: shutil.copy(min(path.parent.iterdir()), path),
}


def provide(words, example):
    """Write what an `example` reads and no earlier one wrote. DATA suits the task that it names."""
    env = re.search(r'env[ =]"?([\w-]+-v\d)', example)
    for word in words:
        if word == "DATA" and env:
            recorded_in(env[1], Path(word))
        elif not Path(word).exists():
            for pattern, write in STAND_INS.items():
                if re.fullmatch(pattern, word):
                    write(Path(word))
    for out in re.findall(r'curate.*out[ =]"?([\w-]+)', example):
        shutil.rmtree(out, ignore_errors=True)


def python_names(example):
    """The variables that an example takes for granted."""
    rng = np.random.default_rng(0)
    names = {"states": walk(rng, 3), "actions": walk(rng, 2), "observation": np.zeros(17)}
    if "torch." in example:
        import torch

        names |= {"torch": torch, "dataset": "~/.cache/huggingface/lerobot/me/cups"}
    return names
