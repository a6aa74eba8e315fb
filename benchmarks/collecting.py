"""Does following the advice beat collecting as many episodes at random? PMObstacle, in closed loop.

python -m benchmarks.collecting            # the reported seeds; saves and fills docs/collecting.md
python -m benchmarks.collecting --quick    # the seeds that settings were chosen on; saves nothing
"""

import argparse
from dataclasses import asdict

import numpy as np

from benchmarks import tables
from demoweigh import Dataset
from demoweigh.envs import pmobstacle
from demoweigh.envs.pmobstacle_script import PMObstacleScript
from demoweigh.envs.rollouts import run_episodes
from demoweigh.envs.task import Task
from demoweigh.learn.cloning import CloningConfig, clone
from demoweigh.learn.policy import Architecture
from demoweigh.numerics.intervals import mean_interval
from demoweigh.quality.advice import advise
from demoweigh.quality.metrics import measure

TUNING_SEEDS = range(60)
FIRST_REPORTED_SEED = 1000
FIRST_EPISODES = 8
ROUNDS = 3
EPISODES_A_ROUND = 2
EVALUATION_EPISODES = 400
SYSTEM_NOISE = 0.0
LEARNER = CloningConfig(Architecture(hidden=(64, 64)), steps=3000, batch_size=128, validation=0)
ANYWHERE = Task.named("PMObstacle-v0", starts="anywhere", system_noise=SYSTEM_NOISE)


def even_starts(rng, count):
    return pmobstacle.random_starts(rng, count)


def habitual_starts(rng, count):
    """An operator who favours one part of the table: the even starts, thinned by distance from a spot."""
    pool = even_starts(rng, 1000)
    liking = np.exp(-(pmobstacle.distance(pool, np.array([0.25, 0.25])) ** 2) / (2 * 0.3**2))
    return rng.choice(pool, count, replace=False, p=liking / liking.sum())


def advised_starts(rng, count, episodes):
    """A start within the ranges of each suggestion that the task allows. When they run out, even starts."""
    dataset = as_dataset(episodes)
    spare, starts = even_starts(rng, count), []
    for suggestion in advise(dataset, measure(dataset)).suggestions:
        if suggestion.kind == "start":
            possible = even_starts(rng, 20_000)
            for span in suggestion.where:
                values = possible[:, dataset.state.names.index(span.name)]
                possible = possible[(span.low <= values) & (values <= span.high)]
            starts += list(possible[:1])
    return np.array([*starts, *spare][:count])


def demonstrate(rng, starts):
    task = Task.named("PMObstacle-v0", starts=starts.tolist(), system_noise=SYSTEM_NOISE)
    seed = int(rng.integers(2**31))
    return list(run_episodes(task, PMObstacleScript(rng), len(starts), seed, purpose="collect"))


def as_dataset(episodes):
    return Dataset.from_arrays([e.states for e in episodes], [e.actions for e in episodes])


def success(episodes, seed):
    policy = clone(as_dataset(episodes), None, LEARNER, seed, ANYWHERE)
    return float(np.mean([e.success for e in run_episodes(ANYWHERE, policy, EVALUATION_EPISODES, seed)]))


def trial(first_starts, seed):
    """Every arm grows the same first episodes, and shares the learner's seed and the evaluation starts."""
    rng = np.random.default_rng([seed, 0])
    first = demonstrate(rng, first_starts(rng, FIRST_EPISODES))
    arms = {"advice": advised_starts, "evenly at random": lambda rng, count, _: even_starts(rng, count)}
    if first_starts is habitual_starts:
        arms["at random, as before"] = lambda rng, count, _: habitual_starts(rng, count)
    results = {}
    for arm, choose in arms.items():
        rng, episodes = np.random.default_rng([seed, 1]), list(first)
        for _ in range(ROUNDS):
            episodes += demonstrate(rng, choose(rng, EPISODES_A_ROUND, episodes))
        results[arm] = success(episodes, seed)
    return results


def table(results):
    def percent(samples, sign=""):
        return "{value:{s}.1f} ({low:{s}.1f} to {high:{s}.1f})".format(
            s=sign, **asdict(mean_interval(100 * samples))
        )

    rows = []
    for scenario, trials in results.items():
        rates = {arm: np.array([trial[arm] for trial in trials]) for arm in trials[0]}
        for arm, rate in rates.items():
            gain = rates["advice"] - rate
            record = f"{(gain > 0).sum()} / {(gain < 0).sum()}"
            rows.append(
                [
                    scenario,
                    arm,
                    percent(rate),
                    *([percent(gain, "+"), record] if arm != "advice" else ["", ""]),
                ]
            )
    header = [
        "First episodes start",
        "Further episodes",
        "Success, %",
        "Gain of the advice, points",
        "Seeds won / lost",
    ]
    return tables.markdown(header, rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--seeds", type=int, default=150, help="how many to report; each takes about 1.5 s")
    options = parser.parse_args()
    quick = options.quick
    seeds = TUNING_SEEDS if quick else range(FIRST_REPORTED_SEED, FIRST_REPORTED_SEED + options.seeds)
    scenarios = {"evenly": even_starts, "by habit": habitual_starts}
    results = {name: [trial(starts, seed) for seed in seeds] for name, starts in scenarios.items()}
    print(table(results))
    if not quick:
        tables.save("collecting", {"seeds": list(seeds), "success": results})
        source = f"Seeds {seeds[0]} to {seeds[-1]}, from `--seeds {len(seeds)}`."
        tables.publish("collecting.md", "collecting", f"{table(results)}\n\n{source}")


if __name__ == "__main__":
    main()
