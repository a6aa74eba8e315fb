"""Audit many data sets, each on its own, across cores or a Ray cluster."""

import json
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from demoweigh.atomic import refuse_overlap
from demoweigh.data.places import expanded
from demoweigh.errors import InputError
from demoweigh.formats.hub import is_address
from demoweigh.studies.grid import Cell, CellResult, forget, run_grid, seed_of


def audit_many(
    data: Iterable[str | Path],
    out: str | Path,
    *,
    workers: int | None = None,
    ray: str | None = None,
    **options: Any,
) -> list[CellResult]:
    """Run `audit(path, **options)` on each path, into a folder of its own under `out`.

    Each result has the path in `cell["data"]`, and either an `error` or a `value` with the audit's `folder`,
    the count of its `verdicts`, `has_fault` and the names of any `crashed` checks. A second call repeats only
    the audits that failed, or whose files or options have changed.
    """
    if isinstance(data, str | Path):
        raise InputError(f"audit_many takes a list of paths. For {data} alone, call audit.")
    folder = expanded(out).resolve()
    sources = [str(item) if is_address(item) else str(expanded(item).resolve()) for item in data]
    refuse_overlap(folder, map(Path, sources))
    plain = json.loads(json.dumps(options, default=str))
    labels = [_stamp(expanded(plain["labels"]))] if isinstance(plain.get("labels"), str) else []
    cells = [{"data": item, "options": plain, "stamps": [_stamp(Path(item)), *labels]} for item in sources]
    for cell in cells:
        if not _audit_folder(folder, cell).is_dir():
            forget(cell, folder / "cells")
    return run_grid(partial(_audit, folder), cells, folder / "cells", workers=workers, ray=ray)


def _stamp(path: Path) -> int:
    """Changes with the name, size or time of any file at or under `path`."""
    files = sorted(file for file in (path, *path.rglob("*")) if file.is_file())
    return seed_of([(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files])


def _audit_folder(out: Path, cell: Cell) -> Path:
    return out / f"{Path(cell['data']).stem}-{seed_of(cell):08x}"


def _audit(out: Path, cell: Cell, _seed: int) -> dict[str, Any]:
    from demoweigh.api.auditing import audit

    result = audit(cell["data"], out=_audit_folder(out, cell), **cell["options"])
    crashed = [check.check for check in result.crashed]
    return {
        "folder": str(result.folder),
        "verdicts": result.counts,
        "has_fault": result.has_fault,
        "crashed": crashed,
    }
