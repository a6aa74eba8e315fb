"""The one record that every reader and check uses to say what is wrong."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["note", "warning", "fault"]


@dataclass(frozen=True)
class Finding:
    """Something wrong with a data set, or with one episode of it.

    A `note` is worth knowing, a `warning` deserves a look, and a `fault` would mislead a learner or
    break a loader. `episode` is None for the whole set. `start` and `stop` are steps, half-open, and
    None where the finding has no place in time.
    """

    check: str
    message: str
    remedy: str
    severity: Severity = "warning"
    episode: str | None = None
    start: int | None = None
    stop: int | None = None
