"""What an audit says about its use of the cameras, or about not having used them."""

import shlex

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.quality.advice import Suggestion
from demoweigh.quality.metrics import Metrics
from demoweigh.quality.scoring.evidence import Evidence
from demoweigh.quality.scoring.sloppiness import POORLY_PREDICTED
from demoweigh.quality.vision.sight import PIXELS, Sight, cameras_of

MUCH_VARIANCE = 0.15


def sight_sentence(sight: Sight) -> str:
    cameras = f"camera{'s' * (len(sight.cameras) > 1)} {', '.join(sight.cameras)}"
    source = "the pixels" if sight.encoder == PIXELS else f"the pixels and {sight.encoder}"
    if not sight.usable:
        return f"Most episodes lack sound footage from {cameras}, so no image features were used."
    if not sight.features and not sight.searched:
        return f"No task has enough episodes to choose features of {cameras} by, so the state alone was used."
    if not sight.features:
        return (
            f"Nothing seen by {cameras} clearly helped to predict the actions, so the state alone was used."
        )
    if sight.outline is None:
        return f"The state was joined by {sight.features} image features of {cameras}, from {source}."
    return f"There is no state, so {sight.features} image features of {cameras}, from {source}, stand for it."


def camera_suggestions(dataset: Dataset, metrics: Metrics, evidence: Evidence) -> tuple[Suggestion, ...]:
    """To look through a camera, where there is one and like states get unlike actions.

    Position targets vary little however much they disagree, so the scores' model is asked too.
    """
    errors = evidence.step_error[np.isfinite(evidence.step_error)]
    if not (cameras := cameras_of(dataset)) or not len(errors):
        return ()
    unpredictable = np.minimum(errors, 1).mean() >= POORLY_PREDICTED
    if not (
        unpredictable or evidence.rivals or (metrics.other_episodes.action_variance or 0) >= MUCH_VARIANCE
    ):
        return ()
    # A fixed camera shows where things are better than one that rides on the arm.
    best = min(cameras, key=lambda name: any(word in name.lower() for word in ("wrist", "hand", "depth")))
    message = (
        f"First audit again with --camera {shlex.quote(best)}. Like states get unlike actions here, "
        "perhaps because the state lacks something that the camera shows, such as an object's place."
    )
    return (Suggestion("camera", message, ()),)
