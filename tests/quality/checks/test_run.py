from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from demoweigh.api.loading import load
from demoweigh.data.dataset import Dataset
from demoweigh.quality.checks import run, run_checks

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def suspicions(dataset):
    return np.array([result.suspicion for result in run_checks(dataset) if result.suspicion is not None])


def test_a_crash_is_visible_and_the_other_checks_go_on(arm, monkeypatch):
    def broken(signals):
        raise ZeroDivisionError("on purpose")

    monkeypatch.setattr(run, "CHECKS", (broken, *run.CHECKS))
    first, *others = run_checks(arm)
    assert (first.check, first.status, first.why) == ("broken", "crashed", "ZeroDivisionError: on purpose")
    assert {result.status for result in others} == {"ran", "skipped"}


def test_a_check_that_cannot_run_says_why(arm, examine):
    results = examine(arm.select(["0"])).results
    assert results["irregular_timing"].status == results["cut_off"].status == "skipped"
    assert "timestamps" in results["irregular_timing"].why
    assert "at least 5" in results["cut_off"].why


def test_suspicion_grows_with_the_fault_and_crosses_one_at_the_finding(arm, examine, altered):
    levels = []
    for offset in (0.005, 0.01, 0.05, 0.3):
        actions = arm.episodes[0].actions + offset
        result = examine(altered(arm, 0, actions=actions)).results["calibration_offset"]
        assert bool(result.findings) == (result.suspicion[0] >= 1)
        levels.append(result.suspicion[0])
    assert levels == sorted(set(levels))
    assert levels[1] < 1 < 2 < levels[-1]


def test_neither_order_nor_units_matter(arm, altered):
    noise = np.random.default_rng(0).normal(0, 0.02, arm.episodes[3].actions.shape)
    dataset = altered(altered(arm, 3, actions=arm.episodes[3].actions + noise), 5, slice(150))
    other = Dataset.from_arrays(
        [e.states * [1000, 1, 0.01] + 50 for e in dataset.episodes[::-1]],
        [np.degrees(e.actions) for e in dataset.episodes[::-1]],
        fps=30,
    )
    assert suspicions(dataset).max() > 2
    np.testing.assert_allclose(suspicions(other)[:, ::-1], suspicions(dataset), atol=1e-3)


@settings(max_examples=150)
@given(
    lengths=st.lists(st.sampled_from([1, 2, 3, 7, 40, 130]), min_size=1, max_size=24),
    kind=st.sampled_from(["constant", "walk", "noise", "switch"]),
    scale=st.sampled_from([1.0, 1e-300, 1e300]),
    junk=st.sampled_from([np.nan, np.inf, -1.7e308, 0.0]),
    spoiled=st.sampled_from([0, 0, 0.01, 0.5, 1]),
    discrete=st.booleans(),
    fps=st.sampled_from([None, 0.5, 30, 1000]),
)
def test_odd_sets_crash_nothing(examine, lengths, kind, scale, junk, spoiled, discrete, fps):
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(sum(lengths), 3))
    values = {"constant": noise * 0, "walk": noise.cumsum(0), "noise": noise, "switch": np.sign(noise)}[kind]
    actions = np.roll(noise[:, :2], -1, axis=0) * (kind != "constant")
    states = np.where(rng.random(noise.shape) < spoiled, junk, scale * values)
    actions = (actions > 0).astype(int) if discrete else actions
    dataset = Dataset.from_arrays(states, actions, episode_ends=np.cumsum(lengths), fps=fps)
    found = examine(replace(dataset, episodes=tuple(replace(e, timestamps=e.states[:, 0]) for e in dataset)))
    for result in found.results.values():
        assert result.suspicion is None or ((result.suspicion >= 0) & (result.suspicion <= 5)).all()
    for finding in found.findings:
        assert finding.episode is None or 0 <= finding.start < finding.stop <= lengths[int(finding.episode)]


@pytest.mark.parametrize(
    "name",
    [
        "lerobot21-g1-inspire",
        "lerobot21-cr5",
        "lerobot20-gr00t-picknplace",
        "zarr-pusht",
        "minari-door-human",
        "sb2-expert/expert_cartpole.npz",
        "sb2-expert/expert_pendulum.npz",
        "sail-noise-levels/Walker2d-v2_TRAJ-N10000_normal0.00.h5",
    ],
)
def test_real_sets_stay_quiet(real_data, examine, name):
    dataset = load(real_data / name)
    alarms = [f for f in examine(dataset).alarms if f.episode is not None and f.check != "idle_start"]
    assert len({f.episode for f in alarms if f.severity == "fault"}) <= 0.03 * len(dataset)
    assert len({f.episode for f in alarms}) <= 0.1 * len(dataset)
