"""Whether the end of an episode is something to avoid or to imitate, judged without the task's reward."""

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.envs.rollouts import run_episodes
from demoweigh.envs.seeds import stream
from demoweigh.envs.task import Task

PROBES = 16
OUTLASTING = 5.0


def terminal_steps(demonstrations: Dataset, task: Task) -> np.ndarray:
    """[N]: 1 on the step that terminated an episode. Where the source does not say, a short episode did."""
    limit, ends = task.spec.max_episode_steps or np.inf, np.zeros(demonstrations.steps, dtype=np.float32)
    ends[demonstrations.offsets[1:] - 1] = [
        episode.ending == "terminated" or (episode.ending == "unknown" and len(episode) < limit)
        for episode in demonstrations
    ]
    return ends


def endings_are_failures(demonstrations: Dataset, actions: np.ndarray, task: Task, seed: int) -> bool:
    """True where lasting takes skill, as in walking; False where finishing does, as in reaching a goal.

    The demonstrators are compared with an actor that takes their `actions` in random order.
    """
    terminated = terminal_steps(demonstrations, task)[demonstrations.offsets[1:] - 1] > 0
    if not terminated.any():
        return True
    if any(ended and episode.success for ended, episode in zip(terminated, demonstrations, strict=True)):
        return False
    rng = stream(seed, "probe actions")
    probes = run_episodes(task, lambda s: rng.choice(actions, len(s)), PROBES, seed, purpose="probe")
    if np.mean([episode.ending == "terminated" for episode in probes]) < 0.5:
        return False
    ratio = demonstrations.lengths.mean() / np.median(probes.lengths)
    return bool(ratio > OUTLASTING or (ratio > 1 and not terminated.all()))
