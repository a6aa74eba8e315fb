import shlex
from dataclasses import replace
from pathlib import Path

import pytest

import demoweigh
from demoweigh.data.finding import Finding
from demoweigh.report.audit_commands import Request, next_command
from demoweigh.report.commands import own_trainer
from tests.audited_sets import reaches, with_episodes
from tests.numbered_sets import write_lerobot


def test_lerobot_is_given_what_it_needs_to_open_a_folder_and_uploads_nothing():
    words = shlex.split(own_trainer("lerobot-v3.0", "my cups; ls", Path("-audit")).text)
    assert words[:6] == ["demoweigh", "train-with", "lerobot", "--weights", "./-audit", "--"]
    needed = {
        "--dataset.repo_id=local/my-cups-ls",
        "--dataset.root=my cups; ls",
        "--policy.push_to_hub=false",
        "--trackio.push_to_hub=false",
    }
    assert needed < set(words[6:])


@pytest.mark.parametrize("format", ["minari", "lerobot-v2.1+lerobot-v3.0", "robosuite"])
def test_no_trainer_is_named_for_data_that_it_cannot_open(format):
    assert own_trainer(format, "set", Path("audit")) is None


def test_stale_metadata_is_mended_before_lerobot_is_given_the_set():
    audit, request = demoweigh.audit(reaches(2, broken=False)), Request(("cups",), folder=Path("audit"))
    filmed = with_episodes(audit.dataset, lambda _: {"cameras": {"top": None}})
    sound = replace(audit, dataset=replace(filmed, format="lerobot-v2.1", paths=(Path("cups"),)))
    stale = replace(sound, findings=(Finding("stale_statistics", "Stale.", "Mend them."),))
    assert [next_command(a, request).text.split()[1] for a in (sound, stale)] == ["train-with", "curate"]
    assert "trackio" not in next_command(sound, request).text


def test_a_curation_ends_with_the_commands_that_train_on_it(cli, tmp_path):
    audit = demoweigh.audit(write_lerobot(tmp_path / "cups"))
    text = repr(demoweigh.curate(audit=audit, out=tmp_path / "clean set", keep=audit.dataset.ids))
    own, cloning = (shlex.split(line) for line in text.splitlines() if line.startswith("demoweigh "))
    assert f"--dataset.root={tmp_path / 'clean set'}" in own
    assert "lerobot 0.3" in text
    assert cli(*cloning[1:], "--steps", 1, "--out", tmp_path / "run").status == 0
