"""2IWIL (Wu et al., ICML 2019): a classifier spreads a few confidence labels over every step."""

import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import expit

from demoweigh.errors import InputError
from demoweigh.learn.descent import descend, trainee
from demoweigh.learn.discriminator import logits
from demoweigh.learn.networks import Array, Mlp

HIDDEN = (100, 100)
UPDATES = 1500
BATCH = 256
RATE = 1e-3


def semi_confidence_risk(labelled: Array, confidence: Array, unlabelled: Array, share: Array) -> Array:
    """The non-negative risk of logits g. `share` is the unlabelled fraction of the steps.

    Each confidence meets its own step's loss before anything is averaged.
    """
    direct = (confidence * jax.nn.softplus(-labelled)).mean()
    rest = ((1 - share - confidence) * jax.nn.softplus(labelled)).mean()
    return direct + jnp.maximum(0.0, rest + share * jax.nn.softplus(unlabelled).mean())


def filled_confidence(rows: np.ndarray, confidence: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """[N] confidences. Those given are kept, and each NaN is predicted from its row of features."""
    known, unknown = np.flatnonzero(~np.isnan(confidence)), np.flatnonzero(np.isnan(confidence))
    if not confidence[known].any():
        raise InputError("2iwil needs at least one label above 0. Label a few good episodes too.")
    if not len(unknown):
        return confidence
    # The risk estimates the smaller class directly, so it is mirrored when most steps are good.
    mirrored = confidence[known].mean() > 0.5
    targets = (1 - confidence if mirrored else confidence).astype(np.float32)
    batches = tuple(rng.choice(part, (UPDATES, BATCH)).astype(np.int32) for part in (known, unknown))
    network = Mlp.create((rows.shape[1], *HIDDEN, 1), "tanh", rng, 0.1)
    scores = np.asarray(_classify(network, rows, targets, batches, len(unknown) / len(rows)))
    return np.where(np.isnan(confidence), expit(-scores if mirrored else scores), confidence)


@jax.jit
def _classify(network: Mlp, rows: Array, targets: Array, batches: tuple[Array, Array], share: Array) -> Array:
    def loss(network: Mlp, batch: tuple[Array, Array]) -> Array:
        labelled, unlabelled = (logits(network, rows[part]) for part in batch)
        return semi_confidence_risk(labelled, targets[batch[0]], unlabelled, share)

    return logits(descend(trainee(network), loss, batches, RATE)[0].parameters, rows)
