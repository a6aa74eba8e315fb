import numpy as np
import pytest
from scipy.special import rel_entr

from demoweigh.theory.shift import divergence_bound, shift_bound

STATES, ACTIONS, HORIZON = 6, 3, 8


def occupancies(start, transitions, policy):
    """[HORIZON + 1, STATES], exactly."""
    step = np.einsum("sa,san->sn", policy, transitions)
    return np.array([start @ np.linalg.matrix_power(step, t) for t in range(HORIZON + 1)])


def test_known_answers():
    np.testing.assert_allclose(shift_bound([[3, 0, 0], [0, 0, 3], [1, 1, 1]]), [3, 1, 2])
    np.testing.assert_allclose(divergence_bound(0.1, [0, 0.5, 1], [np.inf, 2, 2]), [0.1, 1.05, 2])


def test_theorem_4_1_holds_on_random_tabular_tasks():
    rng, slack = np.random.default_rng(0), []
    for _ in range(300):
        start, transitions = rng.dirichlet(np.ones(STATES)), rng.dirichlet([0.1] * STATES, (STATES, ACTIONS))
        learner, expert = rng.dirichlet(np.ones(ACTIONS), (2, STATES))
        ours, theirs = (occupancies(start, transitions, policy) for policy in (learner, expert))
        shift = rel_entr(ours[1:].mean(0), theirs[1:].mean(0)).sum()
        slack.append(shift / shift_bound(ours[:-1] @ rel_entr(learner, expert).sum(1)))
    assert 0.05 < max(slack) <= 1


def test_theorem_4_1_is_tight_when_the_state_remembers_the_only_choice():
    learner, expert = np.array([0.9, 0.1]), np.array([0.5, 0.5])
    divergence = rel_entr(learner, expert).sum()
    assert shift_bound([divergence, 0, 0, 0]) == pytest.approx(divergence)


def test_lemma_4_2_holds_on_random_tabular_tasks():
    rng, strayed = np.random.default_rng(1), 0
    for _ in range(200):
        transitions = np.eye(STATES)[rng.integers(STATES, size=(STATES, ACTIONS))]
        learner, expert = rng.dirichlet(np.ones(ACTIONS), (2, STATES))
        ours = occupancies(np.full(STATES, 1 / STATES), transitions, learner)[1]
        visited = occupancies(np.eye(STATES)[0], transitions, expert)[1] > 0
        divergences, outside = rel_entr(learner, expert).sum(1), ours[~visited].sum()
        beyond = ours[~visited] @ divergences[~visited] / outside if outside else np.inf
        assert ours @ divergences <= divergence_bound(divergences[visited].max(), outside, beyond) + 1e-12
        strayed += outside > 0
    assert strayed > 100
