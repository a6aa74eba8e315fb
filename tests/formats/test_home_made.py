"""Layouts that no library writes, but people do. Each must read, and curate, as the same twelve episodes."""

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

from demoweigh import curate, load
from tests.curation.samples import audit_of
from tests.formats import builders as built
from tests.formats.builders import LENGTHS, actions, flat, states
from tests.formats.test_lerobot import edit_info, edit_tables, said, with_column

EPISODE = np.repeat(np.arange(12), LENGTHS)
STEP = np.concatenate([np.arange(length) for length in LENGTHS])


def assert_all_there(path, tmp_path):
    dataset = load(path)
    assert dataset.lengths.tolist() == LENGTHS
    assert_array_equal(dataset.states, flat(states))
    assert_array_equal(dataset.actions, flat(actions))
    new = curate(audit=audit_of(path, drop=[0]), out=tmp_path / "new")
    assert_array_equal(load(new.path).states, flat(states)[LENGTHS[0] :])
    return new


def padded(column, rows):
    return np.stack([np.pad(column(e), ((0, rows - LENGTHS[e]), (0, 0))) for e in range(12)])


@pytest.mark.parametrize(
    "marks",
    [
        {"episode_ids": EPISODE},
        {"run": EPISODE},
        {"Episode #": EPISODE},
        {"t": STEP},
        {"Time (s)": STEP / 10},
        {"ep_lens": LENGTHS, "episode_ids": np.arange(12)},
        {"episode_starts": np.flatnonzero(STEP == 0)},
    ],
    ids=lambda marks: next(iter(marks)),
)
def test_other_ways_to_mark_episodes(tmp_path, marks):
    assert_all_there(built.npz(tmp_path, obs=flat(states), actions=flat(actions), **marks), tmp_path)


@pytest.mark.parametrize("write", [built.npz, built.flat_hdf5])
def test_episodes_stacked_on_a_first_axis(tmp_path, write):
    arrays = {"observations": padded(states, 21), "actions": padded(actions, 20)}
    assert load(write(tmp_path / "a", **arrays)).lengths.tolist() == [20] * 12
    assert_all_there(write(tmp_path / "b", **arrays, lengths=LENGTHS), tmp_path)
    assert load(write(tmp_path / "c", **arrays, terminals=np.arange(12) == 4)).lengths.tolist() == [5, 7]


def test_a_file_of_one_episode_may_end_with_its_final_state(tmp_path):
    [episode] = load(built.npz(tmp_path, obs=states(2, extra=1), actions=actions(2)))
    assert_array_equal(np.vstack([episode.states, episode.final_state]), states(2, extra=1))


def test_an_index_finger_is_not_bookkeeping(tmp_path):
    names = ["state_index", "state_thumb", "action_index_finger", "action_thumb", "index"]
    dataset = load(built.npz(tmp_path, **dict.fromkeys(names, STEP / 2)))
    assert (*dataset.state.keys, *dataset.action.keys) == tuple(names[:4])
    names = ["x", "index_finger", "action", "__index_level_0__", "actor_id"]
    assert load(built.npz(tmp_path, **dict.fromkeys(names, STEP / 2))).state.keys == ("x", "index_finger")


def test_episode_groups_under_another_name_with_placeholders(tmp_path):
    with h5py.File(path := tmp_path / "own.h5", "w") as file:
        file["episodes/notes/operator"] = "Zoë"
        for e in range(12):
            group = file.create_group(f"episodes/{e}")
            group.update({"obs/pose": states(e), "action": actions(e), "rewards": np.zeros(0)})
            group["obs/wrist_image"] = np.zeros((LENGTHS[e], 4, 4, 3), np.uint8)
            (group.attrs if e % 2 else group)["success"] = str(e < 4)
    assert [episode.success for episode in load(path)] == [True] * 4 + [False] * 8
    with h5py.File(assert_all_there(path, tmp_path).path) as file:
        assert set(file) == {"data", "notes"}


@pytest.mark.parametrize(
    "change",
    [
        lambda table: with_column(table, "episode_index", [0] * len(table)),
        lambda table: with_column(table, "episode_index", [0] * len(table)).drop_columns("frame_index"),
        lambda table: table.drop_columns("episode_index"),
    ],
)
def test_lerobot_tables_that_do_not_number_their_episodes(copy_of, tmp_path, change):
    root = copy_of("lerobot-v2.1")
    edit_tables(root, change)
    (root / "steps").mkdir()
    for table in list((root / "data").rglob("*.parquet")):
        table.rename(root / "steps" / table.name.replace("episode", "file"))
    assert_all_there(root, tmp_path)


def test_lerobot_with_damaged_statistics_and_a_rate_in_quotes(copy_of, tmp_path):
    root = copy_of("lerobot-v2.1")
    (root / "meta/episodes_stats.jsonl").write_text('{"episode_ind')
    edit_info(root, fps="10")
    assert "episodes_stats.jsonl" in said(load(root), "stale_statistics")
    assert load(assert_all_there(root, tmp_path).path).fps == 10


def test_a_pool_of_lerobot_sets_with_different_columns_is_curated(copy_of, sample, tmp_path):
    root = copy_of("lerobot-v2.1")
    edit_tables(root, lambda table: table.append_column("effort", pa.array(np.full(len(table), 0.25))))
    for video in list(root.rglob("*.mp4")):
        video.unlink()
    new = curate(audit=audit_of([sample("lerobot-v2.1"), root]), out=tmp_path / "new")
    assert load(new.path).lengths.tolist() == LENGTHS * 2
    assert (new.folder / "source_attributes.json").read_text().count("0.25") >= sum(LENGTHS)
    assert "effort" not in pq.read_schema(next(new.path.rglob("episode_000012.parquet"))).names
