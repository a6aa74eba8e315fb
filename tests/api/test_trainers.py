import json
import shutil
import subprocess
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest

import demoweigh
from demoweigh.api.matching import matched
from demoweigh.api.trainers import export_scores, frame_sampler, trainer_command
from tests.numbered_sets import (
    LENGTHS,
    assert_in_proportion,
    frame_shares,
    save_weights,
    write_lerobot,
    write_robomimic,
)


@pytest.fixture
def root(tmp_path):
    return write_lerobot(tmp_path / "lab" / "cups")


@pytest.fixture
def weights(root, tmp_path):
    return save_weights(root, tmp_path / "weights.parquet")


def audited(*data, out, **options):
    """An audit folder whose weights tell the steps apart."""
    dataset = demoweigh.audit(*data, out=out, **options).dataset
    numbered = demoweigh.Weights.of(dataset, 1 + np.arange(dataset.steps))
    numbered.save(out / "weights.parquet")
    return numbered.by_episode()


def assert_proportional(found, expected):
    np.testing.assert_allclose(found.values, np.concatenate(expected) / np.concatenate(expected).mean())


def test_a_data_set_class_of_ones_own_gets_indices_in_source_order(root, weights):
    sampler = frame_sampler(root, weights, chunk_size=4, drop_last_frames=2)
    drawn = demoweigh.load(root).actions[[index for _ in range(30) for index in sampler]].astype(int)
    assert_in_proportion(drawn.tolist(), frame_shares(range(12), range(4), skip_last=2))


def test_weights_for_other_values_of_the_same_shape_are_refused(tmp_path):
    weights = save_weights(write_robomimic(tmp_path / "old.hdf5"), tmp_path / "weights.parquet")
    with pytest.raises(demoweigh.InputError, match="other data"):
        frame_sampler(write_robomimic(tmp_path / "new.hdf5", shift=1e-3), weights)


def test_the_data_is_read_with_the_audits_options(tmp_path):
    file = write_robomimic(tmp_path / "demos.hdf5")
    audited(file, out=tmp_path / "audit", mask="train")
    for given in (tmp_path / "audit", tmp_path / "audit" / "weights.parquet"):
        assert matched(file, given)[1].ids == ("demo_2", "demo_5", "demo_10")


def test_a_curated_set_is_read_with_its_manifests_options(tmp_path):
    file = write_robomimic(tmp_path / "demos.hdf5", shift=0.5)
    audited(file, out=tmp_path / "audit", state=["actions"], action=["object"])
    curated = demoweigh.curate(file, audit=tmp_path / "audit", out=tmp_path / "new", drop=["demo_3"])
    assert np.array_equal(matched(curated.path, curated.folder)[1].values, curated.weights.values)
    with pytest.raises(demoweigh.InputError, match="other data"):
        matched(curated.path, tmp_path / "audit")


def test_a_partial_download_gets_the_weights_of_its_episodes(root, tmp_path):
    by_episode = audited(root, out=tmp_path / "audit")
    part = write_lerobot(tmp_path / "part", [3, 10])
    assert_proportional(matched(part, tmp_path / "audit")[1], [by_episode["3"], by_episode["10"]])
    shutil.rmtree(root)
    with pytest.raises(demoweigh.InputError, match="other data"):
        matched(part, tmp_path / "audit")


def test_one_source_of_a_pool_gets_its_own_weights_and_a_stranger_none(tmp_path):
    files = [
        write_robomimic(tmp_path / f"{name}.hdf5", shift)
        for name, shift in zip("abc", (0, 1, 1), strict=True)
    ]
    by_episode = audited(*files, out=tmp_path / "audit")
    for file in files:
        expected = [by_episode[f"{file.stem}/demo_{episode}"] for episode in range(12)]
        assert_proportional(matched(file, tmp_path / "audit")[1], expected)
    with pytest.raises(demoweigh.InputError, match="other data"):
        matched(write_robomimic(tmp_path / "d.hdf5", 2), tmp_path / "audit")


def test_episodes_recorded_since_the_audit_are_refused(tmp_path):
    audited(write_lerobot(tmp_path / "monday", range(10)), out=tmp_path / "audit")
    with pytest.raises(demoweigh.InputError, match="audit on it again"):
        matched(write_lerobot(tmp_path / "tuesday"), tmp_path / "audit")


def test_the_sampler_imports_nothing_heavy(root, weights):
    code = (
        "import sys; from demoweigh.api.trainers import frame_sampler; list(frame_sampler(*sys.argv[1:]));"
        "print(*{'jax', 'torch', 'numba', 'gymnasium'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code, root, weights]).strip() == b""


def test_a_python_without_the_trainer_is_named_in_the_refusal(weights):
    command = trainer_command("lerobot", ["--steps=1"], weights, python=sys.executable)
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2
    assert f"{sys.executable} has no lerobot" in result.stderr


@pytest.mark.parametrize(
    ("option", "message"), [("--python", "not a program"), ("--weights", "not a usable")]
)
def test_a_wrong_path_is_refused_before_the_trainer_starts(cli, weights, option, message):
    result = cli("train-with", "lerobot", "--weights", weights, option, "nowhere", "--", "--steps=1")
    assert result.status == 2
    assert message in result.err


def test_scores_have_a_row_for_each_frame_and_stay_out_of_the_input(cli, root, weights, tmp_path):
    assert "lab/cups" in cli("scores", root, "--weights", weights, "--out", tmp_path / "out").out
    file = pq.ParquetFile(tmp_path / "out/scores/demoweigh.parquet")
    rows = file.read().to_pydict()
    assert rows["index"] == list(range(sum(LENGTHS)))
    assert np.array_equal(
        np.transpose([rows["episode_index"], rows["frame_index"]]), demoweigh.load(root).actions
    )
    assert rows["weight"] == demoweigh.Weights.load(weights).values.tolist()
    assert json.loads(file.schema_arrow.metadata[b"lerobot.scores.dataset"])["repo_id"] == "lab/cups"
    assert "overlaps" in cli("scores", root, "--weights", weights, "--out", root).err
    assert not (root / "scores").exists()


def test_scores_are_refused_where_lerobot_could_not_join_them(tmp_path):
    sets = {
        "only LeRobot": write_robomimic(tmp_path / "a.hdf5"),
        "gaps": write_lerobot(tmp_path / "b", [0, 2]),
    }
    for message, data in sets.items():
        dataset = demoweigh.load(data)
        with pytest.raises(demoweigh.InputError, match=message):
            export_scores(data, demoweigh.Weights.of(dataset, np.ones(dataset.steps)), out=tmp_path / "out")


def test_a_tilde_means_the_home_folder(root, weights, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    file, _ = export_scores("~/lab/cups", "~/weights.parquet", out="~/out")
    assert file == tmp_path / "out/scores/demoweigh.parquet" and file.exists()
