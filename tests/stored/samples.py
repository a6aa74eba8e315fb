"""The calls that wrote version-1, relative to that folder."""

import shutil
from pathlib import Path

import pytest

import demoweigh

VERSION_1 = Path(__file__).parent / "version-1"
WGAIL = {"architecture.hidden": [8], "critic_hidden": [8], "discriminator.hidden": [8]}
WGAIL |= {"copies": 4, "length": 32, "start.steps": 250}


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """A copy of the files, as the current folder."""
    monkeypatch.chdir(shutil.copytree(VERSION_1, tmp_path / "stored"))
    return Path.cwd()


def collect(out="collected"):
    return demoweigh.collect("PMObstacle-v0", episodes=3, out=out, policy_noise=0.01, system_noise=0.01)


def curate(out="curated"):
    return demoweigh.curate(audit="audit", out=out, drop=[1])


def train_bc(out="bc-run"):
    options = {"weights": "audit", "steps": 500, "settings": {"hidden": [8]}}
    return demoweigh.train("bc", "collected", env="PMObstacle-v0", out=out, **options)


def train_wgail(out="wgail-run"):
    """The stored run was stopped after 250 steps."""
    return demoweigh.train("wgail", "collected", env="PMObstacle-v0", out=out, steps=512, settings=WGAIL)


def study(out="study"):
    return demoweigh.study("small.toml", out, workers=0)
