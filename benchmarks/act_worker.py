"""Train lerobot's ACT on PMObstacle and try it. `benchmarks.sampler_gain` runs this in lerobot's environment.

Each argument is a job: an npz of the data, the frames of every batch, and the settings. The success rate is
written beside it.
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from lerobot.configs.types import FeatureType, PolicyFeature
from lerobot.policies.act.configuration_act import ACTConfig
from lerobot.policies.act.modeling_act import ACTPolicy

from demoweigh.atomic import staged_file
from demoweigh.envs.pmobstacle import HORIZON, PMObstacleVector

POSITION = "observation.environment_state"


def observed(positions):
    # ACT reads its device from the robot's state, which is also the position here.
    return {POSITION: positions, "observation.state": positions}


def train(states, actions, ends, batches, settings):
    """`ends` [N] is where each step's episode stops. Chunks are padded and masked as in lerobot's loader."""
    torch.manual_seed(settings["seed"])
    inputs = {POSITION: PolicyFeature(FeatureType.ENV, (2,))}
    outputs = {"action": PolicyFeature(FeatureType.ACTION, (2,))}
    policy = ACTPolicy(
        ACTConfig(input_features=inputs, output_features=outputs, device="cpu", **settings["act"])
    )
    optimiser = torch.optim.AdamW(policy.parameters(), settings["rate"], weight_decay=1e-4, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, settings["rate"], len(batches), pct_start=0.05)
    for frames in batches:
        steps, end = frames[:, None] + torch.arange(policy.config.chunk_size), ends[frames, None]
        chunk = {"action": actions[steps.minimum(end - 1)], "action_is_pad": steps >= end}
        optimiser.zero_grad()
        policy(observed(states[frames]) | chunk)[0].backward()
        optimiser.step()
        schedule.step()
    return policy


def success_rate(act, settings):
    """One episode in each copy of the task."""
    envs = PMObstacleVector(settings["episodes"], system_noise=settings["system_noise"])
    positions, _ = envs.reset(seed=settings["seed"])
    running, successes = np.ones(len(positions), dtype=bool), 0
    for _ in range(HORIZON):
        actions = np.zeros_like(positions)
        actions[running] = act(torch.from_numpy(positions[running]))
        positions, rewards, terminated, truncated, _ = envs.step(actions)
        successes += rewards[running].sum()
        running &= ~(terminated | truncated)
        if not running.any():
            break
    return 100 * successes / len(positions)


def run(job):
    arrays = dict(np.load(job))
    settings = json.loads(str(arrays.pop("settings")))
    states, actions, ends, batches = (
        torch.from_numpy(arrays[k]) for k in ("states", "actions", "ends", "batches")
    )
    (state_std, state_mean), (action_std, action_mean) = torch.std_mean(states, 0), torch.std_mean(actions, 0)
    policy = train(
        (states - state_mean) / state_std, (actions - action_mean) / action_std, ends, batches, settings
    )

    def act(positions):
        chunk = policy.predict_action_chunk(observed((positions - state_mean) / state_std))
        return (chunk[:, 0] * action_std + action_mean).numpy()

    result = success_rate(act, settings)
    with staged_file(job.with_suffix(".json")) as draft:
        draft.write_text(json.dumps(result))


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        run(Path(argument))
