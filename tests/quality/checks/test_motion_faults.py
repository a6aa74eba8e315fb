from dataclasses import replace

import numpy as np
import pytest

import demoweigh
from demoweigh.data.dataset import Dataset

pytestmark = pytest.mark.filterwarnings("error")


def with_added(values, start, change, column):
    values = values.copy()
    values[start : start + len(change), column] += change
    return values


def test_healthy_episodes_raise_nothing(either_arm, examine):
    assert examine(either_arm).findings == []


@pytest.mark.parametrize("field", ["actions", "states"])
def test_tremor_is_placed_and_named(either_arm, examine, altered, field):
    shake = 0.1 * np.sin(2 * np.pi * 7 / 30 * np.arange(60))
    values = with_added(getattr(either_arm.episodes[4], field), 100, shake, 1)
    finding = examine(altered(either_arm, 4, **{field: values})).only_alarm("tremor", "4")
    assert (finding.start, finding.stop) == pytest.approx((100, 160), abs=4)
    assert f"{field[:-1]} elbow for 2." in finding.message


def test_one_recording_is_its_own_norm_for_tremor(arm, examine, altered):
    alone = arm.select(["0"])
    shake = np.random.default_rng(0).normal(0, 0.1, 25)
    shaken = altered(alone, 0, actions=with_added(alone.episodes[0].actions, 100, shake, 0))
    assert examine(alone).alarms == []
    assert examine(shaken).only_alarm("tremor", "0").start == pytest.approx(100, abs=3)


def test_chatter_that_a_minority_repeats_exactly_is_a_way_of_working(arm, examine):
    def chatter(dataset, amounts):
        episodes = list(dataset.episodes)
        for index, amount in enumerate(amounts):
            old = episodes[index]
            swing = np.outer(amount, [0.3, 0, 0])[: len(old)]
            episodes[index] = replace(old, states=old.states + swing, actions=old.actions + swing)
        return replace(dataset, episodes=tuple(episodes))

    alternating = (-1.0) ** np.arange(300)
    assert examine(chatter(arm, [alternating])).results["tremor"].findings
    assert not examine(chatter(arm, [alternating] * 6)).results["tremor"].findings


@pytest.mark.parametrize("field", ["actions", "states"])
def test_a_spike_is_one_jump(either_arm, examine, altered, field):
    values = with_added(getattr(either_arm.episodes[7], field), 90, [2.0], 2)
    finding = examine(altered(either_arm, 7, **{field: values})).only_alarm("jump", "7")
    assert (finding.start, finding.stop, finding.severity) == (89, 92, "fault")


def test_a_state_that_jumps_and_stays_is_placed_at_the_jump(arm, examine, altered):
    states = arm.episodes[7].states.copy()
    states[70:, 2] += 0.6
    found = examine(altered(arm, 7, states=states))
    assert [(f.episode, f.start, f.stop) for f in found.results["jump"].findings] == [("7", 69, 71)]


def test_a_stale_first_frame_is_a_note(arm, examine, altered):
    found = examine(altered(arm, 2, states=with_added(arm.episodes[2].states, 0, [1.5], 0)))
    assert [(f.check, f.severity, f.start, f.stop) for f in found.findings] == [("jump", "note", 0, 1)]


def test_the_seam_of_an_undeclared_angle_is_no_jump(arm, examine):
    def heading(index, episode):
        angle = (2.5 if index < 4 else 0) + np.linspace(0, 2, len(episode)) + 0.1 * episode.states[:, 0]
        return (angle + np.pi) % (2 * np.pi) - np.pi

    states = [np.column_stack([e.states, heading(index, e)]) for index, e in enumerate(arm)]
    found = examine(Dataset.from_arrays(states, [e.actions for e in arm], fps=30))
    assert found.results["jump"].findings == ()


def test_a_smooth_wrong_action_is_placed_and_named(either_arm, examine, altered):
    actions = with_added(either_arm.episodes[9].actions, 60, 0.4 * np.hanning(60), 0)
    finding = examine(altered(either_arm, 9, actions=actions)).only_alarm("wrong_action", "9")
    assert 55 <= finding.start <= 75
    assert 105 <= finding.stop <= 125
    assert "action shoulder:" in finding.message


@pytest.mark.parametrize(("shift", "words"), [(3, "0.10 s later"), (-6, "0.20 s sooner")])
def test_lag_is_measured(either_arm, examine, altered, shift, words):
    actions = either_arm.episodes[11].actions
    moved = actions[np.clip(np.arange(len(actions)) + shift, 0, len(actions) - 1)]
    finding = examine(altered(either_arm, 11, actions=moved)).only_alarm("lag", "11")
    assert words in finding.message
    assert (finding.start, finding.stop) == (0, len(actions))


def test_a_delay_that_every_episode_has_is_the_norm(arm, examine):
    delayed = Dataset.from_arrays([e.states[:-5] for e in arm], [e.actions[5:] for e in arm], fps=30)
    assert examine(delayed).alarms == []


def test_lag_shows_in_discrete_actions(examine):
    pushes = np.random.default_rng(0).integers(0, 3, (20, 200))
    positions = np.cumsum(pushes - 1, axis=1) - (pushes - 1)
    pushes[5] = np.roll(pushes[5], 2)
    found = examine(Dataset.from_arrays(list(positions.astype(float)), list(pushes)))
    assert "2 steps sooner" in found.only_alarm("lag", "5").message


def test_an_offset_is_not_also_a_wrong_action(either_arm, examine, altered):
    actions = either_arm.episodes[3].actions + np.array([0, 0, 0.15])
    finding = examine(altered(either_arm, 3, actions=actions)).only_alarm("calibration_offset", "3")
    assert "action wrist by" in finding.message


def test_a_path_displaced_with_its_actions_is_only_a_note(arm, examine, altered):
    episode = arm.episodes[3]
    found = examine(altered(arm, 3, states=episode.states + 0.5, actions=episode.actions + 0.5))
    [finding] = found.results["calibration_offset"].findings
    assert (finding.episode, finding.severity) == ("3", "note")


def test_a_pause_is_one_tight_range(arm, examine, altered):
    rows = np.insert(np.arange(len(arm.episodes[6])), 120, [120] * 90)
    finding = examine(altered(arm, 6, rows)).only_alarm("pause", "6")
    assert (finding.start, finding.stop) == pytest.approx((120, 211), abs=2)


def test_an_episode_without_motion_is_a_fault_and_not_an_idle_start(arm, examine, altered):
    found = examine(altered(arm, 6, np.zeros(200, dtype=int)))
    assert [(f.severity, f.start, f.stop) for f in found.results["pause"].findings] == [("fault", 0, 200)]
    assert found.results["idle_start"].findings == ()


def test_trimming_an_idle_start_loses_no_motion(arm, examine, altered):
    rows = np.maximum(np.arange(-90, len(arm.episodes[1])), 0)
    [finding] = examine(altered(arm, 1, rows)).results["idle_start"].findings
    assert finding.start == 0
    assert 70 <= finding.stop <= 90


def test_an_action_during_the_wait_ends_the_idle_start(arm, examine, altered):
    waiting = altered(arm, 1, np.maximum(np.arange(-90, len(arm.episodes[1])), 0))
    actions = with_added(waiting.episodes[1].actions, 50, np.ones(5), 2)
    [finding] = examine(altered(waiting, 1, actions=actions)).results["idle_start"].findings
    assert finding.stop < 50


def test_a_final_hold_in_every_episode_is_one_note(arm, examine, altered):
    for index, episode in enumerate(arm):
        arm = altered(arm, index, np.minimum(np.arange(len(episode) + 90), len(episode) - 1))
    assert [(f.check, f.severity, f.episode) for f in examine(arm).findings] == [("idle_end", "note", None)]


def test_an_unfinished_episode_is_cut_off_and_a_quick_one_is_not(arm, examine, altered):
    finding = examine(altered(arm, 8, slice(140))).only_alarm("cut_off", "8")
    assert (finding.start, finding.stop) == (125, 140)
    quick = np.linspace(0, len(arm.episodes[8]) - 1, 140).astype(int)
    assert examine(altered(arm, 8, quick)).results["cut_off"].findings == ()


def test_each_task_has_its_own_ending(arm, examine, altered):
    for index in range(9):
        arm = altered(arm, index, slice(120 + index), task="half")
    assert examine(arm).alarms == []
    unnamed = replace(arm, episodes=tuple(replace(episode, task="") for episode in arm))
    assert len(examine(unnamed).results["cut_off"].findings) == 9


def test_noisy_actions_do_not_turn_the_other_episodes_rests_into_pauses(real_data, examine):
    clean, rng = demoweigh.load(real_data / "lerobot21-cr5"), np.random.default_rng(0)
    size = 0.2 * clean.actions.std(axis=0)
    actions = [e.actions + n % 2 * size * rng.normal(size=e.actions.shape) for n, e in enumerate(clean)]
    found = examine(Dataset.from_arrays([e.states for e in clean], actions, fps=10))
    assert [f.episode for f in found.results["pause"].findings if int(f.episode) % 2 == 0] == []
