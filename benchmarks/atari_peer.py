"""Times Stable-Baselines3's PPO for benchmarks/atari_speed.py. It runs in that package's own environment."""

import json
import os
import sys
import time

import ale_py  # noqa: F401 (registers the games)
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecFrameStack


def rate(job, vector):
    agent = job["agent"]
    rows = agent["copies"] * agent["length"]
    envs = make_atari_env(
        job["env"],
        agent["copies"],
        seed=0,
        env_kwargs={"frameskip": 1},  # its wrapper skips the frames
        wrapper_kwargs={"terminal_on_life_loss": False},
        vec_env_cls=vector,
        vec_env_kwargs={"start_method": "fork"} if vector is SubprocVecEnv else None,
    )
    learner = PPO(
        "CnnPolicy",
        VecFrameStack(envs, 4),
        n_steps=agent["length"],
        batch_size=rows // agent["minibatches"],
        n_epochs=agent["epochs"],
        clip_range=agent["clip"],
        learning_rate=agent["learning_rate"],
        ent_coef=agent["entropy"],
        device="cpu",
    )
    learner.learn(rows)
    began = time.perf_counter()
    learner.learn(job["rounds"] * rows, reset_num_timesteps=False)
    seconds = time.perf_counter() - began
    envs.close()
    return job["rounds"] * rows / seconds


if __name__ == "__main__":
    torch.set_num_threads(os.cpu_count())
    rates = {
        vector.__name__: rate(json.loads(sys.argv[1]), vector) for vector in (SubprocVecEnv, DummyVecEnv)
    }
    print("\n" + json.dumps(rates))
