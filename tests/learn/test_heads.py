import numpy as np
import pytest
from scipy import stats

from demoweigh.learn.heads import Categorical, Gaussian, Mixture


def test_gaussian_against_scipy():
    head, outputs = Gaussian(2), np.array([[0.5, -1, np.log(2), np.log(0.3)]])
    reference = stats.norm([0.5, -1], [2, 0.3])
    assert head.log_density(outputs, np.ones((1, 2)))[0] == pytest.approx(reference.logpdf(1).sum(), rel=1e-5)
    assert head.entropy(outputs)[0] == pytest.approx(reference.entropy().sum())
    drawn = head.sample(outputs.repeat(20_000, axis=0), np.random.default_rng(0))
    assert drawn.std(axis=0) == pytest.approx([2, 0.3], rel=0.03)
    sampled = (reference.logpdf(drawn) - stats.norm.logpdf(drawn)).sum(axis=1).mean()
    assert head.divergence(outputs, np.zeros((1, 4)))[0] == pytest.approx(sampled, rel=0.03)


def test_mixture_against_scipy():
    head, outputs = Mixture(1, 2), np.array([[np.log(3), 4, 0, 0, -4, 0]])
    expected = 0.75 * stats.norm.pdf(1, 4) + 0.25 * stats.norm.pdf(1, -4)
    assert np.exp(head.log_density(outputs, np.ones((1, 1)))[0]) == pytest.approx(expected, rel=1e-5)
    assert head.mode(outputs).tolist() == [[4]]
    assert (head.sample(outputs.repeat(9000, 0), np.random.default_rng(0)) > 0).mean() == pytest.approx(
        0.75, abs=0.02
    )


def test_categorical_against_scipy():
    head, p, q = Categorical(3), np.array([[0.1, 0.2, 0.7]]), np.array([[0.3, 0.3, 0.4]])
    assert np.exp(head.log_density(np.log(p), np.ones((1, 1)))[0]) == pytest.approx(0.2)
    assert head.entropy(np.log(p))[0] == pytest.approx(stats.entropy(p[0]), rel=1e-5)
    assert head.divergence(np.log(p), np.log(q))[0] == pytest.approx(stats.entropy(p[0], q[0]), rel=1e-5)
    drawn = head.sample(np.log(p).repeat(9000, axis=0), np.random.default_rng(0))
    assert np.bincount(drawn[:, 0]) / 9000 == pytest.approx(p[0], abs=0.02)
