"""Finding sets, pooling them, and the read options."""

import os

import numpy as np
import pytest
import typer

from demoweigh import Dataset, InputError, load
from demoweigh.cli.reading import Reading, with_read_options
from tests.formats import builders as built


def test_files_of_one_name_get_distinct_prefixes(tmp_path):
    paths = [built.robomimic(tmp_path / name / "ph") for name in ("day2", "day10")]
    pool = load(tmp_path)
    assert (len(pool), pool.ids[0], pool.ids[-1]) == (24, "day2/demo_0", "day10/demo_11")
    assert load(*paths).fingerprint == load(paths).fingerprint == pool.fingerprint
    assert load(tmp_path, mask="better").ids == (
        "day2/demo_2",
        "day2/demo_10",
        "day10/demo_2",
        "day10/demo_10",
    )


def test_formats_mix_in_a_pool(sample):
    pool = load(sample("robomimic"), sample("csv"))
    assert (pool.format, pool.ids[0], pool.ids[12], pool.fps) == ("robomimic+csv", "demo/demo_0", "set/0", 20)


def test_columns_are_matched_by_name_across_a_pool(tmp_path):
    (tmp_path / "a.csv").write_text("episode,x,y,action\n0,1,2,0.5\n")
    (tmp_path / "b.csv").write_text("episode,y,x,action\n0,2,1,0.5\n")
    assert load(tmp_path).states.tolist() == [[1, 2], [1, 2]]


def test_unlike_sets_and_repeats_are_refused(sample, tmp_path):
    other = built.npz(tmp_path, obs=np.ones((2, 7)), acts=np.ones((2, 2)))
    with pytest.raises(InputError, match=r"(?s)Take each on its own.*3 state.*set.csv.*7 state.*set.npz"):
        load(sample("csv"), other)
    with pytest.raises(InputError, match="given twice"):
        load(other, tmp_path)


def test_other_files_in_a_folder(tmp_path):
    built.robomimic(tmp_path)
    (tmp_path / "._demo.hdf5").write_text("resource fork")
    (tmp_path / "labels.csv").write_text("episode,quality\ndemo_0,good\n")
    built.made(tmp_path / "audit" / "audit.json").write_text("{}")
    built.csv(tmp_path / "audit")
    (tmp_path / "loop").symlink_to(tmp_path)
    dataset = load(tmp_path)
    assert dataset.ids == tuple(f"demo_{number}" for number in range(12))
    assert [(f.check, "labels.csv" in f.message) for f in dataset.findings] == [("unread_file", True)]
    (tmp_path / "broken.hdf5").write_text("cut off")
    with pytest.raises(InputError, match=r"broken\.hdf5"):
        load(tmp_path)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("absent", "does not exist"), (".", "no demonstrations"), ("notes.txt", "not in a known format")],
)
def test_paths_that_hold_nothing(name, cause, tmp_path):
    (tmp_path / "notes.txt").write_text("hello")
    with pytest.raises(InputError, match=cause):
        load(tmp_path / name)


def test_a_pipe_is_refused_rather_than_waited_for(tmp_path):
    os.mkfifo(tmp_path / "steps.csv")
    with pytest.raises(InputError, match=r"steps\.csv"):
        load(tmp_path)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sate": "x"}, "no read option sate"),
        ({"fps": 0}, "--fps must be above zero"),
        ({"episode_starts": "a,b"}, "episode-starts cannot be"),
        ({"state": "z"}, "no usable key z.*state_0"),
        ({"quaternions": 0}, "no rotation of 4"),
    ],
)
def test_bad_options(options, cause, sample):
    with pytest.raises(InputError, match=cause):
        load(sample("csv"), **options)


def test_a_dataset_passes_through():
    dataset = Dataset.from_arrays(np.ones((3, 2)), np.ones((3, 1)))
    assert load(dataset) is dataset
    assert load(dataset, fps=5).fps == 5
    with pytest.raises(InputError, match="too late"):
        load(dataset, state="x")


@pytest.mark.parametrize(
    ("names", "options", "quaternions", "angles"),
    [
        ("x qx qy qz qw", {}, (1,), ()),
        ("ee.orientation.w ee.orientation.x ee.orientation.y ee.orientation.z", {}, (0,), ()),
        ("x y z roll pitch yaw", {}, (), (3, 4, 5)),
        ("q0 q1 q2 q3 wrist_roll wrist_pitch wrist_yaw", {}, (), ()),
        ("b c d e f", {"quaternions": "c", "angles": 0}, (1,), (0,)),
    ],
)
def test_rotations_come_from_names_or_from_the_user(names, options, quaternions, angles, tmp_path):
    (tmp_path / "set.csv").write_text(
        f"{names.replace(' ', ',')},action\n" + "0.5," * len(names.split()) + "1\n"
    )
    state = load(tmp_path / "set.csv", **options).state
    assert (state.quaternions, state.angles) == (quaternions, angles)


def test_a_verb_receives_only_the_options_given(sample):
    @with_read_options
    def command(data: str, mask: str = "its own", *, reading: Reading):
        seen.append((mask, reading, load(data, **reading).lengths.tolist()))

    seen, app = [], typer.Typer()
    app.command()(command)
    flags = ["--state-width", "3", "--episode-starts", "0,50", "--continuous"]
    app([str(sample("npy")), *flags], standalone_mode=False)
    assert seen == [("its own", {"state_width": 3, "episode_starts": ["0,50"], "discrete": False}, [50, 4])]
