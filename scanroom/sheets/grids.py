"""Turns a file into grids of text: one per worksheet, or one per separator it might use."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, time
from functools import partial
from typing import Any

from scanroom.errors import ScanroomError
from scanroom.sheets.writing import FORMULA_STARTS

MAX_BYTES = 50 * 2**20
MAX_UNPACKED_BYTES = 300 * 2**20
MAX_ROWS = 1_048_576
MAX_CELLS = 10_000_000

_SEPARATORS = ",;\t|"
_INVISIBLE = re.compile("[\0\u200b\ufeff]")
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"

Line = tuple[int, list[str]]
"""A row's number as a spreadsheet shows it, and its cells."""


@dataclass(frozen=True)
class Grid:
    """One way to see the file. `lines` starts afresh on each call and leaves out empty rows."""

    worksheet: str | None
    lines: Callable[[], Iterator[Line]]


def grids(data: bytes, name: str) -> list[Grid]:
    if len(data) > MAX_BYTES:
        raise ScanroomError(f"{name}: larger than {MAX_BYTES >> 20} MB. Split the table.")
    if data.startswith(b"PK\x03\x04"):
        return _worksheets(data, name)
    if data.startswith(_OLD_EXCEL):
        raise ScanroomError(
            f"{name}: an old or password-protected Excel file. Save it as plain .xlsx or CSV."
        )
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ScanroomError(
            f'{name}: not UTF-8 text. Save it as "CSV UTF-8" or as an .xlsx workbook.'
        ) from None
    return [Grid(None, partial(_csv_lines, text, each, name)) for each in _SEPARATORS]


def _csv_lines(text: str, separator: str, name: str) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        yield from _filled(reader, name)
    except csv.Error:
        raise ScanroomError(
            f"{name}, line {reader.line_num}: a cell never ends. Look for a stray quotation mark."
        ) from None


def _worksheets(data: bytes, name: str) -> list[Grid]:
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked > MAX_UNPACKED_BYTES:
            raise ScanroomError(
                f"{name}: unpacks to over {MAX_UNPACKED_BYTES >> 20} MB. Split the workbook."
            )
        # openpyxl warns about styles and extensions, which do not touch the cells.
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    except ScanroomError:
        raise
    except Exception:  # openpyxl lets whatever its zip and XML readers raise escape
        raise _damaged(name) from None
    return [
        Grid(sheet.title, partial(_worksheet_lines, sheet, name))
        for sheet in book.worksheets
        if sheet.sheet_state == "visible"
    ]


def _worksheet_lines(sheet: Any, name: str) -> Iterator[Line]:
    sheet.reset_dimensions()  # some programs record too small a range
    try:
        yield from _filled((map(_as_text, row) for row in sheet.values), name)
    except ScanroomError:
        raise
    except Exception:
        raise _damaged(name) from None


def _damaged(name: str) -> ScanroomError:
    return ScanroomError(f"{name}: not a readable Excel workbook. Save it again as .xlsx or CSV.")


def _as_text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return str(value)


def _filled(rows: Iterable[Iterable[str]], name: str) -> Iterator[Line]:
    seen = 0
    for number, row in enumerate(rows, 1):
        cells = [_tidy(cell) for cell in row]
        seen += len(cells)
        if number > MAX_ROWS or seen > MAX_CELLS:
            raise ScanroomError(
                f"{name}: more than {MAX_ROWS:,} rows or {MAX_CELLS:,} cells. Split the table."
            )
        while cells and not cells[-1]:
            cells.pop()
        if cells and not cells[0].startswith("```"):
            yield number, cells


def _tidy(cell: str) -> str:
    if not cell.isascii() or "\0" in cell:
        cell = unicodedata.normalize("NFC", _INVISIBLE.sub("", cell))
    if cell[:1] == "'" and cell[1:2] in FORMULA_STARTS:
        cell = cell[1:]  # the guard that our own CSV files carry
    return cell.strip()
