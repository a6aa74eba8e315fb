"""Metrics, checks and scores of a data set."""
