"""Other projects' loaders and trainers, each in an environment of its own under benchmarks/work/envs.

`python -m benchmarks.environments` creates them ahead of use. Each holds a torch of several GB.
"""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from benchmarks.tables import ROOT, WORK


@dataclass(frozen=True)
class Recipe:
    python: str
    requirements: str


# lazy-loader and pyarrow let a script import demoweigh from this checkout, with PYTHONPATH=SOURCE.
SOURCE = str(ROOT / "src")
RECIPES = {
    "lerobot": Recipe("3.12", "lerobot[dataset,training,diffusion]==0.7.1 lazy-loader"),
    # The last release that reads v2.1. It puts no upper limit on libraries that have since changed.
    "lerobot-0.3.3": Recipe(
        "3.11", "lerobot==0.3.3 huggingface-hub<1 av<16 pandas<3 numpy<2.4 pyarrow<23 diffusers<0.36"
    ),
    "robomimic": Recipe("3.11", "robomimic==0.3.0 six torch==2.7.1 numpy<2.4 lazy-loader pyarrow"),
    "kalanos": Recipe("3.11", "kalanos[all]==0.8.2"),
    "democlean": Recipe("3.12", "democlean==0.1.5 lerobot[dataset]==0.7.1"),
    "imitation": Recipe("3.11", "imitation==1.0.1 torch==2.13.0 setuptools<81 mujoco==3.9.0 imageio"),
    "stable-baselines3": Recipe(
        "3.11", "stable-baselines3==2.9.2 torch==2.13.0 ale-py==0.12.1 opencv-python-headless"
    ),
}

OFFLINE = {
    "HF_HUB_OFFLINE": "1",
    "HF_DATASETS_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HOME": str(WORK / "huggingface"),
    "WANDB_MODE": "disabled",
}


def interpreter(name: str) -> Path:
    """The named environment's Python, after creating the environment if it is missing or out of date."""
    recipe, folder = RECIPES[name], WORK / "envs" / name
    python, receipt = folder / "bin" / "python", folder / "installed.txt"
    if not receipt.exists() or receipt.read_text() != recipe.requirements:
        create = [f"python{recipe.python}", "-m", "venv", "--clear", folder]
        subprocess.run(create, check=True, env=os.environ | {"PYENV_VERSION": recipe.python})
        subprocess.run([python, "-m", "pip", "install", "-q", *recipe.requirements.split()], check=True)
        receipt.write_text(recipe.requirements)
    return python


def run_offline(*command: object, **variables: str) -> subprocess.CompletedProcess[str]:
    """Run a command with the Hub and experiment trackers switched off, and capture its output."""
    environment = os.environ | OFFLINE | variables
    return subprocess.run(
        list(map(str, command)), env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )


def run_in(name: str, *arguments: object, **variables: str) -> str:
    """Run `python arguments...` offline in the named environment, and return what it printed."""
    result = run_offline(interpreter(name), *arguments, **variables)
    if result.returncode:
        raise RuntimeError(f"{name} exited with status {result.returncode}:\n{result.stderr[-4000:]}")
    return result.stdout


if __name__ == "__main__":
    for environment_name in RECIPES:
        print(interpreter(environment_name))
