import io
import zipfile
from datetime import UTC, datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scanroom.errors import ScanroomError
from scanroom.sheets import csv_bytes, excel_bytes, grids, read_sheet

COLUMNS = {"slide": ["file name"], "case": ["case id"], "mpp": []}


def read(content, required=("slide", "case")):
    data = content.encode() if isinstance(content, str) else content
    return read_sheet(io.BytesIO(data), COLUMNS, required=required, name="t.csv")


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        "slide,case\na.svs,17\nb.svs,18\n",
        "\ufeffSlide ; Case ID;\r\na.svs; 17;\r\n;;\r\nb.svs;18;",
        'sep=;\nCases, March\n\n"CASE"\t"File_Name"\r17\ta.svs\r18\tb.svs\r',
        "```csv\n# Exported: today\nslide,case\na.svs,17\nslide,case\nb.svs,18\n```\n",
        workbook(
            notes=[["Read me"]],
            data=[["Title"], [], ["Slide", "Case"], ["a.svs", 17.0], ["b.svs", 18]],
        ),
    ],
    ids=["clean", "semicolons", "title and tabs", "pasted", "excel"],
)
def test_a_table_reads_the_same_however_it_was_saved(content):
    assert [(row["slide"], row["case"], row["mpp"]) for row in read(content).rows] == [
        ("a.svs", "17", ""),
        ("b.svs", "18", ""),
    ]


def test_without_known_names_the_header_is_the_first_full_row():
    sheet = read("Study one;;\n;Ann;Bo\n1;3+3;3+4\n2;4+4;4+4\n3;4+4;\n", required=())
    assert (sheet.header, len(sheet.rows)) == (["", "Ann", "Bo"], 3)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("slide,case\n", "no rows"),
        ("slide,patient\na,b\n", "no column named case"),
        ("slide,case,Case\na,b,c\n", "two columns"),
        ("slide,case\nä,b".encode("cp1252"), "not UTF-8"),
        (b"PK\x03\x04 cut short", "not a readable Excel"),
        (b"\xd0\xcf\x11\xe0", "old or password-protected"),
        ('slide,case\n"a' + "x" * 200_000, "stray quotation mark"),
        (workbook(a=[["slide", "case"], [1, 2]], b=[["slide", "case"], [3, 4]]), "worksheets a, b"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_bad_table_gets_one_line_that_names_file_and_cause(content, cause):
    with pytest.raises(ScanroomError, match=f"^t.csv.*{cause}[^\n]*$"):
        read(content)


def test_a_workbook_that_unpacks_hugely_is_refused_unread(monkeypatch):
    monkeypatch.setattr(grids, "MAX_UNPACKED_BYTES", 1000)
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("big", "0" * 2000)
    with pytest.raises(ScanroomError, match="unpacks"):
        read(file.getvalue())


@pytest.mark.parametrize(("cell", "number"), [("0.5", 0.5), ("0,486", 0.486), ("NA", None)])
def test_numbers_take_a_decimal_point_or_comma(cell, number):
    assert read(f"slide;case;mpp\na;b;{cell}").rows[0].decimal("mpp") == number


@pytest.mark.parametrize("cell", ["1,234", "inf", "12 um"])
def test_a_doubtful_number_is_refused_with_its_place(cell):
    with pytest.raises(ScanroomError, match=f'row 3, column "mpp": "{cell}"'):
        read(f"slide;case;mpp\n\na;b;{cell}").rows[0].decimal("mpp")


def test_formulas_are_written_as_text():
    rows = [["=1+1", -2, datetime(2026, 1, 2, tzinfo=UTC), "#N/A"]]
    assert "'=1+1,-2,2026-01-02T00:00:00+00:00" in csv_bytes("abcd", rows).decode()
    sheet = openpyxl.load_workbook(io.BytesIO(excel_bytes({"Reads": ("abcd", rows)})))["Reads"]
    assert [cell.data_type for cell in sheet[2]] == ["s", "n", "d", "s"]


@given(st.text('=+-@"; ,<b>Łж况\n', min_size=1).map(str.strip).filter(bool))
def test_any_text_survives_writing_and_reading(text):
    header, rows = ["slide", "case"], [[text, "x"]]
    for content in csv_bytes(header, rows), excel_bytes({"s": (header, rows)}):
        assert read(content).rows[0]["slide"] == text
