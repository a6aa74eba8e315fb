from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

from demoweigh.errors import InputError
from demoweigh.integrations.frames import Frames, chunk_weights, frames_of

STEPS = np.array([3.0, 3, 6, 12, 9, 3])


@pytest.mark.parametrize(
    ("offsets", "rule", "expected"),
    [
        ([0], "mean", [3, 3, 6, 12, 9, 3]),
        (range(3), "mean", [4, 7, 9, 8, 6, 3]),
        (range(-1, 2), "mean", [3, 4, 7, 9, 8, 6]),
        (range(100), "mean", [6, 6.6, 7.5, 8, 6, 3]),
        (range(2), "min", [3, 3, 6, 9, 3, 3]),
        ([2], "mean", [6, 12, 9, 3, 0, 0]),
    ],
)
def test_a_frame_weighs_what_the_real_steps_of_its_chunk_do(offsets, rule, expected):
    np.testing.assert_allclose(chunk_weights([STEPS, 2 * STEPS], offsets, rule), np.outer([1, 2], expected))


def test_no_chunk_that_holds_a_step_of_weight_zero_is_drawn():
    weights = np.array([0.0, 0, 1, 1, 1, 0, 1])
    assert chunk_weights([weights], range(2))[0].tolist() == [0, 0, 1, 1, 0, 0, 1]
    assert chunk_weights([weights], [1])[0].tolist() == [0, 0, 1, 1, 0, 0, 0]


def test_chunks_stop_at_episode_ends_and_follow_the_trainers_order():
    by_episode = {"0": np.array([1.0, 3]), "1": np.array([5.0]), "2": np.array([10.0, 20, 40])}
    frames = Frames("set", [("2", 3), ("0", 2)], range(2))
    assert frames.weights(by_episode, "mean").tolist() == [15, 30, 40, 2, 3]
    assert frames.without_last(2).tolist() == [0]


def test_frames_that_the_trainer_skips_have_no_index():
    frames = Frames("set", [("a", 5), ("b", 4)], range(2), skip_first=2, skip_last=1)
    weights = frames.weights({"a": np.arange(1.0, 6), "b": np.arange(11.0, 15)}, "mean")
    assert weights.tolist() == [3.5, 4.5, 13.5]


@pytest.mark.parametrize("episode", [("a", 5), ("b", 6)])
def test_an_episode_without_a_weight_for_each_step_is_refused(episode):
    with pytest.raises(InputError, match=f"episode {episode[0]}"):
        Frames("set", [episode], [0]).weights({"a": STEPS}, "mean")


def test_an_unknown_rule_or_data_set_class_is_refused():
    with pytest.raises(InputError, match="max"):
        chunk_weights([STEPS], [0], "max")
    with pytest.raises(InputError, match="list"):
        frames_of([])


@pytest.mark.parametrize("key", ["action", "actions", "action.cartesian"])
def test_lerobots_chunk_is_found_under_the_sets_own_name_for_the_action(key):
    class LeRobotDataset:
        root, fps = "set", 10
        hf_dataset = SimpleNamespace(data=pa.table({"episode_index": [0, 0, 0]}))

    dataset = LeRobotDataset()
    dataset.delta_timestamps = {"observation.last_action": [-0.1, 0.0], key: [0.0, 0.1, 0.2]}
    assert frames_of(dataset).offsets == [0, 1, 2]


def test_a_demo_shorter_than_an_unpadded_stack_is_refused():
    class SequenceDataset(SimpleNamespace):
        hdf5_path, seq_length, pad_seq_length, pad_frame_stack = "set", 1, True, False

    lengths = {"demo_0": 2, "demo_1": 5}
    dataset = SequenceDataset(demos=list(lengths), _demo_id_to_demo_length=lengths, n_frame_stack=2)
    assert frames_of(dataset).without_last(0).tolist() == [0, 1, 2, 3, 4]
    dataset.n_frame_stack = 3
    with pytest.raises(InputError, match="demo_0 of set has 2 steps"):
        frames_of(dataset)
