"""A script that runs lerobot's or robomimic's own training program, with frames drawn by weight.

It is run by the trainer's Python as `launcher.py SETTINGS ARGUMENT...`. SETTINGS is JSON: the `trainer`, the
`chunk` rule, and `lookup`, a command that is given the path of the data and answers with its weights. That
command is demoweigh in its own environment, so nothing has to be installed beside the trainer.
"""

from __future__ import annotations

import importlib.metadata
import importlib.util
import inspect
import io
import json
import runpy
import subprocess
import sys
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

# lerobot quotes this in its refusal of a kind of weighting that it does not know.
WEIGHTING = "demoweigh (resume this run with: demoweigh train-with lerobot --weights ... -- OPTIONS)"


def main() -> None:
    settings = json.loads(sys.argv.pop(1))
    trainer = settings["trainer"]
    _expose_package()
    if importlib.util.find_spec(trainer) is None:
        _refuse(
            f"{sys.executable} has no {trainer}. Activate its environment, or name its Python with --python."
        )
    _weight_first_loader(settings)
    if trainer == "lerobot":
        _run_lerobot()
    else:
        runpy.run_module("robomimic.scripts.train", run_name="__main__")


def _expose_package() -> None:
    """Make this checkout's modules importable, without `demoweigh/__init__.py` and what it depends on."""
    here = Path(__file__).resolve().parent
    sys.path[:] = [entry for entry in sys.path if entry != str(here)]
    package = sys.modules["demoweigh"] = ModuleType("demoweigh")
    package.__path__ = [str(here.parent)]


def _run_lerobot() -> None:
    scripts = importlib.metadata.distribution("lerobot").entry_points
    for script in scripts.select(name="lerobot-train"):
        if importlib.util.find_spec("lerobot.utils.sample_weighting"):  # 0.3.3 has nowhere to record it
            _record_weighting()
        program: Any = importlib.import_module(script.module)
        program.submit_to_hf = lambda config: _refuse(
            "A remote job would train without the weights. Leave out --job.target."
        )
        sys.argv[0] = script.name
        script.load()()
        return
    _refuse("This lerobot has no lerobot-train command. Upgrade it to 0.3.3 or later.")


def _record_weighting() -> None:
    """Name the weighting in the run's configuration, or plain lerobot-train would resume it uniformly."""
    weighting: Any = importlib.import_module("lerobot.utils.sample_weighting")
    pipeline = importlib.import_module("lerobot.configs.train").TrainPipelineConfig
    validate, make_weighter = pipeline.validate, weighting.make_sample_weighter

    def validate_and_record(config: Any) -> None:
        validate(config)
        config.sample_weighting = config.sample_weighting or weighting.SampleWeightingConfig(type=WEIGHTING)

    def loss_weighter(config: Any, *args: Any, **kwargs: Any) -> Any:
        return None if config.type.startswith("demoweigh") else make_weighter(config, *args, **kwargs)

    pipeline.validate, weighting.make_sample_weighter = validate_and_record, loss_weighter


def _weight_first_loader(settings: dict[str, Any]) -> None:
    """Give the weighted sampler to the next DataLoader.

    Neither trainer takes a sampler as an option, and both build the training loader before any other. Those
    for validation stay uniform, so their losses remain comparable with an unweighted run.
    """
    from torch.utils.data import DataLoader

    from demoweigh.errors import InputError

    loader_class: Any = DataLoader
    original = loader_class.__init__

    def initialise(*args: Any, **kwargs: Any) -> None:
        loader_class.__init__ = original
        call = inspect.signature(original).bind(*args, **kwargs)
        try:
            sampler = _sampler(call.arguments["dataset"], call.arguments.get("sampler"), settings)
        except InputError as error:
            _refuse(str(error))
        print(f"demoweigh: drawing frames by weight {sampler}", file=sys.stderr)
        call.arguments.update(sampler=sampler, shuffle=False)
        original(*call.args, **call.kwargs)

    loader_class.__init__ = initialise


def _sampler(dataset: Any, replaced: Any, settings: dict[str, Any]) -> Any:
    """A weighted sampler with the frames, the seed and the resumed position of the one that it replaces."""
    import numpy as np
    import torch

    from demoweigh.integrations.frames import frames_of
    from demoweigh.integrations.sampler import WeightedFrameSampler

    frames = frames_of(dataset)
    answer = subprocess.run([*settings["lookup"], frames.path], stdout=subprocess.PIPE)
    if answer.returncode:
        sys.exit(answer.returncode)
    found = np.load(io.BytesIO(answer.stdout))
    episodes = np.split(found["values"], found["ends"][:-1])
    weights = frames.weights(
        {id: episodes[n] for n, id in enumerate(found["ids"].tolist())}, settings["chunk"]
    )
    seed = replaced.seed if hasattr(replaced, "seed") else int(torch.randint(2**62, ()))
    sampler = WeightedFrameSampler(weights, None if replaced is None else replaced.indices, seed=seed)
    if hasattr(replaced, "state_dict"):
        sampler.load_state_dict(replaced.state_dict())
    return sampler


def _refuse(message: str) -> NoReturn:
    """Stop by SystemExit and on the real standard error: robomimic swallows exceptions and redirects both."""
    print(f"demoweigh: {message}", file=sys.__stderr__)
    sys.exit(2)


if __name__ == "__main__":
    main()
