"""Neighbours, scaling and intervals, on plain arrays."""
