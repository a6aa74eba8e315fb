"""A grid of independent cells: seeded by their coordinates, saved as they finish, and resumable."""

import hashlib
import json
import re
import time
import traceback
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from demoweigh.atomic import refuse_unwritable, staged_file
from demoweigh.data.records import NULL, NUMBER, check_version, reading_back, typed
from demoweigh.errors import InputError
from demoweigh.progress import track
from demoweigh.studies.workers import WorkerLost, run_locally

FORMAT_VERSION = 1

Cell = Mapping[str, Any]
CellFunction = Callable[[Cell, int], Any]


@dataclass(frozen=True)
class CellResult:
    """What a cell returned, or the `error` that stopped it. `seconds` is its CPU time."""

    cell: Cell
    value: Any = None
    error: str | None = None
    seconds: float = 0.0


def seed_of(coordinates: Any) -> int:
    """A 31-bit seed that depends on nothing but `coordinates`, which are plain data."""
    return int(_digest(coordinates)[:8], 16) >> 1


def run_grid(
    function: CellFunction,
    cells: Iterable[Cell],
    out: Path,
    *,
    workers: int | None = None,
    ray: str | None = None,
    description: str = "Running cells",
) -> list[CellResult]:
    """Call `function(cell, seed)` for each cell that `out` holds no result for, in the order given.

    Cells and returned values are plain JSON data, and a cell must hold every setting that its result
    depends on. A failed cell is saved with its error, and tried again by the next call. `workers` is the
    number of one-thread processes: all cores by default, and 0 for this process alone. `ray` is the
    address of a Ray cluster to use instead, or "local" to start one.
    """
    if workers is not None and workers < 0:
        raise InputError(f"workers must be 0 or more, not {workers}.")
    cells = list(cells)
    results = {_file_name(cell): saved_result(cell, out) for cell in cells}
    unique = {_file_name(cell): cell for cell in cells}
    pending = [unique[name] for name, saved in results.items() if saved is None or saved.error]
    if pending:
        refuse_unwritable(out / _file_name(pending[0]))
        with closing(_run(partial(_attempt, function), pending, workers, ray)) as outcomes:
            for cell, outcome in track(outcomes, description, total=len(pending)):
                result = CellResult(cell, error=str(outcome)) if isinstance(outcome, WorkerLost) else outcome
                with staged_file(out / _file_name(cell)) as draft:
                    draft.write_text(json.dumps({"format_version": FORMAT_VERSION, **asdict(result)}) + "\n")
                results[_file_name(cell)] = result
    return [saved for cell in cells if (saved := results[_file_name(cell)])]


def saved_result(cell: Cell, out: Path, check: Callable[[Any], object] | None = None) -> CellResult | None:
    """The result that `out` holds for a cell; None when it has not been run.

    `check` raises for a value that the cell cannot have returned.
    """
    path = out / _file_name(cell)
    if not path.is_file():
        return None
    with reading_back(path, "saved cell", "Delete it to run that cell again."):
        saved = json.loads(path.read_bytes())
        check_version(saved, FORMAT_VERSION)
        typed(saved, {"cell": dict, "error": (NULL, str), "seconds": NUMBER})
        if check and not saved["error"]:
            check(saved["value"])
        return CellResult(saved["cell"], saved["value"], saved["error"], saved["seconds"])


def forget(cell: Cell, out: Path) -> None:
    """Have the next run repeat a cell."""
    (out / _file_name(cell)).unlink(missing_ok=True)


def _run(
    job: Callable[[Cell], CellResult], cells: Sequence[Cell], workers: int | None, ray: str | None
) -> Generator[tuple[Cell, CellResult | WorkerLost], None, None]:
    if ray is not None:
        from demoweigh.studies.cluster import run_on_ray

        return run_on_ray(job, cells, ray, workers)
    if workers == 0:
        return ((cell, job(cell)) for cell in cells)
    return run_locally(job, cells, workers)


def _attempt(function: CellFunction, cell: Cell) -> CellResult:
    """Run one cell. Its value passes through JSON, so that a fresh result equals a resumed one."""
    started = time.process_time()
    value, problem = None, None
    try:
        value = json.loads(json.dumps(function(cell, seed_of(cell)), default=lambda array: array.tolist()))
    except InputError as error:
        problem = str(error)
    except (Exception, SystemExit):
        problem = traceback.format_exc().rstrip()
    return CellResult(cell, value, problem, round(time.process_time() - started, 3))


def _digest(coordinates: Any) -> str:
    return hashlib.sha256(json.dumps(coordinates, sort_keys=True).encode()).hexdigest()


def _file_name(cell: Cell) -> str:
    """Readable as far as the coordinates are short, and unique by their hash."""
    scalars = (str(value) for _, value in sorted(cell.items()) if isinstance(value, str | int | float))
    label = "_".join(re.sub(r"[^A-Za-z0-9.-]+", "-", text)[-24:] for text in scalars)
    return f"{label[:100].lstrip('.-')}_{_digest(cell)[:12]}.json"
