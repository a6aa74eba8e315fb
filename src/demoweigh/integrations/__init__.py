"""Weights for other projects' trainers.

`sampler`, `frames` and `launcher` also run inside those trainers' environments, where demoweigh is not
installed. They keep to NumPy and to Python 3.8, which robomimic's instructions set up.
"""
