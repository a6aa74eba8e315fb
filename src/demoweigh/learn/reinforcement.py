"""Learning by acting: what PPO on the task's reward and adversarial imitation share, and the former."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import jax
import numpy as np

from demoweigh.envs.seeds import stream
from demoweigh.envs.simulator import Simulator
from demoweigh.envs.task import Task
from demoweigh.learn.agent import Agent, AgentConfig, improve
from demoweigh.learn.critic import Moments
from demoweigh.learn.experience import Experience, Scoreboard, flat, gather
from demoweigh.learn.networks import Array, Scale
from demoweigh.learn.policy import Architecture, Policy
from demoweigh.learn.screens import screen_scale

ACTING_ARCHITECTURE = Architecture(hidden=(64, 64), activation="tanh", head="gaussian")
FIRST_SPREAD = 0.6  # of half the action's range


class Acting:
    """Training in progress: call `advance` until `steps` reaches the config's.

    `state` holds all that has been learned. A trainer given a saved state carries on with fresh episodes.
    """

    state: Any

    def __init__(self, task: Task, agent_config: AgentConfig, seed: int) -> None:
        self._task, self._agent_config, self._seed = task, agent_config, seed
        self._scoreboard = Scoreboard(agent_config.copies)

    @property
    def steps(self) -> int:
        return int(self.state.steps)

    @property
    def policy(self) -> Policy:
        return self.state.agent.policy.on_host()

    @cached_property
    def _simulator(self) -> Simulator:
        return Simulator(self._task, self._agent_config.copies, stream(self._seed, "train", self.steps))

    def _act(self) -> tuple[Experience, np.ndarray, np.random.Generator]:
        rng = stream(self._seed, "round", self.steps)
        return *gather(self._simulator, self.policy, self._agent_config.length, rng), rng


@dataclass(frozen=True)
class ReinforcementConfig:
    """`steps` counts the task's steps."""

    steps: int = 1_000_000
    architecture: Architecture = ACTING_ARCHITECTURE
    agent: AgentConfig = field(default_factory=lambda: AgentConfig(epochs=10))


class ReinforcementState(NamedTuple):
    agent: Agent
    seen: Moments
    steps: Array


class Reinforcement(Acting):
    """Learns from the task's own reward, to make demonstrators. Of a game's points it uses only the sign."""

    def __init__(self, task: Task, config: ReinforcementConfig, seed: int = 0) -> None:
        super().__init__(task, config.agent, seed)
        self.config, rng = config, stream(seed, "policy")
        scales = screen_scale() if task.is_game else Scale.identity(task.state_dim), _action_scale(task)
        policy = Policy.create(config.architecture, *scales, task.bounds, task.discrete, rng)
        agent = Agent.create(policy, config.agent, rng)
        self.state = ReinforcementState(agent, Moments.empty(task.state_dim), np.array(0))

    def advance(self) -> dict[str, float]:
        experience, rewards, rng = self._act()
        progress = self.steps / self.config.steps
        paid, seen = np.sign(rewards) if self._task.is_game else rewards, self.state.seen
        agent, metrics = improve(self.state.agent, experience, paid, self.config.agent, progress, rng)
        if not self._task.is_game:
            agent, seen = _rescaled(agent, seen, experience)
        self.state = ReinforcementState(agent, seen, np.array(self.steps + int(experience.real.sum())))
        return self._scoreboard.record(experience, rewards) | {k: float(v) for k, v in metrics.items()}


@jax.jit
def _rescaled(agent: Agent, seen: Moments, experience: Experience) -> tuple[Agent, Moments]:
    """The scale changes between rounds, never between acting and learning."""
    seen = seen.including(flat(experience.states[:-1]), flat(experience.real))
    return agent._replace(policy=replace(agent.policy, state_scale=seen.scale)), seen


def _action_scale(task: Task) -> Scale:
    bounded = np.isfinite(task.bounds).all(axis=0) & (task.bounds[0] < task.bounds[1])
    low, high = np.where(bounded, task.bounds[0], -1.0), np.where(bounded, task.bounds[1], 1.0)
    return Scale.of((low + high) / 2, FIRST_SPREAD * (high - low) / 2)
