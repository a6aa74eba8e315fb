"""Sets whose only observations are cameras."""

import json
import shutil
from dataclasses import replace

import h5py
import numpy as np
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

from demoweigh import Dataset, InputError, curate, load
from tests.curation.samples import audit_of
from tests.formats import builders as built
from tests.formats.builders import LENGTHS, actions, flat, images


def lerobot(root):
    for file in root.glob("data/*/*.parquet"):
        pq.write_table(pq.read_table(file).drop_columns("observation.state"), file)
    info = json.loads((root / "meta/info.json").read_text())
    del info["features"]["observation.state"]
    (root / "meta/info.json").write_text(json.dumps(info))
    return root


def replay_buffer(folder, filmed):
    store = built.replay_buffer(folder / "set")
    shutil.rmtree(store / "data/state")
    if filmed:
        shutil.rmtree(store / "data/img")
        for episode in range(12):
            built.write_video(store.parent / f"videos/{episode}/0.mp4", images(episode))
    return store


SETS = {
    "lerobot images": lambda folder: lerobot(built.lerobot_v2(folder, "v2.0")),
    "lerobot videos": lambda folder: lerobot(built.lerobot_v3(folder)),
    "robomimic": lambda folder: built.demos(
        folder, lambda e: {"obs/front_image": images(e), "dones": np.zeros(LENGTHS[e])}
    ),
    "flat": lambda folder: built.flat_hdf5(
        folder, observations=flat(images), actions=flat(actions), terminals=built.last_rows()
    ),
    "zarr images": lambda folder: replay_buffer(folder, False),
    "zarr videos": lambda folder: replay_buffer(folder, True),
}


@pytest.mark.parametrize("case", SETS)
def test_images_alone_are_read_and_curated_into_every_format(case, tmp_path):
    source = SETS[case](tmp_path)
    audit = audit_of(source, range(2, 12))
    assert audit.dataset.states.shape == (sum(LENGTHS), 0)
    for format in ("lerobot-v3.0", "robomimic", "minari", "zarr"):
        new = load(curate(source, audit=audit, out=tmp_path / format, format=format, fps=10).path)
        assert new.states.shape == (sum(LENGTHS[:2]), 0)
        assert_array_equal(new.episodes[1].actions, actions(1))
        [footage] = new.episodes[1].cameras.values()
        assert next(footage.frames([2])).mean() == pytest.approx(built.shade(1, 2), abs=3)


def test_one_episode_may_end_with_a_final_frame(tmp_path):
    [episode] = load(built.npz(tmp_path, obs=images(3, 1), actions=actions(3)))
    assert episode.cameras["obs"].count() == len(episode) == LENGTHS[3]


def test_actions_alone_are_refused(tmp_path):
    with h5py.File(tmp_path / "set.h5", "w") as file:
        file["actions"] = flat(actions)
    with pytest.raises(InputError, match="no state key"):
        load(tmp_path / "set.h5")


@pytest.mark.parametrize(
    ("other", "pooled"),
    [
        ({"id": "Pong", "kwargs": {"skip": 4}, "versions": 2}, {"id": "Pong", "kwargs": {"skip": 4}}),
        ({"id": "Pong", "kwargs": {"skip": 2}}, {"id": "Pong"}),
        ({}, {"id": "Pong"}),
        ({"id": "Boxing", "kwargs": {"skip": 4}}, {}),
    ],
)
def test_a_pool_claims_only_the_options_that_every_source_was_recorded_with(other, pooled):
    dataset = Dataset.from_arrays(np.ones((3, 1)), np.ones((3, 1)))
    first = replace(dataset, env={"id": "Pong", "kwargs": {"skip": 4}, "versions": 1})
    assert load(first, replace(dataset, env=other)).env == pooled
