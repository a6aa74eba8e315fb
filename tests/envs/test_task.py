from dataclasses import replace

import numpy as np
import pytest

import tests.toy_tasks  # noqa: F401
from demoweigh import Dataset, InputError
from demoweigh.envs.task import Task


def zeros(state_dim, action_dim, action=0.0):
    return Dataset.from_arrays(np.zeros((4, state_dim)), np.full((4, action_dim), action))


@pytest.mark.parametrize(
    ("id", "sizes"),
    [("Ant-v4", (27, 8)), ("Ant-v5", (105, 8)), ("CartPole-v1", (4, 1)), ("Doors-v0", (3, 1))],
)
def test_sizes(id, sizes):
    task = Task.named(id)
    assert (task.state_dim, task.action_dim) == sizes


def test_a_users_module_is_found_in_the_current_folder(tmp_path, monkeypatch):
    (tmp_path / "my_own_task.py").write_text(
        "import gymnasium\ngymnasium.register('Mine-v0', 'tests.toy_tasks:Counter')\n"
    )
    monkeypatch.chdir(tmp_path)
    assert Task.named("my_own_task:Mine-v0").state_dim == 2


@pytest.mark.parametrize(
    ("id", "message"),
    [
        ("hopper-v4", "Hopper-v4"),
        ("absent_module:A-v0", "absent_module"),
        ("Hopper-v2", "Hopper-v2"),
        (":", "No task"),
    ],
)
def test_unusable_ids(id, message):
    with pytest.raises(InputError, match=message):
        Task.named(id)


@pytest.mark.parametrize(
    ("id", "dataset", "message"),
    [
        ("Ant-v4", zeros(111, 8), "111 state and 8 action.*27 and 8"),
        ("CartPole-v1", zeros(4, 1, 0.5), "whole-number"),
        ("CartPole-v1", zeros(4, 1, 2), "from 0 to 1"),
        ("Counter-v0", zeros(2, 1, 1), "discrete actions"),
        ("Walker2d-v4", replace(zeros(17, 6), env={"id": "Walker2d-v5"}), "--env Walker2d-v5"),
    ],
)
def test_demonstrations_that_do_not_fit(id, dataset, message):
    with pytest.raises(InputError, match=message):
        Task.named(id).refuse_misfit(dataset, dataset.actions)


@pytest.mark.parametrize("recorded", ["Walker2d-v2", "Walker2d-v3", "Walker2d-v4"])
def test_versions_that_gymnasium_has_dropped_may_use_v4(recorded):
    dataset = replace(zeros(17, 6), env={"id": recorded})
    assert Task.named("Walker2d-v4").refuse_misfit(dataset, dataset.actions) is None
