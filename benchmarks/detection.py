"""How well the audit finds faults planted in real human demonstrations, and how quiet it is without them.

python -m benchmarks.detection           the held-out episodes and seed; fills the tables in docs/checks.md
python -m benchmarks.detection --quick   the episodes and seed that settings were chosen on; saves nothing
"""

import argparse
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

import demoweigh
from benchmarks import tables
from benchmarks.planting import STRENGTHS, Planted, Robot
from demoweigh.data.dataset import Dataset
from demoweigh.quality.assessment import EpisodeAssessment

# Folder, frames a second, joints, and whether the actions are velocities.
SETS = {
    "g1": ("lerobot21-g1-inspire", 30, 26, False),
    "cr5": ("lerobot21-cr5", 10, 6, True),
    "PushT": ("zarr-pusht", 10, 2, False),
}
OTHER_SETS = (
    "lerobot20-gr00t-picknplace",
    "minari-door-human",
    "rlds-bridge",
    "d4rl-style-guda/dataset_expert_5000.hdf5",
    "imitation-rollouts/cartpole_0/rollouts/final.npz",
    "sb2-expert/expert_cartpole.npz",
    "sb2-expert/expert_pendulum.npz",
    "sail-noise-levels/Walker2d-v2_TRAJ-N10000_normal0.00.h5",
)
KINDS = [fault.__name__ for fault in STRENGTHS]
SPOILED_SHARE = 0.2
DEVELOPMENT_SEED, HELD_OUT_SEED = 1, 2

Row = dict[str, Any]


def trials(dataset: Dataset, robot: Robot, repeats: int, rng: np.random.Generator) -> Iterator[Row]:
    """A row for each episode of each audit, until every kind and strength is planted `repeats` times."""
    cells = [(fault, strength) for strength in range(3) for fault in STRENGTHS] * repeats
    at_once = round(SPOILED_SHARE * len(dataset))
    for first in range(0, len(cells), at_once):
        episodes, truth = list(dataset.episodes), {}
        for index, (fault, strength) in zip(
            rng.permutation(len(episodes)), cells[first:][:at_once], strict=False
        ):
            planted = fault(episodes[index], robot, STRENGTHS[fault][strength], rng)
            episodes[index], truth[index] = planted.episode, (fault.__name__, strength, planted)
        audit = demoweigh.audit(replace(dataset, episodes=tuple(episodes)), ignore_outcomes=True)
        for index, episode in enumerate(audit.episodes):
            yield _judge(episode, *truth[index]) if index in truth else {"kind": None, "score": episode.score}


def _judge(episode: EpisodeAssessment, kind: str, strength: int, planted: Planted) -> Row:
    alarms = [finding for finding in episode.findings if finding.severity != "note"]
    hits = [f for f in alarms if f.start < planted.stop and planted.start < f.stop]
    truth = set(range(planted.start, planted.stop))
    flagged = set(itertools.chain.from_iterable(range(finding.start, finding.stop) for finding in hits))
    return {
        "kind": kind,
        "strength": strength,
        "variant": planted.variant,
        "score": episode.score,
        "placed": bool(hits),
        "named": any(finding.check == kind for finding in hits),
        "overlap": len(truth & flagged) / len(truth | flagged),
    }


def auroc(rows: Sequence[Row], wanted: Callable[[Row], bool]) -> float:
    """The chance that a wanted planted episode scores below an untouched one of the same set."""
    chosen = [row for row in rows if row["kind"] is None or wanted(row)]
    return roc_auc_score([row["kind"] is not None for row in chosen], [-row["score"] for row in chosen])


def summarise(rows: Sequence[Row]) -> Row:
    kinds = {}
    for kind in KINDS:
        own = [row for row in rows if row["kind"] == kind]
        of_kind = [row for row in rows if row["kind"] in (None, kind)]
        kinds[kind] = {
            "auroc": auroc(of_kind, bool),
            "by_strength": [auroc(of_kind, lambda row, s=s: row["strength"] == s) for s in range(3)],
            "by_variant": {
                variant: auroc(of_kind, lambda row, v=variant: row["variant"] == v)
                for variant in sorted({row["variant"] for row in own})
            },
            "placed": np.mean([row["placed"] for row in own]),
            "named": np.mean([row["named"] for row in own]),
            "overlap": np.mean([row["overlap"] for row in own if row["placed"]] or [0.0]),
        }
    return {
        "planted": sum(row["kind"] is not None for row in rows),
        "auroc": auroc(rows, bool),
        "kinds": kinds,
    }


def untouched(dataset: Dataset) -> Row:
    episodes = demoweigh.audit(dataset, ignore_outcomes=True).episodes
    severities = [{finding.severity for finding in episode.findings} for episode in episodes]
    return {
        "episodes": len(episodes),
        "warning": sum("warning" in found and "fault" not in found for found in severities),
        "fault": sum("fault" in found for found in severities),
        "drop": sum(episode.verdict == "drop" for episode in episodes),
    }


def measure(held_out: bool) -> Row:
    results: Row = {"planted": {}, "untouched": {}}
    for name, (folder, *robot) in SETS.items():
        whole = demoweigh.load(tables.real_data() / folder)
        half = whole.select(whole.ids[held_out::2])
        rng = np.random.default_rng(HELD_OUT_SEED if held_out else DEVELOPMENT_SEED)
        rows = list(trials(half, Robot.of(half, *robot), 12 if held_out else 4, rng))
        results["planted"][name] = summarise(rows)
        results["untouched"][folder] = untouched(whole)
    for path in OTHER_SETS:
        results["untouched"][path] = untouched(demoweigh.load(tables.real_data() / path))
    return results


def render(results: Row) -> dict[str, str]:
    sets = results["planted"]

    def means(kind: str, key: str) -> np.ndarray:
        return np.mean([result["kinds"][kind][key] for result in sets.values()], axis=0)

    def with_mean(values: list[float]) -> list[str]:
        return [f"{value:.3f}" for value in (*values, np.mean(values))]

    ranking = [
        [
            f"`{kind}`",
            *with_mean([result["kinds"][kind]["auroc"] for result in sets.values()]),
            " / ".join(f"{value:.2f}" for value in means(kind, "by_strength")),
        ]
        for kind in KINDS
    ]
    ranking.append(["**All**", *with_mean([result["auroc"] for result in sets.values()]), ""])
    placing = [
        [f"`{kind}`", *(f"{means(kind, key):.0%}" for key in ("placed", "named", "overlap"))]
        for kind in KINDS
    ]
    variants = sorted(
        (value, name, kind, variant)
        for name, result in sets.items()
        for kind in KINDS
        for variant, value in result["kinds"][kind]["by_variant"].items()
    )
    weak = [
        [name, f"`{kind}`", variant, f"{value:.2f}"]
        for value, name, kind, variant in variants
        if value < 0.85
    ]
    quiet = [[f"`{path}`", *counts.values()] for path, counts in results["untouched"].items()]
    return {
        "ranking": tables.markdown(["AUROC", *sets, "Mean", "Weak / middle / strong"], ranking),
        "placing": tables.markdown(["Fault", "Range overlaps", "And is named rightly", "Overlap"], placing),
        "weak": tables.markdown(["Set", "Fault", "Planted in", "AUROC"], weak),
        "quiet": tables.markdown(["Set", "Episodes", "With a warning", "With a fault", "`drop`"], quiet),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    results = measure(held_out=not quick)
    if not quick:
        tables.save("detection", results)
    for name, table in render(results).items():
        print(table, end="\n\n")
        if not quick:
            tables.publish("checks.md", name, table)


if __name__ == "__main__":
    main()
