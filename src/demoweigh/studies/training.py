"""Behaviour cloning as a study's `Learner` describes it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from demoweigh.data.dataset import Dataset
from demoweigh.data.episode import Episode
from demoweigh.envs.rollouts import Actor
from demoweigh.envs.seeds import stream
from demoweigh.envs.task import Task
from demoweigh.errors import InputError
from demoweigh.learn.cloning import Cloning, CloningConfig
from demoweigh.learn.networks import Scale
from demoweigh.learn.policy import Architecture, Policy
from demoweigh.studies.learners import Learner

JITTERED_STEPS = 500_000


def checkpoints(task: Task, demonstrations: Dataset, learner: Learner, seed: int) -> Iterator[Actor]:
    """The policy at evenly spaced points of its training, the last being the end."""
    floored = _floored_scale(demonstrations, learner)
    inputs = floored if learner.least_spread else Scale.identity(task.state_dim)
    if learner.jitter:
        demonstrations = _jittered(demonstrations, learner.jitter * floored.spread, stream(seed, "jitter"))
    episodes = tuple(replace(episode, states=inputs.apply(episode.states)) for episode in demonstrations)
    cloning, passed = (
        Cloning(replace(demonstrations, episodes=episodes), None, _config(learner), seed, task),
        0,
    )
    while cloning.steps < learner.updates:
        if not np.isfinite(cloning.advance()["loss"]):
            raise InputError("Training diverged. Lower training.learning_rate.")
        if (due := cloning.steps * learner.checkpoints // learner.updates) > passed:
            passed = due
            yield _behind(inputs, cloning.policy)


def _config(learner: Learner) -> CloningConfig:
    normalise = learner.scaled and not learner.least_spread
    return CloningConfig(
        Architecture(tuple(learner.hidden), "relu", "mse", squash=learner.squash, normalise=normalise),
        steps=learner.updates,
        batch_size=learner.batch_size,
        learning_rate=learner.learning_rate,
        cosine_decay=learner.cosine_decay,
        validation=learner.validation,
    )


def _floored_scale(demonstrations: Dataset, learner: Learner) -> Scale:
    scale = Scale.fit(demonstrations.states)
    return Scale.of(scale.centre, np.maximum(scale.spread, learner.least_spread))


def _jittered(demonstrations: Dataset, spread: np.ndarray, rng: np.random.Generator) -> Dataset:
    """Each episode's steps many times over, with fresh noise on the states each time."""
    copies = max(1, JITTERED_STEPS // demonstrations.steps), 1

    def jitter(episode: Episode) -> Episode:
        states = np.tile(episode.states, copies)
        noise = spread * rng.standard_normal(states.shape, dtype=np.float32)
        return Episode(episode.id, states + noise, np.tile(episode.actions, copies))

    return replace(demonstrations, episodes=tuple(map(jitter, demonstrations)))


def _behind(inputs: Scale, policy: Policy) -> Actor:
    return lambda states: policy(inputs.apply(states))
