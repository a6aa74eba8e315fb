"""HDF5, Zarr, NumPy and TFRecord files beyond the common contract."""

import json
import pickle

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from demoweigh import InputError, load
from demoweigh.formats import tfrecord
from tests.formats import builders as built
from tests.formats.builders import LENGTHS, actions, flat, states


def test_robomimic_metadata(sample):
    dataset = load(sample("robomimic"), mask="better")
    assert (dataset.ids, dataset.fps, dataset.env["id"]) == (("demo_2", "demo_10"), 20, "Lift")
    assert load(sample("libero")).episodes[0].task == "open the drawer"
    assert load(sample("robosuite")).state.names == ("states[1]", "states[2]", "states[3]")
    with pytest.raises(InputError, match="Choose from better"):
        load(sample("robomimic"), mask="best")


def test_robomimic_default_keys_and_their_quaternion(tmp_path):
    widths = {
        "object": 10,
        "robot0_eef_pos": 3,
        "robot0_eef_quat": 4,
        "robot0_gripper_qpos": 2,
        "robot0_joint_vel": 7,
    }
    path = built.demos(
        tmp_path, lambda e: {f"obs/{key}": np.ones((LENGTHS[e], n)) for key, n in widths.items()}
    )
    assert (load(path).state_dim, load(path).state.quaternions) == (19, (3,))
    assert load(path, state=["object", "obs/robot0_joint_vel"]).state_dim == 17
    assert load(path, state="obs/robot0_*").state_dim == 16


def test_robomimic_bookkeeping_that_is_wrong(copy_of):
    path = copy_of("robomimic")
    with h5py.File(path, "a") as file:
        del file["data/demo_10"]
        file["data/demo_1"].attrs.update(num_samples=2, success=False)
        file["data"].attrs["total"] = 7
        file.create_group("data/demo_12")
    dataset = load(path)
    assert (len(dataset), len(dataset.episodes[1]), dataset.episodes[1].success) == (11, 4, False)
    stale, empty = dataset.findings
    assert all(part in stale.message for part in ("masks name demo_10", "total as 7", "wrong for demo_1"))
    assert "demo_12" in empty.message


@pytest.mark.parametrize(
    ("replacement", "cause"),
    [
        ({"data": np.ones((2, 3))}, "demo_3 has 6 rows of actions but 2 of obs/low"),
        ({"data": np.ones((6, 4))}, "obs/low has 4 values a step in episode demo_3"),
        ({"data": np.array([b"text"] * 6)}, "demo_3 has no numbers under obs/low"),
        ({"shape": (6, 3), "dtype": "f4"}, "not all its values are in the file"),
        ({"shape": (6, 3), "dtype": "f4", "external": [("elsewhere", 0, 72)]}, "kept in another file"),
    ],
)
def test_an_episode_that_does_not_fit_is_named(replacement, cause, copy_of):
    path = copy_of("robomimic")
    with h5py.File(path, "a") as file:
        del file["data/demo_3/obs/low"]
        file.create_dataset("data/demo_3/obs/low", **replacement)
    with pytest.raises(InputError, match=cause):
        load(path)


@pytest.mark.parametrize(("rows", "cause"), [(10**12, "past the limit"), (10**8, "not all its values")])
def test_absurd_hdf5_sizes_are_refused_unread(rows, cause, tmp_path):
    with h5py.File(tmp_path / "big.h5", "w") as file:
        for key in ("observations", "actions"):
            file.create_dataset(key, (rows, 4), "f4", chunks=(10, 4))[0] = 1
    with pytest.raises(InputError, match=cause):
        load(tmp_path / "big.h5")


def test_a_file_that_the_caller_holds_open_can_be_read(sample):
    with h5py.File(sample("robomimic")):
        assert len(load(sample("robomimic"))) == 12


def test_unflagged_time_outs_show_in_the_next_observations(tmp_path):
    columns = {"observations": flat(states), "next_observations": flat(lambda e: states(e, 1)[1:])}
    path = built.flat_hdf5(tmp_path, **columns, actions=flat(actions), terminals=np.zeros(sum(LENGTHS), bool))
    assert load(path).lengths.tolist() == LENGTHS


def test_unusual_keys_are_listed_and_can_be_named(tmp_path):
    path = built.flat_hdf5(tmp_path, angles=flat(states), torques=flat(actions))
    with pytest.raises(InputError, match=r"no action key\. It holds angles, torques"):
        load(path)
    dataset = load(path, action="torques", episode_length=20)
    assert (dataset.state.keys, dataset.lengths.tolist()) == (("angles",), [20, 20, 14])


def test_success_for_each_episode(tmp_path):
    path = built.npz(
        tmp_path, obs=flat(states), acts=flat(actions), episode_ends=built.ENDS, success=[1, 0] * 6
    )
    assert [episode.success for episode in load(path)] == [True, False] * 6


@pytest.mark.parametrize(
    ("values", "option", "discrete"),
    [([0, 2], None, True), ([0.0, 1.0], None, True), ([2048, 900], None, False), ([0, 1], False, False)],
)
def test_what_counts_as_discrete(values, option, discrete, tmp_path):
    dataset = load(built.npz(tmp_path, obs=np.ones((2, 2), np.uint8), actions=values), discrete=option)
    assert (dataset.discrete, dataset.actions.dtype.kind) == (discrete, "i" if discrete else "f")
    assert dataset.states.dtype == float


@given(arrays(st.sampled_from(["<f8", ">f8", "f4", "f2"]), st.tuples(st.integers(1, 5), st.just(4))))
def test_any_floats_come_back_unchanged(tmp_path_factory, table):
    np.save(path := tmp_path_factory.mktemp("npy") / "table.npy", table)
    dataset = load(path, state_width=2)
    np.testing.assert_array_equal(np.c_[dataset.states, dataset.actions], table)


def test_an_npy_table_needs_its_width_and_is_one_episode(sample):
    for options in ({}, {"state_width": 5}):
        with pytest.raises(InputError, match="--state-width, from 1 to 4"):
            load(sample("npy"), **options)
    dataset = load(sample("npy"), state_width=3)
    assert (len(dataset), dataset.findings[0].check) == (1, "episode_boundaries")
    with pytest.raises(InputError, match="row 54"):
        load(sample("npy"), state_width=3, episode_starts="0,54")


class Tripwire:
    """Unpickling this makes a folder."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.mkdir, ()


def test_pickles_are_never_loaded(tmp_path, copy_of):
    tripwire = Tripwire(tmp_path / "ran")
    np.save(tmp_path / "set.npy", np.array([tripwire]))
    built.npz(tmp_path, obs=np.array([tripwire]), acts=np.ones(1))
    (tmp_path / "set.pkl").write_bytes(pickle.dumps(tripwire))
    store = copy_of("zarr")
    edit_array(store / "data/action", compressor={"id": "pickle"})
    (store / "data/action/0.0").write_bytes(pickle.dumps(tripwire))
    for name in ("set.npy", "set.npz", "set.pkl", "set.zarr"):
        with pytest.raises(InputError, match=r"(?i)pickle"):
            load(tmp_path / name)
    assert not tripwire.path.exists()


def edit_array(folder, **changes):
    (folder / ".zarray").write_text(json.dumps(json.loads((folder / ".zarray").read_text()) | changes))


def test_zarr_missing_chunks_and_an_unknown_image_codec(copy_of):
    store = copy_of("zarr")
    (store / "data/state/1.0").unlink()
    edit_array(store / "data/img", compressor={"id": "imagecodecs_jpegxl"})
    [finding] = load(store).findings
    assert (finding.check, finding.severity, "state lacks 1" in finding.message) == (
        "missing_chunks",
        "fault",
        True,
    )


def test_zarr_rows_past_the_last_end_are_kept(copy_of):
    store = copy_of("zarr")
    edit_array(store / "meta/episode_ends", shape=[11])
    dataset = load(store)
    assert (dataset.lengths.tolist(), dataset.findings[0].check) == (LENGTHS, "stale_metadata")


@pytest.mark.parametrize(
    ("rows", "cause"), [(10**12, "past the limit"), (10**8, "3 of its 5,000,000 chunks")]
)
def test_absurd_zarr_sizes_are_refused_unread(rows, cause, copy_of):
    store = copy_of("zarr")
    edit_array(store / "data/state", shape=[rows, 3])
    edit_array(store / "data/action", shape=[rows, 2])
    with pytest.raises(InputError, match=cause):
        load(store)


def test_an_absent_rlds_shard_is_reported(copy_of):
    root = copy_of("rlds")
    (root / "1.0.0/set-train.tfrecord-00001-of-00002").unlink()
    assert "train 12 episodes, and its shards hold 7" in load(root).findings[0].message


@given(arrays(np.int64, st.integers(1, 20)))
def test_integers_decode_as_protobuf_encodes_them(values):
    features = tfrecord.features(memoryview(built.record({"key": values}))[12:-4])
    assert tfrecord.decode(features["key"]).tolist() == values.tolist()
