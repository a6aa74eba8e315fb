"""What every format owes: the same episodes, in order and aligned, or a refusal that names the file."""

import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from demoweigh import InputError, load
from tests.formats import builders as built
from tests.formats.builders import FORMATS, LENGTHS, OPTIONS

every_format = pytest.mark.parametrize("case", FORMATS)


def files_of(path):
    return sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]


@every_format
def test_episodes_come_back_in_order_and_aligned(case, sample):
    _, format, recorded = FORMATS[case]
    dataset = load(sample(case), **OPTIONS.get(case, {}))
    assert (dataset.format, dataset.discrete, dataset.lengths.tolist()) == (format, False, LENGTHS)
    assert [finding for finding in dataset.findings if finding.severity != "note"] == []
    for number, episode in enumerate(dataset):
        assert episode.id in (str(number), f"demo_{number}", f"train/{number}")
        assert_array_equal(episode.states, built.states(number))
        assert_array_equal(episode.actions, built.actions(number))
        assert_array_equal(episode.rewards, built.rewards(number) if "rewards" in recorded else None)
        assert_array_equal(episode.final_state, built.states(number, 1)[-1] if "final" in recorded else None)
        if number < 11:
            ending = ("terminated", "truncated")[number % 2] if "ending" in recorded else "unknown"
            assert episode.ending == ending


@every_format
def test_cameras_show_their_own_episode_and_step(case, sample):
    dataset = load(sample(case), **OPTIONS.get(case, {}))
    for number in (0, 7, 8, 11):
        cameras = dataset.episodes[number].cameras
        assert len(cameras) == ("camera" in FORMATS[case][2])
        for footage in cameras.values():
            assert footage.count() == LENGTHS[number]
            steps = [0, 1, 1, LENGTHS[number] - 1]
            frames = np.array(list(footage.frames(steps)))
            assert (frames.shape, frames.dtype) == ((4, 32, 32, 3), np.uint8)
            assert frames.mean(axis=(1, 2, 3)) == pytest.approx(
                [built.shade(number, t) for t in steps], abs=3
            )


@every_format
def test_reading_changes_nothing_and_can_be_repeated_from_what_it_keeps(case, sample):
    before = {file: file.read_bytes() for file in files_of(sample(case))}
    dataset = load(sample(case), **OPTIONS.get(case, {}))
    assert (
        load(*dataset.paths, **json.loads(json.dumps(dataset.read_options))).fingerprint
        == dataset.fingerprint
    )
    assert {file: file.read_bytes() for file in files_of(sample(case))} == before


@pytest.mark.parametrize("case", [case for case in FORMATS if case != "csv"])  # which declares no length
def test_a_cut_off_file_is_refused_or_loses_nothing_silently(case, copy_of):
    path, options = copy_of(case), OPTIONS.get(case, {})
    whole, random = load(path, **options), np.random.default_rng(0)
    files = [file for file in files_of(path) if file.suffix != ".mp4"]
    for file in random.permutation(files)[:6]:
        content = file.read_bytes()
        for size in (0, len(content) // 2):
            file.write_bytes(content[:size])
            try:
                dataset = load(path, **options)
            except InputError as error:
                assert path.name in str(error)
            else:
                assert dataset.fingerprint == whole.fingerprint or set(dataset.findings) - set(whole.findings)
        file.write_bytes(content)


@pytest.mark.parametrize("case", ["lerobot-v3.0", "rlds", "imitation-npz", "npy", "csv", "parquet", "d4rl"])
def test_damaged_bytes_never_raise_anything_but_an_input_error(case, copy_of):
    path, random, refused = copy_of(case), np.random.default_rng(1), 0
    for file in random.choice(files_of(path), 25):
        content = file.read_bytes()
        damaged = np.frombuffer(content, np.uint8).copy()
        damaged[random.integers(len(content), size=8)] = random.integers(256, size=8)
        file.write_bytes(damaged.tobytes())
        try:
            load(path, **OPTIONS.get(case, {}))
        except InputError:
            refused += 1
        file.write_bytes(content)
    assert refused
