"""The named settings of each method, for tasks with vector observations and for games."""

from collections.abc import Mapping
from dataclasses import replace

from demoweigh.learn.adversarial import AdversarialConfig, DiscriminatorConfig
from demoweigh.learn.agent import AgentConfig
from demoweigh.learn.cloning import CloningConfig
from demoweigh.learn.policy import Architecture
from demoweigh.learn.reinforcement import ReinforcementConfig
from demoweigh.learn.weighting import WeightingConfig

Config = CloningConfig | AdversarialConfig | ReinforcementConfig

_PAPER_NETWORK = Architecture((100, 100), "tanh", "gaussian", spread_from_state=True)
_PAPER_AGENT = AgentConfig(
    "trpo",
    copies=10,
    length=500,
    discount=0.995,
    trace_decay=0.97,
    divergence=0.01,
    anneal=False,
    minibatches=20,
    critic_hidden=(100, 100),
    critic_rate=3e-4,
)
_ADVERSARIAL = {
    "default": AdversarialConfig(),
    "paper": AdversarialConfig(
        steps=5000 * 5000,
        start=CloningConfig(_PAPER_NETWORK, steps=0, validation=0.0),
        agent=_PAPER_AGENT,
        discriminator=DiscriminatorConfig((100, 100), minibatches=1, learning_rate=1e-3, smoothness=0.0),
        weighting=WeightingConfig(beta=1.0, times=8, until=0.08, window=1, normalise=False),
        anchor=0.0,
        endings="avoid",
    ),
}
PRESETS: dict[str, Mapping[str, Config]] = {
    "bc": {"default": CloningConfig()},
    "gail": _ADVERSARIAL,
    "wgail": _ADVERSARIAL,
    "2iwil": _ADVERSARIAL,
    "ppo": {
        "default": ReinforcementConfig(),
        "paper": ReinforcementConfig(architecture=_PAPER_NETWORK, agent=_PAPER_AGENT),
    },
}

_DQN = Architecture((512,), "relu", "categorical", channels=(32, 64, 64))
_PAPER_DQN = replace(_DQN, normalise=False)
_GAME_CLONING = CloningConfig(
    _DQN, steps=6000, batch_size=128, learning_rate=1e-3, weight_decay=0.3, jitter=1
)
_PAPER_GAME_AGENT = AgentConfig(
    copies=8,
    length=128,
    epochs=4,
    minibatches=4,
    divergence=0.0,
    anneal=False,
    clip=0.1,
    learning_rate=2.5e-4,
    critic_hidden=(),
    critic_rate=2.5e-4,
    entropy=0.01,
    critic_pull=0.5,
)
_GAME_DISCRIMINATOR = DiscriminatorConfig((64,), minibatches=8, smoothness=0.0, channels=(8, 16, 16))
_GAME_ADVERSARIAL = {
    "default": AdversarialConfig(
        steps=200_000,
        start=replace(_GAME_CLONING, validation=0.0),
        agent=AgentConfig(
            copies=16, length=64, epochs=1, divergence=0.005, clip=0.1, learning_rate=3e-5, critic_hidden=()
        ),
        discriminator=replace(_GAME_DISCRIMINATOR, motion_only=True),
        weighting=WeightingConfig(beta=2.0, times=1, window=101),
        anchor=4.0,
        lasting=True,
        endings="avoid",
    ),
    "paper": AdversarialConfig(
        steps=10_000_000,
        start=CloningConfig(_PAPER_DQN, steps=0, validation=0.0),
        agent=_PAPER_GAME_AGENT,
        discriminator=_GAME_DISCRIMINATOR,
        weighting=WeightingConfig(beta=2.0, times=8, until=0.08, window=1, normalise=False),
        anchor=0.0,
        endings="avoid",
    ),
}
GAME_PRESETS: dict[str, Mapping[str, Config]] = {
    "bc": {"default": _GAME_CLONING},
    "gail": _GAME_ADVERSARIAL,
    "wgail": _GAME_ADVERSARIAL,
    "2iwil": _GAME_ADVERSARIAL,
    "ppo": dict.fromkeys(("default", "paper"), ReinforcementConfig(1_000_000, _PAPER_DQN, _PAPER_GAME_AGENT)),
}
