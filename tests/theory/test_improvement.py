import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import softmax

from demoweigh import InputError
from demoweigh.theory.improvement import DIVERGENCES, improved_policy, values_and_advantages

seeds, betas = st.integers(0, 2**32), st.floats(0.1, 10)


def test_kl_is_exponential_reweighting():
    result = improved_policy([[0.5, 0.5]], [[np.log(9), 0]], beta=2)
    assert result.policy == pytest.approx(np.array([[0.75, 0.25]]))
    assert result.normaliser == pytest.approx([-2 * np.log(2)])


def test_chi_squared_can_drop_an_action():
    assert improved_policy([[0.5, 0.5]], [[1, -1]], 1, "chi_squared").policy[0] == pytest.approx([0.75, 0.25])
    assert improved_policy([[0.5, 0.5]], [[9, -9]], 1, "chi_squared").policy[0] == pytest.approx([1, 0])


@pytest.mark.parametrize("name", DIVERGENCES)
@given(seeds, betas)
def test_theorem_1_matches_a_numerical_optimiser(name, seed, beta):
    rng = np.random.default_rng(seed)
    old, gains = softmax(rng.normal(size=4)), rng.normal(size=4)

    def cost(new):
        return beta * old @ DIVERGENCES[name].f(new / old) - new @ gains

    total = {"type": "eq", "fun": lambda new: new.sum() - 1}
    found = minimize(
        cost, old, bounds=[(1e-12, 1)] * 4, constraints=total, tol=1e-13, options={"maxiter": 500}
    )
    [new] = improved_policy([old], [gains], beta, name).policy
    assert cost(new) <= found.fun + 1e-8
    assert new == pytest.approx(found.x, abs=2e-3)


@pytest.mark.parametrize("name", DIVERGENCES)
@given(seeds, betas)
def test_theorem_2_no_state_gets_worse(name, seed, beta):
    rng = np.random.default_rng(seed)
    mdp = rng.dirichlet(np.full(6, 0.3), (6, 3)), rng.normal(size=(6, 3)), rng.uniform(0.5, 0.99)
    old = rng.dirichlet(np.ones(3), 6)
    before, advantages = values_and_advantages(old, *mdp)
    after, _ = values_and_advantages(improved_policy(old, advantages, beta, name).policy, *mdp)
    assert (old * advantages).sum(axis=1) == pytest.approx(0, abs=1e-9)
    assert (after >= before - 1e-9).all()
    assert after.sum() > before.sum()


@pytest.mark.parametrize("name", DIVERGENCES)
def test_an_action_never_taken_stays_so_however_good(name):
    assert improved_policy([[0, 0.5, 0.5]], [[1e4, 0, 0]], 0.1, name).policy[0] == pytest.approx(
        [0, 0.5, 0.5]
    )


@pytest.mark.parametrize(
    "arguments", [([[1]], [[0]], 0), ([[0.5]], [[0]], 1), ([[1]], [[0, 0]], 1), ([[1]], [[0]], 1, "other")]
)
def test_refusals(arguments):
    with pytest.raises(InputError):
        improved_policy(*arguments)
