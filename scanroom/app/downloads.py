"""Answers that the browser saves as a file."""

import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from flask import Response, send_file, stream_with_context

from scanroom.sheets import CSV_TYPE, EXCEL_TYPE, csv_lines, excel_bytes
from scanroom.store.tables.scans import Scan


def named_after(scan: Scan, ending: str) -> str:
    return f"{Path(scan.name).stem}{ending}"


def file_download(content: bytes | Path, name: str, *, inline: bool = False) -> Response:
    """The name gives the media type. It may hold users' text, which no header takes as it is."""
    name = "".join(c if c.isprintable() and c not in "/\\" else "-" for c in name)
    file = io.BytesIO(content) if isinstance(content, bytes) else content
    return send_file(file, as_attachment=not inline, download_name=name)


def table_download(
    name: str, header: Sequence[str], rows: Iterable[Sequence[object]], sheet: str = "Table"
) -> Response:
    """Excel if the name ends in .xlsx. Otherwise CSV, which is sent as its rows are fetched."""
    if name.endswith(".xlsx"):
        response = Response(excel_bytes({sheet: (header, rows)}), content_type=EXCEL_TYPE)
    else:
        response = Response(stream_with_context(csv_lines(header, rows)), content_type=CSV_TYPE)
    response.headers.set("Content-Disposition", "attachment", filename=name)
    return response
