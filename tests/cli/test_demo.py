import json
import re

from demoweigh import Dataset
from demoweigh.formats import minari


def test_the_demo_measures_a_gain_from_the_weights(cli, tmp_path):
    outcome = cli("demo", "--out", tmp_path)
    assert outcome.status == 0
    uniform, weighted = (float(rate) for rate in re.findall(r"weights +([\d.]+)% +\(", outcome.out))
    assert weighted > uniform + 15
    assert json.loads((tmp_path / "audit" / "audit.json").read_text())["dataset"]["episodes"] == 40


def test_the_demo_leaves_other_data_alone(cli, tmp_path):
    minari.write(Dataset.from_arrays([[[0.0], [1.0]]], [[[0.5], [0.5]]]), tmp_path / "demonstrations-0")
    outcome = cli("demo", "--out", tmp_path)
    assert outcome.status == 2 and "other data" in outcome.err
