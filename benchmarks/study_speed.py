"""The PMObstacle study against `imitation`'s BC, and Square rollouts against a plain robosuite loop.

python -m benchmarks.study_speed [--quick]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium
import numpy as np

from benchmarks.environments import interpreter, run_in
from benchmarks.tables import hardware, markdown, publish, save
from demoweigh.envs.noisy_rollouts import noisy_episodes
from demoweigh.envs.square import HORIZON
from demoweigh.envs.square_script import SquareScript
from demoweigh.envs.square_simulator import plain_square, seeded_reset
from demoweigh.envs.task import Task
from demoweigh.studies.grid import Cell, run_grid
from demoweigh.studies.study import Plan
from demoweigh.studies.study_file import read_study
from demoweigh.studies.workers import WORKER_ENVIRONMENT

CORES = os.cpu_count() or 1
MOVING = slice(0, 16)  # the joints of the arm, the fingers and the square nut

IMITATION = """
import sys, time, gymnasium, numpy as np, torch
from imitation.algorithms.bc import BC
from imitation.data.types import Transitions
from imitation.util.logger import configure
from stable_baselines3.common.policies import ActorCriticPolicy

torch.set_num_threads(1)
data, updates = np.load(sys.argv[1]), int(sys.argv[2])
states, count = data["states"], len(data["states"])
steps = Transitions(states, data["actions"], np.array([{}] * count), states, np.zeros(count, bool))
space = gymnasium.spaces.Box(-10, 10, (2,))
layers = {"pi": data["hidden"].tolist(), "vf": []}
policy = ActorCriticPolicy(space, space, lambda _: 1e-3, net_arch=layers, activation_fn=torch.nn.ReLU)
trainer = BC(
    observation_space=space, action_space=space, demonstrations=steps, policy=policy, device="cpu",
    batch_size=int(data["batch_size"]), rng=np.random.default_rng(0), custom_logger=configure(None, []),
)
trainer.train(n_batches=20, progress_bar=False)
started = time.perf_counter()
trainer.train(n_batches=updates, progress_bar=False)
print((time.perf_counter() - started) / updates)
"""


def pmobstacle(scratch: Path, quick: bool) -> dict[str, float]:
    """Ours is the whole command. `imitation` runs a sample of the updates, in one process on every core."""
    study = read_study("pmobstacle")
    learner, data = study.learner_for(1000), scratch / "demonstrations.npz"
    episodes = noisy_episodes(Task.named(study.task), None, 1000, system_noise=0.02)
    np.savez(
        data,
        states=episodes.states,
        actions=episodes.actions,
        hidden=learner.hidden,
        batch_size=learner.batch_size,
    )
    interpreter("imitation")
    arguments = "imitation", "-c", IMITATION, data, 100 if quick else 3000
    with ThreadPoolExecutor(CORES) as pool:
        runs = [pool.submit(run_in, *arguments, **WORKER_ENVIRONMENT) for _ in range(CORES)]
    rate = sum(1 / float(run.result().split()[-1]) for run in runs)

    command = [sys.executable, "-m", "demoweigh", "study", "pmobstacle", "--out", str(scratch / "study")]
    started = time.perf_counter()
    subprocess.run(command + ["--episodes=10", "--steps=1"] * quick, check=True, capture_output=True)
    updates = sum(cell["learner"]["updates"] for cell in Plan(study).cells() if "learner" in cell)
    return {"updates": updates, "ours": time.perf_counter() - started, "imitation": updates / rate}


def our_episode(square: gymnasium.Env, seed: int) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The script's actions, and the joint positions after each."""
    square.simulator.reset(seed)
    script, state, success, actions, joints = SquareScript(seed), square.observe(), False, [], []
    while not success and len(actions) < HORIZON:
        actions.append(script(state[None])[0].astype(np.float64))
        state, _, success, _, _ = square.step(actions[-1])
        joints.append(square.simulator.data.qpos[MOVING].copy())
    return actions, joints


def our_steps(cell: Cell, seed: int) -> int:
    return noisy_episodes(Task.named("Square-v0"), None, cell["episodes"], seed).steps


def square(scratch: Path, quick: bool) -> dict[str, float]:
    """The plain loop replays our actions, so only our side pays for the script. Episode 0 warms both up."""
    ours, plain = gymnasium.make("Square-v0").unwrapped, plain_square()
    laps = []
    for seed in range(2 if quick else 11):
        started = time.perf_counter()
        actions, joints = our_episode(ours, seed)
        between, theirs = time.perf_counter(), []
        seeded_reset(plain, seed)
        for action in actions:
            plain.step(action)
            theirs.append(plain.sim.data.qpos[MOVING].copy())
        laps.append(
            (
                len(actions),
                between - started,
                time.perf_counter() - between,
                np.abs(np.subtract(joints, theirs)).max(),
            )
        )
    steps, our_time, plain_time, _ = np.sum(laps[1:], axis=0)

    cells, started = (
        [{"core": core, "episodes": 1 if quick else 50} for core in range(CORES)],
        time.perf_counter(),
    )
    together = sum(result.value for result in run_grid(our_steps, cells, scratch / "square"))
    return {
        "plain": steps / plain_time,
        "one_core": steps / our_time,
        "all_cores": together / (time.perf_counter() - started),
        "episodes": len(laps),
        "largest_difference": max(lap[-1] for lap in laps),
    }


def table(study: dict[str, float], rollouts: dict[str, float]) -> str:
    rows = [
        [
            f"Tables 2 to 4 ({study['updates']:,} updates)",
            f"{study['ours']:.0f} s",
            f"{study['imitation']:.0f} s, `imitation` 1.0.1",
            f"{study['imitation'] / study['ours']:.1f}×",
        ]
    ]
    for name, key in (("one core", "one_core"), ("every core, with start-up", "all_cores")):
        rates = f"{rollouts[key]:.0f} steps/s", f"{rollouts['plain']:.0f} steps/s, plain robosuite"
        rows.append([f"Square rollouts, {name}", *rates, f"{rollouts[key] / rollouts['plain']:.1f}×"])
    return (
        f"{markdown(['Job', 'demoweigh', 'Peer', 'Speed-up'], rows)}\n\nMeasured on {hardware()}. Over "
        f"{rollouts['episodes']} whole Square episodes, no joint position differed from plain robosuite's by "
        f"more than {rollouts['largest_difference']:.0e}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="try the script on tiny jobs, and save nothing")
    quick = parser.parse_args().quick
    with tempfile.TemporaryDirectory() as scratch:
        results = {"study": pmobstacle(Path(scratch), quick), "rollouts": square(Path(scratch), quick)}
    print(table(**results))
    if not quick:
        save("study_speed", results | {"hardware": hardware()})
        publish("study-results.md", "study-speed", table(**results))


if __name__ == "__main__":
    main()
