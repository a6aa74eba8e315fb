"""The behaviour-cloning settings that a study can name."""

from dataclasses import dataclass, replace

from demoweigh.errors import InputError


@dataclass(frozen=True)
class Learner:
    """A ReLU network trained on squared error with Adam.

    `scaled` standardises states and actions, and `squash` puts a tanh on the output. `validation` is the
    share of episodes held out. With several `checkpoints`, evenly spaced, each test noise gets the one that
    does best in rollouts of its own, which are never those that are reported.
    """

    hidden: tuple[int, ...] = (256, 256)
    updates: int = 15_000
    batch_size: int = 256
    learning_rate: float = 2e-3
    cosine_decay: bool = True
    scaled: bool = True
    squash: bool = False
    validation: float = 0.0
    checkpoints: int = 1


PAPER = Learner(
    hidden=(200, 200),
    updates=200_000,
    batch_size=2560,
    learning_rate=1e-4,
    cosine_decay=False,
    scaled=False,
    squash=True,
    validation=0.1,
    checkpoints=10,
)
LEARNERS = {"default": Learner(), "paper": PAPER}
TASK_LEARNERS = {
    ("default", "PMObstacle-v0"): Learner(hidden=(64, 64), updates=6000),
    ("paper", "Square-v0"): replace(PAPER, hidden=(400, 400), updates=400_000),
}


def named_learner(name: str, task: str, episodes: int) -> Learner:
    """The paper's batches hold 256 windows of ten steps, or 50 for its ten-episode sets."""
    if name not in LEARNERS:
        raise InputError(f"learner must be {' or '.join(LEARNERS)}, not {name!r}.")
    learner = TASK_LEARNERS.get((name, task), LEARNERS[name])
    return replace(learner, batch_size=500) if name == "paper" and episodes <= 10 else learner
