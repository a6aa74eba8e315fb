"""Absurd sizes, in files of a few bytes or in options, are refused before memory is asked for."""

import io
import json
import os
import shutil
import zipfile

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from demoweigh import InputError, load
from demoweigh.formats import limits
from tests.bad_input.confined import run_confined
from tests.formats import builders as built

BILLION = 10**9


def hdf5(path, **declared):
    """Each array is a shape, or a shape and a type."""
    with h5py.File(path, "w") as file:
        for key, shape in declared.items():
            file.create_dataset(key, *(shape if isinstance(shape[-1], str) else (shape, "f8")), chunks=True)
    return path


def header(shape):
    np.lib.format.write_array_header_1_0(
        file := io.BytesIO(), {"descr": "<f8", "fortran_order": False, "shape": shape}
    )
    return file.getvalue()


def npz(path, **shapes):
    with zipfile.ZipFile(path, "w") as archive:
        for key, shape in shapes.items():
            archive.writestr(f"{key}.npy", header(shape))
    return path


def zarr(source, path, **changes):
    for file in shutil.copytree(source, path).glob("data/[as]*/.zarray"):
        file.write_text(json.dumps(json.loads(file.read_text()) | changes))
    return path


def test_absurd_sizes_are_refused_by_their_limit(stored, sample):
    (stored / "long.npy").write_bytes(header((BILLION, 4)))
    (stored / "many.npy").write_bytes(header((30_000_000, 1, 2)))
    os.truncate("many.npy", 30_000_000 * 2 * 8 + 128)
    np.save("rows.npy", np.zeros((limits.MAX_EPISODES + 1, 2), np.int8))
    np.save("wide.npy", np.zeros((2, 5000)))
    audited = [
        [hdf5("steps.h5", obs=(BILLION // 3,), actions=(BILLION // 3,))],
        [hdf5("width.h5", obs=(2, BILLION), actions=(2,))],
        [hdf5("stack.h5", obs=(BILLION, 9, 2), actions=(BILLION, 9, 2))],
        [hdf5("lengths.h5", obs=(2, 9, 2), actions=(2, 9, 2), lengths=(BILLION,))],
        [hdf5("starts.h5", obs=(3 * BILLION,), actions=(3 * BILLION,), starts=((BILLION,), "i8"))],
        [hdf5("text.h5", obs=(99,), actions=(99,), task=((99,), f"S{BILLION}"))],
        [npz("long.npz", obs=(BILLION, 2), actions=(BILLION, 2))],
        [zarr(sample("zarr"), stored / "long.zarr", shape=[10**15, 3])],
        [zarr(sample("zarr"), stored / "chunk.zarr", chunks=[BILLION, 3])],
        ["long.npy", "--state-width", 1],
        ["many.npy", "--state-width", 1],
        ["rows.npy", "--state-width", 1, "--episode-length", 1],
        ["wide.npy", "--state-width", 4990],
    ]
    (stored / "grid.toml").write_text(
        f'task = "x"\nepisodes = {[*range(1, 999)]}\nsystem_noise = 0\nseeds = 999'
    )
    cloning, acting = ["train", "bc", "collected"], ["train", "ppo", "--env", "PMObstacle-v0"]
    commands = [(["audit", *words], "limit of") for words in audited] + [
        (["collect", "--env", "PMObstacle-v0", "--episodes", BILLION], "1,000,000"),
        ([*cloning, "--steps", 10**30], "steps must be"),
        ([*cloning, "--set", f"hidden={BILLION}"], "hidden must be"),
        ([*cloning, "--set", f"batch_size={BILLION}"], "batch_size must be"),
        ([*acting, "--set", f"copies={BILLION}"], "copies must be"),
        ([*acting, "--set", f"length={BILLION}"], "length must be"),
        (["study", "small.toml", "--episodes", BILLION], "episodes must be"),
        (["study", "small.toml", "--steps", 10**30], "updates must be"),
        (["study", "grid.toml"], "cells, over"),
        (
            ["audit", hdf5("large.h5", obs=((BILLION // 10,), "f16"), actions=((BILLION // 10,), "f16"))],
            "not enough memory",
        ),
    ]
    outcomes = run_confined([*command, "--out", "new"] for command, _ in commands)
    for (command, cause), (status, error) in zip(commands, outcomes, strict=True):
        assert (status, cause in error) == (2, True), (command, error)
    assert not (stored / "new").exists()


def test_a_parquet_files_lists_count_towards_the_limit(tmp_path, monkeypatch):
    lists = pa.FixedSizeListArray.from_arrays(np.zeros(600_000, np.int8), 10)
    pq.write_table(pa.table({"state": lists, "action": lists}), tmp_path / "set.parquet")
    monkeypatch.setattr(limits, "MAX_VALUES", 1_000_000)
    with pytest.raises(InputError, match="the table holds 1,200,000 values"):
        load(tmp_path / "set.parquet")


def test_episodes_that_are_stored_apart_count_towards_the_limit(sample, monkeypatch):
    monkeypatch.setattr(limits, "MAX_EPISODES", len(built.LENGTHS) - 1)
    with pytest.raises(InputError, match="12 episodes, past the limit"):
        load(sample("robomimic"))
