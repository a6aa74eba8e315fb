from dataclasses import replace

import numpy as np
import pytest

from demoweigh import Dataset, InputError
from demoweigh.learn import cloning
from demoweigh.learn.cloning import Cloning, CloningConfig, clone, draw
from demoweigh.learn.policy import Architecture

SMALL = CloningConfig(Architecture((16,)), steps=750, batch_size=64, learning_rate=0.02, validation=0)
STATES = np.random.default_rng(0).uniform(-1, 1, (4, 50, 1))
PROBES = np.linspace(-0.8, 0.8, 9)[:, None]


def offset_by(*offsets):
    """Demonstrators who all answer a state with itself, plus an offset of their own."""
    return Dataset.from_arrays([STATES[0]] * len(offsets), [STATES[0] + offset for offset in offsets])


def test_squared_error_finds_the_weighted_mean():
    policy = clone(offset_by(0, 4), np.repeat([1, 3], 50), SMALL)
    assert policy(PROBES) == pytest.approx(PROBES + 3, abs=0.1)


def test_weight_0_is_removal_and_weight_2_is_duplication():
    first, second = (
        draw(np.array([2.0, 0, 1]), 300, np.random.default_rng(0)),
        draw(np.ones(3), 300, np.random.default_rng(0)),
    )
    assert first.tolist() == np.array([0, 0, 2])[second].tolist()
    removed = clone(offset_by(0, np.nan), np.repeat([1, 0], 50), SMALL)
    assert removed(PROBES) == pytest.approx(clone(offset_by(0), None, SMALL)(PROBES), abs=1e-5)


def test_equal_weights_are_no_weights():
    data = offset_by(0, 1)
    assert clone(data, np.full(100, 4.0), SMALL)(PROBES).tolist() == clone(data, None, SMALL)(PROBES).tolist()


def test_other_sizes_and_lengths_compile_nothing():
    clone(offset_by(0), None, SMALL)
    programs = cloning._descend._cache_size()
    clone(offset_by(0, 1, 2), None, replace(SMALL, steps=7))
    assert cloning._descend._cache_size() == programs


def test_a_mixture_takes_the_commoner_way_and_not_the_middle():
    noise = np.random.default_rng(0).normal(0, 0.05, (4, 50, 1))
    data = Dataset.from_arrays(STATES, noise + np.array([1, 1, 1, -1])[:, None, None])
    policy = clone(data, None, replace(SMALL, architecture=Architecture((16,), head="mixture", components=2)))
    assert policy(PROBES) == pytest.approx(1, abs=0.1)


def test_discrete_actions_come_back_as_the_same_integers():
    policy = clone(Dataset.from_arrays(STATES, np.where(STATES > 0, 5, 3)), None, SMALL)
    assert policy([[-0.5], [0.5]]).tolist() == [3, 5]
    assert isinstance(policy([0.5]), np.integer)


def test_units_do_not_matter():
    policy = clone(Dataset.from_arrays(1e3 * STATES + 5e3, 1e-3 * STATES), None, SMALL)
    assert 1e3 * policy(1e3 * PROBES + 5e3) == pytest.approx(PROBES, abs=0.02)


def test_a_column_that_was_constant_cannot_swamp_the_policy():
    states = np.concatenate([STATES, np.full_like(STATES, 0.3)], axis=-1)
    policy = Cloning(Dataset.from_arrays(states, STATES), None, SMALL).policy
    assert policy.inputs(np.array([[0, 0.31]]))[0, 1] == pytest.approx(0.01, rel=0.01)


def test_validation_holds_out_whole_episodes():
    training = Cloning(offset_by(0, 10), None, replace(SMALL, validation=0.5))
    losses = [training.advance() for _ in range(3)][-1]
    assert training.held_out.sum() == 1
    assert losses["loss"] < 0.01 < 100 < losses["validation_loss"]


@pytest.mark.parametrize("weights", [np.zeros(50), -np.ones(50), np.full(50, np.nan), np.ones((50, 1))])
def test_unusable_weights(weights):
    with pytest.raises(InputError, match="eight"):
        clone(offset_by(0), weights)


def test_a_missing_value_is_refused_by_place():
    with pytest.raises(InputError, match="step 0 of episode 1"):
        clone(offset_by(0, np.nan))
