"""Every theoretical figure for one setting."""

import math
from dataclasses import dataclass

import numpy as np

from demoweigh.errors import InputError
from demoweigh.theory.coverage import corrected_bound, exact_coverage, printed_bound
from demoweigh.theory.generalisation import paired_coverage, single_step_coverage
from demoweigh.theory.shift import divergence_bound, shift_bound
from demoweigh.theory.trials import MOST_SAMPLES, Formula, samples_needed

TINY, HUGE = 1e-100, 1e100
RANGES = {
    "dimensions": (1, 100_000),
    "samples": (1, MOST_SAMPLES),
    "epsilon": (TINY, HUGE),
    "system_noise": (TINY, HUGE),
    "policy_noise": (0, HUGE),
    "gain": (-HUGE, HUGE),
    "target": (1e-9, 1 - 1e-9),
    "horizon": (1, 10_000_000),
    "divergence": (0, HUGE),
    "outside": (0, 1),
    "outside_divergence": (0, HUGE),
}
NEEDS = (
    ("horizon", "divergence"),
    ("divergence", "horizon"),
    ("outside", "divergence"),
    ("outside", "outside_divergence"),
    ("outside_divergence", "outside"),
)


@dataclass(frozen=True)
class Setting:
    """The next state is state + `gain` × action + noise of standard deviation `system_noise`.

    `epsilon` is how far the learner generalises and `policy_noise` the spread of its actions. For the
    bound on distribution shift, its action divergence is at most `divergence` in demonstrated states, and
    it spends a share `outside` of its `horizon` steps in others, where that averages `outside_divergence`.
    """

    dimensions: int = 4
    samples: float = 1000
    epsilon: float = 1.0
    system_noise: float = 1.0
    policy_noise: float | None = None
    gain: float = 1.0
    target: float = 0.95
    horizon: int | None = None
    divergence: float | None = None
    outside: float | None = None
    outside_divergence: float | None = None

    def __post_init__(self) -> None:
        for name, (low, high) in RANGES.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise InputError(f"{name} must lie between {low:.9g} and {high:.9g}, not {value}.")
        for name in ("dimensions", "samples", "horizon"):
            if (getattr(self, name) or 0) % 1:
                raise InputError(f"{name} must be a whole number, not {getattr(self, name)}.")
        for name, other in NEEDS:
            if getattr(self, name) is not None and getattr(self, other) is None:
                raise InputError(f"{name} is of use only with {other}. Give both.")


@dataclass(frozen=True)
class Chance:
    """A probability at the setting's samples, and the samples that reach its target; None beyond 1e300."""

    probability: float
    samples_needed: float | None


@dataclass(frozen=True)
class Coverage:
    """`paired` and `single_step` need the setting's policy noise; the two bounds need its horizon."""

    setting: Setting
    exact: Chance
    corrected: Chance
    printed: Chance
    paired: Chance | None = None
    single_step: Chance | None = None
    divergence_bound: float | None = None
    shift_bound: float | None = None


def summarise(setting: Setting) -> Coverage:
    def chance(formula: Formula, ratio: float) -> Chance:
        needed = float(samples_needed(formula, setting.target, setting.dimensions, ratio))
        probability = float(formula(setting.samples, setting.dimensions, ratio))
        return Chance(probability, needed if math.isfinite(needed) else None)

    reach = setting.epsilon / setting.system_noise
    exact, corrected, printed = (chance(f, reach) for f in (exact_coverage, corrected_bound, printed_bound))
    paired = single_step = step = shift = None
    if setting.policy_noise is not None:
        ratio = setting.gain * setting.policy_noise / setting.system_noise
        paired, single_step = chance(paired_coverage, ratio), chance(single_step_coverage, ratio)
    if setting.horizon is not None and setting.divergence is not None:
        step = float(
            divergence_bound(setting.divergence, setting.outside or 0, setting.outside_divergence or 0)
        )
        shift = float(shift_bound(np.full(int(setting.horizon), step)))
    return Coverage(setting, exact, corrected, printed, paired, single_step, step, shift)
