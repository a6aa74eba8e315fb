"""What every pair of source and target owes."""

import json

import h5py
import numpy as np
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from demoweigh import Dataset, InputError, Weights, curate, load
from tests.curation.samples import audit_of, hashes
from tests.formats import builders as built
from tests.formats.builders import FORMATS, LENGTHS, OPTIONS

TARGETS = ["lerobot-v3.0", "lerobot-v2.1", "robomimic", "minari", "zarr"]
RICH = ["lerobot-v2.1", "robomimic", "minari-hdf5", "zarr", "rlds"]
PAIRS = [(case, None) for case in FORMATS] + [(case, TARGETS[n % 5]) for n, case in enumerate(FORMATS, 2)]
PAIRS = list(dict.fromkeys(PAIRS + [(case, target) for case in RICH for target in TARGETS]))
DROP, TRIM = range(3, 12), {1: 1, 2: 2}


@pytest.mark.parametrize(("case", "format"), PAIRS)
def test_the_kept_steps_arrive_with_their_frames_and_weights(sample, tmp_path, case, format):
    source = sample(case)
    before = hashes(source)
    audit = audit_of(
        source, [0, *DROP[1:]] if case != "lerobot-v3.0" else range(9, 12), TRIM, **OPTIONS.get(case, {})
    )
    result = curate(source, audit=audit, out=tmp_path / "new", format=format, fps=10)
    new, recorded = load(tmp_path / "new"), FORMATS[case][2]
    assert [finding for finding in new.findings if finding.severity != "note"] == []
    weights, old_weights = Weights.load(tmp_path / "new"), list(audit.weights.by_episode().values())
    expected = []
    for entry, episode in zip(result.manifest.kept, new, strict=True):
        number = audit.dataset.ids.index(entry.id)
        snapped = case == "lerobot-v2.1" and new.format == "lerobot-v2.1"
        steps = slice(0 if snapped else TRIM.get(number, 0), LENGTHS[number])
        assert (entry.new_id, entry.start, entry.stop) == (episode.id, steps.start, steps.stop)
        assert_array_equal(episode.states, built.states(number)[steps])
        assert_array_equal(episode.actions, built.actions(number)[steps])
        assert_array_equal(episode.rewards, built.rewards(number)[steps] if "rewards" in recorded else None)
        assert episode.task == audit.dataset.episodes[number].task
        assert episode.ending == audit.dataset.episodes[number].ending
        assert bool(episode.cameras) == ("camera" in recorded)
        for footage in episode.cameras.values():
            shades = [frame.mean() for frame in footage.frames(range(len(episode)))]
            assert_allclose(shades, [built.shade(number, t) for t in range(LENGTHS[number])[steps]], atol=3)
        expected += old_weights[number][steps].tolist()
    assert_allclose(weights.values_for(new), expected / np.mean(expected))
    assert hashes(source) == before


@pytest.mark.parametrize(
    ("case", "format"),
    [("aloha", "lerobot-v3.0"), ("rlds", "robomimic"), ("d4rl", "minari"), ("isaac-lab", "robomimic")],
)
def test_the_default_format_suits_the_source(sample, tmp_path, case, format):
    audit = audit_of(sample(case), DROP, **({"fps": 50} if case == "aloha" else {}))
    assert curate(audit=audit, out=tmp_path / "new").manifest.dataset.format == format


def test_lerobot_asks_for_an_unknown_frame_rate(sample, tmp_path):
    with pytest.raises(InputError, match="--fps"):
        curate(audit=audit_of(sample("d4rl")), out=tmp_path / "new", format="lerobot")


def with_oddities(path, ragged=False):
    with h5py.File(path, "r+") as file:
        for number, length in enumerate(LENGTHS):
            demo = file[f"data/demo_{number}"]
            demo["force"] = np.arange(length * 4).reshape(length, 2, 2) + number
            demo["said"] = np.array([f"word {step}" for step in range(length)], "S")
            demo["calibration"] = np.eye(9)[0] * number
            demo.attrs["operator"] = f"Zoë {number}"
        if ragged:
            del file["data/demo_2/force"]
    return path


def test_a_conversion_keeps_unknown_columns_and_attributes(copy_of, tmp_path):
    audit = audit_of(with_oddities(copy_of("robomimic")), [0, *DROP], TRIM)
    new = curate(audit=audit, out=tmp_path / "new", format="lerobot").path
    table = pq.read_table(new / "data/chunk-000/file-000.parquet")
    assert table["source.force"].to_pylist()[0] == [[5, 6], [7, 8]]
    assert table["source.said"].to_pylist() == [f"word {step}" for step in (1, 2, 3, 2, 3, 4)]
    described = json.loads((new / "source_attributes.json").read_text())
    assert described["episodes"][1]["attributes"] == {"operator": "Zoë 2", "calibration": [2, *[0] * 8]}
    assert described["episodes"][1]["after_last_step"] == {"state": [2, 5, 0.5]}
    assert described["masks"] == {"better": [1]}
    assert "Lift" in described["sources"]["demo.hdf5"]["env_args"]


def test_columns_that_episodes_do_not_share_survive(copy_of, tmp_path):
    audit = audit_of(with_oddities(copy_of("robomimic"), ragged=True), DROP)
    flat = curate(audit=audit, out=tmp_path / "flat", format="zarr")
    described = json.loads((flat.folder / "source_attributes.json").read_text())
    with h5py.File(audit.dataset.paths[0]) as file:
        assert described["episodes"][1]["attributes"]["force"] == file["data/demo_1/force"][:].tolist()
    assert any("force" in note for note in flat.manifest.notes)
    with h5py.File(
        curate(audit=audit, out=tmp_path / "new", format="minari").path / "data/main_data.hdf5"
    ) as file:
        assert ["infos/source/force" in episode for episode in file.values()] == [True, True, False]


def test_interleaved_rows_keep_their_other_columns(sample, tmp_path):
    result = curate(audit=audit_of(sample("parquet"), [0, *DROP], TRIM), out=tmp_path / "new.hdf5")
    with h5py.File(result.path) as file:
        assert file["data/demo_1/source/index"][()].tolist() == [9, 10, 11]


@pytest.mark.parametrize("case", ["lerobot-v2.1", "robomimic", "minari-hdf5", "zarr"])
def test_a_pool_becomes_one_set(sample, copy_of, tmp_path, case):
    audit = audit_of([sample(case), copy_of(case)], [*range(11), *range(14, 24)])
    new = load(curate(audit=audit, out=tmp_path / "new").path)
    assert new.format == FORMATS[case][1]
    assert [(e.states[0, 0], len(e.cameras)) for e in new] == [(11, 1), (0, 1), (1, 1)]


def test_a_set_in_memory_is_written_too(tmp_path):
    dataset = Dataset.from_arrays(
        [np.ones((4, 2)) * n for n in range(3)], [np.arange(4)] * 3, ids=["a,b", "é", "c"]
    )
    result = curate(dataset, audit=audit_of(dataset), out=tmp_path / "new", drop="a,b")
    assert [(entry.id, entry.new_id) for entry in result.manifest.episodes] == [
        ("a,b", None),
        ("é", "0"),
        ("c", "1"),
    ]
    assert load(result.path).discrete


def real_sets(folder):
    whole = ["lerobot*", "zarr-pusht", "minari-door-human", "rlds-bridge", "robosuite-panda/*"]
    files = [
        "d4rl-style-guda/*",
        "imitation-rollouts/*",
        "sb2-expert/*",
        "wgail-mujoco/Hop*1.npy",
        "sail*/*0.10.h5",
    ]
    return [path for pattern in whole + files for path in sorted(folder.glob(pattern))]


def test_real_sets_come_out_with_true_metadata(real_data, tmp_path):
    sources = real_sets(real_data)
    assert len(sources) > 20
    for number, source in enumerate(sources):
        options = {"state_width": 11, "episode_length": 1000} if source.suffix == ".npy" else {}
        audit = audit_of(source, [1, *range(4, 300)], {0: 3}, **options)
        result = curate(audit=audit, out=tmp_path / str(number))
        new = load(result.folder)
        assert [finding for finding in new.findings if finding.severity != "note"] == [], source
        assert len(Weights.load(result.folder).values_for(new)) == new.steps
