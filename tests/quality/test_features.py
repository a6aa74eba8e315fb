import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from demoweigh import Dataset
from demoweigh.quality.features import features_of

RNG = np.random.default_rng(0)
STATES = RNG.normal(size=(10, 60, 3)).cumsum(axis=1)
ACTIONS = STATES[..., :2] + RNG.normal(0, 0.3, (10, 60, 2))
NOISE = RNG.normal(size=(10, 60, 1))


def features(states=STATES, actions=ACTIONS, **options):
    return features_of(Dataset.from_arrays(states, actions, **options))


def test_plain_columns_are_standardised_by_the_population_deviation():
    flat = STATES.reshape(-1, 3)
    np.testing.assert_allclose(features().states, (flat - flat.mean(axis=0)) / flat.std(axis=0), atol=1e-12)


@pytest.mark.parametrize("changed", [STATES * [1e3, 1e-9, 1], STATES + 1e4, STATES * 1e300, STATES * 1e-300])
def test_units_and_offsets_do_not_matter(changed):
    np.testing.assert_allclose(features(changed).states, features().states, atol=1e-9)
    np.testing.assert_array_equal(features(changed).shuffled, features().shuffled)


@pytest.mark.parametrize(
    "column",
    [0 * NOISE + 0.1, 1e-9 * NOISE, 5 + 1e3 * NOISE, np.nan * NOISE, 1 + 2e-16 * (STATES[..., :1] > 0)],
    ids=["constant", "faint jitter", "jitter in small units", "never recorded", "rounding"],
)
def test_a_column_that_says_nothing_is_left_out(column):
    padded = features(np.concatenate([column, STATES], axis=2), np.concatenate([ACTIONS, column], axis=2))
    np.testing.assert_array_equal(padded.states, features().states)
    np.testing.assert_array_equal(padded.actions, features().actions)
    assert padded.ignored == ("state[0]", "action[2]")
    assert padded.state_sources.tolist() == [1, 2, 3]


def test_white_columns_stay_when_they_drive_the_state_or_are_all_there_is():
    pushes = np.diff(STATES, axis=1, append=STATES[:, -1:])
    assert features(actions=np.concatenate([pushes, STATES[..., :1] > 0], axis=2)).ignored == ()
    assert features(*np.random.default_rng(1).normal(size=(2, 10, 60, 4))).ignored == ()


def test_noise_in_only_some_episodes_stays():
    sometimes = NOISE * (np.arange(10) < 3)[:, None, None]
    assert features(actions=np.concatenate([ACTIONS, sometimes], axis=2)).ignored == ()


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [3, 0, 1, 2]], ids=["xyzw", "wxyz"])
def test_quaternions_lose_their_sign_and_keep_their_distances(order):
    turns = Rotation.from_rotvec(0.3 * STATES.reshape(-1, 3))
    quaternions = turns.as_quat()[:, order].reshape(10, 60, 4)
    plain, flipped = (
        features(q, quaternions=[0]).states for q in (quaternions, quaternions * np.sign(NOISE))
    )
    np.testing.assert_array_equal(plain, flipped)
    assert np.corrcoef(pdist(plain), pdist(turns.as_matrix().reshape(-1, 9)))[0, 1] > 0.85


def test_angles_wrap():
    turned = STATES + 2 * np.pi * np.round(NOISE) * [0, 1, 0]
    np.testing.assert_allclose(features(turned, angles=[1]).states, features(angles=[1]).states, atol=1e-12)


def test_categories_are_all_equally_far_apart():
    actions = features(np.arange(3.0)[:, None], np.array([0, 1, 17])).actions
    np.testing.assert_allclose(pdist(actions), np.sqrt(3))


@pytest.mark.parametrize("bad", [np.nan, np.inf, -1e308, 1e6])
def test_a_bad_value_spoils_only_its_own_step(bad):
    states, actions = STATES.reshape(-1, 3).copy(), ACTIONS.reshape(-1, 2)
    without = features(states[1:], actions[1:])
    states[0, 1] = bad
    spoilt = features(states, actions)
    assert np.flatnonzero(~spoilt.valid).tolist() == [0]
    assert not spoilt.states[0].any()
    np.testing.assert_allclose(spoilt.states[1:], without.states, atol=1e-12)
    assert 0 not in spoilt.shuffled


def test_samples_do_not_depend_on_episode_order():
    forward, backward = features(), features(STATES[::-1], ACTIONS[::-1])
    np.testing.assert_allclose(
        forward.states[forward.shuffled], backward.states[backward.shuffled], atol=1e-12
    )


def test_whole_numbers_with_very_many_levels_are_a_scale():
    ticks = (1000 * ACTIONS).astype(int)
    np.testing.assert_array_equal(
        features(actions=ticks).actions, features(actions=ticks.astype(float)).actions
    )
