import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from demoweigh.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("DEMOWEIGH_REAL_DATA")
    if not folder:
        pytest.skip("DEMOWEIGH_REAL_DATA does not name the folder of real demonstration files")
    return Path(folder).resolve()


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run the command line in this process."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run
