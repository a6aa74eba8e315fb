"""A person's verdicts on a few episodes: a CSV file with the columns episode and quality, or a mapping."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

from demoweigh.data.dataset import Dataset
from demoweigh.data.spreadsheet import Sheet, find_sheet, unguarded
from demoweigh.errors import InputError

_COLUMNS = ("episode", "quality")
_WORDS = {"good": 1.0, "bad": 0.0}


def read_labels(path: str | os.PathLike[str], dataset: Dataset) -> dict[str, float]:
    """The quality, from 0 to 1, of each labelled episode. A row with no quality labels nothing."""
    sheet = find_sheet(Path(path), lambda cells: set(_COLUMNS) <= {cell.casefold() for cell in cells})
    if sheet is None:
        raise InputError(
            f"{path} has no header with the columns episode and quality. Add the line: episode,quality"
        )
    ids = set(dataset.ids)
    labels: dict[str, float] = {}
    lines: dict[str, int] = {}
    for line, name, text in _cells(sheet):
        where = f"{path}, line {line}"
        id, quality = _episode(name, ids), _quality(text)
        if id is None:
            raise InputError(
                f"{where}: {dataset.name} has no episode {name!r}. Its ids look like {dataset.ids[0]}."
            )
        if quality is None:
            raise InputError(f"{where}: the quality is {text!r}. Write good, bad or a number from 0 to 1.")
        if labels.setdefault(id, quality) != quality:
            raise InputError(
                f"{where}: episode {id} has another quality on line {lines[id]}. Keep one of them."
            )
        lines.setdefault(id, line)
    if not labels:
        raise InputError(f"{path} labels no episode. Give a few of them a quality, or leave --labels out.")
    return labels


def labels_of(given: Mapping[Any, Any], dataset: Dataset) -> dict[str, float]:
    """The same, from a mapping of ids to words or numbers."""
    if not hasattr(given, "items"):
        raise InputError(f"Labels are a CSV file or a mapping from ids to qualities, not {given!r:.60}.")
    labels, ids = {}, set(dataset.ids)
    for id, value in given.items():
        text = str(value).strip()
        with suppress(TypeError, ValueError):
            text = repr(float(value))
        if (quality := _quality(text)) is None:
            raise InputError(
                f"The label of episode {id} is {value!r}. Give good, bad or a number from 0 to 1."
            )
        if str(id) not in ids:
            raise InputError(
                f"{dataset.name} has no episode {str(id)!r} to label. Its ids look like {dataset.ids[0]}."
            )
        labels[str(id)] = quality
    return labels


def _cells(sheet: Sheet) -> list[tuple[int, str, str]]:
    """The line, episode and quality of each row that has a quality."""
    header = [name.casefold() for name in sheet.header]
    if twice := [name for name in _COLUMNS if header.count(name) > 1]:
        raise InputError(f"{sheet.path} has two columns called {twice[0]}. Keep one of them.")
    found = []
    for line, cells in sheet.rows():
        if any(cells[len(header) :]):
            raise InputError(
                f"{sheet.path}, line {line}: there are more cells than the header has. Write decimals with a "
                f"point, and put quotes round text that holds {sheet.delimiter!r}."
            )
        row = dict(zip(header, cells, strict=False))
        if row.get("quality") and row["quality"].casefold() != "quality":
            found.append((line, row.get("episode", ""), row["quality"]))
    return found


def _episode(name: str, ids: set[str]) -> str | None:
    """The id as typed, without its guard, or without the padding and decimals that a number picks up."""
    number = re.fullmatch(r"'?0*([0-9]+)(?:[.,]0{1,2})?", name)
    spellings = unguarded(name), name, number[1] if number else _without_exponent(name)
    return next((id for id in spellings if id in ids), None)


def _without_exponent(name: str) -> str | None:
    """1.80e+01, as `np.savetxt` writes it, is 18. 1.8e+02 may have been rounded, so it names no episode."""
    if not re.fullmatch(r"[0-9](\.[0-9]{1,20})?[eE]\+[0-9]{1,2}", name):
        return None
    value = Decimal(name)
    return str(int(value)) if int(value.as_tuple().exponent) <= 0 and value == int(value) else None


def _quality(text: str) -> float | None:
    if text.casefold() in _WORDS:
        return _WORDS[text.casefold()]
    try:
        value = float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return None
    return value if 0 <= value <= 1 else None
