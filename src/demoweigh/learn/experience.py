"""A stretch of a policy's steps in every copy of a task."""

from typing import NamedTuple

import numpy as np

from demoweigh.envs.simulator import Simulator
from demoweigh.learn.networks import Array
from demoweigh.learn.policy import Policy


class Experience(NamedTuple):
    """Arrays are [length, copies, ...], but `states` (raw) has a row more: row t + 1 follows from row t.

    `embeddings`, also a row longer, and `outputs` are the policy's response to the states. `drawn` is the
    scaled action as sampled, whose density the policy step needs. `sent` is the raw action after clipping,
    which the task and the discriminator see. Rows that are not `real` only reset a copy. The task's
    reward is kept apart, so that imitation cannot read it.
    """

    states: Array
    embeddings: Array
    outputs: Array
    drawn: Array
    sent: Array
    terminated: Array
    truncated: Array
    real: Array


def gather(
    simulator: Simulator, policy: Policy, length: int, rng: np.random.Generator
) -> tuple[Experience, np.ndarray]:
    """Sample `length` steps in each copy. Also returns the task's [length, copies] rewards."""
    policy = policy.on_host()
    states: np.ndarray = np.empty((length + 1, *simulator.states.shape), policy.state_type)
    states[0], embeddings, rows = simulator.states, [], []
    for t in range(length):
        embedding, outputs = policy.respond(policy.inputs(states[t]))
        drawn = policy.head.sample(outputs, rng)
        step = simulator.step(policy.action_scale.undo(drawn))
        states[t + 1] = step.next_states
        embeddings.append(embedding)
        rows.append((outputs, drawn, step.actions, step.terminated, step.truncated, step.real, step.rewards))
    embeddings.append(policy.respond(policy.inputs(states[-1]))[0])
    *columns, rewards = (np.array(column, dtype=np.float32) for column in zip(*rows, strict=True))
    return Experience(states, np.array(embeddings), *columns), rewards


def flat(values: Array) -> Array:
    """[length, copies, ...] as [length × copies, ...]."""
    return values.reshape(-1, *values.shape[2:])


class Scoreboard:
    """Adds up the task's reward over episodes that span many stretches. It is for the log alone."""

    def __init__(self, copies: int) -> None:
        self._totals = np.zeros((copies, 2))

    def record(self, experience: Experience, rewards: np.ndarray) -> dict[str, float]:
        """The mean return and length of the episodes that ended in this stretch; NaN if none did."""
        ended = (experience.terminated + experience.truncated) > 0
        sums = self._totals + np.cumsum(np.stack([rewards * experience.real, experience.real], -1), axis=0)
        at_last_end, finished = np.zeros_like(self._totals), []
        for step, copy in np.argwhere(ended):
            finished.append(sums[step, copy] - at_last_end[copy])
            at_last_end[copy] = sums[step, copy]
        self._totals = sums[-1] - at_last_end
        mean_return, mean_length = np.mean(finished, axis=0) if finished else (np.nan, np.nan)
        return {"return": float(mean_return), "length": float(mean_length), "episodes": len(finished)}
