"""Run every check, so that one failure hides none of the others and one event is reported once."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from demoweigh.data.dataset import Dataset
from demoweigh.data.finding import Finding
from demoweigh.progress import track
from demoweigh.quality.checks import (
    calibration,
    copies,
    duplicates,
    endings,
    lag,
    norm,
    recording,
    roughness,
    stillness,
    tracking,
    values,
)
from demoweigh.quality.checks.result import CannotRun, CheckResult, Outcome
from demoweigh.quality.checks.signals import Signals
from demoweigh.quality.features import Pictured

Check = Callable[[Signals], Outcome]

CHECKS: tuple[Check, ...] = (
    values.non_finite,
    values.dead_dimension,
    values.saturated_dimension,
    stillness.idle_start,
    stillness.idle_end,
    stillness.pause,
    roughness.jump,
    roughness.tremor,
    tracking.wrong_action,
    lag.lag,
    calibration.calibration_offset,
    copies.action_copies_state,
    duplicates.duplicate,
    endings.cut_off,
    recording.irregular_timing,
    recording.video_length,
)

# In a set that has only images, some checks can go by the pictures, and others cannot run.
OF_REST = (stillness.idle_start, stillness.idle_end, stillness.pause)
BY_PICTURES = (*OF_REST, duplicates.duplicate)
NEED_A_STATE = (
    tracking.wrong_action,
    lag.lag,
    calibration.calibration_offset,
    copies.action_copies_state,
    endings.cut_off,
)

# A fault can also set off the checks listed after it. Their findings within its range are left out.
SYMPTOMS = {
    "non_finite": ("pause", "jump", "wrong_action", "idle_start", "idle_end", "cut_off"),
    "action_copies_state": ("lag", "wrong_action", "calibration_offset", "tremor", "jump"),
    "dead_dimension": ("lag", "wrong_action", "calibration_offset"),
    "lag": ("wrong_action", "calibration_offset"),
    "pause": ("wrong_action", "jump"),
    "tremor": ("tremor", "wrong_action", "jump"),
    "wrong_action": ("jump",),
    "jump": ("jump", "wrong_action", "tremor"),
}
SLACK_STEPS = 2
SLACK_SHARE = 0.3
LONGEST_LONE_JUMP = 4


def run_checks(dataset: Dataset, outline: Pictured | None = None) -> tuple[CheckResult, ...]:
    """One result for each check, in a fixed order. `outline` stands in for the state of a set with none."""
    signals, pictures = Signals(dataset), None if outline is None else Signals(outline)

    def run(check: Check) -> CheckResult:
        if pictures and check in OF_REST and dataset.is_game:
            return CheckResult(check.__name__, "skipped", "in a game, waiting is part of the play")
        if pictures and check in NEED_A_STATE:
            return CheckResult(check.__name__, "skipped", "the set has only images, and no state")
        return result_of(
            check.__name__, lambda: check(pictures if pictures and check in BY_PICTURES else signals)
        )

    results = [run(check) for check in track(CHECKS, "Checking")]
    symptoms = _symptoms([finding for result in results for finding in result.findings], dataset)
    return tuple(
        replace(result, findings=tuple(f for f in result.findings if f not in symptoms)) for result in results
    )


def result_of(name: str, check: Callable[[], Outcome]) -> CheckResult:
    try:
        findings, departure = check()
    except CannotRun as reason:
        return CheckResult(name, "skipped", str(reason))
    except Exception as error:
        return CheckResult(name, "crashed", f"{type(error).__name__}: {error}")
    suspicion = None if departure is None else norm.suspicion(departure)
    return CheckResult(name, "ran", "", tuple(findings), suspicion)


def _symptoms(findings: list[Finding], dataset: Dataset) -> set[Finding]:
    by_episode = defaultdict(list)
    for finding in findings:
        if finding.episode is not None:
            by_episode[finding.episode].append(finding)
    symptoms = set()
    lengths = dict(zip(dataset.ids, dataset.lengths, strict=True))
    for id, together in by_episode.items():
        for cause in together:
            if cause not in symptoms:
                symptoms |= {other for other in together if _explains(cause, other, lengths[id])}
    return symptoms


def _explains(cause: Finding, other: Finding, steps: int) -> bool:
    if other is cause or other.check not in SYMPTOMS.get(cause.check, ()):
        return False
    if cause.severity == "note" and other.severity != "note":
        return False
    if cause.start is None or cause.stop is None or other.start is None or other.stop is None:
        return False
    if cause.check == "jump" != other.check and cause.stop - cause.start > LONGEST_LONE_JUMP:
        return False
    if (cause.check, other.check) == ("wrong_action", "jump") and (
        cause.start == 0 or cause.stop >= steps - 1
    ):
        return False  # a value jumped and stayed, and the jump says when
    slack = SLACK_STEPS + SLACK_SHARE * (cause.stop - cause.start)
    shared = min(cause.stop + slack, other.stop) - max(cause.start - slack, other.start)
    return shared >= 0.6 * (other.stop - other.start)
