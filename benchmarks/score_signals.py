"""Which signals tell good episodes from poor ones? Rank correlations with known quality.

    python -m benchmarks.score_signals

The first table is the evidence for the choice of signals, on the sets that settings were chosen on. The
second has real sets with natural differences in quality, which no setting was chosen on.
"""

import numpy as np
from scipy.spatial import cKDTree
from scipy.stats import spearmanr

import demoweigh
from benchmarks import deminf, mixes, tables
from demoweigh.quality.features import features_of


def strangeness(points, owner):
    """The mean distance from each episode's points to the nearest in the episodes of the other parity."""
    distance = np.empty(len(points))
    for parity in (0, 1):
        own = owner % 2 == parity
        distance[own] = cKDTree(points[~own]).query(points[own])[0]
    return np.bincount(owner, distance) / np.bincount(owner)


def signals(dataset):
    """Higher is meant to be better."""
    features, owner = features_of(dataset), dataset.episode_of_step
    change = np.square(np.diff(features.actions, axis=0)).mean(axis=1) * (np.diff(owner) == 0)
    audit = demoweigh.audit(dataset, ignore_outcomes=True)
    return {
        "Score": [episode.score for episode in audit.episodes],
        "DemInf": deminf.episode_scores(dataset),
        "Familiar states": -strangeness(features.states, owner),
        "Usual ending": -strangeness(features.states[dataset.offsets[1:] - 1], np.arange(len(dataset))),
        "Smoothness": -np.bincount(owner[1:], change) / dataset.lengths,
        "Shortness": -dataset.lengths,
    }


def correlations(dataset, quality):
    return {
        name: round(float(spearmanr(values, quality).statistic), 2) if np.ptp(values) else None
        for name, values in signals(dataset).items()
    }


def natural_sets():
    """Name, data set and true quality."""
    door = demoweigh.load(tables.real_data() / "minari-door-human")
    yield "door-human, against return", door, [episode.rewards.sum() for episode in door]
    for task in ("HalfCheetah", "Walker2d", "Pendulum"):
        files = sorted((tables.real_data() / "sail-noise-levels").glob(f"{task}*.h5"))
        noise = [float(file.stem.rpartition("normal")[2]) for file in files]
        yield (
            f"SAIL {task}, against action noise",
            demoweigh.load(*files),
            -np.repeat(noise, [len(demoweigh.load(f)) for f in files]),
        )


def table(results):
    rows = [
        [name, *("" if r is None else f"{r:+.2f}" for r in row.values())] for name, row in results.items()
    ]
    return tables.markdown(["Set", *next(iter(results.values()))], rows)


def main():
    results = {"signals": {}, "natural": {}}
    for name in [*(name for name in mixes.SLOPPY if "Square" not in name), *mixes.SEEN]:
        mix = mixes.build(name, 100)
        results["signals"][name] = correlations(mix.dataset, -mix.source)
    for name, dataset, quality in natural_sets():
        with_outcomes = [episode.score for episode in demoweigh.audit(dataset).episodes]
        used = round(float(spearmanr(with_outcomes, quality).statistic), 2)
        results["natural"][name] = correlations(dataset, quality) | {"Score with outcomes": used}
    tables.save("score_signals", results)
    for marker, rows in results.items():
        tables.publish("score-results.md", marker, table(rows))


if __name__ == "__main__":
    main()
