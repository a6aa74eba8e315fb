import json
from dataclasses import replace

import minari
import numpy as np
import pytest
from gymnasium import spaces
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage
from numpy.testing import assert_array_equal

from demoweigh import Dataset, InputError, load
from demoweigh.formats.minari import write

ENV = {"id": "CartPole-v1", "kwargs": {"sutton_barto_reward": True}}


def recorded(actions):
    states = np.random.default_rng(0).normal(size=(3, 4, 4))
    dataset = Dataset.from_arrays(states, [actions] * 3, rewards=np.ones((3, 3)), fps=50)
    first, second, third = dataset
    episodes = (
        replace(first, ending="terminated", success=True, task="balance"),
        replace(second, ending="truncated", success=False),
        replace(third, rewards=None, final_state=None),
    )
    return replace(dataset, episodes=episodes, env=ENV)


@pytest.mark.parametrize("actions", [[0, 1, 1], [[0, 2], [1, 0], [1, 1]], [[0.5, 1]] * 3, [0.0, 1.0, 1.0]])
def test_what_is_written_comes_back_and_opens_in_minari(actions, tmp_path):
    dataset = recorded(np.array(actions))
    write(dataset, tmp_path / "my set")
    again = load(tmp_path / "my set")
    assert (again.fingerprint, again.discrete, again.env, again.fps) == (
        dataset.fingerprint,
        dataset.discrete,
        ENV,
        50,
    )
    for before, after in zip(dataset, again, strict=True):
        for name in ("rewards", "final_state", "ending", "success", "task"):
            assert_array_equal(getattr(after, name), getattr(before, name))
    official = minari.MinariDataset(tmp_path / "my set" / "data")
    assert (official.total_episodes, official.total_steps) == (3, 9)
    assert_array_equal(official[1].actions.ravel(), np.ravel(actions))
    assert all(action in official.action_space for action in official[0].actions)
    assert official.recover_environment().spec.kwargs == ENV["kwargs"]


def edit(root, **changes):
    path = root / "data" / "metadata.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_metadata_is_data_and_the_files_outrank_it(tmp_path):
    write(replace(recorded(np.zeros(3)), env={}), tmp_path / "set")
    edit(
        tmp_path / "set",
        total_episodes=2,
        env_spec=json.dumps({"id": "absent:Task-v0", "entry_point": "absent:f"}),
    )
    dataset = load(tmp_path / "set" / "data" / "main_data.hdf5")
    assert (len(dataset), dataset.env["id"]) == (3, "absent:Task-v0")
    assert "total_episodes as 2, and the files hold 3" in dataset.findings[0].message


def test_a_newer_version_and_an_existing_path_are_refused(tmp_path):
    write(recorded(np.zeros(3)), tmp_path / "set")
    with pytest.raises(InputError, match="already exists"):
        write(recorded(np.zeros(3)), tmp_path / "set")
    edit(tmp_path / "set", demoweigh={"format_version": 2})
    with pytest.raises(InputError, match="newer"):
        load(tmp_path / "set")


@pytest.mark.parametrize("storage", ["hdf5", "arrow"])
def test_a_composite_state_is_joined_as_gymnasium_flattens_it(storage, tmp_path):
    box = spaces.Box(-9, 9, (2,))
    space = spaces.Dict(speed=box, hands=spaces.Tuple([box, box]), goal=box)
    goal, left, right, speed = np.random.default_rng(0).normal(size=(4, 3, 2)).astype(np.float32)
    observations = {"goal": goal, "hands": (left, right), "speed": speed}
    flags = {"rewards": [0.0, 1.0], "terminations": [False, True], "truncations": [False, False]}
    stored = MinariStorage.new(tmp_path / "data", space, box, data_format=storage)
    stored.update_episodes([EpisodeBuffer(observations=observations, actions=goal[:2], infos={}, **flags)])
    live = spaces.flatten(space, {"goal": goal[0], "hands": (left[0], right[0]), "speed": speed[0]})
    assert_array_equal(load(tmp_path).episodes[0].states[0], live)
    assert load(tmp_path, state=["goal", "speed"]).state.keys == ("observations/goal", "observations/speed")
