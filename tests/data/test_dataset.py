import numpy as np
import pytest

from demoweigh import Dataset, InputError


def test_flat_arrays_and_episodes_give_the_same_set():
    states, actions = np.arange(10.0).reshape(5, 2), np.arange(5.0)
    flat = Dataset.from_arrays(states, actions, episode_ends=[2, 5])
    listed = Dataset.from_arrays([states[:2], states[2:]], [actions[:2], actions[2:]])
    assert flat.fingerprint == listed.fingerprint
    assert (flat.lengths.tolist(), flat.episode_of_step.tolist()) == ([2, 3], [0, 0, 1, 1, 1])


def test_a_state_more_than_the_actions_is_the_final_state():
    [episode] = Dataset.from_arrays([[[0.0], [1.0], [2.0]]], [[0, 1]])
    assert (len(episode), episode.final_state.tolist()) == (2, [2.0])


def test_integer_actions_are_discrete():
    assert Dataset.from_arrays(np.ones((3, 2)), np.array([0, 1, 1])).discrete
    assert not Dataset.from_arrays(np.ones((3, 2)), np.array([0.0, 1.0, 1.0])).discrete


@pytest.mark.parametrize(
    ("states", "actions", "keywords", "cause"),
    [
        ([], [], {}, "no episodes"),
        ([np.ones((5, 2))], [np.ones(3)], {}, "5 states but 3 actions"),
        ([np.ones((2, 2)), np.ones((2, 3))], [np.ones(2)] * 2, {}, "3 state"),
        ([np.ones((2, 2))] * 2, [np.ones(2)], {}, "actions for 1"),
        ([[[1, 2], [3]]], [[1, 2]], {}, "equal width"),
        ([[["a"]]], [[1]], {}, "must be numbers"),
        (np.ones((5, 2)), np.ones(5), {"episode_ends": [2, 4]}, "end at 5"),
        (np.ones((5, 2)), np.ones(5), {"episode_ends": [3, 2, 5]}, "must rise"),
        ([np.ones((2, 2))] * 2, [np.ones(2)] * 2, {"ids": ["a", "a"]}, "the id a"),
        (np.ones((5, 2)), np.ones(5), {"quaternions": [0]}, "quaternion"),
        (np.ones((5, 2)), np.ones(5), {"fps": 0}, "fps"),
    ],
)
def test_unusable_arrays_are_refused_with_the_cause(states, actions, keywords, cause):
    with pytest.raises(InputError, match=cause):
        Dataset.from_arrays(states, actions, **keywords)
