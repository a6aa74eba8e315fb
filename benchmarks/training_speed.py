"""GAIL and BC against `imitation` 1.0.1 at equal networks, batches and epochs, and the bare simulator.

python -m benchmarks.training_speed [--quick]
"""

import argparse
import json
import tempfile
import time
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from benchmarks import demonstrators, tables
from benchmarks.environments import run_in
from demoweigh.envs.pool import make_pool
from demoweigh.envs.rollouts import returns
from demoweigh.envs.simulator import simulator_threads
from demoweigh.envs.task import Task
from demoweigh.learn.adversarial import Adversarial
from demoweigh.learn.cloning import clone
from demoweigh.learn.settings import configured

CONFIG = configured("gail")
FULL = {"rounds": 15, "updates": 200, "patience": 45}
QUICK = {"rounds": 1, "updates": 10, "patience": 1}
OUR_SHARE = 8  # we run this many times the peer's work, to be timed over as long


def rate(work):
    began = time.perf_counter()
    return work() / (time.perf_counter() - began)


def race(dataset, task, target, patience):
    """From nothing: cloning, compiling and training, until a round's episodes reach `target` on average."""
    began, score = time.perf_counter(), None
    training = Adversarial(dataset, task, CONFIG, learn_weights=True)
    while (seconds := time.perf_counter() - began) < patience and (score or -np.inf) < target:
        metrics = training.advance()
        score = metrics["return"] if metrics["episodes"] else score
    return {"seconds": seconds, "return": score}


def gail_and_simulator(dataset, task, rounds):
    """After each round the simulator alone replays the very actions that it sent, from the same seeds."""
    training, sent = Adversarial(dataset, task, CONFIG), []
    envs = training._simulator._envs
    step = envs.step
    envs.step = lambda actions: sent.append(actions) or step(actions)
    bare = make_pool(task.spec, envs.config["env_seed"], simulator_threads())
    bare.reset()

    def lap():
        before, began = training.steps, time.perf_counter()
        training.advance()
        between = time.perf_counter()
        for actions in sent:
            bare.step(actions)
        sent.clear()
        return training.steps - before, between - began, time.perf_counter() - between

    lap()
    steps, ours, alone = np.sum([lap() for _ in range(rounds)], axis=0)
    return steps / ours, steps / alone


def measure(name, sizes, scratch):
    task, dataset = Task.named(f"{name}-v4"), demonstrators.mix(name, demonstrators.STAGES[2])
    target = float(returns(dataset).mean()) if name == "HalfCheetah" else None
    ours = {"race": race(dataset, task, target, sizes["patience"])} if target else {}
    ours["gail"], simulator = gail_and_simulator(dataset, task, OUR_SHARE * sizes["rounds"])
    cloning = replace(CONFIG.start, steps=50 * sizes["updates"])
    ours["bc"] = rate(lambda: clone(dataset, None, cloning, task=task) and cloning.steps)

    np.savez(
        scratch / "demonstrations.npz", states=dataset.states, actions=dataset.actions.astype(np.float32)
    )
    config = CONFIG if sizes is FULL else replace(CONFIG, start=replace(CONFIG.start, steps=10))
    job = {
        "env": task.id,
        "data": str(scratch / "demonstrations.npz"),
        "config": asdict(config),
        "target": target,
    }
    printed = run_in("imitation", Path(__file__).with_name("imitation_peer.py"), json.dumps(job | sizes))
    return {
        "ours": ours,
        "imitation": json.loads(printed.splitlines()[-1]),
        "simulator": simulator,
        "target": target,
    }


def table(results):
    rows = []
    for name, found in results.items():
        for key, unit in (("gail", "GAIL steps/s"), ("bc", "BC updates/s")):
            ours, peer = found["ours"][key], found["imitation"][key]
            alone = (
                f"{found['simulator']:,.0f} (we reach {ours / found['simulator']:.0%})"
                if key == "gail"
                else "–"
            )
            rows.append([f"{name}, {unit}", f"{ours:,.0f}", f"{peer:,.0f}", f"{ours / peer:.1f}×", alone])
    cheetah = results["HalfCheetah"]

    def outcome(raced):
        if (raced["return"] or -np.inf) >= cheetah["target"]:
            return f"{raced['seconds']:.0f} s"
        score = "no episode finished" if raced["return"] is None else f"at {raced['return']:,.0f}"
        return f"stopped after {raced['seconds']:.0f} s, {score}"

    times = [outcome(cheetah[side]["race"]) for side in ("ours", "imitation")]
    rows.append([f"HalfCheetah, time to a return of {cheetah['target']:,.0f}", *times, "–", "–"])
    header = ["Job", "demoweigh", "`imitation` 1.0.1", "Speed-up", "Simulator alone"]
    return f"{tables.markdown(header, rows)}\n\nMeasured on {tables.hardware()}."


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="try the script on tiny jobs, and save nothing")
    quick = parser.parse_args().quick
    with tempfile.TemporaryDirectory() as scratch:
        results = {
            name: measure(name, QUICK if quick else FULL, Path(scratch)) for name in ("HalfCheetah", "Hopper")
        }
    print(table(results))
    if not quick:
        tables.save("training_speed", results | {"hardware": tables.hardware()})
        tables.publish("training-results.md", "training-speed", table(results))


if __name__ == "__main__":
    main()
