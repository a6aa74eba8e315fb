import json
import os
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

from demoweigh.api.studying import study
from demoweigh.errors import InputError
from demoweigh.studies.cluster import connected
from demoweigh.studies.grid import run_grid, saved_result, seed_of


@pytest.fixture
def job(tmp_path):
    """A cell function that logs its calls. Being local, it travels to workers by value."""

    def run(cell, seed):
        with (tmp_path / "calls").open("a") as log:
            log.write(f"{cell['name']}\n")
        if cell["name"] == "raises" and not (tmp_path / "mended").exists():
            raise ZeroDivisionError("planted")
        first_try = calls(tmp_path / "calls").count(cell["name"]) == 1
        if cell["name"] == "always killed" or (cell["name"] == "killed once" and first_try):
            os.kill(os.getpid(), signal.SIGKILL)
        return {"draw": np.random.default_rng(seed).random(2), "threads": os.environ.get("PJRT_NPROC")}

    def calls(path):
        return path.read_text().splitlines()

    run.calls = lambda: calls(tmp_path / "calls")
    return run


def cells(*names):
    return [{"name": name} for name in names]


def draws(results):
    return [result.value and result.value["draw"] for result in results]


def test_a_seed_depends_on_the_coordinates_alone():
    assert seed_of({"a": 0}) == 316219436
    assert seed_of({"a": 1, "b": 2}) == seed_of({"b": 2, "a": 1}) != seed_of({"a": 2, "b": 1})


def test_cells_run_once_in_the_given_order(job, tmp_path):
    first = run_grid(job, cells("c", "a", "c", "../b"), tmp_path / "out", workers=0)
    again = run_grid(job, cells("../b", "d", "c"), tmp_path / "out", workers=0)
    assert job.calls() == ["c", "a", "../b", "d"]
    assert [again[2], again[0]] == first[2:]
    assert len(list((tmp_path / "out").iterdir())) == 4


def test_a_failed_cell_stays_visible_and_is_tried_again(job, tmp_path):
    failed, fine = run_grid(job, cells("raises", "fine"), tmp_path / "out", workers=0)
    assert failed.error.endswith("ZeroDivisionError: planted")
    assert fine.error is None
    assert saved_result(failed.cell, tmp_path / "out") == failed
    (tmp_path / "mended").touch()
    assert all(draws(run_grid(job, cells("raises", "fine"), tmp_path / "out", workers=0)))
    assert job.calls() == ["raises", "fine", "raises"]


@pytest.mark.parametrize("ray", [None, "local"])
def test_workers_survive_deaths_and_give_the_same_results(job, tmp_path, ray):
    grid = cells("a", "killed once", "always killed", "raises", "b")
    results = run_grid(job, grid, tmp_path / "out", workers=2, ray=ray)
    expected = [np.random.default_rng(seed_of(cell)).random(2).tolist() for cell in grid]
    assert draws(results) == [*expected[:2], None, None, expected[4]]
    assert "died" in results[2].error
    assert "planted" in results[3].error
    assert results[0].value["threads"] == "1"
    assert sorted(job.calls()) == ["a", *["always killed"] * 2, "b", *["killed once"] * 2, "raises"]


def test_a_study_on_a_running_ray_equals_one_on_the_pool(tmp_path):
    small = tmp_path / "small.toml"
    small.write_text(
        'task = "PMObstacle-v0"\nepisodes = 5\nsystem_noise = 0.03\nseeds = 2\ntraining.updates = 250'
    )
    with connected("local", 1) as ray:
        [node] = ray.nodes()
        assert node["NodeManagerAddress"] == "127.0.0.1"
        assert "dashboard" not in ray._private.worker.global_worker.node.all_processes
        assert os.environ["RAY_USAGE_STATS_ENABLED"] == "0"
        options = "--out", tmp_path / "ray", "--ray", ray.get_runtime_context().gcs_address
        subprocess.run([sys.executable, "-m", "demoweigh", "study", small, *options], check=True)
    study(small, tmp_path / "pool", workers=1)
    assert (tmp_path / "ray/study.csv").read_text() == (tmp_path / "pool/study.csv").read_text()


def test_an_address_where_no_ray_listens_is_refused(job, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="Could not use Ray at 127"):
            run_grid(job, cells("a"), tmp_path / "out", ray=f"127.0.0.1:{deaf.getsockname()[1]}")


SCRIPT = """
import os, pathlib, time
from demoweigh.studies.grid import run_grid

def job(cell, seed):
    if cell["name"] == "slow":
        pathlib.Path("pid").write_text(str(os.getpid()))
        pathlib.Path("pid").rename("worker")
        time.sleep(600)
    return "from the first run"

run_grid(job, [{"name": "quick"}, {"name": "slow"}], pathlib.Path("out"), workers=1)
"""


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def test_a_killed_grid_leaves_no_worker_and_resumes(job, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    with subprocess.Popen([sys.executable, "script.py"], cwd=tmp_path, stderr=subprocess.DEVNULL) as driver:
        try:
            wait_until((tmp_path / "worker").exists)
        finally:
            driver.kill()
    wait_until(lambda: not is_running((tmp_path / "worker").read_text()))
    quick, _ = run_grid(job, cells("quick", "slow"), tmp_path / "out", workers=0)
    assert quick.value == "from the first run"
    assert job.calls() == ["slow"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "not a usable saved cell"),
        ("[]", "not a usable saved cell"),
        (json.dumps({"format_version": 99}), "newer"),
    ],
)
def test_unreadable_cells_are_refused(job, tmp_path, content, message):
    run_grid(job, cells("a"), tmp_path / "out", workers=0)
    next((tmp_path / "out").iterdir()).write_text(content)
    with pytest.raises(InputError, match=message):
        run_grid(job, cells("a"), tmp_path / "out", workers=0)
