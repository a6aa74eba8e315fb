"""The imitation library's current format: a Hugging Face `save_to_disk` folder with a row per episode."""

from pathlib import Path
from typing import Any

from demoweigh.data.dataset import Dataset
from demoweigh.errors import InputError
from demoweigh.formats.assembly import Assembly
from demoweigh.formats.files import NotDemonstrations, files_under, listed, read_json
from demoweigh.formats.keys import Columns
from demoweigh.formats.options import ReadOptions


def read(path: Path, options: ReadOptions) -> Dataset:
    from demoweigh.formats.arrow import read_ipc, to_numpy

    assembly, number = Assembly(path, options), 0
    for file in shards(path):
        table = read_ipc(file)
        if not {"obs", "acts"} <= set(table.column_names):
            raise NotDemonstrations(
                f"{file} has the columns {listed(table.column_names)}, not the obs and acts of imitation's "
                "trajectories. Export it as Parquet, with a row for each step and an episode column."
            )
        keys = [key for key in ("obs", "acts", "rews") if key in table.column_names]
        for row in range(table.num_rows):
            columns = {key: to_numpy(table[key][row].values) for key in keys if table[key][row].is_valid}
            if any(values is None for values in columns.values()):
                raise InputError(f"In {file}, the rows of episode {number} differ in width. Export it again.")
            terminal = "terminal" not in table.column_names or table["terminal"][row].as_py()
            add_trajectory(assembly, columns, terminal, number)
            number += 1
    return assembly.finish("imitation")


def add_trajectory(assembly: Assembly, columns: Columns, terminal: Any, number: int) -> None:
    """imitation calls a time-out terminal too, so only a trajectory that is not has a known ending."""
    assembly.add(str(number), columns, ending="unknown" if terminal else "truncated")


def shards(path: Path) -> list[Path]:
    held = {file.name: file for file in files_under(path, (".arrow",))}
    named = [entry["filename"] for entry in read_json(path / "state.json")["_data_files"]]
    if absent := [name for name in named if name not in held]:
        raise InputError(f"{path} lacks {listed(absent)}, which its state.json lists. Copy the folder again.")
    return [held[name] for name in named]
