"""Whatever a record or its bytes are changed to, the result is right, reported, or refused with the cause."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import demoweigh
from demoweigh import Dataset, InputError, Weights
from demoweigh.api import studying
from demoweigh.api.matching import matched
from demoweigh.data.labels import read_labels
from demoweigh.data.stored_audit import StoredAudit
from tests.bad_input.edits import with_edits
from tests.stored import samples


@pytest.mark.filterwarnings("ignore:::zarr")
@pytest.mark.parametrize("case", ["lerobot-v2.1", "lerobot-v3.0", "minari-hdf5", "zarr", "rlds"])
def test_a_sets_metadata(case, copy_of, tmp_path):
    path, audited = copy_of(case), 0
    whole = demoweigh.load(path)
    files = [f for f in sorted(path.rglob("*")) if f.suffix in (".json", ".jsonl") or f.name == ".zarray"]
    for _ in with_edits(files, 8):
        try:
            dataset = demoweigh.load(path)
        except InputError as error:
            assert path.name in str(error)
            continue
        assert dataset.fingerprint == whole.fingerprint or set(dataset.findings) - set(whole.findings)
        assert not demoweigh.audit(dataset, out=tmp_path / "audit").crashed
        audited += 1
    assert audited


def test_the_notes_in_a_collected_set(stored):
    whole = demoweigh.load("collected").fingerprint
    for _ in with_edits([Path("collected/data/metadata.json")], 100, lambda place: "names" in place):
        with suppress(InputError):
            assert demoweigh.load("collected").fingerprint == whole


def test_an_audit(stored):
    whole, refused = samples.curate("whole").manifest.dataset.fingerprint, 0
    read = {"format_version", "paths", "read_options", "fingerprint", "id", "steps", "verdict", "reason"}
    for number, _ in enumerate(with_edits([Path("audit/audit.json")], 80, lambda place: place[-1] in read)):
        try:
            assert samples.curate(f"new{number}").manifest.dataset.fingerprint == whole
        except InputError:
            refused += 1
    assert 0 < refused < 80


def test_a_path_that_is_not_in_a_list_is_not_taken_letter_by_letter(stored):
    file = Path("audit/audit.json")
    file.write_text(file.read_text().replace('[\n   "collected"\n  ]', '"collected"'))
    with pytest.raises(InputError, match="paths is 'collected', not a list"):
        StoredAudit.load("audit")


def test_a_manifest(stored):
    whole = Weights.load("curated").values.tolist()
    for _ in with_edits([Path("curated/manifest.json")], 60, lambda place: "read_options" in place):
        with suppress(InputError):
            assert matched("curated", "curated")[1].values.tolist() == whole


def test_a_studys_cell(stored, monkeypatch):
    monkeypatch.setattr("demoweigh.report.study_heat_map.draw_heat_map", lambda _, path: path.touch())
    [file], refused = Path("study/cells").glob("3_*"), 0
    for _ in with_edits([file], 100, lambda place: place[0] == "value"):
        try:
            [row] = samples.study().rows.values()
            assert row.scores.shape == (1, 1)
        except InputError as error:
            assert file.name in str(error)
            refused += 1
    assert refused


@pytest.mark.parametrize("name", ["policy.safetensors", "state.safetensors", "config.json"])
def test_a_run(stored, name):
    refused = 0
    for _ in with_edits([Path("bc-run", name)], 100 if name == "policy.safetensors" else 25):
        try:
            if name == "policy.safetensors":
                assert demoweigh.evaluate("bc-run", 1).mean_return == 0
            else:
                assert samples.train_bc().log[-1]["steps"] == 500
        except InputError:
            refused += 1
    assert refused


@pytest.mark.parametrize(
    ("pattern", "use"),
    [
        ("audit/audit.json", lambda: samples.curate("new")),
        ("audit/weights.parquet", lambda: samples.curate("new")),
        ("curated/manifest.json", lambda: matched("curated", "curated")),
        ("bc-run/config.json", samples.train_bc),
        ("bc-run/state.safetensors", samples.train_bc),
        ("bc-run/policy.safetensors", lambda: demoweigh.evaluate("bc-run")),
        ("study/cells/3_*", samples.study),
    ],
)
def test_a_stored_file_that_is_empty_or_cut_off(stored, pattern, use):
    [file] = Path().glob(pattern)
    content = file.read_bytes()
    for size in (0, len(content) // 2, len(content) - 3):
        file.write_bytes(content[:size])
        with pytest.raises(InputError, match=file.parent.name):
            use()


def test_a_changed_byte_never_changes_a_weight(tmp_path):
    dataset = Dataset.from_arrays(np.ones((3, 20, 1)), np.ones((3, 20, 1)))
    weights, file = Weights.of(dataset, np.random.default_rng(0).random(60)), tmp_path / "weights.parquet"
    weights.save(file)
    content = file.read_bytes()
    for place in range(0, len(content), 5):
        file.write_bytes(content[:place] + bytes([content[place] ^ 4]) + content[place + 1 :])
        with suppress(InputError):
            assert Weights.load(file).values_for(dataset).tolist() == weights.values.tolist()


IDS = {"0": "0", "01": "1", "2.0": "2", " 2 ": "2", "3": None, "-1": None, "1e0": None, "é": None, "": None}
IDS |= {"2.000e+00": "2", "0.1e+01": "1", "0e+01": None, "1.5e+00": None}
QUALITIES = {"good": 1, "BAD": 0, "0.25": 0.25, '"0,5"': 0.5, "50%": 0.5}
QUALITIES |= dict.fromkeys(["nan", "inf", "1e308", "-0.1", "2", "yes", "\0", "9" * 5000, "0,5"])


@settings(max_examples=100)
@given(st.lists(st.tuples(st.sampled_from([*IDS]), st.sampled_from([*QUALITIES])), max_size=3))
def test_labels_are_what_was_typed_or_are_refused(tmp_path_factory, rows):
    file = tmp_path_factory.getbasetemp() / "étiquettes 1.csv"
    file.write_text("episode,quality\n" + "".join(f"{id},{quality}\n" for id, quality in rows), "utf-8")
    dataset, meant = Dataset.from_arrays(*np.ones((2, 3, 1, 1))), {(IDS[i], QUALITIES[q]) for i, q in rows}
    if meant and len(dict(meant)) == len(meant) and not any(None in pair for pair in meant):
        assert read_labels(file, dataset) == dict(meant)
    else:
        with pytest.raises(InputError, match="étiquettes 1"):
            read_labels(file, dataset)


TOML = [
    "true",
    "-1",
    "0",
    "1.5",
    "nan",
    "inf",
    "1e308",
    "9" * 30,
    "1979-05-27",
    '""',
    '"x"',
    '"~nobody-here"',
]
TOML += ['"a\\u0000b"', '":"', '"é:é"', "[]", "[[1]]", '["x"]', "{}", "{a = 1}", "{hidden = [[]]}", "[", ""]


class Accepted(Exception):
    pass


def test_a_study_file_is_refused_by_name_or_gives_cells(tmp_path, monkeypatch):
    from demoweigh.studies.study_file import KEYS

    def run_grid(_, cells, *__, **___):
        raise Accepted(len(cells))

    monkeypatch.setattr(studying, "run_grid", run_grid)
    monkeypatch.syspath_prepend(tmp_path)
    sound = {"task": '"PMObstacle-v0"', "episodes": "3", "system_noise": "0.1", "policy_noise": "0.1"}
    for key, value in ((key, value) for key in KEYS for value in TOML):
        text = "".join(f"{name} = {given}\n" for name, given in (sound | {key: value}).items())
        (tmp_path / "mine.toml").write_text(text, "utf-8")
        with pytest.raises((InputError, Accepted), match=r"mine\.toml|^(9|12)$"):
            demoweigh.study(tmp_path / "mine.toml", tmp_path / "out")
