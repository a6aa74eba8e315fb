import csv
import json
import shlex
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import demoweigh
from demoweigh.quality.checks import run
from demoweigh.report.audit_commands import repeat_command
from tests.audited_sets import BROKEN, EPISODES, GAP, STEPS, reaches, write_table


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_table(Path("Tuesday's $arm.csv"))


def test_the_summary_and_the_files_name_the_fault_by_episode_and_time(cli, data):
    outcome = cli("audit", data, "--fps", 10)
    assert (outcome.status, outcome.err) == (0, "")
    [line] = [line for line in outcome.out.splitlines() if "non finite 3.0-3.4 s (steps 30-34)" in line]
    assert str(BROKEN) in line.split()[:2]

    folder = Path("demoweigh-out/Tuesday-s-arm-audit")
    record = json.loads((folder / "audit.json").read_text(), parse_constant=pytest.fail)
    assert (record["dataset"]["episodes"], record["dataset"]["steps"]) == (EPISODES, EPISODES * STEPS)
    assert ("non_finite", *GAP) in [
        (f["check"], f["start"], f["stop"]) for f in record["episodes"][BROKEN]["findings"]
    ]
    rows = list(csv.DictReader((folder / "episodes.csv").read_text().splitlines()))
    assert [(r["episode"], r["verdict"]) for r in rows] == [
        (e["id"], e["verdict"]) for e in record["episodes"]
    ]
    weights = pq.read_table(folder / "weights.parquet")["weight"].to_numpy().reshape(EPISODES, STEPS)
    assert weights.mean(axis=1) == pytest.approx([float(row["weight"]) for row in rows], rel=1e-5)
    assert not weights[BROKEN, slice(*GAP)].any()


def test_json_prints_the_stored_record_alone(cli, data):
    assert cli("audit", data, "--json", "--out", "out").out == Path("out/audit.json").read_text()


def test_strict_fails_only_on_a_fault(cli, data):
    assert cli("audit", data, "--strict").status == 1
    assert cli("audit", write_table(Path("clean.csv"), reaches(broken=False)), "--strict").status == 0


def test_a_crashed_check_is_shown_and_fails(cli, data, monkeypatch):
    def divide(signals):
        return 1 / 0

    monkeypatch.setattr(run, "CHECKS", (*run.CHECKS, divide))
    outcome = cli("audit", data, "--out", "out")
    assert outcome.status == 1
    assert "1 check crashed" in outcome.out
    assert "divide: ZeroDivisionError" in outcome.out
    assert "ZeroDivisionError" in Path("out/report.html").read_text()


@pytest.mark.parametrize(
    "option", [["--epsilon", "-1"], ["--labels", "absent.csv"], ["--state", "absent"], ["absent"]]
)
def test_unusable_input_gives_one_message_and_no_folder(cli, data, option):
    outcome = cli("audit", data, *option)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert not Path("demoweigh-out").exists()


def test_the_command_for_labels_repeats_the_same_audit(cli):
    dataset = reaches()
    np.save("-rows.npy", np.hstack([dataset.states, dataset.actions]))
    options = {"state_width": 3, "episode_starts": dataset.offsets[:-1], "angles": [0], "discrete": False}
    first = demoweigh.audit(
        "-rows.npy", out="an audit", epsilon=0.5, ignore_outcomes=True, fps=12.5, **options
    )
    Path("labels.csv").write_text("episode,quality\n1,bad\n")
    record = json.loads(
        cli(*shlex.split(repeat_command(first, first.request, "labels.csv"))[1:], "--json").out
    )
    assert record["dataset"]["read_options"] == first.dataset.read_options
    assert (record["metrics"]["epsilon"], record["episodes"][1]["label"]) == (0.5, 0)
    assert first.basis[0] in record["basis"]


def test_the_next_command_runs_as_printed_and_again_after_another_audit(cli, data):
    for name in ("Tuesday-s-arm-curated", "Tuesday-s-arm-curated-2"):
        command = cli("audit", data, "--fps", 10, "--state", "state_0").out.splitlines()[-1]
        assert cli(*shlex.split(command)[1:]).status == 0
        assert demoweigh.load(Path("demoweigh-out", name)).steps < EPISODES * STEPS


@pytest.mark.parametrize("name", ["lerobot21-cr5", "lerobot20-gr00t-picknplace", "rlds-bridge"])
def test_a_real_set_fits_one_screen(cli, real_data, name):
    outcome = cli("audit", real_data / name)
    assert outcome.status == 0
    assert sum(1 + (len(line) - 1) // 100 if line else 1 for line in outcome.out.splitlines()) <= 40
