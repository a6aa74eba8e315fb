import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from demoweigh import InputError, neighbourhood_metrics
from demoweigh.numerics.search import residuals_within
from demoweigh.numerics.tree import build_tree


def walk(rng, steps, dims):
    return rng.normal(0, 0.05, (steps, dims)).cumsum(axis=0)


def assert_agrees_with_scipy(states, actions, epsilon):
    tree = KDTree(states)
    clusters = tree.query_ball_point(states, epsilon)
    residuals = actions - np.array([actions[cluster].mean(axis=0) for cluster in clusters])
    result = neighbourhood_metrics(states, actions, epsilon)
    assert result.cluster_sizes.tolist() == list(map(len, clusters))
    np.testing.assert_allclose(result.residuals, residuals, atol=1e-12)
    assert result.action_variance == pytest.approx((residuals**2).mean())
    assert result.state_similarity == pytest.approx(sum(map(len, clusters)) / len(states) ** 2)


def test_an_answer_worked_by_hand():
    result = neighbourhood_metrics([[0, 0], [3, 4], [30, 0]], [[1, 0], [3, 0], [7, 7]], 5)
    assert result.action_variance == pytest.approx(2 / 6)
    assert result.state_similarity == pytest.approx(5 / 9)


@given(st.integers(1, 600), st.integers(1, 40), st.integers(1, 35), st.floats(0, 3), st.integers(0, 99))
def test_any_shape_agrees_with_scipy(steps, dims, action_dims, epsilon, seed):
    rng = np.random.default_rng(seed)
    assert_agrees_with_scipy(walk(rng, steps, dims), rng.normal(size=(steps, action_dims)), epsilon)


@pytest.mark.parametrize(
    ("steps", "dims", "epsilon"), [(20_011, 14, 0.4), (4097, 2, 0.3), (700, 200, 2.0), (300, 300, 2.0)]
)
def test_deep_dense_and_wide_sets_agree_with_scipy(steps, dims, epsilon):
    rng = np.random.default_rng(0)
    assert_agrees_with_scipy(walk(rng, steps, dims), rng.normal(size=(steps, 3)), epsilon)


@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("epsilon", [0, 1, np.nextafter(1, 0), 3, np.nextafter(3, 0)])
def test_the_boundary_is_inside_and_nothing_beyond_it(offset, epsilon):
    rng = np.random.default_rng(0)
    assert_agrees_with_scipy(rng.integers(6, size=(1500, 4)) + offset, rng.normal(size=(1500, 2)), epsilon)


@pytest.mark.parametrize("far", [1e5, 1e8, 1e14, 1e40])
def test_pairs_that_float32_cannot_tell_apart(far):
    rng = np.random.default_rng(0)
    centres, ways = rng.normal(size=(400, 5)) * 30, rng.normal(size=(400, 5))
    centres[::3, 0] += far
    ways *= (1 + rng.normal(0, 1e-9, (400, 1))) / np.linalg.norm(ways, axis=1, keepdims=True)
    assert_agrees_with_scipy(np.vstack([centres, centres + ways]), rng.normal(size=(800, 2)), 1.0)


@pytest.mark.parametrize("unit", [2.0**-900, 2.0**-70, 2.0**55, 2.0**900])
def test_any_unit_gives_the_same_clusters(unit):
    states = walk(np.random.default_rng(0), 300, 3)
    plain, scaled = (neighbourhood_metrics(states * u, states, 0.2 * u) for u in (1, unit))
    np.testing.assert_array_equal(scaled.cluster_sizes, plain.cluster_sizes)


@pytest.mark.parametrize("epsilon", [0, 0.2, 1e300])
def test_ten_billion_pairs_take_no_memory(epsilon):
    neighbourhood_metrics([0], [0], 1)
    states, actions = np.ones((100_000, 2)), np.arange(100_000) % 2
    tracemalloc.start()
    result = neighbourhood_metrics(states, actions, epsilon)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (result.action_variance, result.state_similarity) == (0.25, 1.0)
    assert peak < 30e6


@pytest.mark.parametrize("repeats", [1, 40])
def test_chosen_rows_against_other_groups_only(repeats):
    rng = np.random.default_rng(0)
    states = np.repeat(walk(rng, 2000 // repeats, 3), repeats, axis=0)
    actions, groups, rows = rng.normal(size=(2000, 2)), np.arange(2000) // 70, rng.permutation(2000)[:333]
    near = (cdist(states[rows], states) <= 0.1) & (groups[rows, None] != groups)
    counts, residuals = residuals_within(build_tree(states), actions, 0.1, rows, groups)
    np.testing.assert_array_equal(counts, near.sum(axis=1))
    assert 0 < (counts == 0).sum() < len(rows)
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(residuals, actions[rows] - near @ actions / counts[:, None], atol=1e-12)


def test_any_layout_and_type_of_array():
    states = np.random.default_rng(0).integers(0, 255, (200, 4), dtype=np.uint8)
    expected = neighbourhood_metrics(states.astype(float), states[:, 0].astype(float), 80).action_variance
    for given_as in (states, np.asfortranarray(states, np.float32), states.astype(">f8"), states.tolist()):
        assert neighbourhood_metrics(given_as, states[:, 0], 80).action_variance == expected


@pytest.mark.parametrize(
    ("states", "actions", "epsilon", "cause"),
    [
        ([[0], [np.nan]], [0, 0], 1, "states hold NaN or infinity, first at step 1"),
        ([0, 0], [np.inf, 0], 1, "actions hold NaN"),
        ([0, 0], [0], 1, "2 states and 1 actions"),
        ([], [], 1, "not be empty"),
        (np.zeros((2, 3, 4)), [0, 0], 1, "shape"),
        ([[0], [0, 1]], [0, 0], 1, "equal width"),
        (["a"], [0], 1, "real numbers"),
        ([0], [0], -1, "epsilon"),
        ([0], [0], np.nan, "epsilon"),
        ([0], [0], "0.2", "epsilon"),
    ],
)
def test_bad_input_is_refused(states, actions, epsilon, cause):
    with pytest.raises(InputError, match=cause):
        neighbourhood_metrics(states, actions, epsilon)
