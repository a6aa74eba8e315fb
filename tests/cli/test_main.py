import subprocess
import sys

import numpy as np
import pytest

import demoweigh

WATCHED = """
import sys
from demoweigh.cli.main import main
try:
    main(sys.argv[1:])
except SystemExit as stop:
    print(stop.code or 0, *sys.modules, file=sys.stderr)
"""


def imported_by(*arguments):
    done = subprocess.run([sys.executable, "-c", WATCHED, *arguments], capture_output=True, text=True)
    status, *modules = done.stderr.split()
    assert status == "0"
    return set(modules)


def test_help_imports_nothing_heavy():
    assert not imported_by("--help") & {"numpy", "pyarrow", "scipy", "numba", "jax", "gymnasium", "h5py"}


def test_an_audit_imports_no_learner_or_simulator(tmp_path):
    values = np.random.default_rng(0).normal(size=(2, 200, 3)).cumsum(axis=1)
    np.savez(tmp_path / "set.npz", obs=values[0], actions=values[1], episode_starts=np.arange(200) % 20 == 0)
    modules = imported_by("audit", tmp_path / "set.npz", "--out", tmp_path / "audit")
    assert "numba" in modules and not modules & {"jax", "gymnasium", "torch", "matplotlib"}


@pytest.mark.parametrize("name", demoweigh.__all__)
def test_every_public_name_is_documented(name):
    assert getattr(demoweigh, name).__doc__
