"""Every command that writes, stopped by a kill, by Ctrl-C or by a full disk, and then run again."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.curation.samples import hashes
from tests.stored.samples import stored  # noqa: F401

pytestmark = pytest.mark.usefixtures("stored")

COMMANDS = {
    "audit": ["audit", "collected"],
    "curate": ["curate", "collected", "--audit", "audit"],
    "collect": ["collect", "--env", "PMObstacle-v0", "--episodes", "3"],
    "train": ["train", "bc", "collected", "--weights", "audit", "--steps", "500", "--set", "hidden=8"],
    "study": ["study", "small.toml"],
}
OUT = Path("place/new")
every_command = pytest.mark.parametrize("verb", COMMANDS)


@pytest.fixture
def run(cli, monkeypatch):
    """Runs a command in this process. Its pictures are slow to draw, so they are blank."""
    blank = lambda _, path: path.write_bytes(bytes(20_000))  # noqa: E731
    monkeypatch.setattr("demoweigh.learn.runs.draw_curve", blank)
    monkeypatch.setattr("demoweigh.report.study_heat_map.draw_heat_map", blank)
    monkeypatch.setattr(
        "demoweigh.studies.grid.run_locally", lambda job, cells, _: ((c, job(c)) for c in cells)
    )
    sources = {name: hashes(Path(name)) for name in ("collected", "audit")}
    yield lambda verb: cli(*COMMANDS[verb], "--out", OUT)
    assert {name: hashes(Path(name)) for name in sources} == sources


def written():
    """Every file in the place, drafts too. Of those that record how long they took, the rest."""
    files = {name: digest for name, digest in hashes(OUT.parent).items() if digest or ".partial" in str(name)}
    for name in files:
        if name.name == "metrics.csv":
            files[name] = len((OUT.parent / name).read_text().splitlines())
        elif name.parent.name == "cells" and name.suffix == ".json":
            files[name] = json.loads((OUT.parent / name).read_text())["value"]
        elif name.name == "state.safetensors":
            files[name] = True
    return files


@contextmanager
def before_each_rename(action):
    def watched(rename):
        return lambda *paths: (action(), rename(*paths))[1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "rename", watched(Path.rename))
        patch.setattr(Path, "replace", watched(Path.replace))
        yield


@every_command
def test_what_a_kill_leaves_at_any_point_is_finished_and_cleared_by_the_same_command(run, verb, tmp_path):
    """A copy of the place is what a kill would leave: the files as they are, and no lock on them."""
    left = []
    with before_each_rename(lambda: left.append(shutil.copytree(OUT.parent, tmp_path / str(len(left))))):
        assert run(verb).status == 0
    whole = written()
    assert left
    for copy in left:
        assert any(copy.rglob("*.partial"))
        assert verb in ("train", "study") or not (copy / OUT.name).exists()
        shutil.rmtree(OUT.parent)
        copy.rename(OUT.parent)
        assert run(verb).status == 0
        assert written() == whole


@every_command
def test_ctrl_c_leaves_no_draft(run, verb):
    def interrupt():
        raise KeyboardInterrupt

    with before_each_rename(interrupt):
        outcome = run(verb)
    assert (outcome.status, outcome.err, written()) == (130, "", {})


@contextmanager
def room_for(size):
    """No file can grow past `size`. Python would leave cut-off bytecode behind, so it writes none."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "dont_write_bytecode", True)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@every_command
def test_a_full_disk_is_named_and_the_work_resumes(run, verb):
    assert run(verb).status == 0
    whole = written()
    shutil.rmtree(OUT.parent)
    for size in (100, 1200, 2000, 6000):
        with room_for(size):
            outcome = run(verb)
        assert (outcome.status, outcome.err.count("\n")) == (2, 1)
        assert "Could not write" in outcome.err and "File too large" in outcome.err
        assert written().keys() < whole.keys()
        assert verb in ("train", "study") or not OUT.exists()
    assert run(verb).status == 0
    assert written() == whole


def started(script, *arguments):
    """In a process group of its own, like a job in a terminal. A background job inherits SIGINT ignored."""
    heeding = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    command = [sys.executable, "-c", heeding + script, *arguments]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)


def test_ctrl_c_ends_a_study_and_its_idle_and_busy_workers_quietly():
    arguments = ["study", "small.toml", "--out", OUT, "--workers", "2", "--steps", "1000000000"]
    with started("from demoweigh.cli.main import main; main()", *arguments) as process:
        while process.poll() is None and not list(OUT.glob("cells/*.json")):
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGINT)
        _, errors = process.communicate(timeout=120)  # the workers hold the pipe too
    assert (process.returncode, errors) == (130, "")


def test_a_ctrl_c_that_lands_in_a_callback_is_not_lost():
    script = """
import time
from demoweigh.cli.main import app, main

class Interrupted:
    def __del__(self):
        raise KeyboardInterrupt

@app.command()
def work():
    Interrupted()
    for _ in range(3000):
        time.sleep(0.01)

main(["work"])
"""
    with started(script) as process:
        assert (process.communicate()[1], process.returncode) == ("", 130)
