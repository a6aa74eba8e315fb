import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.curation.samples import hashes, save_audit

OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]


def runs_under(fault, source, tmp_path, prefix=()):
    """The runs that failed, and what they printed. The last run has written the whole set."""
    before, place = hashes(source), tmp_path / "place"
    place.mkdir()
    script = [sys.executable, Path(__file__).with_name("interrupted.py"), fault, place]
    arguments = ["curate", source, "--audit", save_audit(source, tmp_path / "audit", [9, 10, 11], {3: 2})]
    done = subprocess.run([*prefix, *script, *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    *failed, last = (outcome := json.loads(done.stdout))["runs"]
    assert (last["status"], outcome["steps"]) == (0, 37)
    assert len(failed) > 2
    assert hashes(source) == before
    return failed, done.stderr


def test_a_kill_leaves_no_output(sample, tmp_path):
    failed, _ = runs_under("kill", sample("lerobot-v2.0"), tmp_path)
    assert {run["status"] for run in failed} == {-9}
    assert all(name.startswith(".") for run in failed for name in run["left"])


def test_ctrl_c_leaves_nothing(sample, tmp_path):
    failed, printed = runs_under("interrupt", sample("libero"), tmp_path)
    assert failed == [{"status": 130, "left": []}] * len(failed)
    assert "Traceback" not in printed


@pytest.mark.parametrize("case", ["lerobot-v3.0", "robomimic", "zarr"])
def test_a_full_disk_is_named_and_leaves_nothing(sample, tmp_path, case):
    if subprocess.run(["sh", "-c", " ".join([*OWN_MOUNTS, "true"])], capture_output=True).returncode:
        pytest.skip("this system does not let a process mount a small file system of its own")
    failed, printed = runs_under("fill", sample(case), tmp_path, OWN_MOUNTS)
    assert failed == [{"status": 2, "left": []}] * len(failed)
    assert len(printed.splitlines()) == printed.count("demoweigh: Could not write") == len(failed)
