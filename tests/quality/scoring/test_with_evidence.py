import numpy as np
import pytest

import demoweigh
from tests.quality.scoring.worlds import dataset, episodes, reaching, scores, verdicts, weights

ONWARD, BACK, SLOPPY = {"noise": 0.02}, {"noise": 0.02, "turn": -1}, {"noise": 0.7}


@pytest.fixture(scope="module")
def two_ways():
    return episodes((14, ONWARD), (6, BACK))


def rewarded(pairs, per_step):
    return dataset(pairs, rewards=[np.full(len(s), r) for (s, _), r in zip(pairs, per_step, strict=True)])


def test_four_labels_decide_between_behaviours(two_ways):
    audit = demoweigh.audit(dataset(two_ways), labels={0: "bad", 1: "bad", 14: "good", 15: "good"})
    assert weights(audit)[:14].max() < 0.02 * weights(audit)[14:].min()
    assert verdicts(audit) == ["drop"] * 14 + ["keep"] * 6
    assert not audit.to_label


def test_good_labels_alone_blame_nobody(two_ways):
    audit = demoweigh.audit(dataset(two_ways), labels={0: "good", 1: "good"})
    assert weights(audit) == pytest.approx(1.0, abs=0.05)


def test_labels_on_sloppiness_leave_a_second_strategy_alone():
    pairs = episodes((8, ONWARD), (8, BACK), (8, SLOPPY))
    audit = demoweigh.audit(dataset(pairs), labels={0: 1, 1: 1, 16: 0, 17: 0})
    assert weights(audit)[8:16].min() > 0.9 * weights(audit)[0]


def test_one_bad_label_among_equals_does_not_condemn_the_set():
    audit = demoweigh.audit(dataset(episodes((20, ONWARD))), labels={3: "bad"})
    assert verdicts(audit) == ["keep"] * 3 + ["drop"] + ["keep"] * 16
    assert weights(audit)[3] == 0


def test_labels_overrule_consistency_and_spread():
    audit = demoweigh.audit(dataset(episodes((10, ONWARD), (10, SLOPPY))), labels={0: 0, 1: 0, 10: 1, 11: 1})
    assert list(scores(audit)[[0, 1, 10, 11]]) == [0, 0, 1, 1]
    assert weights(audit)[2:10].max() < 0.2 * weights(audit)[12:].min()
    assert weights(audit)[10] == pytest.approx(audit.weights.values.max())


def test_a_label_overrules_a_recorded_failure(two_ways):
    audit = demoweigh.audit(dataset(two_ways, successes=[False] + [True] * 19), labels={0: "good"})
    assert audit.episodes[0].verdict == "keep" and weights(audit)[0] == pytest.approx(weights(audit).max())


def test_returns_are_used_unless_ignored(two_ways):
    data = rewarded(two_ways, [1.0] * 14 + [2.0] * 6)
    audit = demoweigh.audit(data)
    assert weights(audit)[:14].max() < 0.02 * weights(audit)[14:].min()
    assert "rewards count" in " ".join(audit.basis) and "return" in audit.episodes[0].reason
    ignoring = demoweigh.audit(data, ignore_outcomes=True)
    assert np.array_equal(ignoring.weights.values, demoweigh.audit(dataset(two_ways)).weights.values)


@pytest.mark.parametrize("success", [True, False])
def test_equal_outcomes_are_no_evidence(two_ways, success):
    audit = demoweigh.audit(dataset(two_ways, rewards=[np.ones(150)] * 20, successes=[success] * 20))
    assert weights(audit) == pytest.approx(1.0, abs=0.05)
    assert audit.to_label and "no evidence" in " ".join(audit.basis)


def test_small_differences_in_return_cost_nothing(two_ways):
    assert weights(demoweigh.audit(rewarded(two_ways, np.linspace(0.97, 1.0, 20)))) == pytest.approx(
        1, abs=0.05
    )


def test_one_lucky_return_condemns_no_other(two_ways):
    assert "drop" not in verdicts(demoweigh.audit(rewarded(two_ways[:3], [92, 111, 383])))


def test_failures_are_dropped(two_ways):
    audit = demoweigh.audit(dataset(two_ways, successes=[n % 5 > 0 for n in range(20)]))
    assert verdicts(audit) == ["drop", *["keep"] * 4] * 4


def test_a_sparse_reward_marks_success_however_long_it_is_held(two_ways):
    held = [0, 0, *range(2, 38, 2)]
    audit = demoweigh.audit(dataset(two_ways, rewards=[np.arange(150) >= 150 - h for h in held]))
    assert verdicts(audit) == ["drop"] * 2 + ["keep"] * 18


def test_a_hard_start_is_not_held_against_an_expert(real_data):
    """Pendulum's return runs from 0 to below -300 with the starting angle alone."""
    audit = demoweigh.audit(real_data / "sb2-expert" / "expert_pendulum.npz")
    assert audit.counts["drop"] <= 3
    assert audit.weights.effective_sample_size > 0.9 * audit.dataset.steps


def test_the_failed_cartpole_episode_ranks_last(real_data):
    audit = demoweigh.audit(real_data / "sb2-expert" / "expert_cartpole.npz")
    worst = audit.episodes[scores(audit).argmin()]
    assert (worst.steps, worst.verdict) == (27, "drop")


def test_a_distant_goal_is_not_a_poor_return():
    made = reaching(18)
    assert set(verdicts(demoweigh.audit(dataset(made, rewards=[r for *_, r in made])))) == {"keep"}


def test_an_unknown_success_is_no_failure(two_ways):
    audit = demoweigh.audit(dataset(two_ways, successes=[True] * 10 + [None] * 5 + [np.nan] * 5))
    assert set(verdicts(audit)) == {"keep"}


def test_success_excuses_the_shaking_that_is_usual_among_the_successful():
    pairs = episodes((8, {"noise": 0.3}), (22, ONWARD))
    audit = demoweigh.audit(dataset(pairs, successes=[True] * 8 + [False] * 22))
    assert verdicts(audit) == ["keep"] * 8 + ["drop"] * 22


def test_labels_spread_along_the_difference_that_they_point_at():
    made = reaching(10, place=[-0.3, 0.3, 0]) + reaching(20, place=[-0.3, 0.1, 0], seed=1)
    audit = demoweigh.audit(dataset(made), labels={0: 1, 1: 1, 10: 0, 11: 0})
    assert weights(audit)[10:].max() < 0.1 * weights(audit)[:10].min()
