import numpy as np
import pytest

import demoweigh
from tests.quality.scoring.worlds import dataset, episodes, reaching, scores, verdicts, weights

CAREFUL, SLOPPY = {"noise": 0.02}, {"noise": 0.7}


def test_a_clean_set_is_left_alone():
    audit = demoweigh.audit(dataset(episodes((30, CAREFUL))))
    assert set(verdicts(audit)) == {"keep"}
    assert audit.weights.effective_sample_size > 0.99 * audit.dataset.steps
    assert len(audit.behaviours) == 1 and not audit.to_label


@pytest.mark.parametrize(("careful", "sloppy"), [(20, 3), (12, 12), (5, 25)])
def test_sloppy_episodes_lose_weight_however_many_they_are(careful, sloppy):
    audit = demoweigh.audit(dataset(episodes((careful, CAREFUL), (sloppy, SLOPPY))))
    assert scores(audit)[:careful].min() > scores(audit)[careful:].max()
    assert weights(audit)[careful:].max() < 0.5 * weights(audit)[:careful].min()
    assert set(verdicts(audit)[:careful]) == {"keep"} and "keep" not in verdicts(audit)[careful:]
    assert audit.weights.values.mean() == pytest.approx(1.0)


def test_scores_fall_as_noise_rises():
    levels = [0.02, 0.15, 0.3, 0.5, 0.9]
    audit = demoweigh.audit(dataset(episodes(*[(4, {"noise": level}) for level in levels])))
    assert (np.diff(scores(audit).reshape(5, 4).mean(axis=1)) < 0).all()


def test_sloppy_steps_keep_weight_only_where_no_careful_episode_has_been():
    audit = demoweigh.audit(dataset(episodes((12, CAREFUL), (12, SLOPPY))))
    sloppy = audit.dataset.episode_of_step >= 12
    off_course = np.abs(np.hypot(*audit.dataset.states.T) - 1.01)
    values = audit.weights.values
    assert values[sloppy & (off_course > 0.1)].mean() > 3 * values[sloppy & (off_course < 0.01)].mean()


def test_absolute_actions_are_judged_by_the_motion_that_they_command():
    pairs = [(s, s + 0.08 * a) for s, a in episodes((10, CAREFUL), (10, SLOPPY))]
    audit = demoweigh.audit(dataset(pairs))
    assert weights(audit)[10:].max() < 0.5 * weights(audit)[:10].min()


@pytest.mark.parametrize("absolute", [False, True])
def test_noise_is_found_on_a_linear_controller(absolute):
    """Here all but the noise is a straight function of the state."""
    rng, pairs = np.random.default_rng(0), []
    for noise in [0.002] * 10 + [0.03] * 10:
        states, moves = [rng.uniform(-1, 1, 3)], []
        for _ in range(40):
            moves.append(-0.06 * states[-1] + rng.normal(0, noise, 3))
            states.append(states[-1] + moves[-1])
        pairs.append((np.array(states[:-1]), np.array(states[1:] if absolute else moves)))
    audit = demoweigh.audit(dataset(pairs))
    assert weights(audit)[10:].max() < 0.6 * weights(audit)[:10].min()


def test_a_gripper_that_switches_at_slightly_different_times_is_no_fault():
    rng = np.random.default_rng(1)
    pairs = [
        (s, np.column_stack([a, np.sign(s[:, 0] + rng.normal(0, 0.2))]))
        for s, a in episodes((14, CAREFUL), (6, SLOPPY))
    ]
    audit = demoweigh.audit(dataset(pairs))
    assert set(verdicts(audit)[:14]) == {"keep"}
    assert weights(audit)[14:].max() < 0.6 * weights(audit)[:14].min()


def test_slips_in_discrete_actions_are_found():
    rng = np.random.default_rng(1)
    pairs = []
    for number, (states, _) in enumerate(episodes((20, CAREFUL))):
        quadrant = 2 * (states[:, 0] > 0) + (states[:, 1] > 0)
        slips = rng.random(len(states)) < (0.4 if number >= 10 else 0.0)
        pairs.append((states, np.where(slips, rng.integers(4, size=len(states)), quadrant)))
    audit = demoweigh.audit(dataset(pairs))
    assert weights(audit)[10:].max() < 0.5 * weights(audit)[:10].min()


@pytest.mark.parametrize("other", [{"steps": 600}, {"shove": 0.06}, {"speed": 1.6}, {"speed": 0.6}], ids=str)
def test_length_recoveries_and_pace_are_no_faults(other):
    audit = demoweigh.audit(dataset(episodes((14, CAREFUL), (6, CAREFUL | other))))
    assert weights(audit)[14:].mean() > 0.85 * weights(audit)[:14].mean()
    assert "drop" not in verdicts(audit)


def test_a_frozen_episode_is_not_the_most_consistent():
    pairs = episodes((12, {"noise": 0.1}))
    pairs.append((np.tile(pairs[0][0][0], (150, 1)), np.zeros((150, 2))))
    audit = demoweigh.audit(dataset(pairs))
    assert scores(audit).argmin() == 12 and weights(audit)[12] < 0.1
    assert set(verdicts(audit)[:12]) == {"keep"}


def test_an_episode_that_is_bad_for_a_while_loses_only_that_while():
    audit = demoweigh.audit(dataset(episodes((19, CAREFUL), (1, CAREFUL | {"wrong": (60, 85)})), fps=10))
    values = audit.weights.by_episode()["19"]
    assert values[63:82].max() < 0.2
    assert np.concatenate([values[:55], values[90:]]).min() > 0.9
    assert audit.episodes[19].verdict == "review"


@pytest.mark.parametrize("minority", [4, 12])
def test_between_two_behaviours_the_steadier_is_not_preferred(minority):
    audit = demoweigh.audit(dataset(episodes((12, CAREFUL), (minority, {"turn": -1, "noise": 0.15}))))
    assert weights(audit)[12:].mean() == pytest.approx(weights(audit)[:12].mean(), rel=0.1)
    assert sorted(len(behaviour.episodes) for behaviour in audit.behaviours) == [minority, 12]
    assert {int(id) < 12 for id in audit.to_label} == {True, False}
    assert "distinct behaviours" in " ".join(audit.basis)


def test_each_behaviour_is_weighted_within_itself():
    back = {"turn": -1}
    audit = demoweigh.audit(
        dataset(episodes((8, CAREFUL), (8, CAREFUL | back), (5, SLOPPY), (5, SLOPPY | back)))
    )
    assert weights(audit)[:16].min() > 0.95 * weights(audit)[:16].max()
    assert weights(audit)[16:].max() < 0.5 * weights(audit)[:16].min()


def test_tasks_are_not_compared_with_each_other():
    pairs = episodes((10, CAREFUL), (10, {"noise": 0.4}), (1, {"turn": -1}))
    audit = demoweigh.audit(dataset(pairs, tasks=["easy"] * 10 + ["hard"] * 10 + ["rare"]))
    assert weights(audit)[10:].min() > 0.7 * weights(audit)[:10].mean()
    assert not audit.to_label


def test_order_units_and_constant_columns_change_nothing():
    pairs = episodes((8, CAREFUL), (6, SLOPPY), (6, {"turn": -1}))
    first = demoweigh.audit(dataset(pairs))
    order = np.random.default_rng(0).permutation(len(pairs))
    changed = [
        (np.column_stack([s * [1000, 0.01] + 5, np.full(len(s), 7.0)]), a * [1000, 0.01])
        for s, a in (pairs[i] for i in order)
    ]
    second = demoweigh.audit(dataset(changed))
    assert scores(second) == pytest.approx(scores(first)[order], abs=2e-3)
    assert weights(second) == pytest.approx(weights(first)[order], abs=5e-3)
    assert np.array_equal(demoweigh.audit(dataset(pairs)).weights.values, first.weights.values)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("count", [1, 2, 3, 4, 7])
@pytest.mark.parametrize("steps", [1, 2, 5, 40])
@pytest.mark.parametrize("fill", ["random", "constant", "copies", "nan", "huge"])
def test_degenerate_sets_get_usable_weights(count, steps, fill):
    values = np.random.default_rng(0).normal(size=(count, steps, 4))
    if fill == "constant":
        values[:] = 1.0
    elif fill == "copies":
        values[:] = values[0]
    elif fill == "nan":
        values[0] = np.nan
    elif fill == "huge":
        values *= 1e100
    audit = demoweigh.audit(
        demoweigh.Dataset.from_arrays(values[..., :2], values[..., 2:], rewards=values[..., 0]),
        labels={"0": "bad"} if steps == 5 else None,
    )
    assert audit.weights.values.mean() == pytest.approx(1.0)
    assert ((scores(audit) >= 0) & (scores(audit) <= 1)).all()
    assert not audit.crashed


def test_a_goal_that_is_not_in_the_state_makes_nobody_sloppy():
    audit = demoweigh.audit(dataset(reaching(60)))
    assert "drop" not in verdicts(audit)
    assert audit.weights.effective_sample_size > 0.95 * audit.dataset.steps


def test_a_long_final_hold_keeps_its_first_two_seconds():
    pairs = episodes((12, CAREFUL))
    states, actions = pairs[0]
    pairs[0] = np.vstack([states, np.tile(states[-1], (200, 1))]), np.vstack([actions, np.zeros((200, 2))])
    values = demoweigh.audit(dataset(pairs, fps=10)).weights.by_episode()["0"]
    assert values[:140].min() > 0.9 and values[155:165].min() > 0.9 and values[180:].max() < 0.2
