"""The one place that reads users' CSV and Excel tables, and writes tables for them."""

from scanroom.sheets.grids import MAX_BYTES
from scanroom.sheets.reading import Row, Sheet, fold, read_sheet
from scanroom.sheets.writing import CSV_TYPE, EXCEL_TYPE, csv_bytes, csv_lines, excel_bytes

__all__ = [
    "CSV_TYPE",
    "EXCEL_TYPE",
    "MAX_BYTES",
    "Row",
    "Sheet",
    "csv_bytes",
    "csv_lines",
    "excel_bytes",
    "fold",
    "read_sheet",
]
