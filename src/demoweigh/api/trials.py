"""Did it help on the real robot?"""

import re

from demoweigh.errors import InputError
from demoweigh.numerics.trials import Tally, TrialComparison, compare


def compare_trials(baseline: str | tuple[int, int], candidate: str | tuple[int, int]) -> TrialComparison:
    """Compare two policies by their successes and trials, each given as `(12, 30)` or as `"12/30"`."""
    return compare(_tally(baseline), _tally(candidate))


def _tally(record: str | tuple[int, int]) -> Tally:
    if isinstance(record, str):
        if match := re.fullmatch(r"\s*(\d{1,8})\s*(?:/|of|out of)\s*(\d{1,8})\s*", record):
            return Tally(int(match[1]), int(match[2]))
    elif isinstance(record, tuple | list) and len(record) == 2:
        return Tally(*record)
    raise InputError(
        f"{record!r} does not give successes and trials. Write them as 12/30: a rate alone does not say "
        "how sure it is."
    )
