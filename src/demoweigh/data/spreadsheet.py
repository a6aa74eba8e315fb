"""CSV files as people and spreadsheets save them: any usual delimiter, titles above, blank rows within."""

import csv
import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from demoweigh.errors import InputError, refuse_stream

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 30  # rows
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def guarded(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


@dataclass(frozen=True)
class Sheet:
    """A CSV file whose `header` ends on line `header_line`, counted from 1."""

    path: Path
    delimiter: str
    header: tuple[str, ...]
    header_line: int

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """The line number and the trimmed cells of each row below the header that is not blank."""
        return ((line, cells) for line, cells in _rows(self.path, self.delimiter) if line > self.header_line)


def find_sheet(path: Path, is_header: Callable[[list[str]], bool]) -> Sheet | None:
    """The sheet under the early row that `is_header` and has the most names, with whichever delimiter."""
    refuse_stream(path)
    sheets = [
        Sheet(path, delimiter, tuple(cells), line)
        for delimiter in _DELIMITERS
        for line, cells in itertools.islice(_rows(path, delimiter), _HEADER_WITHIN)
        if any(cell[:1].isalpha() for cell in cells) and is_header(cells)
    ]
    return max(sheets, key=lambda sheet: sum(cell[:1].isalpha() for cell in sheet.header), default=None)


def _rows(path: Path, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
            for row in reader:
                cells = [cell.strip() for cell in row]
                if any(cells):
                    yield reader.line_num, cells
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from error
    except (OSError, csv.Error) as error:
        raise InputError(
            f"Could not read {path}: {error}. Check the path, and that it is a CSV file."
        ) from error
