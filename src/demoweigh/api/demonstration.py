"""In one call: collect mixed demonstrations, audit them, and train with and without weights."""

from dataclasses import dataclass
from pathlib import Path

from demoweigh.api.auditing import Audit, audit
from demoweigh.api.loading import load
from demoweigh.data.places import Place, expanded
from demoweigh.errors import InputError
from demoweigh.formats import minari
from demoweigh.numerics.intervals import Interval
from demoweigh.report.showcase import showcase_text
from demoweigh.studies.showcase import POLICIES, TRIALS, collect_mix, success_rate

DEFAULT_FOLDER = Path("demoweigh-out", "demo")


@dataclass(frozen=True, repr=False)
class Demo:
    """`sloppy` holds the ids of the episodes that really were. The two intervals are success rates."""

    audit: Audit
    sloppy: frozenset[str]
    uniform: Interval
    weighted: Interval

    def __repr__(self) -> str:
        return showcase_text(self.audit, self.sloppy, self.uniform, self.weighted, POLICIES, TRIALS)


def demo(out: Place = DEFAULT_FOLDER, seed: int = 0) -> Demo:
    """Write the demonstrations and their audit under `out`. The audit sees neither outcomes nor labels."""
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    mix, data = collect_mix(seed), expanded(out) / f"demonstrations-{seed}"
    if not data.exists():
        minari.write(mix.dataset, data)
    elif load(data).fingerprint != mix.dataset.fingerprint:
        raise InputError(f"{data} already holds other data. Choose a new folder with --out.")
    result = audit(data, out=expanded(out) / "audit", ignore_outcomes=True)
    uniform, weighted = (
        success_rate(mix.task, result.dataset, w, seed) for w in (None, result.weights.values)
    )
    return Demo(result, mix.sloppy, uniform, weighted)
