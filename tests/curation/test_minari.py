import h5py
import minari
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from demoweigh import curate
from tests.curation.samples import audit_of
from tests.formats import builders as built


@pytest.mark.parametrize("case", ["minari-hdf5", "minari-arrow", "minari-parquet", "robomimic"])
def test_minari_itself_opens_the_new_set(sample, tmp_path, monkeypatch, case):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    audit = audit_of(sample(case), [0, 1, *range(4, 12)], {3: 2})
    curate(audit=audit, out=tmp_path / "lab/clean-v1", format="minari")
    new = minari.load_dataset("lab/clean-v1")
    assert (new.id, new.total_episodes, new.total_steps) == ("lab/clean-v1", 2, 9)
    for id, (episode, (old, start)) in enumerate(zip(new.iterate_episodes(), [(2, 0), (3, 2)], strict=True)):
        native = case != "robomimic"
        states, frames = (
            (episode.observations[k] for k in ("low", "front"))
            if native
            else (episode.observations, episode.infos["front_image"])
        )
        assert episode.id == id
        assert_array_equal(states, built.states(old, 1)[start:])
        assert_array_equal(episode.actions, built.actions(old)[start:])
        assert np.abs(frames - built.images(old, native)[start:].astype(int)).max() <= 2


def test_an_episode_s_reward_statistics_follow_a_trim(copy_of, tmp_path):
    source = copy_of("minari-hdf5")
    with h5py.File(source / "set-v0/data/main_data.hdf5", "r+") as file:
        file["episode_1"].attrs.update(rewards_sum=10.0, rewards_min=1.0)
    result = curate(audit=audit_of(source, [0], {1: 2}), out=tmp_path / "new")
    [described] = minari.MinariDataset(result.path / "data").storage.get_episode_metadata([0])
    assert (described["total_steps"], described["trimmed_steps"]) == (2, 2)
    assert (described["rewards_sum"], described["rewards_min"]) == (7, 3)
