"""Saved results, and the tables in docs/ that are generated from them."""

import json
import os
import platform
import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from demoweigh.atomic import staged_file

ROOT = Path(__file__).parent.parent
RESULTS = ROOT / "benchmarks" / "results"
WORK = ROOT / "benchmarks" / "work"


def real_data() -> Path:
    if "DEMOWEIGH_REAL_DATA" not in os.environ:
        raise SystemExit("Set DEMOWEIGH_REAL_DATA to the folder of real demonstration files.")
    return Path(os.environ["DEMOWEIGH_REAL_DATA"])


def hardware() -> str:
    return f"{os.cpu_count()} {platform.machine()} cores, Python {platform.python_version()}"


def save(name: str, results: Any) -> None:
    with staged_file(RESULTS / f"{name}.json") as draft:
        draft.write_text(json.dumps(results, indent=1) + "\n")


def load(name: str) -> Any:
    return json.loads((RESULTS / f"{name}.json").read_text())


def settings_in_use(config: Any) -> dict[str, Any]:
    """Without those that are off, so that adding such a setting makes no saved result stale."""
    return asdict(config, dict_factory=lambda pairs: {name: value for name, value in pairs if value})


def markdown(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def publish(page: str, name: str, text: str) -> None:
    """Replace what stands between `<!-- name -->` and `<!-- /name -->` in docs/`page`."""
    path = ROOT / "docs" / page
    pattern = re.compile(rf"(<!-- {re.escape(name)} -->\n).*?(<!-- /{re.escape(name)} -->)", re.DOTALL)
    updated, count = pattern.subn(lambda match: f"{match[1]}{text}\n{match[2]}", path.read_text())
    if count != 1:
        raise SystemExit(f"docs/{page} needs one pair of markers for {name}.")
    path.write_text(updated)
