"""The scale that all evidence about an episode is put on.

A shortfall of 0 means as good as the set's best, and 1 means worthless. Small ones cost no weight, so that
ordinary differences between good episodes change nothing.
"""

import numpy as np

TOLERATED = 0.12
REVIEW = 0.3
DROP = 0.55
LEAST_WEIGHT = 0.002


def weight(shortfall: np.ndarray) -> np.ndarray:
    """1 up to TOLERATED, a half at REVIEW, and close to LEAST_WEIGHT from DROP on."""
    excess = np.maximum(shortfall - TOLERATED, 0.0) / (REVIEW - TOLERATED)
    return LEAST_WEIGHT + (1 - LEAST_WEIGHT) * 0.5 ** np.square(excess)


def score(shortfall: np.ndarray) -> np.ndarray:
    """From 1 down towards 0, without ties, so that it ranks the good episodes and the very bad ones too."""
    return 1 / (1 + np.square(shortfall / 0.4))
