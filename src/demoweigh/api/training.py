"""Training policies, and running them."""

import hashlib
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from demoweigh.api.loading import Data, load
from demoweigh.api.matching import GivenWeights, matched
from demoweigh.atomic import refuse_overlap, refuse_unwritable
from demoweigh.data.dataset import Dataset
from demoweigh.data.labels import read_labels
from demoweigh.data.places import Place, expanded
from demoweigh.envs.atari import names_a_game
from demoweigh.envs.noisy_rollouts import noisy_episodes, scripted
from demoweigh.envs.rollouts import Actor, returns
from demoweigh.envs.seeds import stream
from demoweigh.envs.task import Task
from demoweigh.errors import InputError
from demoweigh.formats import minari
from demoweigh.learn import runs
from demoweigh.learn.adversarial import Adversarial
from demoweigh.learn.cloning import Cloning
from demoweigh.learn.policy import Policy
from demoweigh.learn.reinforcement import Reinforcement
from demoweigh.learn.settings import configured, refuse_unknown
from demoweigh.learn.storage import read_policy
from demoweigh.numerics.intervals import Interval, mean_interval, rate_interval

DEFAULT_FOLDER = Path("demoweigh-out")


@dataclass(frozen=True)
class Run:
    """A finished run, which stands for its folder wherever a path is taken. `log` is metrics.csv's rows."""

    path: Path
    policy: Policy
    log: Sequence[Mapping[str, float]]

    @property
    def kept(self) -> Mapping[str, float]:
        """The log's row for `policy`. It is the last, unless cloning overfitted."""
        return runs.kept_row(self.path, self.log)

    @property
    def env(self) -> str | None:
        """The id of the run's task, if it has one."""
        return (read_policy(runs.policy_file(self.path))[1] or {}).get("id")

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"<Run {self.path}: {self.log[-1]['steps']} steps>"


@dataclass(frozen=True)
class Evaluation:
    """`success` is None where the task does not report it."""

    env: str
    returns: tuple[float, ...]
    mean_length: float
    success: Interval | None

    @property
    def mean_return(self) -> float:
        return self.interval.value

    @property
    def interval(self) -> Interval:
        return mean_interval(self.returns)

    def summary(self) -> dict[str, Any]:
        """Ready for JSON. One episode gives no interval for the return."""
        interval, success = self.interval, self.success
        return {
            "env": self.env,
            "episodes": len(self.returns),
            "mean_return": interval.value,
            "interval": None if math.isnan(interval.low) else [interval.low, interval.high],
            "mean_length": self.mean_length,
            "success_rate": success and success.value,
            "success_interval": success and [success.low, success.high],
            "returns": list(self.returns),
        }


def train(
    method: str,
    data: Data | Sequence[Data] | None = None,
    *,
    env: str | None = None,
    out: Place | None = None,
    weights: GivenWeights | None = None,
    labels: Place | None = None,
    steps: int | None = None,
    seed: int = 0,
    preset: str = "default",
    settings: Mapping[str, Any] | None = None,
    env_options: Mapping[str, Any] | None = None,
    **read_options: Any,
) -> Run:
    """Train by `bc`, `gail`, `wgail`, `2iwil` or `ppo`, into the folder `out`. The same call resumes a run.

    `steps` counts the task's steps, or gradient updates for `bc`. `weights` is an audit's folder. `labels` is
    the CSV file that `2iwil` needs. `settings` changes the preset by name, as in `{"beta": 2}`.
    """
    refuse_unknown(method)
    _refuse_unfit_inputs(method, data=data, env=env, weights=weights, labels=labels)
    task = Task.named(env, **(env_options or {})) if env else None
    dataset, prior = (None, None) if data is None else _demonstrations(data, weights, task, read_options)
    task = task or _recorded_game(dataset)
    changes = {**(settings or {}), **({} if steps is None else {"steps": steps})}
    config = configured(method, preset, changes, game=bool(task and task.is_game))
    confidence = _confidence(expanded(labels), dataset) if labels and dataset else None
    name = task.spec.name if task else dataset and dataset.name
    folder = expanded(out or DEFAULT_FOLDER / f"{name}-{method}-{seed}")
    refuse_overlap(folder, dataset.paths if dataset else ())
    identity = {
        "method": method,
        "env": task and {"id": task.id, "kwargs": task.kwargs},
        "seed": seed,
        "data_fingerprint": dataset and dataset.fingerprint,
        "weights_fingerprint": _digest(prior),
        "labels_fingerprint": _digest(confidence),
        "settings": asdict(config),
    }
    runs.refuse_other_run(folder, identity)
    trainer = make_trainer(method, config, dataset, task, seed, prior, confidence)
    source = dataset and {"paths": list(map(str, dataset.paths)), "read_options": dict(dataset.read_options)}
    log = runs.complete(trainer, folder, {**identity, "preset": preset, "data": source}, dataset)
    return Run(folder, load_policy(folder), log)


def make_trainer(
    method: str,
    config: Any,
    dataset: Any,
    task: Any,
    seed: int,
    prior: np.ndarray | None = None,
    confidence: np.ndarray | None = None,
) -> runs.Trainer:
    if method == "ppo":
        return Reinforcement(task, config, seed)
    if method == "bc":
        return Cloning(dataset, prior, config, seed, task)
    learns = method == "wgail"
    return Adversarial(dataset, task, config, seed, prior=prior, learn_weights=learns, confidence=confidence)


def load_policy(run: Place) -> Policy:
    """The policy of a run, or of one of its checkpoints: a callable from raw observations to actions."""
    return read_policy(runs.policy_file(expanded(run)))[0]


def evaluate(
    run: Place,
    episodes: int = 20,
    *,
    env: str | None = None,
    seed: int = 0,
    sample: bool = False,
    system_noise: float = 0.0,
    video: Place | None = None,
    env_options: Mapping[str, Any] | None = None,
) -> Evaluation:
    """Run a policy's likeliest actions, or with `sample` drawn ones, from states that no training started in.

    `env` is needed only if the run has no task. `video` is an MP4 file for one further episode.
    """
    task, actor = _in_task(run, env, env_options, stream(seed, "evaluate actions") if sample else None)
    if video:
        from demoweigh.envs.video import record_video

        record_video(task, actor, expanded(video), seed)
    played = noisy_episodes(task, actor, episodes, seed, system_noise=system_noise, purpose="evaluate")
    outcomes = [episode.success for episode in played]
    success = rate_interval(outcomes.count(True), episodes) if set(outcomes) != {None} else None
    return Evaluation(task.id, tuple(returns(played).tolist()), float(played.lengths.mean()), success)


def collect(
    env: str | None = None,
    policy: Place = "scripted",
    episodes: int = 10,
    *,
    out: Place | None = None,
    seed: int = 0,
    sample: bool = True,
    skill: str = "good",
    system_noise: float = 0.0,
    policy_noise: float = 0.0,
    env_options: Mapping[str, Any] | None = None,
) -> Dataset:
    """Record episodes of a run, a checkpoint or the task's `scripted` demonstrator. `out` is a Minari set.

    A trained policy's actions are drawn from its distribution, unless `sample` is off. The scripts of Atari
    games have the `skill` good, slips or weak.
    """
    if out is not None:
        if os.path.lexists(expanded(out)):
            raise InputError(f"{out} already exists. Choose a new path with --out.")
        refuse_unwritable(expanded(out))
    if policy != "scripted":
        if skill != "good":
            raise InputError(
                "--skill is for a scripted demonstrator. For a weaker policy, name a checkpoint."
            )
        task, actor = _in_task(policy, env, env_options, stream(seed, "collect actions") if sample else None)
    elif env:
        task = Task.named(env, **(env_options or {}))
        actor = scripted(task, seed, skill=skill)
    else:
        raise InputError("A scripted demonstrator needs a task. Name one with --env.")
    dataset = noisy_episodes(
        task, actor, episodes, seed, system_noise=system_noise, policy_noise=policy_noise, filmed=True
    )
    dataset = replace(dataset, env={**dataset.env, "versions": runs.versions()})
    if out is not None:
        minari.write(dataset, expanded(out))
    return dataset


def _refuse_unfit_inputs(method: str, **given: object) -> None:
    needed = {"bc": ["data"], "ppo": ["env"], "2iwil": ["data", "env", "labels"]}.get(method, ["data", "env"])
    optional = [] if method == "ppo" else ["env", "weights"]
    for name, value in given.items():
        flag = "DATA" if name == "data" else f"--{name}"
        if value is None and name in needed:
            raise InputError(f"{method} needs {flag}.")
        if value is not None and name not in needed + optional:
            hint = " Give the labels to demoweigh audit, and its folder to --weights." * (name == "labels")
            raise InputError(f"{method} has no use for {flag}.{hint}")


def _demonstrations(
    data: Any, weights: GivenWeights | None, task: Task | None, options: dict[str, Any]
) -> tuple[Dataset, np.ndarray | None]:
    if weights is not None:
        dataset, found = matched(data, weights, **options)
        return dataset, found.values
    given = data if isinstance(data, list | tuple) else [data]
    if not task or "state_width" in options or not any(str(item).lower().endswith(".npy") for item in given):
        return load(data, **options), None
    # An npy table does not say where its state ends. The task does, once the rows are known to fit it.
    table = load(data, **options, state_width=1)
    if table.state_dim + table.action_dim != task.state_dim + task.action_dim:
        raise InputError(
            f"{table.name} has {table.state_dim + table.action_dim} values a row, and {task.id} has "
            f"{task.state_dim} state and {task.action_dim} action values. Check --env."
        )
    return load(data, **options, state_width=task.state_dim), None


def _recorded_game(dataset: Dataset | None) -> Task | None:
    """Frames mean nothing without their game, so cloning takes it from the set."""
    if dataset is None or dataset.state_dim or not names_a_game(id := str(dataset.env.get("id"))):
        return None
    return Task.named(id.rpartition(":")[2], **dataset.env.get("kwargs", {}))


def _confidence(labels: Path, dataset: Dataset) -> np.ndarray:
    quality = read_labels(labels, dataset)
    return np.array([quality.get(id, np.nan) for id in dataset.ids])[dataset.episode_of_step]


def _digest(values: np.ndarray | None) -> str | None:
    return None if values is None else hashlib.sha256(values.tobytes()).hexdigest()


def _in_task(
    run: Place, env: str | None, env_options: Mapping[str, Any] | None, rng: np.random.Generator | None
) -> tuple[Task, Actor]:
    policy, trained_in = read_policy(runs.policy_file(expanded(run)))
    if not trained_in or env not in (None, trained_in["id"]):
        if env is None:
            raise InputError(f"{run} was trained without a task. Name the one to run it in with --env.")
        trained_in = {"id": env, "kwargs": {}}
    task = Task.named(trained_in["id"], **{**trained_in["kwargs"], **(env_options or {})})
    task.refuse_other_sizes(f"The policy in {os.fspath(run)}", policy.state_dim, policy.action_dim)
    if policy.discrete != task.discrete:
        raise InputError(f"Only one of {os.fspath(run)} and {task.id} has discrete actions. Check --env.")
    return task, policy.sampling(rng) if rng else policy
