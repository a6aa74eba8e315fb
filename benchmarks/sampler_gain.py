"""What does the weighted sampler gain over uniform draws? lerobot's ACT on PMObstacle, in closed loop.

python -m benchmarks.sampler_gain [--workers N]

Results are saved under a hash of their inputs, so a rerun trains only what is missing or has changed.
"""

import argparse
import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, repeat

import numpy as np

import demoweigh
from benchmarks import mixes, tables
from benchmarks.environments import SOURCE, interpreter, run_in
from demoweigh.api.trainers import frame_sampler
from demoweigh.numerics.intervals import mean_interval

WORK = tables.WORK / "sampler-gain"
WORKER = tables.ROOT / "benchmarks" / "act_worker.py"
SLOPPY = [name for name in mixes.SLOPPY if name.startswith("PMObstacle")]
CLEAN = "PMObstacle, clean"
SEEDS = range(8)
# Chosen with uniform draws on the clean set, at seed 100.
SETTINGS = {
    "updates": 1000,
    "batch": 64,
    "rate": 3e-3,
    "episodes": 500,
    "act": {
        "chunk_size": 4,
        "n_action_steps": 1,
        "dim_model": 32,
        "n_heads": 2,
        "dim_feedforward": 128,
        "n_encoder_layers": 1,
        "use_vae": False,
        "dropout": 0.0,
    },
}


def job(name, seed, arm, settings=SETTINGS):
    """The file that describes one training. Both arms share the data, the initial network and the trials."""
    mix = mixes.build(name, seed)
    dataset, shape = mix.dataset, (settings["updates"], settings["batch"])
    if arm == "weighted":
        weights = demoweigh.audit(dataset, ignore_outcomes=True).weights
    else:
        weights = demoweigh.Weights.of(dataset, np.ones(dataset.steps))
    sampler = frame_sampler(dataset, weights, chunk_size=settings["act"]["chunk_size"], seed=seed)
    batches = np.fromiter(chain.from_iterable(repeat(sampler)), np.int64, np.prod(shape)).reshape(shape)
    text = json.dumps({**settings, "seed": seed, "system_noise": mix.task.kwargs["system_noise"]})
    digest = hashlib.sha256((text + dataset.fingerprint).encode() + batches.tobytes()).hexdigest()
    WORK.mkdir(parents=True, exist_ok=True)
    np.savez(
        WORK / digest[:16],
        states=dataset.states.astype(np.float32),
        actions=dataset.actions.astype(np.float32),
        ends=dataset.offsets[1:][dataset.episode_of_step],
        batches=batches,
        settings=text,
    )
    return WORK / f"{digest[:16]}.npz"


def outcome(file):
    return json.loads(file.with_suffix(".json").read_text())


def complete(jobs, workers):
    pending = sorted({file for file in jobs if not file.with_suffix(".json").exists()})
    interpreter("lerobot")

    def work(share):
        run_in("lerobot", WORKER, *share, PYTHONPATH=SOURCE, OMP_NUM_THREADS="1")

    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(work, filter(None, (pending[i::workers] for i in range(workers)))))


def row(label, uniform, weighted):
    gain = mean_interval(np.subtract(weighted, uniform))
    rates = (f"{np.mean(arm):.1f}%" for arm in (uniform, weighted))
    return label, *rates, f"{gain.value:+.1f} ({gain.low:+.1f} to {gain.high:+.1f})"


def table(results):
    rows = [row(name.removeprefix("PMObstacle, ").capitalize(), **arms) for name, arms in results.items()]
    pooled = {arm: [rate for name in SLOPPY for rate in results[name][arm]] for arm in results[CLEAN]}
    rows.insert(len(SLOPPY), row("**All mixed sets**", **pooled))
    return tables.markdown(["Demonstrations", "Uniform", "Weighted", "Gain in points (95% interval)"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=2)
    workers = parser.parse_args().workers
    jobs = {
        name: {arm: [job(name, seed, arm) for seed in SEEDS] for arm in ("uniform", "weighted")}
        for name in [*SLOPPY, CLEAN]
    }
    complete([file for arms in jobs.values() for files in arms.values() for file in files], workers)
    results = {
        name: {arm: list(map(outcome, files)) for arm, files in arms.items()} for name, arms in jobs.items()
    }
    tables.save("sampler_gain", {"settings": SETTINGS, "seeds": list(SEEDS), "success": results})
    tables.publish("your-trainer.md", "sampler-gain", table(results))
    print(table(results))


if __name__ == "__main__":
    main()
