import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from demoweigh import Dataset, InputError
from demoweigh.data.labels import read_labels
from demoweigh.data.spreadsheet import guarded


def dataset(*ids):
    return Dataset.from_arrays(np.ones((len(ids), 1, 1)), np.ones((len(ids), 1, 1)), ids=ids)


def read(folder, text):
    (folder / "labels.csv").write_bytes(text.encode())
    return read_labels(folder / "labels.csv", dataset("0", "7", "demo_2", "9"))


@pytest.mark.parametrize(
    "text",
    [
        "episode,quality\n0,good\n7,0.25\ndemo_2,bad\n",
        "\ufeffMy labels;;\r\n\r\nQuality;Note;Episode\r\nGOOD;;0\r\n;;\r\n0,25;a, b;7\r\n0;;demo_2\r\n",
        "episode, quality, note\n0.0, 1\n007, 25%, slow\n9,\ndemo_2, Bad\n0,good",
    ],
)
def test_spellings_of_one_file(text, tmp_path):
    assert read(tmp_path, text) == {"0": 1, "7": 0.25, "demo_2": 0}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("0,good\n\n8,bad", "line 4: arrays has no episode '8'"),
        ("0,good\n0,bad", "line 3: episode 0 has another quality on line 2"),
        ("0,1.5", "line 2: the quality is '1.5'"),
        ("0,nan", "line 2: the quality is 'nan'"),
        ("7,0,25", "line 2: there are more cells"),
        ("", "labels no episode"),
    ],
)
def test_refusals_give_the_line(rows, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, f"episode,quality\n{rows}")


def test_no_header_and_no_file(tmp_path):
    with pytest.raises(InputError, match="no header"):
        read(tmp_path, "0,good\n")
    with pytest.raises(InputError, match=r"absent\.csv"):
        read_labels(tmp_path / "absent.csv", dataset("0"))


@given(st.text("'=+-@a1,;\"é", min_size=1, max_size=5))
def test_guarded_ids_are_read_back(tmp_path_factory, id):
    with (path := tmp_path_factory.mktemp("labels") / "labels.csv").open("w", encoding="utf-8") as file:
        csv.writer(file).writerows([["episode", "quality"], [guarded(id), "good"]])
    assert guarded(id)[0] not in "=+-@"
    assert read_labels(path, dataset(id)) == {id: 1}
