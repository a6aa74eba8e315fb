import json
from dataclasses import asdict, replace
from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from demoweigh import Dataset
from demoweigh.data.layout import Layout
from demoweigh.quality.advice import Advice, Range, advise
from demoweigh.quality.features import features_of
from demoweigh.quality.metrics import measure

TIME = np.linspace(0, 1, 50)[:, None]


def heading_home(starts, **options):
    """Straight lines from each start to (3, 3). The action is the way left to go."""
    states = np.array([start + TIME * (3 - np.array(start)) for start in starts])
    return Dataset.from_arrays(states, 3 - states, **options)


def advice_on(dataset, kind, **options):
    return [s for s in advise(dataset, measure(dataset), **options).suggestions if s.kind == kind]


def holds(suggestion, point):
    return all(span.low <= value <= span.high for span, value in zip(suggestion.where, point, strict=True))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_a_well_covered_set_gets_no_suggestions(rng):
    dataset = heading_home(rng.uniform(0, 1, (400, 2)))
    advice = advise(dataset, measure(dataset))
    assert advice.suggestions == ()
    assert "levelled off" in advice.outlook


def test_too_few_episodes_get_no_advice(rng):
    dataset = heading_home(rng.uniform(0, 1, (4, 2)))
    assert advise(dataset, measure(dataset)) == Advice()


def test_a_hole_among_the_starts_is_found_in_any_unit_and_order(rng):
    starts = rng.uniform(0, 2, (300, 2))
    dataset = heading_home(starts[np.linalg.norm(starts - [1.2, 0.8], axis=1) > 0.5])
    found = advice_on(dataset, "start")[0]
    assert holds(found, [1.2, 0.8])
    assert found.message.startswith("No episode starts with state[0] from ")
    in_mm = replace(
        dataset, episodes=tuple(replace(e, states=1000 * e.states) for e in dataset.episodes[::-1])
    )
    again = advice_on(in_mm, "start")[0]
    assert again.episodes == found.episodes
    assert again.where[0].low == pytest.approx(1000 * found.where[0].low)


def test_lone_starts_are_named_unless_they_are_to_be_dropped(rng):
    dataset = heading_home([*rng.uniform(0, 0.3, (30, 2)), [2, 0], [2.05, 0.1]])
    found = advice_on(dataset, "start")[0]
    assert found.message.startswith("Only 2 of 32 episodes start with")
    assert set(found.episodes) == {"30", "31"}
    assert advice_on(dataset, "start", exclude=["30", "31"]) == []


def test_each_task_is_judged_by_itself(rng):
    starts = [*rng.uniform(0, 0.1, (20, 2)), [2, 0], *rng.uniform(0, 0.1, (20, 2)) + np.array([2, 0])]
    found = advice_on(heading_home(starts, tasks=["cup"] * 21 + ["bowl"] * 20), "start")
    assert {s.task for s in found} == {"cup"}
    assert found[0].message.startswith('For "cup": Only 1 of 21 episodes starts')


@pytest.mark.parametrize("gripper", ["left_gripper", "action[3]"])
def test_a_rare_grasp_position_is_found(rng, gripper):
    places = np.vstack([rng.normal([1, 1, 0], 0.03, (25, 3)), [[1, -1, 0]]])
    states = places[:, None] * np.sin(np.pi * TIME)
    actions = np.concatenate([states, np.tile(TIME > 0.5, (26, 1, 1))], axis=2)
    dataset = replace(
        Dataset.from_arrays(states, actions),
        state=Layout(("hand",), ("x", "y", "z")),
        action=Layout(("action",), ("x", "y", "z", gripper)),
    )
    found = advice_on(dataset, "grasp")[0]
    assert (found.episodes, found.steps) == (("25",), (25, 26))
    [y] = [span for span in found.where if span.name == "y"]
    assert y.low <= -0.99 <= y.high < 0


def test_the_phase_in_which_episodes_scatter(rng):
    detour = np.sin(np.pi * ((TIME - 0.6) / 0.2).clip(0, 1)) ** 0.5 * rng.normal(size=(30, 1, 6))
    states = np.concatenate([np.tile(TIME, (30, 1, 1)), detour], axis=2)
    [found] = advice_on(Dataset.from_arrays(states, states), "phase")
    assert "from 60% to 80% of the way" in found.message
    assert found.steps == (30, 40)


@pytest.mark.parametrize("dissenters", [0, 1, 15])
def test_disagreement_needs_more_than_one_odd_episode(rng, dissenters):
    states = TIME + rng.normal(0, 0.01, (30, 1, 1))
    actions = np.concatenate([states, states], axis=2) + rng.normal(0, 0.02, (30, 50, 2))
    actions[:dissenters, 10:15, 1] += 2
    found = advice_on(Dataset.from_arrays(states, actions), "disagreement")
    assert len(found) == (dissenters == 15)
    for suggestion in found:
        assert "disagree about action[1]" in suggestion.message
        assert 0.17 < suggestion.where[0].low < suggestion.where[0].high < 0.32


def test_the_curve_is_the_mean_over_every_subset_of_the_other_episodes(rng):
    dataset = heading_home(rng.uniform(0, 2, (7, 2)))
    metrics, states = measure(dataset), features_of(dataset).states
    radius = max(metrics.other_episodes.radius, 0.2)
    near = (cdist(states, states) <= radius).reshape(7, 50, 7, 50).any(axis=3)
    advice = advise(dataset, metrics)
    assert [point.episodes for point in advice.coverage] == [1, 2, 3, 4, 5, 6]
    for point in advice.coverage:
        shares = [
            near[held][:, subset].any(axis=1).mean()
            for held in range(7)
            for subset in combinations(set(range(7)) - {held}, point.episodes)
        ]
        assert point.covered == pytest.approx(np.mean(shares))


@pytest.mark.parametrize("case", ["identical", "one step", "NaN", "quaternion", "angle", "huge"])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_odd_sets_give_strict_json(rng, case):
    states = rng.normal(size=(8, 1 if case == "one step" else 40, 4)).cumsum(axis=1) * {
        "identical": 0,
        "huge": 1e300,
    }.get(case, 1)
    if case == "NaN":
        states[0], states[1:, 0] = np.nan, np.inf
    rotations = {"quaternion": {"quaternions": [0]}, "angle": {"angles": [0, 1, 2, 3]}}.get(case, {})
    dataset = Dataset.from_arrays(states, states, **rotations)
    dataset = replace(dataset, action=Layout(("action",), ("a", "b", "c", "gripper")))
    assert json.loads(json.dumps(asdict(advise(dataset, measure(dataset))), allow_nan=False))["coverage"]


def test_a_range_shows_enough_digits_to_tell_its_ends_apart():
    assert str(Range("x", 1000.0121, 1000.0348)) == "x from 1000.012 to 1000.035"
    assert str(Range("x", 12.2, 480.7)) == "x from 12 to 481"


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_vast_epsilon_covers_everything(rng):
    dataset = heading_home(rng.uniform(size=(8, 2)))
    assert advise(dataset, measure(dataset, 1e308)).coverage[-1].covered == 1
