"""The weights that WGAIL learns for demonstration steps (Wang, Xu, Du and Lee, ICML 2021)."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import logsumexp

LARGEST_LOG_WEIGHT = 30.0


@dataclass(frozen=True)
class WeightingConfig:
    """The weights are computed `times` times, evenly spaced up to the share `until` of the run, then frozen.

    `window` averages log weights over that many neighbouring steps of an episode. With `normalise` they have
    mean 1 and stay between 1/`cap` and `cap`; without it their mean depends on the units of the actions.
    With `cut_logits` the discriminator can lower a step's weight but not raise it.
    """

    beta: float = 0.0
    times: int = 8
    until: float = 0.08
    window: int = 25
    normalise: bool = True
    cap: float = 4.0
    cut_logits: bool = False

    def due(self, progress: float) -> int:
        """How many times the weights should have been computed when this share of the run is done."""
        return min(self.times, int(progress / self.until * self.times + 1e-9))


def cut_at_median(logit: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """[N] logits, none above the median of the steps in use.

    The logit is highest where the agent never goes. That includes a demonstrator's accidents, such as a robot
    left lying on its back, and raising their weight would teach the agent to repeat them.
    """
    return np.minimum(logit, np.median(logit[prior > 0]))


def log_weight(logit: np.ndarray, log_density: np.ndarray, beta: float, first: bool) -> np.ndarray:
    """Log of [(1/D − 1) π(a|s)]^(1/(β+1)). Inputs are [N]; a positive logit means "demonstration".

    The first time, the discriminator has seen only weights of 1, and the exponent is 1/β (1 when β is 0).
    """
    return (logit + log_density) / ((beta or 1.0) if first else beta + 1.0)


def step_weights(
    logs: np.ndarray, prior: np.ndarray, offsets: np.ndarray, config: WeightingConfig
) -> np.ndarray:
    """[N] weights from log weights. They multiply `prior`, so a step that an audit dropped stays dropped."""
    episodes = np.split(logs.astype(np.float64), offsets[1:-1])
    logs = np.concatenate([uniform_filter1d(episode, config.window) for episode in episodes])
    if not config.normalise:
        return prior * np.exp(np.clip(logs, -LARGEST_LOG_WEIGHT, LARGEST_LOG_WEIGHT))
    limit = np.log(config.cap)
    # Outliers are cut first, or one of them would set the mean and send every other step to the floor.
    logs = np.minimum(logs, np.quantile(logs[prior > 0], 0.99))
    weights = prior * np.exp(np.clip(logs - logsumexp(logs, b=prior / prior.sum()), -limit, limit))
    return weights / weights.mean()
