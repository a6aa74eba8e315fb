"""The formats that can be written, the choice among them, and the places that a curation fills."""

from dataclasses import dataclass
from pathlib import Path

from demoweigh.data.dataset import Dataset
from demoweigh.errors import InputError

WHOLE = ("lerobot-v3.0", "lerobot-v2.1", "lerobot-v2.0", "robomimic", "minari", "zarr")
LIGHT = ("episode-list", "robomimic-mask")
DEMOS_FILE = "demos.hdf5"
ATTRIBUTES_FILE = "source_attributes.json"
_HDF5 = (".hdf5", ".h5")


@dataclass(frozen=True)
class Target:
    """`out` is a folder, or a single HDF5 file whose manifest and weights go in a folder beside it."""

    format: str
    out: Path

    @property
    def is_file(self) -> bool:
        return self.out.suffix.lower() in _HDF5

    @property
    def folder(self) -> Path:
        return self.out.with_suffix(".curation") if self.is_file else self.out

    @property
    def demos(self) -> Path:
        return self.out if self.is_file else self.out / DEMOS_FILE

    @property
    def family(self) -> str:
        return family(self.format)

    @property
    def version(self) -> str:
        return self.format.removeprefix("lerobot-")


def family(format: str) -> str:
    return "robomimic" if format == "robosuite" else "lerobot" if format.startswith("lerobot") else format


def families(dataset: Dataset) -> set[str]:
    """Those of the files that a set was read from."""
    return set(map(family, dataset.format.split("+"))) if dataset.paths else {"arrays"}


def choose_target(dataset: Dataset, out: Path, format: str | None) -> Target:
    format = _usual(dataset, out) if format is None else "lerobot-v3.0" if format == "lerobot" else format
    if format not in WHOLE + LIGHT:
        raise InputError(f"There is no format {format!r} to write. Choose from {', '.join(WHOLE + LIGHT)}.")
    target = Target(format, out)
    if target.is_file and not format.startswith("robomimic"):
        raise InputError(f"{format} is a folder, not a file. Give --out a name without {out.suffix}.")
    needed = {"episode-list": "lerobot", "robomimic-mask": "robomimic"}.get(format)
    if needed and (families(dataset) != {needed} or len(dataset.paths) > 1):
        raise InputError(
            f"--format {format} needs one {needed} set, which {dataset.name} is not. Choose another."
        )
    return target


def _usual(dataset: Dataset, out: Path) -> str:
    """What the name asks for, else the source's own format, else one that suits what the source holds."""
    if out.suffix.lower() in (*_HDF5, ".zarr"):
        return "zarr" if out.suffix.lower() == ".zarr" else "robomimic"
    kind, *others = families(dataset)
    if kind == "lerobot" and not others and (dataset.fps or len(dataset.paths) == 1):
        newest = max(dataset.format.split("+"))
        return newest if newest in WHOLE else "lerobot-v3.0" if newest > "lerobot-v3" else "lerobot-v2.1"
    if kind in WHOLE and not others:
        return kind
    if not any(episode.cameras for episode in dataset):
        return "minari"
    return "lerobot-v3.0" if dataset.fps else "robomimic"
