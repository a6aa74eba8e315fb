"""What an audit found, as plain records."""

from dataclasses import dataclass
from typing import Literal, get_args

from demoweigh.data.dataset import Dataset
from demoweigh.data.finding import Finding
from demoweigh.data.weights import Weights
from demoweigh.quality.advice import Advice
from demoweigh.quality.checks import CheckResult
from demoweigh.quality.metrics import Metrics
from demoweigh.quality.vision.sight import Sight

Verdict = Literal["keep", "trim", "review", "drop"]


@dataclass(frozen=True)
class EpisodeAssessment:
    """`score` runs from 0 to 1, higher being better, and `weight` is the mean of the step weights.

    `keep_from` is the first step after an idle start. `behaviour` indexes `Assessment.behaviours`.
    `label` is the user's own, where one was given.
    """

    id: str
    steps: int
    score: float
    verdict: Verdict
    reason: str
    weight: float
    keep_from: int
    behaviour: int
    label: float | None
    findings: tuple[Finding, ...]

    @property
    def spoiled(self) -> bool:
        """Whether some of its states or actions are NaN, infinite or absurd."""
        return any(f.check == "non_finite" and f.severity == "fault" for f in self.findings)


@dataclass(frozen=True)
class Behaviour:
    """Episodes that do one task in one way. `example` is the most typical of them."""

    task: str
    episodes: tuple[str, ...]
    example: str


@dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    """A whole audit.

    `findings` concern the set as a whole; each episode carries its own. `basis` says, in sentences, what
    the scores rest on and what they could not decide. `to_label` names the episodes whose labels would
    decide it. `sight` is what the cameras showed, if any was used.
    """

    dataset: Dataset
    metrics: Metrics
    checks: tuple[CheckResult, ...]
    findings: tuple[Finding, ...]
    episodes: tuple[EpisodeAssessment, ...]
    weights: Weights
    behaviours: tuple[Behaviour, ...]
    basis: tuple[str, ...]
    to_label: tuple[str, ...]
    advice: Advice
    sight: Sight | None

    @property
    def seen(self) -> Dataset:
        """The set as it was measured: with any image features."""
        return self.sight.seen if self.sight else self.dataset

    @property
    def counts(self) -> dict[str, int]:
        """The number of episodes with each verdict."""
        return {name: sum(e.verdict == name for e in self.episodes) for name in get_args(Verdict)}

    @property
    def crashed(self) -> tuple[CheckResult, ...]:
        return tuple(result for result in self.checks if result.status == "crashed")

    @property
    def has_fault(self) -> bool:
        """Whether the set has a fault, or an episode has one or should be dropped."""
        findings = [*self.findings, *(finding for e in self.episodes for finding in e.findings)]
        return self.counts["drop"] > 0 or any(finding.severity == "fault" for finding in findings)
