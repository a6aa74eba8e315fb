"""Policies, losses and training loops."""
