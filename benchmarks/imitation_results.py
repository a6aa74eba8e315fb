"""The evidence for weighted GAIL: every method on every mix, three seeds of two million steps each.

    python -m benchmarks.imitation_results [--workers N] [--only TEXT] [--tables]

Each seed is saved as it finishes, and a rerun carries on with the rest, the most informative first.
The whole grid takes about seven core-hours. `--tables` only rewrites docs/training-results.md.
"""

import argparse
import time

import numpy as np
from scipy.stats import mannwhitneyu

from benchmarks import demonstrators, imitation_tables, mixes, tables
from demoweigh.api.training import make_trainer
from demoweigh.envs.rollouts import returns, run_episodes
from demoweigh.envs.seeds import stream
from demoweigh.envs.task import Task
from demoweigh.learn.settings import configured
from demoweigh.studies.grid import run_grid, saved_result, seed_of

OUT = tables.RESULTS / "imitation"
STEPS, PAPER_STEPS = 2_000_000, 1_000_000
SEEDS = (0, 1, 2)
EPISODES = 20
LABELLED_SHARE = 0.2
CURVE_POINTS = 10

AUTHORS = [(name, f"authors {stage}") for name in ("HalfCheetah", "Hopper") for stage in (2, 1)]
AUTHORS += [("Walker2d", "authors 2")]
STAGE_1, STAGE_2 = ([(name, f"stage {stage}") for name in demonstrators.TABLE_2] for stage in (1, 2))
BETAS = (0.0, 1.0, 2.0, 5.0, 10.0)
CUT = [("Ant", "stage 1"), ("HalfCheetah", "authors 2")]


def config_of(method, preset, changes):
    if method == "constant":
        return configured("gail", preset, changes | {"constant_reward": True})
    return configured(method, preset, changes)


def cell(task, mix, method, seed, preset="default", beta=None, cut_logits=False):
    """`settings` is a digest of the whole config, so a changed default makes the old results stale."""
    changes = {} if method == "bc" else {"steps": PAPER_STEPS if preset == "paper" else STEPS}
    if beta not in (None, configured("wgail").weighting.beta):
        changes["beta"] = beta
    if cut_logits:
        changes["cut_logits"] = True
    named = {"task": task, "mix": mix, "method": method, "seed": seed, "preset": preset, "changes": changes}
    return named | {"settings": [seed_of(tables.settings_in_use(config_of(method, preset, changes)))]}


def cells():
    def group(places, *methods):
        return [cell(*place, method, seed) for seed in SEEDS for place in places for method in methods]

    return [
        *group(AUTHORS + STAGE_2 + STAGE_1, "bc"),
        *group(AUTHORS, "wgail", "gail"),
        cell("HalfCheetah", "stage 2", "wgail", 0, "paper"),
        *group(STAGE_2, "wgail", "gail"),
        *group(STAGE_1, "wgail", "gail"),
        *[cell(*place, "wgail", seed, cut_logits=True) for place in CUT for seed in SEEDS],
        *[cell("Ant", "stage 2", "wgail", seed, beta=beta) for seed in SEEDS for beta in BETAS],
        *group(STAGE_2 + STAGE_1, "2iwil", "constant"),
    ]


def mix_of(name, mix, seed):
    """The demonstrations, and [N] whether each step is the better demonstrator's."""
    origin, stage = mix.split()
    if origin == "authors":
        found = mixes.authors(name, int(stage), seed)
        return found.dataset, (found.source == 0)[found.dataset.episode_of_step]
    dataset = demonstrators.mix(name, demonstrators.STAGES[int(stage)], seed=seed)
    return dataset, np.array([not id.startswith("1-") for id in dataset.ids])[dataset.episode_of_step]


def labels(name, mix, better, seed):
    """A fifth of the steps carry their checkpoint's normalised return."""
    grades = demonstrators.STAGES[int(mix[-1])]
    worse_quality, better_quality = (demonstrators.normalised_returns(name)[grade - 1] for grade in grades)
    labelled = stream(seed, "labels").permutation(len(better)) < LABELLED_SHARE * len(better)
    return np.where(labelled, np.where(better, better_quality, worse_quality), np.nan)


def overturned(ant_states):
    """[N] whether the torso's upward axis points below the horizon. Columns 1 to 4 are its quaternion."""
    return np.square(ant_states[:, 2:4]).sum(axis=1) > 0.5


def run(cell, _):
    """Methods share their seed, and so their demonstrations, their cloned start and their test episodes."""
    name, method, seed = cell["task"], cell["method"], cell["seed"]
    task, config = Task.named(f"{name}-v4"), config_of(method, cell["preset"], cell["changes"])
    dataset, better = mix_of(name, cell["mix"], seed)
    confidence = labels(name, cell["mix"], better, seed) if method == "2iwil" else None
    began, trainer, log = (
        time.process_time(),
        make_trainer(method, config, dataset, task, seed, None, confidence),
        [],
    )
    while trainer.steps < config.steps:
        log.append(trainer.advance())
    seconds, weights = time.process_time() - began, trainer.weights
    result = {
        "returns": returns(run_episodes(task, trainer.policy, EPISODES, seed)).round(1),
        "seconds": round(seconds),
    }
    if method != "bc":
        ended = np.array([[row["return"] if row["episodes"] else 0, row["episodes"]] for row in log])
        result["curve"] = [
            round(np.average(part[:, 0], weights=part[:, 1])) for part in np.array_split(ended, CURVE_POINTS)
        ]
        pairs = better.sum() * (~better).sum()
        result["auc"] = round(mannwhitneyu(weights[better], weights[~better]).statistic / pairs, 3)
        result["better_share"] = round(weights[better].sum() / weights.sum(), 3)
        if name == "Ant":
            fallen = overturned(dataset.states)
            result["overturned_steps"] = round(fallen.mean(), 3)
            result["overturned_weight"] = round(np.average(fallen, weights=weights), 3)
    return result


def result_of(*coordinates, **options):
    saved = saved_result(cell(*coordinates, **options), OUT)
    return saved and (saved.value or "failed")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, help="one-thread processes; all cores by default")
    parser.add_argument(
        "--only", default="", help='words that a cell must match, such as "Hopper wgail seed=0"'
    )
    parser.add_argument("--tables", action="store_true", help="run nothing")
    options = parser.parse_args()

    def chosen(cell):
        words = [cell["task"], *cell["mix"].split(), cell["method"], cell["preset"], f"seed={cell['seed']}"]
        ready = cell["mix"].startswith("authors") or demonstrators.measured(cell["task"])
        return ready and set(options.only.split()) <= set(words)

    if not options.tables:
        for result in run_grid(run, filter(chosen, cells()), OUT, workers=options.workers):
            if result.error:
                print(result.cell, result.error)
    imitation_tables.publish(result_of, SEEDS, STAGE_1, STAGE_2, AUTHORS, BETAS, CUT)


if __name__ == "__main__":
    main()
