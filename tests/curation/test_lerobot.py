import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose

from demoweigh import InputError, curate, load
from tests.curation.samples import audit_of
from tests.formats.builders import CAMERA, LENGTHS, made, shade, write_lines

KEPT = {0: 0, 2: 2, 3: 0, 11: 1}  # the first step of each episode that stays


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.fixture
def home_made(copy_of):
    """With columns and fields that nothing declares, wall-clock times and task numbers that skip."""
    root = copy_of("lerobot-v2.0")
    for number, path in enumerate(sorted(root.rglob("*.parquet"))):
        table, steps = pq.read_table(path), np.arange(LENGTHS[number])
        extra = {
            "timestamp": 5 + steps**2 / 8,
            "task_index": np.full(len(steps), 7),
            "annotation.validity": np.full(len(steps), 3),
            "contacts": pa.array([[number] * step for step in steps], pa.list_(pa.int64())),
            "gripper": [[0.5]] * len(steps),
            "force": np.where(steps == 2, np.nan, steps),
        }
        kept = {name: table[name] for name in table.column_names if name != "frame_index"}
        pq.write_table(pa.table(kept | extra), path)
    write_lines(
        root / "meta/tasks.jsonl", [{"task_index": 7, "task": "push"}, {"task_index": 3, "task": "valid"}]
    )
    write_lines(root / "meta/episodes.jsonl", ({"episode_index": e, "operator": f"p{e}"} for e in range(12)))
    write_lines(root / "meta/ratings.jsonl", ({"episode_index": e, "stars": e} for e in range(12)))
    (root / "meta/modality.json").write_text("{}")
    (root / "every-episode.mp4").write_text("footage")
    made(root / "scores/other.parquet").write_text("stale")
    return root


def curated(source, out, format):
    audit = audit_of(source, set(range(12)) - set(KEPT), KEPT)
    result = curate(audit=audit, out=out, format=format, repo_id="lab/new")
    return result, pa.concat_tables(map(pq.read_table, sorted((out / "data").rglob("*.parquet"))))


@pytest.mark.parametrize("format", ["lerobot-v2.0", "lerobot-v2.1", "lerobot-v3.0"])
def test_columns_survive_and_indices_and_statistics_are_exact(home_made, tmp_path, format):
    result, table = curated(home_made, tmp_path / "new", format)
    old = [(episode, step) for episode, start in KEPT.items() for step in range(start, LENGTHS[episode])]
    assert table["contacts"].to_pylist() == [[episode] * step for episode, step in old]
    assert table["gripper"][0].as_py() == (0.5 if format == "lerobot-v3.0" else [0.5])
    assert load(result.path).findings == ()
    assert table["index"].to_pylist() == list(range(len(old)))
    assert table["episode_index"].to_pylist() == [list(KEPT).index(episode) for episode, _ in old]
    assert table["frame_index"].to_pylist() == [step - KEPT[episode] for episode, step in old]
    assert table["timestamp"].to_pylist() == [5 + (step**2 - KEPT[episode] ** 2) / 8 for episode, step in old]
    assert (table["task_index"].unique().to_pylist(), table["annotation.validity"].unique().to_pylist()) == (
        [1],
        [0],
    )
    info, stats = (
        json.loads((result.path / "meta" / name).read_text()) for name in ("info.json", "stats.json")
    )
    assert set(info["features"]) == set(table.column_names)
    assert (info["total_episodes"], info["total_frames"], info["total_tasks"]) == (4, len(old), 2)
    assert info["splits"] == {"train": "0:3", "test": "3:4"}
    for key in ("action", "index", "episode_index", "force"):
        values = np.array(table[key].to_pylist()).reshape(len(old), -1)
        for name, function in {
            "min": np.nanmin,
            "max": np.nanmax,
            "mean": np.nanmean,
            "std": np.nanstd,
        }.items():
            assert_allclose(stats[key][name], function(values, axis=0))
        assert_allclose(stats[key]["q90"], np.nanquantile(values, 0.9, axis=0))
    shades = np.array([shade(*place) for place in old]) / 255
    assert_allclose(
        np.ravel([stats[CAMERA]["mean"], stats[CAMERA]["std"]]),
        np.repeat([shades.mean(), shades.std()], 3),
        atol=0.005,
    )


def test_other_metadata_follows_its_episodes(home_made, tmp_path):
    result, _ = curated(home_made, tmp_path / "new", "lerobot-v2.1")
    meta = result.path / "meta"
    assert lines(meta / "episodes.jsonl")[1] == {
        "episode_index": 1,
        "operator": "p2",
        "tasks": ["push"],
        "length": 3,
    }
    assert lines(meta / "ratings.jsonl") == [{"episode_index": n, "stars": e} for n, e in enumerate(KEPT)]
    assert lines(meta / "episodes_stats.jsonl")[1]["stats"]["index"]["mean"] == [4.0]
    assert (meta / "modality.json").exists()
    assert not (result.path / "scores").exists()
    assert not list(result.path.glob("*.mp4"))
    assert "every-episode.mp4, scores/other.parquet" in result.manifest.notes[-1]


def test_v3_gets_its_weights_as_scores(home_made, tmp_path):
    result, table = curated(home_made, tmp_path / "new", "lerobot-v3.0")
    scores = pq.read_table(result.path / "scores/demoweigh.parquet")
    assert scores["frame_index"].to_pylist() == table["frame_index"].to_pylist()
    assert scores["weight"].to_pylist() == result.weights.values.tolist()
    assert b"lab/new" in scores.schema.metadata[b"lerobot.scores.dataset"]


def test_v3_tables_are_split_by_size_and_folders_by_count(copy_of, tmp_path):
    root = copy_of("lerobot-v2.0")
    info = json.loads((root / "meta/info.json").read_text())
    (root / "meta/info.json").write_text(
        json.dumps(info | {"data_files_size_in_mb": 0.001, "chunks_size": 3})
    )
    result, _ = curated(root, tmp_path / "new", "lerobot-v3.0")
    episodes = pq.read_table(result.path / "meta/episodes/chunk-000/file-000.parquet")
    assert episodes["data/chunk_index"].to_pylist() == [0, 0, 0, 1]
    assert episodes["dataset_to_index"].to_pylist() == [3, 6, 12, 17]
    assert len(pq.read_table(result.path / "data/chunk-001/file-000.parquet")) == 5


def test_a_camera_name_cannot_lead_out_of_the_new_set(copy_of, tmp_path):
    root = copy_of("lerobot-v2.1")
    info = json.loads((root / "meta/info.json").read_text())
    info["features"] = {"../../../../out": info["features"][CAMERA]}
    info["video_path"] = info["video_path"].replace("{video_key}", CAMERA)
    (root / "meta/info.json").write_text(json.dumps(info))
    with pytest.raises(InputError, match="leads outside"):
        curate(audit=audit_of(root), out=tmp_path / "new")
    assert list(tmp_path.iterdir()) == [root]


@pytest.mark.parametrize("calls", [pa.null(), pa.list_(pa.json_())], ids=["annotated", "recorded"])
def test_a_subtask_begins_on_the_same_frame_after_a_trim(copy_of, tmp_path, calls):
    root = copy_of("lerobot-v2.0")
    for number, path in enumerate(sorted(root.rglob("*.parquet"))):
        table = pq.read_table(path)
        steps = len(table)
        times = (np.arange(steps) / load(root).fps).astype(np.float32)
        fields = {
            "content": np.tile(np.arange(steps).astype(str), steps),
            "timestamp": np.tile(times, steps),
            "camera": pa.array(["top" if number % 2 else None] * steps**2),  # each file's type is inferred
            "tool_calls": pa.nulls(steps**2, calls),
        }
        notes = pa.StructArray.from_arrays(list(fields.values()), list(fields))
        language = pa.ListArray.from_arrays(np.arange(steps + 1) * steps, notes)
        extra = {"timestamp": times, "language_persistent": language}
        pq.write_table(pa.table({name: table[name] for name in table.column_names} | extra), path)
    _, table = curated(root, tmp_path / "new", "lerobot-v3.0")
    active = [
        [note["content"] for note in row["language_persistent"] if note["timestamp"] <= row["timestamp"]][-1]
        for row in table.to_pylist()
    ]
    assert active == [str(step) for episode, start in KEPT.items() for step in range(start, LENGTHS[episode])]
