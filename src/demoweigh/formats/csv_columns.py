"""The columns of a CSV file of steps, with numbers as spreadsheets in any locale write them."""

import itertools
import re
from functools import cached_property, reduce
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from demoweigh.data.spreadsheet import Sheet, find_sheet, unguarded
from demoweigh.errors import InputError
from demoweigh.formats.arrow import to_numpy
from demoweigh.formats.files import NotDemonstrations, listed
from demoweigh.formats.keys import find_roles, names_an_action, plain
from demoweigh.formats.options import ReadOptions

_NUMBER = r"^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)$"
_MEANT_AS_NUMBER = re.compile(
    r"(?!\d+([-/:.])\d+\1\d)\W{0,4}\d|[-+]?(nan|inf|true|false|yes|no)$", re.IGNORECASE
)
_FRACTION = re.compile(r"[-+]?\d*[.,]\d|\d+e-")
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")
_GROUPED = r"^[-+]?[1-9]\d{0,2}(%s\d{3})+(%s\d*)?$"  # thousands mark, decimal mark
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"  # a thousand times as much in one locale as in another
_SPELLINGS = {
    r"\x{2212}": "-",
    r"^'|[ '\x{a0}\x{202f}\x{2019}](\d{3})": r"\1",
    r"^\((.*)\)$": r"-\1",
    r"^(true|yes)$": "1",
    r"^(false|no)$": "0",
    r"^(|#?n/?a|null|none)$": "nan",
}


def csv_columns(path: Path, options: ReadOptions) -> dict[str, Any]:
    sheet = find_sheet(
        path, lambda cells: names_an_action(cells, options) and not any(map(_FRACTION.match, cells))
    )
    sheet = sheet or find_sheet(path, lambda cells: len(cells) > 1)
    if sheet is None:
        raise NotDemonstrations(f"{path} holds no table. It needs a header such as episode,state_0,action_0.")
    names = [name for name in sheet.header if name]
    if not names_an_action(names, options):
        raise NotDemonstrations(
            f"{path} has no action key. Its header holds {listed(names, 30)}. Name the action with --action."
        )
    if twice := [name for number, name in enumerate(names) if name in names[:number]]:
        raise InputError(f"{path} has two columns called {twice[0]}. Rename or remove one.")
    if next(sheet.rows(), None) is None:
        raise InputError(f"{path} holds no steps below its header. Check the path, or record some.")
    body, roles = _Body(sheet), find_roles(names)
    episode = plain(options.episode_column or roles.get("episode", ""))
    return {
        name: body.episode_ids(name)
        if plain(name) == episode
        else body.column(name, name == roles.get("task"))
        for name in names
    }


class _Body:
    """The trimmed text of every cell, without blank rows or repeats of the header."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        columns = [pc.utf8_trim_whitespace(column.combine_chunks()) for column in self._parse().columns]
        filled = [_filled(column) for column in columns]
        any_filled = reduce(pc.or_, filled)
        kept = pc.and_not(any_filled, reduce(pc.and_, map(pc.starts_with, columns[:3], sheet.header)))
        self._positions = np.flatnonzero(_array(kept.filter(any_filled)))  # among the sheet's rows
        whole = len(self._positions) == len(kept)
        self.cells = dict(
            zip(sheet.header, columns if whole else [c.filter(kept) for c in columns], strict=True)
        )
        counts = np.sum([_array(flags) for flags in filled], axis=0)[_array(kept)]
        if len(lone := np.flatnonzero(counts == 1)) and len(columns) > 2:
            self.refuse(lone[0], "only one cell is filled. Complete the row, or delete it if it is a note")

    def column(self, name: str, is_text: bool) -> Any:
        cells = self.cells[name]
        sample = cells.take(pc.indices_nonzero(_filled(cells))[:100]).to_pylist()
        if sample and not is_text and all(map(_ISO_TIME.match, sample)) and "timestamp" in find_roles([name]):
            zone = "UTC" if re.search(r"(Z|[-+]\d\d:?\d\d)$", sample[0]) else None
            ticks = _array(cells.cast(pa.timestamp("ns", zone)).view(pa.int64()))
            return (ticks - ticks[0]) / 1e9
        if is_text or not any(map(_MEANT_AS_NUMBER.match, sample)):
            return _array(cells)
        return _Numbers(self, name, sample[0].startswith("["))

    def episode_ids(self, name: str) -> np.ndarray:
        encoded = self.cells[name].dictionary_encode()
        ids, numbers = encoded.dictionary.to_pylist(), _array(encoded.indices)
        for number, id in enumerate(ids):
            if id.casefold().rstrip(":") in ("", "total", "totals", "sum", "average", "mean", "grand total"):
                row = np.flatnonzero(numbers == number)[0]
                self.refuse(row, f"{name} is {id!r}. Name the episode on every row, and delete summary rows")
        ids = [re.sub(r"^([0-9]+)[.,]0{1,2}$", r"\1", unguarded(id)) for id in ids]
        return np.array(ids, np.dtypes.StringDType())[numbers]

    def refuse(self, row: int, cause: str) -> NoReturn:
        line, _ = next(itertools.islice(self.sheet.rows(), int(self._positions[row]), None))
        raise InputError(f"{self.sheet.path}, line {line}: {cause}.")

    @cached_property
    def decimal_mark(self) -> str | None:
        """The mark that the file's unambiguous numbers use, if there are any."""
        for mark, other in (",.", ".,"):
            for cells in self.cells.values():
                marked = cells.filter(pc.match_substring(cells, mark))
                decimal = pc.match_substring_regex(
                    marked, rf"^[^\w[]?[\d{other} ]*[{mark}]\d+([eE][-+]?\d+)?$"
                )
                if pc.any(pc.and_not(decimal, pc.match_substring_regex(marked, _EITHER))).as_py():
                    return mark
        return None

    def _parse(self) -> pa.Table:
        sheet = self.sheet
        names = [str(number) for number in range(len(sheet.header))]
        try:
            return pyarrow.csv.read_csv(
                sheet.path,
                pyarrow.csv.ReadOptions(skip_rows=sheet.header_line, column_names=names, block_size=1 << 22),
                pyarrow.csv.ParseOptions(
                    delimiter=sheet.delimiter,
                    newlines_in_values=True,
                    invalid_row_handler=lambda row: (
                        "error" if row.text.strip(f' \t"{sheet.delimiter}') else "skip"
                    ),
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
            )
        except pa.ArrowInvalid as error:
            for line, cells in sheet.rows():
                if len(cells) != len(names):
                    raise InputError(
                        f"{sheet.path}, line {line}: the header has {len(names)} cells and this row has "
                        f"{len(cells)}. Complete or delete it. If it is the last, the file may be cut off."
                    ) from error
            raise


class _Numbers:
    """A column that is parsed only if it is used. Each cell is a number, or a list of them in brackets."""

    dtype = np.dtype(float)

    def __init__(self, body: _Body, name: str, bracketed: bool) -> None:
        self.body, self.name, self.cells = body, name, body.cells[name]
        self.shape: tuple[int, ...] = (len(self.cells),)
        self.widths = np.ones(1, int)
        if bracketed:
            lists = pc.split_pattern_regex(pc.utf8_trim(self.cells, "[] \n"), r"[][,\s]+")
            self.cells, self.widths = lists.flatten(), _array(pc.list_value_length(lists))
            self.shape += (int(self.widths[0]),)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        if len(odd := np.flatnonzero(self.widths != self.widths[0])):
            self.body.refuse(odd[0], f"{self.name} has {self.widths[odd[0]]} values, not {self.widths[0]}")
        # Beside semicolons a point may group thousands, so there the file must show which it is.
        doubtful = self.body.sheet.delimiter != "," and self._any(_EITHER) and self.body.decimal_mark == ","
        if not doubtful:
            try:
                return _array(self.cells.cast(pa.float64())).reshape(self.shape)
            except pa.ArrowInvalid:
                pass
        return _array(self._respelled().cast(pa.float64())).reshape(self.shape)

    def _respelled(self) -> pa.Array:
        cells = pc.utf8_lower(self.cells)
        for pattern, replacement in _SPELLINGS.items():
            cells = pc.replace_substring_regex(cells, pattern, replacement)
        mark = self.body.decimal_mark or ("," if self.body.sheet.delimiter == ";" else None)
        if mark is None:
            self._refuse_any(
                pc.match_substring(cells, ","), "may have a decimal or a thousands comma. Use a point"
            )
        group = "." if mark == "," else ","
        is_grouped = pc.match_substring_regex(cells, _GROUPED % (f"[{group}]", f"[{mark or '.'}]"))
        if mark == ",":
            pointed = pc.and_not(pc.match_substring(cells, "."), is_grouped)
            self._refuse_any(pointed, "has a decimal point among decimal commas. Use one of them throughout")
        cells = pc.if_else(is_grouped, pc.replace_substring(cells, group, ""), cells)
        cells = pc.replace_substring(cells, mark or ".", ".")
        self._refuse_any(pc.invert(pc.match_substring_regex(cells, _NUMBER)), "is not a number. Correct it")
        return cells

    def _any(self, pattern: str) -> bool:
        return bool(pc.any(pc.match_substring_regex(self.cells, pattern)).as_py())

    def _refuse_any(self, wrong: pa.Array, cause: str) -> None:
        for cell in np.flatnonzero(_array(wrong))[:1].tolist():
            self.body.refuse(
                cell // self.widths[0], f"{self.cells[cell].as_py()!r:.40} under {self.name} {cause}"
            )


def _filled(cells: pa.Array) -> pa.Array:
    return pc.binary_length(cells).cast(pa.bool_())


def _array(values: pa.Array) -> np.ndarray:
    converted = to_numpy(values)
    assert converted is not None, "only lists can be ragged"
    return converted
