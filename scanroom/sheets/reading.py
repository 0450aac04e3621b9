"""Finds the table in a file as people save it: under a title, with any separator or case."""

import math
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import IO

from scanroom.errors import ScanroomError
from scanroom.sheets.grids import MAX_BYTES, Grid, Line, grids

_HEADER_WITHIN_ROWS = 50
_MISSING = {"", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none"}
_THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def fold(words: str) -> str:
    """What two spellings of a name share: "Case ID", "case_id" and "CaseId" fold alike."""
    return "".join(c for c in unicodedata.normalize("NFKC", words).casefold() if c.isalnum())


@dataclass(frozen=True, slots=True)
class Row:
    """One row of data. `number` is the one that a spreadsheet shows beside it."""

    sheet: Sheet = field(repr=False, compare=False)
    number: int
    cells: Sequence[str]

    def __getitem__(self, column: str | int) -> str:
        """The text under a column's key or position; empty where the table has no such column."""
        index = self.sheet.columns.get(column) if isinstance(column, str) else column
        return self.cells[index] if index is not None and index < len(self.cells) else ""

    def is_missing(self, column: str | int) -> bool:
        """Whether the cell is empty, or says so as "NA" or "-" does."""
        return self[column].casefold() in _MISSING

    def decimal(self, column: str | int) -> float | None:
        """A number with a decimal point or comma; None where it is missing."""
        if self.is_missing(column):
            return None
        text = unicodedata.normalize("NFKC", self[column]).replace("−", "-")
        if _THOUSANDS_OR_DECIMAL.fullmatch(text):
            raise self.fault(
                f'"{text}" could be {text.replace(",", ".")} or {text.replace(",", "")}. '
                "Write it as one of these.",
                column,
            )
        try:
            number = float(text.replace(",", "."))
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise self.fault(f'"{text[:40]}" is not a number. Write digits only, as 12.5.', column)
        return number

    def fault(self, cause: str, column: str | int | None = None) -> ScanroomError:
        """An error to raise, which names the file, the row and the column before `cause`."""
        index = self.sheet.columns.get(column) if isinstance(column, str) else column
        where = f"{self.sheet.name}, row {self.number}"
        if index is not None and index < len(self.sheet.header) and self.sheet.header[index]:
            where += f', column "{self.sheet.header[index]}"'
        return ScanroomError(" ".join(f"{where}: {cause}".split()))


@dataclass(frozen=True)
class Sheet:
    """A table. `columns` gives the position of each expected column that it has."""

    name: str
    header: Sequence[str]
    columns: Mapping[str, int]
    rows: list[Row] = field(default_factory=list)


@dataclass(frozen=True)
class _Header:
    grid: Grid
    line: Line
    found: dict[str, list[int]]
    merit: tuple[int, ...]


def read_sheet(
    source: Path | IO[bytes],
    columns: Mapping[str, Sequence[str]],
    *,
    required: Collection[str] = (),
    name: str | None = None,
) -> Sheet:
    """Read a CSV or .xlsx table that has at least one row.

    `columns` maps each key to the other names that its column may have; where a table has several
    of them, the key wins, then the earliest. The header is the row that names the most of these
    columns or, where no row names any, the first row as wide as the table. `name` is for messages.
    """
    name = name or (str(source) if isinstance(source, Path) else "The table")
    headers = [
        header
        for grid in grids(_bytes(source, name), name)
        if (header := _best_header(grid, columns))
    ]
    if not headers:
        raise ScanroomError(f"{name}: the file is empty. Export the table again.")
    best = max(headers, key=lambda header: header.merit)
    _check_header(name, best, headers, required)
    number, titles = best.line
    sheet = Sheet(name, titles, {key: places[0] for key, places in best.found.items()})
    sheet.rows.extend(
        Row(sheet, at, cells)
        for at, cells in best.grid.lines()
        if at > number and cells != titles and not _is_comment(cells)
    )
    if not sheet.rows:
        raise ScanroomError(f"{name}: no rows under the header. Export the table again.")
    return sheet


def _bytes(source: Path | IO[bytes], name: str) -> bytes:
    if not isinstance(source, Path):
        return source.read(MAX_BYTES + 1)
    try:
        with source.open("rb") as file:
            return _bytes(file, name)
    except OSError as error:
        raise ScanroomError(f"{name}: {error.strerror}. Give a CSV or .xlsx file.") from None


def _is_comment(cells: Sequence[str]) -> bool:
    return len(cells) == 1 and cells[0].startswith("# ")


def _best_header(grid: Grid, columns: Mapping[str, Sequence[str]]) -> _Header | None:
    top = list(islice(grid.lines(), _HEADER_WITHIN_ROWS))
    if not top:
        return None
    spellings = {key: [fold(each) for each in (key, *others)] for key, others in columns.items()}
    # The first cell is not counted, because R and pandas leave it empty in their headers.
    widths = [sum(map(bool, cells[1:])) for _, cells in top]
    usual_width = sorted(widths)[len(widths) // 2]
    headers = []
    for line, width in zip(top, widths, strict=True):
        found = _find(line[1], spellings)
        is_wide = width >= usual_width
        if not is_wide and len(found) < 2:
            found = {}  # a title such as "Cases" names no column
        merit = (len(found), is_wide, usual_width > 0, len(top), usual_width)
        headers.append(_Header(grid, line, found, merit))
    return max(headers, key=lambda header: header.merit)


def _find(titles: Sequence[str], spellings: Mapping[str, Sequence[str]]) -> dict[str, list[int]]:
    folded = [fold(title) for title in titles]
    found = {}
    for key, names in spellings.items():
        if name := next((name for name in names if name in folded), None):
            found[key] = [index for index, title in enumerate(folded) if title == name]
    return found


def _check_header(
    name: str, best: _Header, headers: Sequence[_Header], required: Collection[str]
) -> None:
    number, titles = best.line
    if missing := [key for key in required if key not in best.found]:
        seen = " ".join(", ".join(filter(None, titles)).split())[:120]
        raise ScanroomError(
            f"{name}: no column named {' or '.join(missing)} (row {number} has {seen}). "
            f"The header must name {', '.join(required)}."
        )
    for places in best.found.values():
        if len(places) > 1:
            raise ScanroomError(f'{name}: two columns are named "{titles[places[0]]}". Rename one.')
    alike = [h.grid.worksheet for h in headers if h.grid.worksheet and h.line[1] == titles]
    if len(alike) > 1:
        raise ScanroomError(
            f"{name}: the worksheets {', '.join(alike)} have the same columns. "
            "Join them into one, or keep only the one to be read."
        )
