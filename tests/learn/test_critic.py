import itertools

import numpy as np
import pytest

from demoweigh.learn.critic import Moments, advantages


def test_advantages_against_a_plain_loop_for_all_four_endings():
    flags = np.array([*itertools.product([0, 1], repeat=2), (0, 0)] * 2, dtype=np.float32)
    rng = np.random.default_rng(0)
    rewards, values = rng.normal(size=10), rng.normal(size=11)
    expected, later = [], 0.0
    for t in reversed(range(10)):
        if flags[t, 0]:
            later = rewards[t] - values[t]
        else:
            later = rewards[t] + 0.9 * values[t + 1] - values[t] + (0 if flags[t, 1] else 0.9 * 0.8 * later)
        expected.insert(0, later)
    assert np.asarray(advantages(rewards, values, *flags.T, 0.9, 0.8)) == pytest.approx(expected, abs=1e-5)


def test_running_moments_skip_masked_rows():
    values, mask = np.random.default_rng(0).normal(50, 3, (40, 2)), np.arange(40) % 3 > 0
    moments = Moments.empty(2).including(values[:9], mask[:9] * 1.0).including(values[9:], mask[9:] * 1.0)
    assert np.asarray(moments.mean) == pytest.approx(values[mask].mean(axis=0), rel=1e-5)
    assert np.asarray(moments.variance) == pytest.approx(values[mask].var(axis=0), rel=1e-4)
