"""What every reader needs of files: their order, their metadata, and refusals that name them."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from demoweigh.data.finding import Finding
from demoweigh.errors import InputError, refuse_stream


class NotDemonstrations(InputError):
    """A sound file that holds something else. It is refused on its own, and reported within a folder."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever a damaged file makes a parser raise into one message that names the file."""
    refuse_stream(path)
    try:
        yield
    except InputError:
        raise
    except (PermissionError, BlockingIOError) as error:
        raise InputError(
            f"Could not open {path}: {error}. Check its permissions, and close any program that writes it."
        ) from error
    except UnicodeEncodeError as error:
        raise InputError(f"Could not open {path}: a name in it is not UTF-8. Rename it.") from error
    except MemoryError as error:
        raise InputError(
            f"There is not enough memory to read {path} ({error}). Choose fewer keys, or split the set."
        ) from error
    except Exception as error:
        cause = " ".join(str(error).split())[:300].rstrip(".")
        raise InputError(
            f"Could not read {path} ({type(error).__name__}: {cause}). It is cut off, damaged or not laid "
            "out as its format requires. Copy or export it again."
        ) from error


def read_json(path: Path) -> dict[str, Any]:
    with reading(path):
        content = json.loads(path.read_bytes())
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold a JSON object, not {type(content).__name__}. Export it again.")
    return content


def natural(name: object) -> list[Any]:
    """A sort key that puts demo_2 before demo_10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", str(name)))]


def last_number(name: str) -> int | None:
    numbers = re.findall(r"[0-9]+", name)
    return int(numbers[-1]) if numbers else None


def files_under(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """The files at any depth, in natural order. Hidden ones, such as the ._ files of macOS, are left out."""
    found = [
        Path(parent, name)
        for parent, _, names in walk(folder)
        for name in names
        if name.lower().endswith(suffixes)
    ]
    return sorted(found, key=natural)


def walk(folder: Path) -> Iterator[tuple[str, list[str], list[str]]]:
    """`os.walk` over what is not hidden, through links but never round a loop of them."""

    def refuse(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            raise error

    seen = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        real = os.path.realpath(parent)
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted((f for f in folders if not f.startswith((".", "__MACOSX"))), key=natural)
        yield parent, folders, [name for name in names if not name.startswith((".", "~$"))]


def listed(items: Iterable[object], most: int = 6) -> str:
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def stale_metadata(disagreements: Iterable[str]) -> list[Finding]:
    """One finding for all that the metadata gets wrong, or none."""
    text = "; ".join(disagreements)
    message = f"The metadata disagrees with the files: {text}."
    remedy = "The files were trusted. Correct the metadata, because other loaders rely on it."
    return [Finding("stale_metadata", message, remedy)] if text else []


def wrong_totals(declared: Any, where: str, **real: int) -> list[str]:
    return [
        f"{where} gives {name} as {declared[name]}, and the files hold {count}"
        for name, count in real.items()
        if name in declared and str(declared[name]) != str(count)
    ]
