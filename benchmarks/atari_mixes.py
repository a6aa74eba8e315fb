"""Even mixes of good and poor scripted play. The games are recorded once, under benchmarks/work/atari."""

from dataclasses import replace

import numpy as np

import demoweigh
from benchmarks.tables import WORK
from demoweigh.envs.atari_scripts import PLAYERS
from demoweigh.studies.grid import seed_of

STEPS_EACH = 50_000
GAMES_RECORDED = {  # enough to hold STEPS_EACH
    "Pong": {"good": 4, "slips": 8, "weak": 8},
    "Breakout": {"good": 32, "slips": 40, "weak": 40},
}


def task_id(game):
    return f"ALE/{game}-v5"


def player(game, skill):
    """A digest of the script's settings, so that a changed script makes old recordings and results stale."""
    return seed_of(repr(PLAYERS[game.lower()][skill]))


def recording(game, skill, seed):
    folder = WORK / "atari" / f"{game}-{skill}-{seed}-{player(game, skill)}"
    if not folder.exists():
        games, own_seed = GAMES_RECORDED[game][skill], seed_of([seed, skill])
        demoweigh.collect(task_id(game), episodes=games, seed=own_seed, skill=skill, out=folder)
    return demoweigh.load(folder)


def mix(game, poor, seed):
    """Equally many steps of good and poor play, the last games cut short, and [N] whether each is good."""
    sides = {skill: recording(game, skill, seed) for skill in ("good", poor)}
    each, episodes = min(STEPS_EACH, *(side.steps for side in sides.values())), []
    for skill, side in sides.items():
        for episode, start in zip(side, side.offsets, strict=False):
            if start < each:
                episodes.append(first_steps(episode, each - start).renamed(f"{skill}-{episode.id}"))
    return replace(sides["good"], episodes=tuple(episodes)), np.arange(2 * each) < each


def first_steps(episode, count):
    if count >= len(episode):
        return episode
    columns = {name: getattr(episode, name)[:count] for name in ("states", "actions", "rewards")}
    return replace(episode, **columns, ending="truncated")
