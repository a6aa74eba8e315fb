"""Experiment grids and noise studies."""
