"""Gymnasium's MuJoCo tasks in envpool."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from xml.etree import ElementTree

from gymnasium.envs.registration import EnvSpec

from demoweigh.errors import import_extra

MODELS = Path("mujoco", "assets_gym")


def make_pool(spec: EnvSpec, seeds: Sequence[int], threads: int) -> Any:
    """A copy of the task for each seed.

    MuJoCo searches every step for groups of bodies that can be solved apart. A lone robot is always one
    group, so it moves exactly as before without the search, and about a tenth faster.
    """
    envpool = import_extra("envpool", "mujoco")
    options: dict[str, Any] = {"num_envs": len(seeds), "num_threads": threads, "env_seed": list(seeds)}
    if spec.name.startswith("Humanoid"):
        # Gymnasium's humanoids observe contact forces in every version. envpool's must be asked to.
        options["post_constraint"] = True
    config = envpool.make_spec(spec.id).config
    source = Path(config.base_path, MODELS, config.xml_file.replace(".xml", "_envpool.xml"))
    model = ElementTree.parse(source) if source.is_file() else None
    if model is None or len(model.findall("worldbody/body")) != 1:
        return envpool.make_gymnasium(spec.id, **options)
    ElementTree.SubElement(ElementTree.SubElement(model.getroot(), "option"), "flag", island="disable")
    with TemporaryDirectory() as folder:
        Path(folder, MODELS).mkdir(parents=True)
        model.write(Path(folder, MODELS, source.name))
        return envpool.make_gymnasium(spec.id, base_path=folder, **options)
