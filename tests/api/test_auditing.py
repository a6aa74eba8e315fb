import errno
import re
from pathlib import Path

import numpy as np
import pytest

import demoweigh
from demoweigh import Dataset, InputError
from demoweigh.api import auditing
from tests.audited_sets import reaches, write_table

FILES = ["audit.json", "episodes.csv", "report.html", "weights.parquet"]


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("set").mkdir()
    write_table(Path("set/arm.csv"))
    return "set"


def contents(folder="."):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def test_nothing_is_written_until_asked(data):
    before = contents()
    result = demoweigh.audit(data)
    assert result.folder is None
    assert contents() == before
    assert result.save("out").folder == Path("out")
    assert sorted(path.name for path in Path("out").iterdir()) == FILES


def test_the_default_folder_stays_outside_the_set(data, tmp_path, monkeypatch):
    before = contents(tmp_path / data)
    monkeypatch.chdir(data)
    assert demoweigh.audit(".", out=True).folder.resolve() == tmp_path / "demoweigh-out/set-audit"
    assert contents(tmp_path / data) == before


def test_an_earlier_audit_is_replaced_and_its_labels_stay(data):
    demoweigh.audit(data, out="out")
    Path("out/labels.csv").write_text("episode,quality\n2,bad\n")
    assert demoweigh.audit(data, out="out", labels="out/labels.csv").episodes[2].verdict == "drop"
    assert "You labelled it bad" in Path("out/episodes.csv").read_text()
    assert Path("out/labels.csv").read_text() == "episode,quality\n2,bad\n"


@pytest.mark.parametrize(
    ("existing", "out", "message"),
    [
        ("notes.txt", "set/audit", "overlaps the input"),
        ("notes.txt", ".", "overlaps the input"),
        ("notes.txt", "notes.txt", "not a folder"),
        ("notes.txt", "notes.txt/audit", "not a folder"),
        ("notes.txt", "x" * 300, "too long"),
        ("out/notes.txt", "out", "other files, such as notes.txt"),
        ("out/episodes.csv", "out", "not an earlier audit"),
        ("out/audit.json", "out", "not an earlier audit"),
    ],
)
def test_a_bad_place_is_refused_before_the_data_is_read(data, monkeypatch, existing, out, message):
    Path(existing).parent.mkdir(exist_ok=True)
    Path(existing).write_text("mine")
    before = contents()
    monkeypatch.setattr(auditing, "load", lambda *args, **options: pytest.fail("the data was read"))
    with pytest.raises(InputError, match=message):
        demoweigh.audit(data, out=out)
    assert contents() == before


def test_saving_later_also_leaves_the_input_alone(data):
    with pytest.raises(InputError, match="overlaps the input"):
        demoweigh.audit(data).save("set/audit")


def test_a_full_disk_leaves_the_earlier_audit_whole(data, monkeypatch):
    result = demoweigh.audit(data, out="out")
    before = contents()

    def full(*args):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(demoweigh.Weights, "save", full)
    with pytest.raises(InputError, match="No space left"):
        result.save("out")
    assert contents() == before


def test_labels_may_be_a_mapping():
    result = demoweigh.audit(reaches(), labels={0: "Good", "1": "bad", np.int64(2): 0.75, 3: True})
    assert [episode.label for episode in result.episodes[:5]] == [1, 0, 0.75, 1, None]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({99: 1}, "no episode '99'"),
        ({0: "fine"}, "is 'fine'"),
        ({0: 2}, "is 2"),
        ({0: np.nan}, "is nan"),
        ([1, 0], "a CSV file or a mapping"),
    ],
)
def test_unusable_labels_are_refused(labels, message):
    with pytest.raises(InputError, match=message):
        demoweigh.audit(reaches(), labels=labels)


@pytest.mark.parametrize(
    "values",
    [
        np.ones((1, 1, 1)),
        np.zeros((3, 9, 2)),
        np.full((3, 9, 2), np.nan),
        np.arange(54.0).reshape(3, 9, 2) * 1e200,
    ],
    ids=["one step", "constant", "missing", "huge"],
)
def test_a_degenerate_set_is_still_shown_and_saved(values):
    result = demoweigh.audit(Dataset.from_arrays(values, values), out="out")
    variance = result.metrics.other_episodes.action_variance
    shown = "undefined" if variance is None else f"{variance:.3g}"
    assert re.search(rf"other episodes.* action variance {shown} ", repr(result))
    assert f"<b>{shown}</b>" in result._repr_html_()
    assert f"<td>{shown}</td>" in Path("out/report.html").read_text()
