"""Odd names, folders that cannot be written, and files that point at other files."""

import os
import shutil
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

from demoweigh import InputError, Weights, curate, load
from tests.bad_input.confined import run_confined
from tests.curation.samples import audit_of, hashes
from tests.formats import builders as built


@pytest.mark.parametrize("name", ["données d'été [1]", "機" * 80], ids=["French", "long"])
@pytest.mark.parametrize("case", ["lerobot-v3.0", "robomimic", "csv"])
def test_any_name_will_do_for_a_folder(cli, sample, tmp_path, case, name):
    source = shutil.copytree(sample(case).parent, tmp_path / "in" / name)
    audit, new = tmp_path / "audit" / name, tmp_path / "new" / name
    assert cli("audit", source, "--out", audit).err == ""
    assert cli("curate", source, "--audit", audit, "--out", new).err == ""
    weights = Weights.load(new).values_for(curated := load(new))
    assert len(weights) == curated.steps and np.isin(curated.actions, built.flat(built.actions)).all()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_name_that_is_not_utf8_is_read_or_named_as_the_cause(cli, sample, tmp_path):
    for case, status in {"robomimic": 0, "csv": 2}.items():
        source = shutil.copytree(sample(case).parent, tmp_path / case / os.fsdecode(b"caf\xe9"))
        outcome = cli("audit", source, "--out", tmp_path / "audit")
        assert (outcome.status, "is not UTF-8" in outcome.err) == (status, bool(status))


def test_read_only_folders_are_read_and_never_written(stored):
    Path("in").mkdir()
    Path("collected").rename("in/données")
    Path("private").mkdir(0)
    for path in (Path("in"), *Path("in").rglob("*")):
        path.chmod(0o555)
    before = hashes(Path("in"))
    curating = ["curate", "in/données", "--audit", "audit"]
    writers = [
        ["audit", "in/données"],
        curating,
        ["collect", "--env", "PMObstacle-v0", "--episodes", 1],
        ["train", "bc", "in/données", "--steps", 1, "--set", "hidden=8"],
        ["study", "small.toml"],
    ]
    refused = [[*command, "--out", f"{place}/new"] for command in writers for place in ("in", "private")]
    refused += [["audit", "private"], ["evaluate", "private/run"], ["study", "private/mine.toml"]]
    allowed = [["audit", "in/données", "--out", "é"], [*curating, "--out", "è"]]
    outcomes = run_confined(refused + allowed, PYTHONIOENCODING="ascii")
    assert outcomes[len(refused) :] == [[0, ""]] * 2
    for command, (status, error) in zip(refused, outcomes, strict=False):
        assert status == 2 and ("Permission denied" in error or "that you can write to" in error), command
    assert hashes(Path("in")) == before


def test_a_pipe_is_never_waited_for(cli, stored, copy_of):
    table = next((source := copy_of("lerobot-v3.0")).glob("data/*/*.parquet"))
    for file in (table, Path("audit/audit.json"), Path("labels.csv")):
        file.unlink(missing_ok=True)
        os.mkfifo(file)
    for command in (
        ["audit", source],
        ["curate", "collected", "--audit", "audit"],
        ["audit", "collected", "--labels", "labels.csv"],
    ):
        outcome = cli(*command, "--out", "new")
        assert (outcome.status, "is a pipe or a device" in outcome.err) == (2, True)


def test_loops_of_links(cli, copy_of, tmp_path):
    store = copy_of("zarr")
    for name in ("again", "once more"):
        (store / "data" / name).symlink_to(store)
    assert load(store).lengths.tolist() == built.LENGTHS
    (tmp_path / "loop").symlink_to(tmp_path / "loop")
    assert cli("audit", tmp_path / "loop", "--out", tmp_path / "audit").status == 2
    assert cli("audit", store, "--out", tmp_path / "loop").status == 2


def point(file, key, how, target):
    """Have `key` stand for the array x in the file `target`."""
    with h5py.File(file, "a") as demos:
        demos.pop(key, None)
        if how == "link":
            demos[key] = h5py.ExternalLink(target, "x")
        elif how == "virtual":
            layout = h5py.VirtualLayout((3, 3), "f4")
            layout[:] = h5py.VirtualSource(target, "x", (3, 3))
            demos.create_virtual_dataset(key, layout)
        else:
            demos.create_dataset(key, (3, 3), "f4", external=[(target, 0, 36)])


@pytest.fixture
def demos(sample, tmp_path):
    """A robomimic file, with a file of sevens beside it and another above."""
    for folder in (tmp_path, tmp_path / "set"):
        with h5py.File(built.made(folder / "sevens.h5"), "w") as file:
            file["x"] = np.full((3, 3), 7, "f4")
    return shutil.copy(sample("robomimic"), tmp_path / "set")


@pytest.mark.parametrize("key", ["data/demo_0/obs/low", "data/demo_0/unread"])
@pytest.mark.parametrize("how", ["link", "virtual", "raw"])
@pytest.mark.parametrize("absolute", [False, True])
def test_nothing_outside_the_set_reaches_an_audit_or_a_copy(demos, tmp_path, key, how, absolute):
    point(demos, key, how, str(tmp_path / "sevens.h5") if absolute else "../sevens.h5")
    with pytest.raises(InputError, match=r"outside the set's folder|kept in another file"):
        curate(audit=audit_of(demos, trim={0: 1}), out=tmp_path / "new")


def test_a_link_cannot_lead_out_by_way_of_a_neighbour(demos, tmp_path):
    point(tmp_path / "set/sevens.h5", "x", "link", "../sevens.h5")
    point(demos, "data/demo_0/obs/low", "link", "sevens.h5")
    with pytest.raises(InputError, match="outside the set's folder"):
        load(demos)


@pytest.mark.parametrize("how", ["link", "virtual"])
def test_a_neighbour_is_read_and_a_missing_one_is_not_taken_for_zeros(demos, tmp_path, how):
    point(demos, "data/demo_0/obs/low", how, "sevens.h5")
    assert (load(demos).episodes[0].states == 7).all()
    (tmp_path / "set/sevens.h5").unlink()
    with pytest.raises(InputError, match="which is not there"):
        load(demos)


def test_a_list_of_shards_cannot_lead_out(copy_of, tmp_path):
    root = copy_of("imitation-arrow")
    next(root.glob("*.arrow")).rename(tmp_path / "outside.arrow")
    (root / "state.json").write_text('{"_data_files": [{"filename": "../outside.arrow"}]}')
    with pytest.raises(InputError, match=r"lacks \.\./outside"):
        load(root)
