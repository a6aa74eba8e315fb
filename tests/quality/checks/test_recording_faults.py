from dataclasses import dataclass, replace

import numpy as np
import pytest

from demoweigh.data.dataset import Dataset
from demoweigh.errors import InputError

pytestmark = pytest.mark.filterwarnings("error")


def every(dataset, **makers):
    episodes = (replace(e, **{name: make(e) for name, make in makers.items()}) for e in dataset)
    return replace(dataset, episodes=tuple(episodes))


@pytest.mark.parametrize(
    ("value", "words"), [(np.nan, "state elbow"), (-np.inf, "state elbow"), (1e300, "far")]
)
def test_unusable_values_are_one_fault_with_their_range(arm, examine, altered, value, words):
    states = arm.episodes[5].states.copy()
    states[40:43, 1] = value
    finding = examine(altered(arm, 5, states=states)).only_alarm("non_finite", "5")
    assert (finding.start, finding.stop, finding.severity) == (40, 43, "fault")
    assert words in finding.message


def test_a_column_that_is_never_finite_is_one_finding(arm, examine):
    found = examine(every(arm, states=lambda e: e.states * [1, 1, np.nan]))
    assert "state wrist" in found.only_alarm("non_finite", None).message


def test_a_constant_column_is_a_note_and_constant_actions_are_a_fault(arm, examine):
    [note] = examine(every(arm, actions=lambda e: e.actions * [1, 0, 1])).findings
    assert (note.check, note.severity) == ("dead_dimension", "note")
    assert "action elbow" in note.message
    assert examine(every(arm, actions=lambda e: e.actions * 0)).only_alarm("dead_dimension", None)


def test_a_sensor_stuck_in_one_episode(arm, examine, altered):
    found = examine(altered(arm, 2, states=arm.episodes[2].states * [1, 1, 0]))
    [finding] = found.results["dead_dimension"].findings
    assert finding.episode == "2"
    assert "state wrist" in finding.message


def test_saturation_everywhere_is_a_note_and_in_one_episode_a_warning(arm, examine, altered):
    clipped = every(arm, actions=lambda e: np.minimum(e.actions, [1, 9, 9]))
    [note] = examine(clipped).results["saturated_dimension"].findings
    assert (note.episode, note.severity) == (None, "note")
    actions = arm.episodes[2].actions.copy()
    actions[20:220, 0] = arm.actions[:, 0].max()
    [finding] = examine(altered(arm, 2, actions=actions)).results["saturated_dimension"].findings
    assert (finding.episode, finding.start) == ("2", 20)


def test_copied_states_are_found_in_other_units(arm, examine, altered):
    finding = examine(every(arm, actions=lambda e: np.degrees(e.states))).only_alarm(
        "action_copies_state", None
    )
    assert finding.severity == "fault"
    assert examine(altered(arm, 3, actions=arm.episodes[3].states)).only_alarm("action_copies_state", "3")


def test_the_next_state_as_the_action_is_a_note(arm, examine):
    found = examine(Dataset.from_arrays([e.states[:-1] for e in arm], [e.states[1:] for e in arm]))
    assert [(f.check, f.severity) for f in found.findings] == [("action_copies_state", "note")]


@pytest.mark.parametrize(
    ("rows", "noise", "words"),
    [
        (slice(None), 0, "repeats episode 2"),
        (slice(None), 2e-4, "repeats episode 2"),
        (slice(5, 215), 0, "5 to 215"),
    ],
)
def test_the_later_or_shorter_copy_is_the_duplicate(arm, examine, altered, rows, noise, words):
    states, actions = arm.episodes[2].states[rows], arm.episodes[2].actions[rows]
    states = states + np.random.default_rng(1).normal(0, noise, states.shape)
    copied = altered(arm, 10, states=states, actions=actions)
    for dataset in (copied, replace(copied, episodes=copied.episodes[::-1])):
        [finding] = examine(dataset).results["duplicate"].findings
        assert finding.episode == "10"
        assert words in finding.message


def test_a_deterministic_script_is_one_finding_and_a_set_read_twice_is_many(arm, examine):
    def repeated(episodes):
        return replace(arm, episodes=tuple(e.renamed(str(index)) for index, e in enumerate(episodes)))

    assert examine(repeated(arm.episodes[:2] * 10)).only_alarm("duplicate", None)
    twice = examine(repeated(arm.episodes * 2)).results["duplicate"].findings
    assert [finding.episode for finding in twice] == [str(index) for index in range(30, 60)]


@pytest.mark.parametrize(
    ("change", "words"), [(0.2, "0.233 s apart"), (-0.2, "backwards"), (np.nan, "missing")]
)
def test_a_break_in_the_clock_is_placed(arm, examine, altered, change, words):
    timed = every(arm, timestamps=lambda e: np.arange(len(e)) / 30)
    stamps = timed.episodes[4].timestamps + np.where(np.arange(len(timed.episodes[4])) >= 100, change, 0)
    [finding] = examine(altered(timed, 4, timestamps=stamps)).results["irregular_timing"].findings
    assert (finding.episode, finding.start) == ("4", 99)
    assert words in finding.message


def test_timing_faults_of_the_whole_set_are_one_finding(arm, examine):
    rng = np.random.default_rng(0)
    for words, clock in {
        "timestamps show 20": lambda e: np.arange(len(e)) / 20,
        "uneven in 30 of 30": lambda e: np.cumsum(rng.uniform(0.5, 1.5, len(e))) / 30,
        "do not advance": lambda e: (1.7e9 + np.arange(len(e)) / 30).astype(np.float32),
    }.items():
        [finding] = examine(every(arm, timestamps=clock)).results["irregular_timing"].findings
        assert finding.episode is None
        assert words in finding.message


@dataclass
class Film:
    length: int | None

    def count(self):
        if self.length is None:
            raise InputError("top.mp4 is cut short.")
        return self.length


def test_footage_is_counted_against_the_table(arm, examine, altered):
    filmed = every(arm, cameras=lambda e: {"top": Film(len(e))})
    steps = len(arm.episodes[1])
    assert examine(altered(filmed, 1, cameras={"top": Film(steps + 1)})).findings == []
    short = examine(altered(filmed, 1, cameras={"top": Film(200)})).only_alarm("video_length", "1")
    assert (short.start, short.stop, short.severity) == (200, steps, "fault")
    assert "top.mp4" in examine(altered(filmed, 1, cameras={"top": Film(None)})).alarms[0].message
    assert examine(every(arm, cameras=lambda e: {"top": Film(9)})).only_alarm("video_length", None)
