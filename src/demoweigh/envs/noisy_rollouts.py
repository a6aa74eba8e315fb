"""Episodes under system noise and policy noise, in each task's own units."""

from dataclasses import replace
from functools import partial

from demoweigh.data.dataset import Dataset
from demoweigh.envs.atari_scripts import PLAYERS
from demoweigh.envs.builtin import BUILT_IN
from demoweigh.envs.noise import PolicyNoise, SystemNoise, check_noise
from demoweigh.envs.rollouts import Actor, run_episodes
from demoweigh.envs.seeds import stream
from demoweigh.envs.task import Task
from demoweigh.errors import InputError


def scripted(task: Task, seed: int = 0, purpose: str = "collect", skill: str = "good") -> Actor:
    """A fresh scripted demonstrator for a built-in task or a game. Only games have more than one `skill`."""
    rng = stream(seed, f"{purpose} script")
    players = PLAYERS.get(task.spec.kwargs["game"]) if task.is_game else None
    if not players and task.spec.id not in BUILT_IN:
        raise InputError(
            f"{task.id} has no scripted demonstrator; only {', '.join(BUILT_IN)}, Pong and Breakout do. "
            "Name the folder of a trained policy instead."
        )
    if skill not in (skills := players or ["good"]):
        raise InputError(f"The script of {task.id} has no skill {skill}. Choose from {', '.join(skills)}.")
    if not players:
        return BUILT_IN[task.spec.id].script(rng)
    if task.kwargs["full_action_space"] or task.kwargs["frameskip"] != 4:
        raise InputError(f"The script of {task.id} needs frameskip=4 and full_action_space=false.")
    return partial(players[skill], rng=rng)


def noisy_episodes(
    task: Task,
    actor: Actor | None,
    episodes: int,
    seed: int = 0,
    *,
    system_noise: float = 0.0,
    policy_noise: float = 0.0,
    purpose: str = "collect",
    filmed: bool = False,
) -> Dataset:
    """`run_episodes` under noise. An `actor` of None is the task's scripted demonstrator."""
    check_noise("System noise", system_noise, task.action_space)
    check_noise("Policy noise", policy_noise, task.action_space)
    built_in, wrap = BUILT_IN.get(task.spec.id), None
    if actor is None:
        actor = scripted(task, seed, purpose)
    if policy_noise:
        unit = built_in.policy_noise_unit if built_in else 1.0
        actor = PolicyNoise(actor, policy_noise * unit, stream(seed, f"{purpose} policy noise"))
    if system_noise and built_in:
        task = replace(task, kwargs={**task.kwargs, "system_noise": system_noise})
    elif system_noise:
        wrap = partial(SystemNoise, level=system_noise, seed=stream(seed, f"{purpose} system noise"))
    copies = built_in.copies if built_in else None
    return run_episodes(task, actor, episodes, seed, purpose=purpose, copies=copies, wrap=wrap, filmed=filmed)
