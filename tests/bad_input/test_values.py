"""Tiny, constant, missing and huge data, from a file to the end of an audit."""

import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from demoweigh import Weights, load
from tests.formats import builders as built

EXTREMES = [np.nan, np.inf, -np.inf, 1e308, -1e155, 3e38, 1e-320, 0.0, 1.0]
LENGTHS = [[1], [60], [1, 1, 1], [1, 2, 60], [60] * 3, [30] * 12]


def spoiled(rng):
    lengths = np.array(LENGTHS[rng.integers(len(LENGTHS))])
    widths = {"state": rng.choice([1, 4]), "action": rng.choice([2, 3]), "reward": 1, "timestamp": 1}
    columns = {key: rng.normal(size=(lengths.sum(), width)).cumsum(axis=0) for key, width in widths.items()}
    for key in rng.choice(["state", "action", *columns], 2):
        parts = [np.s_[rng.integers(lengths.sum()), 0], np.s_[:, 0], np.s_[: lengths[0]], np.s_[:]]
        columns[key][parts[rng.integers(len(parts))]] = rng.choice(EXTREMES)
    return columns | {"episode": np.repeat(np.arange(len(lengths)), lengths)[:, None]}, lengths


def as_csv(folder, **columns):
    names = [key if len(v.T) == 1 else f"{key}_{n}" for key, v in columns.items() for n in range(len(v.T))]
    np.savetxt(
        folder / "set.csv", np.hstack([*columns.values()]), "%.17g", ",", header=",".join(names), comments=""
    )
    return folder / "set.csv"


def not_json(constant):
    raise AssertionError(f"{constant} is not JSON")


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(36))
def test_any_numbers_are_read_as_they_are_and_audited(cli, tmp_path, seed):
    columns, lengths = spoiled(np.random.default_rng(seed))
    path = (built.npz, built.flat_hdf5, as_csv)[seed % 3](tmp_path, **columns)
    dataset = load(path)
    assert_array_equal(dataset.states, columns["state"])
    assert_array_equal(dataset.actions, columns["action"])

    outcome = cli("audit", path, "--out", tmp_path / "audit", "--json")
    assert (outcome.status, outcome.err) == (0, "")
    episodes = json.loads(outcome.out, parse_constant=not_json)["episodes"]
    weights = Weights.load(tmp_path / "audit").values_for(dataset)
    assert [episode["steps"] for episode in episodes] == lengths.tolist()
    assert weights.mean() == pytest.approx(1)
    sound = np.isfinite(np.hstack([dataset.states, dataset.actions])).all(axis=1)
    assert ('"check": "non_finite"' in outcome.out) or sound.all()
    assert not sound.any() or not weights[~sound].any()


@pytest.mark.parametrize("fps", [1e-300, 1e300])
def test_an_absurd_frame_rate_is_refused(cli, sample, tmp_path, fps):
    outcome = cli("audit", sample("csv"), "--fps", fps, "--out", tmp_path / "audit")
    assert (outcome.status, "from 0.001 to 1,000,000" in outcome.err) == (2, True)
