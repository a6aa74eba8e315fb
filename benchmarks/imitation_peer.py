"""Times `imitation` 1.0.1 for benchmarks/training_speed.py. It runs in that package's own environment."""

import json
import os
import sys
import time

import numpy as np
import torch
from imitation.algorithms.adversarial.gail import GAIL
from imitation.algorithms.bc import BC
from imitation.data.types import Transitions
from imitation.rewards.reward_nets import BasicRewardNet
from imitation.util.logger import configure
from imitation.util.networks import RunningNorm
from imitation.util.util import make_vec_env
from stable_baselines3 import PPO


def trainers(job, config):
    """BC and GAIL on one policy, with the networks, batches and epochs of `config`."""
    agent, discriminator, rng = config["agent"], config["discriminator"], np.random.default_rng(0)
    data, logger, rows = np.load(job["data"]), configure(None, []), agent["copies"] * agent["length"]
    states, count = data["states"], len(data["states"])
    steps = Transitions(states, data["actions"], np.array([{}] * count), states, np.zeros(count, bool))
    envs = make_vec_env(job["env"], rng=rng, n_envs=agent["copies"])
    spaces = {"observation_space": envs.observation_space, "action_space": envs.action_space}
    layers = {"pi": config["start"]["architecture"]["hidden"], "vf": agent["critic_hidden"]}
    learner = PPO(
        "MlpPolicy",
        envs,
        n_steps=agent["length"],
        batch_size=rows // agent["minibatches"],
        n_epochs=agent["epochs"],
        policy_kwargs={"net_arch": layers},
        seed=0,
        device="cpu",
    )
    shared = {"demonstrations": steps, "custom_logger": logger}
    cloning = BC(**spaces, **shared, policy=learner.policy, batch_size=config["start"]["batch_size"], rng=rng)
    network = BasicRewardNet(
        **spaces,
        hid_sizes=discriminator["hidden"],
        activation=torch.nn.Tanh,
        normalize_input_layer=RunningNorm,
    )
    gail = GAIL(
        **shared,
        demo_batch_size=rows // discriminator["minibatches"],
        n_disc_updates_per_round=discriminator["epochs"] * discriminator["minibatches"],
        venv=envs,
        gen_algo=learner,
        reward_net=network,
        allow_variable_horizon=True,
    )
    return cloning, gail, rows


def best_rate(work, amount):
    """The faster of one torch thread and one for each core. Torch is left at that number."""
    rates = {}
    for threads in {1, os.cpu_count()}:
        torch.set_num_threads(threads)
        began = time.perf_counter()
        work(amount)
        rates[threads] = amount / (time.perf_counter() - began)
    torch.set_num_threads(max(rates, key=rates.get))
    return max(rates.values())


def time_to_return(job, config):
    began = time.perf_counter()
    cloning, gail, rows = trainers(job, config)
    cloning.train(n_batches=config["start"]["steps"], progress_bar=False)
    score = None
    while (seconds := time.perf_counter() - began) < job["patience"] and (score or -np.inf) < job["target"]:
        gail.train(rows)
        latest = list(gail.gen_algo.ep_info_buffer)[-config["agent"]["copies"] :]
        score = float(np.mean([episode["r"] for episode in latest])) if latest else None
    return {"seconds": seconds, "return": score}


def main(job):
    cloning, gail, rows = trainers(job, job["config"])
    cloning.train(n_batches=10, progress_bar=False)
    gail.train(rows)
    results = {
        "bc": best_rate(lambda updates: cloning.train(n_batches=updates, progress_bar=False), job["updates"]),
        "gail": best_rate(gail.train, job["rounds"] * rows),
    }
    if job["target"]:
        results["race"] = time_to_return(job, job["config"])
    print("\n" + json.dumps(results))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
