"""CSV and Excel files in which text stays text: a name such as "=1+1" is never a formula."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime
from itertools import chain, islice

CSV_TYPE = "text/csv; charset=utf-8"
EXCEL_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

_ROWS_PER_PIECE = 500
_GUARDED = (str, datetime)

Rows = Iterable[Sequence[object]]


def csv_lines(header: Sequence[str], rows: Rows) -> Iterator[bytes]:
    """The file in pieces, for a streamed response. Excel needs the mark to see UTF-8."""
    yield b"\xef\xbb\xbf"
    remaining = chain([header], rows)
    while some := list(islice(remaining, _ROWS_PER_PIECE)):
        piece = io.StringIO()
        csv.writer(piece).writerows(
            [_csv_cell(cell) if isinstance(cell, _GUARDED) else cell for cell in row]
            for row in some
        )
        yield piece.getvalue().encode(errors="replace")


def csv_bytes(header: Sequence[str], rows: Rows) -> bytes:
    return b"".join(csv_lines(header, rows))


def _csv_cell(value: str | datetime) -> str:
    if isinstance(value, datetime):
        return value.isoformat()
    # CSV has no types, so this is the only guard that spreadsheets heed.
    return f"'{value}" if value.startswith(FORMULA_STARTS) else value


def excel_bytes(worksheets: Mapping[str, tuple[Sequence[str], Rows]]) -> bytes:
    """A workbook with one worksheet per title, from its header and rows. Times are in UTC."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    for title, (header, rows) in worksheets.items():
        sheet = book.create_sheet(title)
        sheet.freeze_panes = "A2"
        titles = []
        for index, words in enumerate(header, 1):
            sheet.column_dimensions[get_column_letter(index)].width = max(14, len(words) + 3)
            titles.append(WriteOnlyCell(sheet, NOT_IN_XML.sub("\ufffd", words)))
            titles[-1].data_type = "s"
            titles[-1].font = Font(bold=True)
        sheet.append(titles)
        for row in rows:
            cells: list[object] = [_excel_value(value) for value in row]
            for index, value in enumerate(cells):
                if isinstance(value, str) and value.startswith(("=", "#")):
                    cells[index] = text = WriteOnlyCell(sheet, value)
                    text.data_type = "s"  # openpyxl takes these for a formula or an error
            sheet.append(cells)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def _excel_value(value: object) -> object:
    if isinstance(value, datetime) and value.tzinfo:
        return value.astimezone(UTC).replace(tzinfo=None)
    if value is None or isinstance(value, int | float | date):
        return value
    return NOT_IN_XML.sub("\ufffd", str(value))
