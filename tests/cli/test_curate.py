import json
from pathlib import Path

import numpy as np
import pytest

import demoweigh
from demoweigh.api.matching import matched
from demoweigh.curation.manifest import Manifest
from tests.curation.samples import hashes, save_audit
from tests.formats import builders as built


@pytest.fixture
def source(tmp_path):
    return built.lerobot_v2(tmp_path, "v2.0")


@pytest.fixture
def audit(source, tmp_path):
    return save_audit(source, tmp_path / "audit", [1, 2], {3: 2})


def test_the_verdicts_are_followed_and_can_be_overruled(cli, source, audit, tmp_path):
    run = cli("curate", source, "--audit", audit, "--out", tmp_path / "new", "--drop", "4, 5", "--keep", 2)
    assert run.status == 0
    assert "Kept 9 of 12 episodes and 41 of 54 steps." in run.out
    assert [
        tuple(entry.values())
        for entry in json.loads((tmp_path / "new/manifest.json").read_text())["episodes"][:5]
    ] == [
        ("0", 3, "0", 0, 3, ""),
        ("1", 4, None, 0, 0, "It shakes."),
        ("2", 5, "1", 0, 5, "You named it with --keep."),
        ("3", 6, "2", 2, 6, "It is idle until step 2."),
        ("4", 3, None, 0, 0, "You named it with --drop."),
    ]
    means = [values.mean() for values in demoweigh.Weights.load(tmp_path / "new").by_episode().values()]
    assert means.pop(1) == pytest.approx(np.median(means))


def test_an_episode_list_leaves_the_data_where_it_is(cli, source, audit, tmp_path):
    run = cli("curate", source, "--audit", audit, "--out", tmp_path / "new", "--format", "episode-list")
    assert "--dataset.episodes='[0,3,4,5,6,7,8,9,10,11]'" in run.out
    assert json.loads((tmp_path / "new/episodes.json").read_text()) == [0, *range(3, 12)]
    assert matched(source, tmp_path / "new")[1].by_episode()["1"].tolist() == [0] * 4


def test_the_audit_s_read_options_follow_the_new_set(cli, tmp_path):
    source = built.libero(tmp_path)
    audit = save_audit(source, tmp_path / "audit", [0], state="ee_pos", mask="better")
    assert cli("curate", source, "--audit", audit, "--out", tmp_path / "new").status == 0
    dataset, _ = matched(tmp_path / "new", tmp_path / "new")
    assert (dataset.state.keys, dataset.ids, dataset.states[0, 0]) == (("obs/ee_pos",), ("demo_0",), 10)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--out", "audit"], "already exists"),
        (["--out", "set/new"], "overlaps"),
        (["--out", "link/new"], "overlaps"),
        (["--out", "audit/new"], "overlaps"),
        (["--drop", "12"], "'12', which set does not have"),
        (["--drop", "3", "--keep", "3"], "both"),
        (["--drop", "0,3,4,5,6,7,8,9,10,11"], "Every episode"),
        (["--format", "rlds"], "Choose from"),
        (["--format", "robomimic-mask"], "needs one robomimic set"),
        (["--format", "minari", "--out", "new.hdf5"], "is a folder"),
        (["--state", "action"], "other data"),
        (["--audit", "set"], "not a usable audit"),
    ],
)
def test_refusals_change_nothing(cli, source, audit, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    Path("link").symlink_to(source)
    before = hashes(tmp_path)
    run = cli("curate", "set", "--audit", "audit", "--out", "new", *arguments)
    assert (run.status, run.out) == (2, "")
    assert cause in run.err
    assert hashes(tmp_path) == before


def test_data_that_changed_since_its_audit_is_refused(cli, source, audit, tmp_path):
    next(source.rglob("episode_000011.parquet")).unlink()
    assert "audit of other data" in cli("curate", source, "--audit", audit, "--out", tmp_path / "new").err


def test_ids_stay_text_in_the_terminal(cli, tmp_path):
    ids = ["[bold]a", "b\x1b[2J", "c"]
    (source := tmp_path / "set.csv").write_text(
        "episode,state,action\n" + "".join(f"{id},1,0.5\n" for id in ids)
    )
    run = cli(
        "curate", source, "--audit", save_audit(source, tmp_path / "audit", [0, 1]), "--out", tmp_path / "new"
    )
    assert "[bold]a" in run.out
    assert r"b\x1b[2J" in run.out


def test_a_real_audit_is_taken_as_an_object_or_a_folder(real_data, tmp_path):
    audit = demoweigh.audit(real_data / "lerobot21-cr5", out=tmp_path / "audit")
    first, second = (
        demoweigh.curate(audit=given, out=tmp_path / name)
        for name, given in [("a", audit), ("b", audit.folder)]
    )
    assert first.manifest.episodes == second.manifest.episodes
    assert [e.start for e in first.manifest.kept] == [
        e.keep_from for e in audit.episodes if e.verdict != "drop"
    ]
    assert first.manifest.trimmed
    assert not {f.check for f in demoweigh.audit(first.path).findings} & {
        "stale_metadata",
        "stale_statistics",
    }


def test_the_first_manifest_version_opens_and_a_newer_one_is_refused(tmp_path):
    stored = Path(__file__).parents[1] / "curation/version-1"
    assert [entry.new_id for entry in Manifest.load(stored).episodes] == ["demo_0", None]
    (tmp_path / "manifest.json").write_text('{"format_version": 2}')
    with pytest.raises(demoweigh.InputError, match="newer demoweigh"):
        Manifest.load(tmp_path)
