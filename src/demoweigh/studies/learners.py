"""The behaviour-cloning settings that a study can name."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Learner:
    """A ReLU network trained on squared error with Adam.

    `scaled` standardises states and actions. `least_spread` instead standardises only the states, and
    divides none by less than itself, so that a value which barely moves is not magnified. `jitter` is noise
    on the training states, as a share of their spread. `squash` puts a tanh on the output. `validation` is
    the share of episodes held out. With several `checkpoints`, each test noise gets the one that does best
    in rollouts of its own, which are never those that are reported.
    """

    hidden: tuple[int, ...] = (256, 256)
    updates: int = 15_000
    batch_size: int = 256
    learning_rate: float = 2e-3
    cosine_decay: bool = True
    scaled: bool = True
    least_spread: float = 0.0
    jitter: float = 0.0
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
    ("default", "Square-v0"): Learner(updates=25_000, least_spread=0.1, jitter=0.04),
    ("paper", "Square-v0"): replace(PAPER, hidden=(400, 400), updates=400_000),
}


def named_learner(name: str, task: str, episodes: int) -> Learner:
    """The paper's batches hold 256 windows of ten steps, or 50 for its ten-episode sets."""
    learner = TASK_LEARNERS.get((name, task), LEARNERS[name])
    return replace(learner, batch_size=500) if name == "paper" and episodes <= 10 else learner
