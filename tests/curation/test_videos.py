import shutil

import pytest

from demoweigh import InputError, curate, load
from tests.curation.samples import FPS, LENGTHS, audit_of, decoded, numbers, payloads


def kept_steps(result):
    return {int(entry.id): (entry.start, entry.stop) for entry in result.manifest.kept}


def assert_faithful(source, result):
    """Every step shows its own frame, no other episode is on film, and no packet was encoded anew."""
    files = {path: decoded(path) for path in result.path.rglob("*.mp4")}
    kept = kept_steps(result)
    for (old, steps), episode in zip(kept.items(), load(result.path), strict=True):
        assert episode.cameras
        for footage in episode.cameras.values():
            path, second = footage.video
            assert second * FPS == pytest.approx(round(second * FPS), abs=1e-4)
            assert files[path][round(second * FPS) :][: len(episode)] == numbers(old % 1000, *steps)
            assert footage.count() >= len(episode)
    assert {number // 1000 for shown in files.values() for number in shown} == set(kept)
    originals = {payload for path in source.rglob("*.mp4") for payload in payloads(path)}
    assert all(payload in originals for path in files for payload in payloads(path))


@pytest.mark.parametrize("codec", ["av1", "h264", "h264-open", "hevc"])
@pytest.mark.parametrize("format", ["lerobot-v3.0", "lerobot-v2.1"])
@pytest.mark.parametrize("drop", [(0, 3), (1, 2, 5)])
def test_a_shared_file_is_cut_to_the_frame(filmed, tmp_path, codec, format, drop):
    source = filmed("v3.0", top=codec)
    result = curate(audit=audit_of(source, drop, {2: 11, 4: 13}), out=tmp_path / "new", format=format)
    assert_faithful(source, result)
    for old, (start, stop) in kept_steps(result).items():
        assert LENGTHS[old] - stop <= (4 if old + 1 in drop and codec != "av1" else 0)
        if format == "lerobot-v3.0" and (old - 1 not in drop or old == 4):
            assert start == {2: 11, 4: 13}.get(old, 0)


def test_a_file_of_its_own_starts_at_the_last_key_frame_of_every_camera(filmed, tmp_path):
    source = filmed("v2.1", top="av1", wrist="h264")
    result = curate(audit=audit_of(source, [1], {0: 7, 2: 19, 3: 8}), out=tmp_path / "new")
    assert kept_steps(result) == {0: (0, 31), 2: (16, 37), 3: (8, 29), 4: (0, 33), 5: (0, 26)}
    assert result.manifest.episodes[2].reason.endswith("Its video can be cut only to steps 16 to 37.")
    assert_faithful(source, result)


def test_v3_trims_exactly_however_rare_key_frames_are(filmed, tmp_path):
    source = filmed("v2.1", top="h264-long")
    result = curate(audit=audit_of(source, [1], {2: 19}), out=tmp_path / "new", format="lerobot")
    assert kept_steps(result)[2] == (19, 37)
    assert_faithful(source, result)


def test_a_curated_set_can_be_curated_again(filmed, tmp_path):
    source = filmed("v3.0", top="h264")
    once = curate(audit=audit_of(source, [5], {2: 11, 4: 13}), out=tmp_path / "once")
    twice = curate(audit=audit_of(once.path, [1, 3]), out=tmp_path / "twice")
    path, second = load(twice.path).episodes[1].cameras["top"].video
    assert decoded(path)[round(second * FPS)] == 2011
    assert {number // 1000 for number in decoded(path)} == {0, 2, 4}


def test_footage_that_cannot_be_parted_is_refused(filmed, tmp_path):
    with pytest.raises(InputError, match=r"episode 2 cannot be parted.*episode-list"):
        curate(audit=audit_of(filmed("v3.0", top="h264-long"), [1]), out=tmp_path / "new")
    assert list(tmp_path.iterdir()) == []


def test_episodes_outside_the_audited_selection_leave_no_footage(filmed, tmp_path):
    source = filmed("v3.0", top="av1")
    result = curate(audit=audit_of(load(source).select(["2", "3"])), out=tmp_path / "new")
    assert_faithful(source, result)


@pytest.mark.parametrize("format", ["lerobot-v2.1", "lerobot-v3.0"])
def test_absent_videos_are_reported(filmed, tmp_path, format):
    source = shutil.copytree(filmed("v2.1", top="av1", wrist="h264"), tmp_path / "source")
    shutil.rmtree(source / "videos/wrist")
    (source / "videos/top/episode_2.mp4").unlink()
    result = curate(audit=audit_of(source, [0]), out=tmp_path / "new", format=format)
    assert [list(episode.cameras) for episode in load(result.path)] == [
        ["top"],
        [],
        ["top"],
        ["top"],
        ["top"],
    ]
    assert "no videos of wrist" in repr(result)
    converted = curate(audit=audit_of(source, [0, 3, 4, 5]), out=tmp_path / "new.hdf5")
    assert "top (episodes 2); wrist (every episode)" in repr(converted)
    assert "no video of top for episodes 2," in repr(result)
