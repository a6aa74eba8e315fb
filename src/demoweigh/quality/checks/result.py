"""What a check returns."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from demoweigh.data.finding import Finding

Status = Literal["ran", "skipped", "crashed"]


@dataclass(frozen=True, eq=False)
class CheckResult:
    """One check's outcome. `why` says why it was skipped or crashed.

    `suspicion` is [E]: how far each episode departs from the set's norm. It is finite, 0 for an
    ordinary episode, 1 where a finding is raised and 2 for a fault, on the same scale in every check.
    It stands even where the finding was left out as the symptom of another. It is None where the check
    did not run or does not grade episodes.
    """

    check: str
    status: Status
    why: str = ""
    findings: tuple[Finding, ...] = ()
    suspicion: np.ndarray | None = None


class CannotRun(Exception):
    """Raised by a check when the data lacks what it needs. The message says what."""


Outcome = tuple[list[Finding], np.ndarray | None]
"""A check's findings, and each episode's departure from the norm (see `norm.py`) if it grades them."""
