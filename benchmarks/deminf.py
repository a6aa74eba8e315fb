"""DemInf's estimator of the mutual information of states and actions (Hejna et al., 2025): a baseline.

It runs on standardised states and actions. Its authors run it on VAE codes of them.
"""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import digamma

from demoweigh.quality.features import features_of

BATCH, PASSES, NEIGHBOURS = 1024, 2, (5, 6, 7)


def episode_scores(dataset):
    features, rng = features_of(dataset), np.random.default_rng(0)
    scores = np.zeros(dataset.steps)
    for _ in range(PASSES):
        for rows in np.array_split(rng.permutation(dataset.steps), max(dataset.steps // BATCH, 1)):
            scores[rows] += _batch_scores(features.states[rows], features.actions[rows])
    scores = np.clip(scores, *np.percentile(scores, [1, 99]))
    return np.add.reduceat(scores, dataset.offsets[:-1]) / dataset.lengths


def _batch_scores(states, actions):
    """A step counts among its own neighbours, which keeps digamma's argument above 0."""
    apart = [cdist(values, values) for values in (states, actions)]
    radii = np.partition(np.maximum(*apart), NEIGHBOURS, axis=1)[:, NEIGHBOURS]
    counts = [(distance < radius[:, None]).sum(axis=1) for radius in radii.T for distance in apart]
    return -digamma(np.maximum(counts, 1)).mean(axis=0)
