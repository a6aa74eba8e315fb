"""What the cameras show, as features beside the state."""
