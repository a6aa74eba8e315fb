"""Files from public repositories, against counts that were made apart from these readers."""

import subprocess
import sys

import pytest

from demoweigh import InputError, load


@pytest.mark.parametrize(
    ("path", "episodes", "steps", "widths", "findings"),
    [
        ("lerobot21-g1-inspire", 100, 35965, (26, 26), "missing_video"),
        ("lerobot21-cr5", 81, 18039, (6, 7), "missing_video"),
        ("lerobot20-gr00t-picknplace", 5, 2096, (44, 44), "stale_metadata missing_video"),
        ("lerobot30-reachy2-apple", 3, 899, (19, 19), "stale_metadata missing_video"),
        ("lerobot30-cr5-early", 1, 225, (6, 7), "stale_metadata missing_video"),
        ("zarr-pusht", 206, 25650, (5, 2), ""),
        ("minari-door-human", 25, 6729, (39, 28), ""),
        ("rlds-bridge", 50, 500, (7, 7), ""),
        ("d4rl-style-guda", 24, 12000, (12, 3), ""),
        ("d4rl-style-guda/dataset_expert_1000.hdf5", 2, 1000, (12, 3), ""),
        ("robosuite-panda/lift", 1, 412, (31, 7), ""),
        ("imitation-rollouts/cartpole_0", 57, 26964, (4, 1), ""),
        ("imitation-rollouts/pendulum_0", 56, 11200, (3, 1), ""),
        ("sb2-expert/expert_cartpole.npz", 100, 49527, (4, 1), ""),
        ("sb2-expert/expert_pendulum.npz", 100, 20000, (3, 1), ""),
    ],
)
def test_counts(real_data, path, episodes, steps, widths, findings):
    dataset = load(real_data / path)
    assert (len(dataset), dataset.steps, (dataset.state_dim, dataset.action_dim)) == (episodes, steps, widths)
    assert dataset.discrete == ("cartpole" in path)
    assert [finding.check for finding in dataset.findings] == findings.split()


@pytest.mark.parametrize(("task", "episodes"), [("HalfCheetah", 10), ("Walker2d", 46), ("Pendulum", 100)])
def test_vild_files_pool_by_task(real_data, task, episodes):
    assert len(load(sorted((real_data / "sail-noise-levels").glob(f"{task}*")))) == episodes


def test_unrelated_files_are_listed_and_each_loads_alone(real_data):
    with pytest.raises(InputError, match=r"(?s)Take each on its own.*door/panda/demo.hdf5.*lift/panda"):
        load(real_data / "robosuite-panda")
    steps = sorted(load(task).steps for task in (real_data / "robosuite-panda").iterdir())
    assert (len(steps), steps[0], steps[-1]) == (6, 174, 1482)


def test_npy_tables(real_data):
    for file in (real_data / "wgail-mujoco").iterdir():
        dataset = load(file, state_width=11 if "Hopper" in file.name else 17)
        assert (len(dataset), dataset.steps) == (1, 10000)


def test_door_outcomes(real_data):
    dataset = load(real_data / "minari-door-human")
    returns = [episode.rewards.sum() for episode in dataset]
    assert (sum(e.success for e in dataset), round(min(returns)), round(max(returns))) == (8, 235, 1505)


def test_videos_are_found_although_the_template_is_wrong(real_data):
    for episode in load(real_data / "lerobot20-gr00t-picknplace"):
        [footage] = episode.cameras.values()
        assert footage.count() == len(episode)
    assert [frame.shape for frame in footage.frames([0, 200, len(episode) - 1])] == [(256, 256, 3)] * 3


def test_rlds_split(real_data):
    assert load(real_data / "rlds-bridge", split="val").lengths.tolist() == [10] * 25


def test_only_the_needed_back_end_is_imported(real_data):
    script = "import sys, demoweigh; demoweigh.load(sys.argv[1]); print(*sys.modules)"
    command = [sys.executable, "-c", script, real_data / "lerobot21-g1-inspire"]
    modules = set(subprocess.check_output(command, text=True).split())
    assert "pyarrow" in modules
    assert not modules & {"pandas", "h5py", "zarr", "av", "PIL", "huggingface_hub", "gymnasium", "jax"}
