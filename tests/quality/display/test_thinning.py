import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from demoweigh.quality.display.thinning import MISSING, Thinning, share_points


def test_runs_keep_their_extremes_in_the_direction_of_travel():
    signal = np.array([0, 254, 2, 9, 1, 5, 7, 261, 100.0])
    levels, ranges = Thinning(np.array([6, 3]), np.array([4, 3])).levels(signal)
    assert levels.tolist() == [0, 254, 9, 1, 0, 254, 93]
    assert ranges.tolist() == [[0, 254], [7, 261]]


@given(st.integers(0, 9999), st.sampled_from([-50.0, 50.0]))
def test_a_single_spike_survives_in_its_place(step, spike):
    signal = np.sin(np.arange(10_000) / 500)
    signal[step] = spike
    levels, [extent] = Thinning(np.array([10_000]), np.array([100])).levels(signal)
    assert spike in extent
    assert (levels.argmax() if spike > 0 else levels.argmin()) // 2 == step // 200


def test_values_that_cannot_be_drawn_are_gaps_and_leave_the_range_alone():
    signal = np.array([1, np.nan, np.inf, 1e300, 3, np.nan, np.nan])
    levels, ranges = Thinning(np.array([5, 2]), np.array([5, 2])).levels(signal)
    assert levels.tolist() == [0, MISSING, MISSING, MISSING, 254, MISSING, MISSING]
    assert ranges.tolist() == [[1, 3], [0, 0]]


def test_the_favoured_episodes_keep_every_step_within_the_budget():
    points = share_points(np.full(1000, 201), np.arange(999, 699, -1), budget=50_000)
    assert points.sum() <= 50_000
    assert (points[876:] == 201).all()
    assert (points[:876] == 28).all()
