"""Checks that name what is wrong with a data set, by episode and time range."""

from demoweigh.quality.checks.result import CheckResult
from demoweigh.quality.checks.run import run_checks

__all__ = ["CheckResult", "run_checks"]
