"""Weights for other projects' trainers."""
