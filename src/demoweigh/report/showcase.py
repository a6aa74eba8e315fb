"""The closing lines of `demoweigh demo`."""

from collections.abc import Set

from demoweigh.numerics.intervals import Interval
from demoweigh.quality.assessment import Assessment


def showcase_text(
    audit: Assessment, sloppy: Set[str], uniform: Interval, weighted: Interval, policies: int, trials: int
) -> str:
    flagged = {episode.id for episode in audit.episodes if episode.verdict in ("drop", "review")}
    careful = len(audit.episodes) - len(sloppy)
    rates = (("without weights", uniform), ("with weights", weighted))
    return "\n".join(
        [
            f"These were {careful} careful and {len(sloppy)} sloppy demonstrations of avoiding an obstacle.",
            f"Told nothing about them, the audit flagged {len(flagged & sloppy)} of the sloppy and "
            f"{len(flagged - sloppy)} of the careful ones.",
            "",
            f"Success of behaviour cloning ({policies} trainings, {trials} trials each, 95% interval)",
            *(f"  {name:<16} {r.value:6.1%}  ({r.low:.1%} to {r.high:.1%})" for name, r in rates),
        ]
    )
