"""The demonstration steps, in each form that the adversarial loop needs.

Rows are built when asked for, since a game's stacks would not fit in memory all at once.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from demoweigh.data.frames import Stacks
from demoweigh.learn.discriminator import features, joined
from demoweigh.learn.networks import Array
from demoweigh.learn.policy import Policy

SCREENS_AT_ONCE = 64


@dataclass(frozen=True, eq=False)
class Shown:
    """Raw `states` and `actions`, and `ends`, which is 1 on a terminating step. `policy` is the first one."""

    policy: Policy
    states: np.ndarray | Stacks
    actions: np.ndarray
    ends: np.ndarray

    @property
    def width(self) -> int:
        return self.rows(np.arange(1)).shape[1]

    def rows(self, steps: np.ndarray) -> np.ndarray:
        """What the discriminator sees of [batch] steps."""
        return features(self.policy, self.states.take(steps, 0), self.actions[steps], self.ends[steps])

    def scaled(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The policy's inputs and scaled actions, for `steps` of any shape."""
        return self.policy.inputs(self.states.take(steps, 0)), self.policy.action_scale.apply(
            self.actions[steps]
        )

    def embedded(self) -> np.ndarray:
        """Every step's row, with the policy's embedding in place of any frames."""

        def rows(steps: np.ndarray) -> np.ndarray:
            embeddings = self.policy.respond(self.scaled(steps)[0])[0]
            return joined(self.policy, embeddings, self.actions[steps], self.ends[steps])

        return self.over_all(rows)

    def over_all(self, function: Callable[[np.ndarray], Array]) -> np.ndarray:
        """The rows that `function` gives for every step. Its batches have one size, so it compiles once."""
        count = len(self.ends)
        size = SCREENS_AT_ONCE if self.policy.sees_screens else count
        batches = np.minimum(np.arange(count + -count % size), count - 1).reshape(-1, size)
        return np.concatenate([np.asarray(function(steps)) for steps in batches])[:count]
