"""Do the weights make the policy better? Behaviour cloning at equal updates, tried in the task.

    python -m benchmarks.closed_loop [--workers N] [--tuning WORD...]

Each distinct set of weights is trained once and saved, so a rerun trains only what a change to the scores
altered. `--tuning` prints the sets whose names hold one of the words, at seeds that the table does not use.
"""

import argparse
import hashlib

import numpy as np

import demoweigh
from benchmarks import deminf, mixes, tables
from demoweigh.envs.noisy_rollouts import noisy_episodes
from demoweigh.envs.rollouts import returns
from demoweigh.learn.cloning import CloningConfig, clone
from demoweigh.learn.policy import Architecture
from demoweigh.numerics.intervals import mean_interval
from demoweigh.studies.grid import run_grid

WORK = tables.WORK / "closed-loop"
SEEDS, TUNING_SEEDS = range(20, 25), range(100, 108)
# Hidden width, updates, batch size and evaluation episodes.
BUDGETS = {"PMObstacle": (64, 3000, 128, 500), "Square": (256, 12_000, 256, 20)}
MUJOCO_BUDGET = (128, 5000, 256, 10)


def arms(mix, seed):
    """Each arm's step weights. The three plain subsets have as many episodes as the audit keeps or, where it
    keeps them all, as the best source has."""
    dataset, rng = mix.dataset, np.random.default_rng(seed)
    audit = demoweigh.audit(dataset, ignore_outcomes=True)
    kept = np.array([episode.verdict != "drop" for episode in audit.episodes])
    size = (mix.source == 0).sum() if kept.all() else kept.sum()

    def first(order):
        return np.isin(np.arange(len(dataset)), order[:size])

    subsets = {
        "Uniform": np.ones(len(dataset)),
        "Kept only": kept,
        "Random subset": first(rng.permutation(len(dataset))),
        "Shortest": first(np.argsort(dataset.lengths, kind="stable")),
        "DemInf": first(np.argsort(-deminf.episode_scores(dataset))),
        "Oracle": mix.source == 0,
    }
    weights = {arm: subset[dataset.episode_of_step] * 1.0 for arm, subset in subsets.items()}
    weights["Weights"] = audit.weights.values
    if mix.source.any():
        labels = {
            dataset.ids[position]: quality
            for quality, source in ((1.0, 0), (0.0, mix.source.max()))
            for position in rng.choice(np.flatnonzero(mix.source == source), 2, replace=False)
        }
        weights["Four labels"] = demoweigh.audit(dataset, labels=labels, ignore_outcomes=True).weights.values
    return weights


def train_and_try(cell, _):
    """Arms share their training and evaluation seeds."""
    mix, seed, (width, updates, batch, episodes) = (
        mixes.build(cell["mix"], cell["seed"]),
        cell["seed"],
        cell["budget"],
    )
    config = CloningConfig(Architecture(hidden=(width, width)), updates, batch, validation=0)
    policy = clone(mix.dataset, np.load(WORK / f"{cell['weights']}.npy"), config, seed, mix.task)
    tried = noisy_episodes(mix.task, policy, episodes, seed, purpose="evaluate")
    return (
        returns(tried).mean()
        if tried.episodes[0].success is None
        else 100 * np.mean([e.success for e in tried])
    )


def run(name, seeds, workers, only=None):
    """{arm: one result a seed}."""
    WORK.mkdir(parents=True, exist_ok=True)
    named, cells = [], []
    for seed in seeds:
        mix = mixes.build(name, seed)
        for arm, weights in arms(mix, seed).items():
            if only is None or arm in only:
                rounded = np.round(weights / weights.mean(), 3)
                digest = hashlib.sha256(rounded.tobytes() + mix.dataset.fingerprint.encode()).hexdigest()[:16]
                np.save(WORK / f"{digest}.npy", rounded)
                budget = BUDGETS.get(mix.task.spec.name, MUJOCO_BUDGET)
                cells.append({"mix": name, "seed": seed, "weights": digest, "budget": budget})
                named.append(arm)
    results = {}
    for arm, result in zip(named, run_grid(train_and_try, cells, WORK, workers=workers), strict=True):
        if result.error:
            raise SystemExit(result.error)
        results.setdefault(arm, []).append(round(result.value, 1))
    return results


def has_gap(result):
    """The oracle beats uniform by at least a tenth."""
    return np.mean(result["Oracle"]) >= 1.1 * np.mean(result["Uniform"])


def gap_closed(result, arm):
    uniform = np.mean(result["Uniform"])
    return (np.mean(result[arm]) - uniform) / (np.mean(result["Oracle"]) - uniform)


def publish(results):
    columns = (
        "Uniform",
        "Weights",
        "Four labels",
        "Kept only",
        "Random subset",
        "Shortest",
        "DemInf",
        "Oracle",
    )

    def entry(values):
        interval = mean_interval(values)
        return f"{interval.value:,.0f} ± {interval.high - interval.value:,.0f}"

    def rows(names):
        return [
            [n, *(entry(results[n][a]) if a in results[n] else "" for a in columns)]
            for n in names
            if n in results
        ]

    unseen = [name for name in mixes.MIXES if name in results and name not in mixes.SEEN]
    for marker, names in (("closed-loop", unseen), ("closed-loop-seen", mixes.SEEN)):
        tables.publish("score-results.md", marker, tables.markdown(["Set", *columns], rows(names)))

    def average(arm, names):
        shares = [gap_closed(results[name], arm) for name in names if has_gap(results[name])]
        capped = np.minimum(shares, 1.0).mean()
        return f"{np.mean(shares):.0%} over {len(shares)} sets ({capped:.0%} with each capped at 100%)"

    ratios = {
        name: np.mean(result["Weights"]) / np.mean(result["Uniform"]) for name, result in results.items()
    }
    worst = min(ratios, key=ratios.get)
    summary = [
        [
            "No labels, noisy or sloppy mixes: share of the gap closed",
            "80%",
            average("Weights", [n for n in unseen if n in mixes.SLOPPY]),
        ],
        [
            "No labels, every set: the least share of uniform's result",
            "90%",
            f"{ratios[worst]:.0%} ({worst})",
        ],
        ["Four labels, every mix with a gap: share of it closed", "90%", average("Four labels", unseen)],
    ]
    tables.publish(
        "score-results.md", "closed-loop-targets", tables.markdown(["Measure", "Target", "Result"], summary)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--tuning", nargs="+")
    options = parser.parse_args()
    results = {}
    for name in sorted(mixes.MIXES, key=lambda name: name.startswith("Square")):
        if not options.tuning:
            results[name] = run(name, SEEDS, options.workers)
            tables.save("closed_loop", results)
        elif any(word in name for word in options.tuning) and (name in mixes.SEEN or "Authors" not in name):
            result = run(name, TUNING_SEEDS, options.workers, ("Uniform", "Weights", "Four labels", "Oracle"))
            print(name, result, flush=True)
    if results:
        publish(results)


if __name__ == "__main__":
    main()
