"""The papers' bounds and theorems as functions."""
