"""Sets as home-made writers leave them."""

import json
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from demoweigh import InputError, load
from tests.formats import builders as built
from tests.formats.builders import CAMERA, LENGTHS


def edit_info(root, **changes):
    path = root / "meta/info.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def edit_tables(root, change, pattern="*.parquet"):
    for path in (root / "data").rglob(pattern):
        pq.write_table(change(pq.read_table(path)), path)


def with_column(table, name, values):
    return table.set_column(table.column_names.index(name), name, pa.array(values))


def said(dataset, check):
    [message] = [finding.message for finding in dataset.findings if finding.check == check]
    return message


@pytest.mark.parametrize("case", ["lerobot-v2.1", "lerobot-v3.0"])
def test_metadata_is_carried_over(case, sample):
    dataset = load(sample(case))
    assert (dataset.fps, dataset.state.names) == (10, ("e", "t", "half"))
    assert [episode.task for episode in dataset] == ["push", "pull"] * 6
    assert dataset.episodes[1].timestamps == pytest.approx([0, 0.1, 0.2, 0.3])
    assert load(sample(case), split="test").ids == ("10", "11")


@pytest.mark.parametrize("case", ["lerobot-v2.1", "lerobot-v3.0"])
def test_other_column_names_and_no_bookkeeping(case, copy_of, sample):
    root = copy_of(case)
    edit_tables(
        root, lambda t: t.select(["observation.state", "action"]).rename_columns(["state", "actions"])
    )
    dataset = load(root)
    assert dataset.fingerprint == load(sample(case)).fingerprint
    assert "observation.state, action match no column" in said(dataset, "stale_metadata")


def test_episodes_that_the_metadata_forgets_are_read(copy_of):
    root = copy_of("lerobot-v2.1")
    built.write_lines(
        root / "meta/episodes.jsonl", [{"episode_index": 0, "length": 9}, {"episode_index": 40}]
    )
    edit_info(
        root, total_episodes=10**30, data_path="{episode_index.__class__}", splits={"train": f"0:{10**30}"}
    )
    dataset = load(root)
    assert dataset.lengths.tolist() == LENGTHS
    for part in (
        "files hold 12",
        "episodes 40 are listed",
        "1, 2, 3, 4, 5, 6 and 5 more are not",
        "data_path",
    ):
        assert part in said(dataset, "stale_metadata")


def test_file_names_outrank_an_episode_index_left_at_zero(copy_of):
    root = copy_of("lerobot-v2.1")
    edit_tables(root, lambda table: with_column(table, "episode_index", [0] * len(table)))
    dataset = load(root)
    assert dataset.lengths.tolist() == LENGTHS
    assert "episode_index is wrong" in said(dataset, "stale_metadata")


def test_a_stray_copy_of_an_episode_is_not_merged_into_it(copy_of):
    root = copy_of("lerobot-v2.1")
    shutil.copy(root / "data/chunk-000/episode_000003.parquet", root / "data/chunk-002")
    with pytest.raises(InputError, match="episode 3 has step 0 twice"):
        load(root)


def test_an_empty_episode_is_reported(copy_of):
    root = copy_of("lerobot-v2.1")
    edit_tables(root, lambda table: table[:0], "episode_00000[04].parquet")
    dataset = load(root)
    assert len(dataset) == 10
    assert "episode_000000, episode_000004" in said(dataset, "empty_episode")


def test_missing_rows_load_as_nan_and_ragged_ones_are_refused(copy_of):
    root = copy_of("lerobot-v2.1")
    edit_tables(
        root, lambda t: with_column(t, "action", [[1.0, None], None, [3.0, 4.0]]), "episode_000004.parquet"
    )
    np.testing.assert_array_equal(load(root).episodes[4].actions, [[1, np.nan], [np.nan, np.nan], [3, 4]])
    edit_tables(
        root, lambda t: with_column(t, "action", [[1.0, 2.0], [3.0], [4.0, 5.0]]), "episode_000004.parquet"
    )
    with pytest.raises(InputError, match=r"episode_000004.parquet, the rows of action differ in width"):
        load(root)


def test_stale_statistics(copy_of):
    root = copy_of("lerobot-v2.1")
    edit_tables(
        root, lambda t: with_column(t, "action", list(built.actions(7) + 2)), "episode_000007.parquet"
    )
    stored = {"observation.state": built.statistics(built.flat(built.states)) | {"q99": [1e9] * 3}}
    (root / "meta/stats.json").write_text(json.dumps(stored))
    assert said(load(root), "stale_statistics").endswith(": action in episodes_stats.jsonl (episodes 7).")
    stored["observation.state"]["std"][0] *= 1.5
    (root / "meta/stats.json").write_text(json.dumps(stored))
    assert "observation.state in stats.json" in said(load(root), "stale_statistics")


@pytest.mark.parametrize("template", ["../outside.mp4", "videos/../../outside.mp4", "ABSOLUTE"])
def test_a_video_path_cannot_lead_out_of_the_set(template, copy_of, tmp_path):
    root = copy_of("lerobot-v3.0")
    built.write_video(tmp_path / "outside.mp4", built.images(0))
    edit_info(root, video_path=template.replace("ABSOLUTE", str(tmp_path / "outside.mp4")))
    dataset = load(root)
    assert not any(episode.cameras for episode in dataset)
    assert f"{CAMERA} (every episode)" in said(dataset, "missing_video")


def test_a_shared_video_that_ends_early_shortens_only_the_last_episodes(copy_of):
    root = copy_of("lerobot-v3.0")
    built.write_video(
        root / f"videos/{CAMERA}/chunk-000/file-000.mp4", built.flat(built.images)[: built.ENDS[7] - 2]
    )
    cameras = [episode.cameras[CAMERA] for episode in load(root)]
    assert [camera.count() for camera in cameras] == [*LENGTHS[:7], LENGTHS[7] - 2, 0, *LENGTHS[9:]]
    assert cameras[1].video[1] == 0.3
    with pytest.raises(InputError, match="no frame 5"):
        list(cameras[7].frames([5]))


@pytest.mark.parametrize("field", ["features", "fps", "chunks_size", "splits", "data_path", "video_path"])
@pytest.mark.parametrize("value", [None, -1, "x", [1], {"a": 1}])
def test_metadata_of_the_wrong_type_does_not_change_the_episodes(field, value, copy_of, sample):
    root = copy_of("lerobot-v3.0")
    edit_info(root, **{field: value})
    assert load(root).fingerprint == load(sample("lerobot-v3.0")).fingerprint


def test_a_newer_version_is_refused(copy_of):
    root = copy_of("lerobot-v3.0")
    edit_info(root, codebase_version="v4.0")
    with pytest.raises(InputError, match=r"v4\.0, newer"):
        load(root)
