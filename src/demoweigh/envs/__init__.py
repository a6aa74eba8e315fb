"""Tasks, noise and rollouts. Importing this package registers PMObstacle-v0 and Square-v0 with Gymnasium."""

import demoweigh.envs.builtin  # noqa: F401
