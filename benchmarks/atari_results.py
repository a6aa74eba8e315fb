"""BC, GAIL and WGAIL from pixels, on even mixes of good and poor scripted play.

    python -m benchmarks.atari_results [--workers N] [--tables]

Each seed of each mix is saved as it finishes, and a rerun carries on with the rest. The whole grid takes
about 2.3 core-hours. `--tables` only rewrites docs/atari-results.md.
"""

import argparse
import resource
import time
from functools import partial

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks import tables
from benchmarks.atari_mixes import STEPS_EACH, mix, player, recording, task_id
from demoweigh.envs.rollouts import returns, run_episodes
from demoweigh.envs.seeds import stream
from demoweigh.envs.task import Task
from demoweigh.learn.adversarial import Adversarial
from demoweigh.learn.cloning import clone
from demoweigh.learn.settings import configured
from demoweigh.studies.grid import run_grid, saved_result, seed_of

OUT, PAGE = tables.RESULTS / "atari", "atari-results.md"
CONFIG = configured("wgail", game=True)
SEEDS = (2, 3)
TEST_GAMES = {"Pong": 4, "Breakout": 32}
MIXES = [(game, poor) for poor in ("slips", "weak") for game in TEST_GAMES]


def cell(game, poor, seed):
    """`settings` is a digest, so a changed default or script makes the old results stale."""
    settings = [
        tables.settings_in_use(CONFIG),
        STEPS_EACH,
        player(game, "good"),
        player(game, poor),
        TEST_GAMES[game],
    ]
    return {"game": game, "poor": poor, "seed": seed, "settings": [seed_of(settings)]}


def run(cell, _):
    """The methods share their demonstrations and their test games. BC is the start of the other two."""
    game, poor, seed = cell["game"], cell["poor"], cell["seed"]
    task, (dataset, good), rng = Task.named(task_id(game)), mix(game, poor, seed), stream(seed, "random play")

    def scores(actor):
        return returns(run_episodes(task, actor, TEST_GAMES[game], seed))

    result = {
        "good": returns(recording(game, "good", seed)),
        "poor": returns(recording(game, poor, seed)),
        "random": scores(lambda states: rng.integers(task.action_space.n, size=len(states))),
        "steps": dataset.steps,
    }
    began = time.process_time()
    start = clone(dataset, None, CONFIG.start, seed, task)
    result |= {"bc_seconds": round(time.process_time() - began), "bc": scores(start)}
    for method in ("gail", "wgail"):
        began = time.process_time()
        trainer = Adversarial(dataset, task, CONFIG, seed, learn_weights=method == "wgail", start=start)
        while trainer.steps < CONFIG.steps:
            trainer.advance()
        result |= {f"{method}_seconds": round(time.process_time() - began), method: scores(trainer.policy)}
        weights = trainer.weights
        del trainer  # with its copy of the frames
    return result | {
        "auroc": round(roc_auc_score(good, weights), 3),
        "good_share": round(weights[good].sum() / weights.sum(), 3),
        "peak_megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }


def by_seed(place, *keys):
    """For each finished seed, the mean of the keys' means."""
    saved = (saved_result(cell(*place, seed), OUT) for seed in SEEDS)
    return [np.mean([np.mean(r.value[key]) for key in keys]) for r in saved if r and not r.error]


def text(place, *keys, form=".1f", seeds=True):
    if not (values := by_seed(place, *keys)):
        return "not yet run"
    each = ", ".join(f"{value:{form}}" for value in values)
    return f"{np.mean(values):{form}}" + f" ({each})" * seeds


def publish():
    players, learners, weights, costs = [], [], [], []
    for place in sorted(MIXES, key=lambda place: place[0] != "Pong"):
        name, of = ", ".join(place), partial(text, place)
        random, poor, good = (np.mean(by_seed(place, key) or np.nan) for key in ("random", "poor", "good"))
        way = f"{(poor - random) / (good - random):.0%}"
        players.append([name, *(of(key, seeds=False) for key in ("random", "poor", "good")), way])
        learners.append([name, of("good", "poor"), of("bc"), of("gail"), of("wgail")])
        weights.append([name, of("auroc", form=".2f"), of("good_share", form=".0%", seeds=False)])
        spent = ("steps", "bc_seconds", "gail_seconds", "wgail_seconds", "peak_megabytes")
        costs.append([name, *(of(key, form=",.0f", seeds=False) for key in spent)])
    for marker, header, rows in (
        ("players", ["Mix", "Random", "Poor", "Good", "Poor's way from random to good"], players),
        ("learners", ["Mix", "Its mean score", "BC", "GAIL", "WGAIL"], learners),
        ("weights", ["Mix", "AUROC of WGAIL's weights", "Good play's share of the weight"], weights),
        ("costs", ["Mix", "Its steps", "BC, s", "GAIL, s", "WGAIL, s", "Peak, MB"], costs),
    ):
        tables.publish(PAGE, marker, tables.markdown(header, rows))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, help="one-thread processes; all cores by default")
    parser.add_argument("--tables", action="store_true", help="run nothing")
    options = parser.parse_args()
    if not options.tables:
        cells = [cell(*place, seed) for seed in SEEDS for place in MIXES]
        for result in run_grid(run, cells, OUT, workers=options.workers):
            if result.error:
                print(result.cell, result.error)
    publish()


if __name__ == "__main__":
    main()
