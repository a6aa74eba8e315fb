"""The sentences and figures that the terminal, the report and the notebook share."""

import re
from collections import Counter
from collections.abc import Sequence

from demoweigh.data.dataset import Dataset
from demoweigh.data.finding import Finding
from demoweigh.data.layout import Layout
from demoweigh.formats.files import listed
from demoweigh.quality.assessment import Assessment, EpisodeAssessment

_SEVERITIES = ("fault", "warning", "note")
_VERDICTS = ("drop", "review", "trim", "keep")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def figure(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.3g}"


def spoken(check: str) -> str:
    return check.replace("_", " ")


def joined(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def headline(audit: Assessment) -> str:
    """The verdict on the whole set, in a sentence."""
    counts, total = audit.counts, len(audit.episodes)
    actions = [f"{verdict} {counts[verdict]:,}" for verdict in _VERDICTS[:3] if counts[verdict]]
    if actions:
        sentence = f"{joined(actions).capitalize()} of {counted(total, 'episode')}"
    else:
        sentence = f"Nothing stands out in {counted(total, 'episode')}"
    if audit.crashed:
        return f"{sentence}, but {counted(len(audit.crashed), 'check')} crashed."
    if faults := sum(finding.severity == "fault" for finding in audit.findings):
        return f"{sentence}, {'and' if actions else 'but'} the set as a whole has {counted(faults, 'fault')}."
    if audit.to_label:
        return f"{sentence}; a few labels would tell which behaviour is best."
    if not actions and (warnings := sum(finding.severity == "warning" for finding in audit.findings)):
        return f"{sentence}, but the set as a whole has {counted(warnings, 'warning')}."
    if actions and counts["keep"]:
        return f"{sentence}; keep the {'other' if counts['keep'] == 1 else 'rest'}."
    return f"{sentence}."


def contents(dataset: Dataset) -> list[str]:
    facts = [dataset.format, counted(len(dataset), "episode"), counted(dataset.steps, "step")]
    if dataset.fps:
        facts.append(f"{_duration(dataset.steps / dataset.fps)} at {dataset.fps:.4g} fps")
    tasks = {episode.task for episode in dataset} - {""}
    cameras = {name for episode in dataset for name in episode.cameras}
    return facts + [counted(len(kind), noun) for kind, noun in ((tasks, "task"), (cameras, "camera")) if kind]


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.3g} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def keys(layout: Layout, discrete: bool = False) -> str:
    values = counted(len(layout.names), "discrete value" if discrete else "value")
    return f"{values} from {listed(layout.keys, 6)}"


def state(audit: Assessment) -> str:
    measured, sight = audit.dataset.state, audit.sight
    parts = [keys(measured)] if measured.names else []
    if sight and sight.features:
        parts.append(f"{counted(sight.features, 'image feature')} from {listed(sight.cameras, 6)}")
    return ", and ".join(parts) or "none"


def horizon(audit: Assessment) -> str:
    steps = audit.metrics.horizon
    if steps.min == steps.max:
        return f"{counted(steps.min, 'step')} an episode"
    return f"{steps.mean:,.0f} ± {steps.std:,.0f} steps an episode, from {steps.min:,} to {steps.max:,}"


def effective_size(audit: Assessment) -> str:
    size, steps = audit.weights.effective_sample_size, audit.dataset.steps
    return f"{counted(round(size), 'step')} ({size / steps:.0%})"


def metric_rows(audit: Assessment) -> list[tuple[str, str, str]]:
    """What was measured, its action variance and its state similarity."""
    metrics, others = audit.metrics, audit.metrics.other_episodes
    variance, similarity = figure(metrics.action_variance), figure(metrics.state_similarity)
    if sampling := metrics.sampling:
        variance += f" ± {sampling.action_variance_error:.1g}"
        similarity += f" ± {sampling.state_similarity_error:.1g}"
    reach = "" if others.radius is None else f" within {others.radius:.3g}"
    return [
        (f"all steps within {metrics.epsilon:g}", variance, similarity),
        (f"other episodes{reach}", figure(others.action_variance), figure(others.state_similarity)),
    ]


def metric_notes(audit: Assessment) -> list[str]:
    metrics, notes = audit.metrics, []
    if metrics.sampling:
        notes.append(f"Estimated from {metrics.sampling.steps:,} sampled steps, ± one standard error.")
    if metrics.tasks:
        notes.append(f"Measured within each of {len(metrics.tasks):,} tasks.")
    left_out = ((len(metrics.ignored_columns), "unchanging column"), (metrics.skipped_steps, "unusable step"))
    if parts := [counted(count, noun) for count, noun in left_out if count]:
        notes.append(f"Left out: {joined(parts)}.")
    return notes


def gravest_first(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda f: (_SEVERITIES.index(f.severity), f.check != "idle_start"))


def worst_first(audit: Assessment) -> list[EpisodeAssessment]:
    return sorted(audit.episodes, key=lambda e: (_VERDICTS.index(e.verdict), e.score, -e.keep_from))


def tally(audit: Assessment) -> list[tuple[str, int]]:
    """Each check with the number of episodes that it found something in, commonest first."""
    checks = (check for e in audit.episodes for check in dict.fromkeys(f.check for f in e.findings))
    return Counter(checks).most_common()


def place(finding: Finding, steps: int, fps: float | None) -> str:
    """Where a finding lies in an episode of `steps` steps. Seconds are those of its video."""
    if finding.start is None or finding.stop is None or finding.stop - finding.start >= steps:
        return "throughout"
    in_steps = f"steps {finding.start}-{finding.stop}"
    if not fps:
        return in_steps
    digits = 1 if finding.stop - finding.start >= fps / 5 else 2
    return f"{finding.start / fps:.{digits}f}-{finding.stop / fps:.{digits}f} s ({in_steps})"


def placed(episode: EpisodeAssessment, fps: float | None) -> list[str]:
    return [f"{spoken(f.check)} {place(f, episode.steps, fps)}" for f in gravest_first(episode.findings)]


def why(episode: EpisodeAssessment, fps: float | None) -> str:
    """The findings and their places, after the reason if that is not one of them."""
    explained = any(finding.message == episode.reason for finding in episode.findings)
    parts = placed(episode, fps)
    grave = any(finding.severity != "note" for finding in episode.findings)
    if not explained:
        parts.insert(1 if grave else 0, episode.reason.removesuffix("."))
    return "; ".join(parts)


def flagged_alike(audit: Assessment) -> list[tuple[str, EpisodeAssessment, list[str]]]:
    """Worst first, an episode with its `why`, and the others for which only the figures in it differ."""
    groups: dict[tuple[str, str], list[EpisodeAssessment]] = {}
    fps = audit.dataset.fps
    for episode in worst_first(audit):
        if episode.verdict != "keep":
            reason = episode.reason.removesuffix(".")
            gist = why(episode, fps).replace(reason, re.sub(r"[-\d.,]+", "", reason))
            groups.setdefault((episode.verdict, gist), []).append(episode)
    return [(why(first, fps), first, [e.id for e in others]) for first, *others in groups.values()]


def likewise(others: Sequence[str], most: int) -> str:
    return f"likewise {'episode ' * (len(others) == 1)}{listed(others, most)}"


def skipped_checks(audit: Assessment) -> list[str]:
    """A sentence for each reason why checks could not run."""
    reasons: dict[str, list[str]] = {}
    for result in audit.checks:
        if result.status == "skipped":
            reasons.setdefault(result.why, []).append(spoken(result.check))
    return [f"{', '.join(checks)}: {why}" for why, checks in reasons.items()]
