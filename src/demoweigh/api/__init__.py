"""The public calls, each joining the packages that one job needs."""
