"""What `curate` does about NaN and infinity. tests/curation has the formats."""

import numpy as np
import pytest

import demoweigh
from tests.audited_sets import BROKEN, GAP, STEPS, reaches, with_episodes


@pytest.fixture(scope="module")
def audit(tmp_path_factory):
    return demoweigh.audit(reaches(), out=tmp_path_factory.mktemp("spoiled") / "audit")


@pytest.mark.parametrize("stored", [False, True])
def test_an_episode_with_nan_is_left_out_unasked(audit, stored, tmp_path):
    assert audit.episodes[BROKEN].verdict == "review"
    result = demoweigh.curate(audit.dataset, audit=audit.folder if stored else audit, out=tmp_path / "new")
    assert [entry.id for entry in result.manifest.dropped] == [str(BROKEN)]
    assert np.isfinite(demoweigh.load(result.path).actions).all()


def test_one_that_is_kept_is_named_and_its_bad_steps_weigh_nothing(audit, tmp_path):
    result = demoweigh.curate(audit=audit, out=tmp_path / "new", keep=f"0, {BROKEN}")
    assert not result.weights.by_episode()[str(BROKEN)][slice(*GAP)].any()
    assert f"training run: {BROKEN}." in repr(result)


def test_a_set_that_is_spoiled_throughout_is_not_emptied(audit, tmp_path):
    result = demoweigh.curate(
        audit=demoweigh.audit(audit.dataset.select([str(BROKEN), "0"])), out=tmp_path / "new"
    )
    assert result.manifest.dropped == []
    assert "Repair those steps" in repr(result)


def test_unusable_rewards_alone_cost_no_episode():
    rewards = [np.full(STEPS, np.nan if position == 0 else 0.0) for position in range(4)]
    audit = demoweigh.audit(with_episodes(reaches(4, broken=False), lambda p: {"rewards": rewards[p]}))
    assert not any(episode.spoiled for episode in audit.episodes)


def test_a_rescued_episode_has_no_weight_at_its_nan(audit, tmp_path):
    dropped = demoweigh.audit(audit.dataset, labels={BROKEN: "bad"})
    assert dropped.episodes[BROKEN].verdict == "drop"
    result = demoweigh.curate(audit.dataset, audit=dropped, out=tmp_path / "new", keep=[BROKEN])
    new = demoweigh.load(result.path)
    assert ((result.weights.values > 0) == np.isfinite(new.actions).all(axis=1))[
        new.episode_of_step == BROKEN
    ].all()
