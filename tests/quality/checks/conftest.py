from dataclasses import replace

import numpy as np
import pytest

from demoweigh.data.dataset import Dataset
from demoweigh.data.layout import Layout
from demoweigh.quality.checks import run_checks

JOINTS = ("shoulder", "elbow", "wrist")


def reaching(velocity=False, episodes=30, seed=0):
    """A three-joint arm at 30 fps that weaves from one pose to another, never twice the same way."""
    rng = np.random.default_rng(seed)
    all_states, all_actions = [], []
    for _ in range(episodes):
        phase = np.linspace(0, 1, rng.integers(220, 260))[:, None]
        weave = np.sin(2 * np.pi * (phase * [2, 3, 4] + rng.normal(0, 0.03, 3)))
        targets = rng.normal(0, 0.05, 3) + phase * [2, -1.5, 1] + rng.uniform(0.25, 0.35, 3) * weave
        states = np.tile(targets[0], (len(targets), 1))
        for step in range(1, len(targets)):
            states[step] = states[step - 1] + 0.4 * (targets[step - 1] - states[step - 1])
        all_actions.append(12 * (targets - states) if velocity else targets)
        all_states.append(states + rng.normal(0, 2e-4, states.shape))
    named = Layout(("joints",), JOINTS)
    return replace(Dataset.from_arrays(all_states, all_actions, fps=30), state=named, action=named)


class Examination:
    def __init__(self, dataset):
        self.results = {result.check: result for result in run_checks(dataset)}
        assert [result.why for result in self.results.values() if result.status == "crashed"] == []
        self.findings = [finding for result in self.results.values() for finding in result.findings]
        self.alarms = [finding for finding in self.findings if finding.severity != "note"]

    def only_alarm(self, check, episode):
        assert [(finding.check, finding.episode) for finding in self.alarms] == [(check, episode)]
        return self.alarms[0]


@pytest.fixture(scope="session")
def arm():
    return reaching()


@pytest.fixture(scope="session", params=["targets", "velocities"])
def either_arm(request):
    return reaching(velocity=request.param == "velocities")


@pytest.fixture(scope="session")
def examine():
    return Examination


@pytest.fixture(scope="session")
def altered():
    """The set with some fields of one episode replaced, after `rows` of it are taken."""

    def alter(dataset, index, rows=slice(None), **fields):
        old = dataset.episodes[index]
        new = replace(old, **({"states": old.states[rows], "actions": old.actions[rows]} | fields))
        return replace(dataset, episodes=tuple(new if e is old else e for e in dataset))

    return alter
