"""Tasks, noise and rollouts."""
