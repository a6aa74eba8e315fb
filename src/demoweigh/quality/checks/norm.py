"""How far an episode departs from the norm of its set.

A departure is 0 for the median episode and 1 at the threshold for a warning. That threshold lies
several robust standard deviations above the median, and never less than a margin that the check
sets, so that a very uniform set does not make much of a difference that does not matter.
"""

import numpy as np

from demoweigh.data.finding import Severity
from demoweigh.quality.checks.result import CannotRun
from demoweigh.quality.checks.signals import Signals

SIGMAS = 4.0
FAULT = 2.0
FEWEST_EPISODES = 5
COMMON_SUSPICION = 0.25
HIGHEST_SUSPICION = 5.0


def require_episodes(signals: Signals, fewest: int = FEWEST_EPISODES) -> None:
    if len(signals.dataset) < fewest:
        raise CannotRun(f"it compares episodes with each other and needs at least {fewest}")


def centre_and_spread(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The median along the last axis, and the standard deviation that the median deviation implies."""
    centre = np.median(values, axis=-1, keepdims=True)
    spread = 1.4826 * np.median(np.abs(values - centre), axis=-1, keepdims=True)
    return centre, spread


def norm(signals: Signals, values: np.ndarray, margin: float | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For [..., E] values, the median of each episode's peers and the threshold's distance from it."""
    centre, spread, doubt = np.empty((3, *values.shape))
    for members, peers in signals.groups:
        centre[..., members], spread[..., members] = centre_and_spread(values[..., peers])
        doubt[..., members] = 1 + 3 / len(peers)
    return centre, doubt * np.hypot(SIGMAS * spread, margin)


def departure(signals: Signals, values: np.ndarray, margin: float | np.ndarray) -> np.ndarray:
    centre, reach = norm(signals, values, margin)
    return (values - centre) / reach


def strongest(signals: Signals, departures: np.ndarray) -> np.ndarray:
    """[E] from [C, E]: the largest departure, less what the largest of so many is in any episode."""
    largest = departures.max(axis=0)
    if len(largest) < FEWEST_EPISODES:
        return largest
    centre, reach = norm(signals, largest, 0)
    return np.minimum(largest, (largest - centre) / (0.7 * np.hypot(reach, 1)))


def leading(departures: np.ndarray) -> np.ndarray:
    """The channels to name in a message: the worst, then those nearly as bad."""
    order = np.argsort(-departures, kind="stable")
    return order[: max(1, np.sum(departures >= 0.7 * departures.max()))]


def severity(departure: float) -> Severity:
    return "fault" if departure >= FAULT else "warning"


def at_most_warning(departure: np.ndarray) -> np.ndarray:
    """The same order, squeezed under the level of a fault, for evidence that can have an innocent cause."""
    return np.where(departure > 1, FAULT - (FAULT - 1) / np.maximum(departure, 1), departure)


def suspicion(departure: np.ndarray) -> np.ndarray:
    """A departure that can be compared between checks.

    It grows slowly past the level of a fault. Under the threshold it is bent down where the check finds
    a little in many episodes, so that a check which is noisy on this set does not drown the others.
    """
    beyond = FAULT + np.log(np.maximum(departure, FAULT) / FAULT)
    level = np.clip(np.minimum(departure, beyond), 0, HIGHEST_SUSPICION)
    faint = level < 1
    if faint.sum() >= FEWEST_EPISODES:
        common = np.clip(np.quantile(level[faint], 0.85), COMMON_SUSPICION, 0.6)
        level[faint] **= np.log(COMMON_SUSPICION) / np.log(common)
    return level
