"""Summaries of a set that are made to be looked at: thinned signals, their usual band, and a state map."""
