"""A noise study, and the grid of cells that it stands for."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from demoweigh.studies.grid import Cell
from demoweigh.studies.learners import Learner, named_learner

Kind = Literal["system", "policy", "both"]


class Recipe(NamedTuple):
    """How one training set is collected."""

    episodes: int
    system_noise: float
    policy_noise: float


@dataclass(frozen=True)
class Study:
    """The fields but `name` and `folder` are the keys of a study file; docs/studies.md describes them.

    `folder` is where the demonstrator and the task's module are looked for.
    """

    task: str
    episodes: tuple[int, ...]
    test_noise: tuple[float, ...]
    system_noise: tuple[float, ...] = ()
    policy_noise: tuple[float, ...] = ()
    background_system_noise: float | None = None
    demonstrator: str = "scripted"
    seeds: tuple[int, ...] = (0, 1, 2)
    evaluation_episodes: int = 100
    successful_only: bool = False
    epsilon: float = 0.2
    learner: str = "default"
    training: Mapping[str, Any] = field(default_factory=dict)
    task_options: Mapping[str, Any] = field(default_factory=dict)
    name: str = "study"
    folder: Path = Path()

    def sweeps(self) -> list[tuple[Kind, list[Recipe]]]:
        """The rows of each table, smallest sets first."""
        noises: dict[Kind, list[tuple[float, float]]] = {
            "system": [(level, 0.0) for level in self.system_noise],
            "policy": [(0.0, level) for level in self.policy_noise],
        }
        if self.background_system_noise is not None:
            noises["both"] = [(self.background_system_noise, level) for level in self.policy_noise]
        return [
            (kind, [Recipe(episodes, *pair) for pair in pairs])
            for episodes in self.episodes
            for kind, pairs in noises.items()
            if pairs
        ]

    def learner_for(self, episodes: int) -> Learner:
        return replace(named_learner(self.learner, self.task.rpartition(":")[2], episodes), **self.training)


@dataclass(frozen=True)
class Plan:
    """The cells of a study. `source_hash` tells a changed task or demonstrator from the one before."""

    study: Study
    source_hash: str = ""

    def cell(self, recipe: Recipe | None, seed: int) -> Cell:
        """Without a recipe, the cell that evaluates the demonstrator itself."""
        study = self.study
        shared = {
            "task": study.task,
            "task_options": dict(study.task_options),
            "demonstrator": [study.demonstrator, self.source_hash],
            "test_noise": list(study.test_noise),
            "evaluation_episodes": study.evaluation_episodes,
            "seed": seed,
        }
        if recipe is None:
            return shared
        learner = study.learner_for(recipe.episodes)
        training = {"learner": asdict(learner) | {"hidden": list(learner.hidden)}, "epsilon": study.epsilon}
        return shared | recipe._asdict() | training | {"successful_only": study.successful_only}

    def cells(self) -> list[Cell]:
        """In an order that completes one table after another, with the demonstrator after the first."""
        first, *others = (recipes for _, recipes in self.study.sweeps())
        groups: list[Any] = [first, [None], *others]
        return [self.cell(recipe, seed) for group in groups for seed in self.study.seeds for recipe in group]
