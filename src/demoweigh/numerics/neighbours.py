"""Action variance and state similarity of raw arrays (Belkhale, Cui and Sadigh, 2023, equations 9 and 10)."""

import math
from dataclasses import dataclass, field
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from demoweigh.errors import InputError
from demoweigh.numerics.search import residuals_within
from demoweigh.numerics.tree import build_tree


@dataclass(frozen=True, eq=False)
class NeighbourhoodMetrics:
    """A step's cluster is the steps whose states lie within ε of its own, itself included.

    `action_variance` is the mean square of `residuals` [N, action_dim], each an action less the mean
    action of its cluster. `state_similarity` is the mean of `cluster_sizes` [N], divided by N.
    """

    action_variance: float
    state_similarity: float
    cluster_sizes: np.ndarray = field(repr=False)
    residuals: np.ndarray = field(repr=False)


def neighbourhood_metrics(states: ArrayLike, actions: ArrayLike, epsilon: float) -> NeighbourhoodMetrics:
    """Measure [N, state_dim] states and [N, action_dim] actions exactly, as they are: nothing is scaled."""
    check_epsilon(epsilon)
    points, values = _finite_rows(states, "states"), _finite_rows(actions, "actions")
    if len(points) != len(values):
        raise InputError(
            f"There are {len(points)} states and {len(values)} actions. Give one of each a step."
        )
    if epsilon == 0:  # only equal states are neighbours, which no rounded distance can confirm
        labels = np.unique(points, axis=0, return_inverse=True)[1]
        points, epsilon = _finite_rows(labels, "states"), 0.9
    sizes, residuals = residuals_within(build_tree(points), values, epsilon)
    variance = np.einsum("nd,nd->", residuals, residuals) / residuals.size
    return NeighbourhoodMetrics(float(variance), float(sizes.mean() / len(sizes)), sizes, residuals)


def check_epsilon(epsilon: object) -> None:
    if not isinstance(epsilon, Real) or not 0 <= float(epsilon) < math.inf:
        raise InputError(f"epsilon is a distance, so it must be a finite number, 0 or more, not {epsilon!r}.")


def _finite_rows(values: ArrayLike, name: str) -> np.ndarray:
    try:
        array = np.asarray(values).astype(np.float64, order="C", casting="same_kind", copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {name} must be rows of real numbers, of equal width, one a step.") from error
    if array.ndim not in (1, 2) or not array.size:
        raise InputError(
            f"The {name} must have the shape [steps, width] and not be empty, not {array.shape}."
        )
    rows = array.reshape(len(array), -1)
    if not np.isfinite(rows).all():
        step = np.isfinite(rows).all(axis=1).argmin()
        raise InputError(f"The {name} hold NaN or infinity, first at step {step}. Leave such steps out.")
    return rows
