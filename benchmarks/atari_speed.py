"""PPO from pixels against Stable-Baselines3, at the same network, batch and epochs, and the bare emulator.

python -m benchmarks.atari_speed [--rounds N]
"""

import argparse
import json
import time
from dataclasses import asdict
from pathlib import Path

import numpy as np

from benchmarks import tables
from benchmarks.atari_mixes import GAMES_RECORDED, task_id
from benchmarks.environments import run_in
from demoweigh.envs.simulator import Simulator
from demoweigh.envs.task import Task
from demoweigh.learn.reinforcement import Reinforcement
from demoweigh.learn.settings import configured

CONFIG = configured("ppo", "paper", game=True)


def rate(work, repeats, steps_each):
    work()
    began = time.perf_counter()
    for _ in range(repeats):
        work()
    return repeats * steps_each / (time.perf_counter() - began)


def measure(game, rounds):
    task, agent, rng = Task.named(task_id(game)), CONFIG.agent, np.random.default_rng(0)
    simulator, choices = Simulator(task, agent.copies, rng), task.action_space.n
    job = {"env": task.id, "agent": asdict(agent), "rounds": rounds}
    printed = run_in("stable-baselines3", Path(__file__).with_name("atari_peer.py"), json.dumps(job))
    return {
        "ours": rate(Reinforcement(task, CONFIG).advance, 2 * rounds, agent.copies * agent.length),
        "peer": json.loads(printed.splitlines()[-1]),
        "emulator": rate(
            lambda: simulator.step(rng.integers(choices, size=(agent.copies, 1))), 500, agent.copies
        ),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=4)
    results = {game: measure(game, parser.parse_args().rounds) for game in GAMES_RECORDED}
    rows = []
    for game, found in results.items():
        ours, peer = found["ours"], max(found["peer"].values())
        rows.append(
            [game, f"{ours:,.0f}", f"{peer:,.0f}", f"{ours / peer:.1f}×", f"{found['emulator']:,.0f}"]
        )
    header = ["Steps a second", "demoweigh", "Stable-Baselines3 2.9.2", "Speed-up", "Emulator alone"]
    table = f"{tables.markdown(header, rows)}\n\nMeasured on {tables.hardware()}."
    print(table)
    tables.save("atari_speed", results | {"hardware": tables.hardware()})
    tables.publish("atari-results.md", "speed", table)


if __name__ == "__main__":
    main()
