"""A comparison of two policies' trials, as text and as JSON."""

import json
import textwrap
from dataclasses import asdict

from demoweigh.numerics.trials import MOST_MORE_TRIALS, NARROW, POWER, Tally, TrialComparison

FORMAT_VERSION = 1


def trials_json(result: TrialComparison) -> str:
    record = {"format_version": FORMAT_VERSION, **asdict(result)}
    for role in ("baseline", "candidate"):
        record[role]["rate"] = asdict(getattr(result, role).rate)
    return json.dumps(record)


def trials_text(result: TrialComparison) -> str:
    gap = result.difference
    rows = [
        ("", "successes", "rate", "95% interval"),
        _row("baseline", result.baseline),
        _row("candidate", result.candidate),
        ("difference", "", _points(gap.value), f"{_points(gap.low)} to {_points(gap.high)} points"),
    ]
    width = max(len(row[1]) for row in rows)
    lines = [f"{name:<12}{count:>{width}}{rate:>9}   {interval}" for name, count, rate, interval in rows]
    return "\n".join([*lines, "", *(textwrap.fill(sentence, 100) for sentence in _verdict(result))])


def _row(name: str, tally: Tally) -> tuple[str, str, str, str]:
    rate = tally.rate
    return (
        name,
        f"{tally.successes}/{tally.trials}",
        f"{rate.value:.1%}",
        f"{rate.low:.1%} to {rate.high:.1%}",
    )


def _points(share: float) -> str:
    return f"{100 * share:+.1f}"


def _verdict(result: TrialComparison) -> list[str]:
    if result.better:
        return [f"Settled: the {result.better} is better."]
    unsettled = "Not settled: either policy could be the better one."
    if result.more_trials:
        return [
            unsettled,
            f"Run {_more(result.more_trials)} of each. If the rates above are the true ones, that settles it "
            f"at least {POWER:.0%} of the time; allowing for their uncertainty, {result.chance:.0%}.",
            "Run them all before comparing again: stopping at the first good result finds false winners.",
        ]
    close = f"At rates this close, {_more(MOST_MORE_TRIALS)} of each would probably not settle it."
    if not result.trials_to_narrow:
        return [unsettled, close]
    narrow = (
        f"{_more(result.trials_to_narrow)} of each would narrow the difference to ±{100 * NARROW:.0f} points."
    )
    return [unsettled, close, narrow]


def _more(count: int) -> str:
    return f"{count:,} more trial{'' if count == 1 else 's'}"
