import csv
import html
import io

import pytest
from openpyxl import load_workbook
from pypdf import PdfReader
from sqlalchemy import select

from scanroom.slides.synthetic import write_slide
from scanroom.store.tables.accounts import AuditEntry
from scanroom.store.tables.scans import Scan
from tests.fixtures.worklist import AWKWARD


@pytest.fixture
def technician(client_as):
    return client_as("technician")


def pdf_text(answer):
    pages = PdfReader(io.BytesIO(answer.data)).pages
    return " ".join(word for page in pages for word in page.extract_text().split())


def act(client, action, query="", **form):
    return client.post(
        f"/worklist/actions{query}",
        data={"action": action, **form},
        headers={"Referer": "http://localhost/worklist"},
        follow_redirects=True,
    ).text


def test_an_empty_page_says_what_to_do_next(technician):
    assert "No slides yet" in technician.get("/", follow_redirects=True).text
    assert "No slides yet" in technician.get("/worklist?q=&since=").text
    assert "No slide matches" in technician.get("/worklist?q=a").text
    assert "Import a manifest" in technician.get("/cases").text


def test_a_bulk_action_does_what_it_can_and_explains_the_rest(arrive, technician, session):
    ids = [arrive(f"{end}.svs", end=end) for end in ("failed", "done", "held")]
    page = act(technician, "retry", id=ids)
    assert "Queued again: 2 slides." in page and "done.svs is done. Regrade it" in page
    assert session.scalars(select(Scan.state).order_by(Scan.id)).all() == [
        "queued",
        "done",
        "queued",
    ]
    retried = select(AuditEntry.scan_id).filter_by(action="slide.retry")
    assert session.scalars(retried).all() == [ids[0], ids[2]]
    assert "Tick one or more" in act(technician, "cancel")
    assert "Give the pixel size as a number" in act(technician, "mpp", id=ids, mpp="nan")


def test_every_match_means_the_filters_and_not_the_page(arrive, technician, session):
    for number in range(4):
        arrive(f"{number}.svs", end="held", scanner="two" if number else "one")
    assert "3 slides" in act(technician, "mpp", "?scanner=two&per_page=1", every="on", mpp="0,25")
    assert session.scalars(select(Scan.mpp).order_by(Scan.id)).all() == [None, 0.25, 0.25, 0.25]


def test_awkward_text_stays_the_same_text_in_pages_exports_and_pdfs(arrive, sign, technician):
    name, case, comment = f"{AWKWARD}.svs", f"{AWKWARD} case", f"{AWKWARD} comment"
    scan_id = arrive(name, (1, 0, 0))
    arrive(name, end="rescan", scanner="two")
    technician.post(f"/worklist/{scan_id}/actions", data={"action": "describe", "case_name": case})
    sign(scan_id, "3+3", comment=comment)

    for url, texts in {
        "/overview": [name],
        "/worklist?q=жук": [name, case],
        "/worklist/rescans": [name],
        "/cases": [case],
        f"/cases/of/{scan_id}": [name, case, comment],
    }.items():
        page = technician.get(url).text
        assert "<b>&" not in page and all(text in html.unescape(page) for text in texts), url

    *_, row = csv.DictReader(io.StringIO(technician.get("/worklist/slides.csv").text))
    assert [row["slide"], row["case"], row["comment"]] == [f"'{t}" for t in (name, case, comment)]
    sheet = load_workbook(io.BytesIO(technician.get("/worklist/slides.xlsx").data)).active
    assert {name, case, comment} <= {cell.value for cell in sheet[3] if cell.data_type == "s"}

    printed = pdf_text(technician.get(f"/cases/of/{scan_id}/report.pdf")).replace(" ", "")
    assert all(text.replace(" ", "") in printed for text in (name, case, comment))


def test_awkward_text_survives_the_real_stages_into_the_slides_page_and_pdf(
    process_slide, sign, technician, tmp_path
):
    name, comment = f"{AWKWARD}.tiff", f"{AWKWARD} comment"
    scan_id = process_slide(write_slide(tmp_path / name, seed=1))
    case = f"{AWKWARD} 病理 مريض"
    technician.patch(f"/api/v1/slides/{scan_id}", json={"case_name": case})
    sign(scan_id, "3+3", comment=comment)
    page = technician.get(f"/slides/{scan_id}").text
    assert "<b>&" not in page and all(t in html.unescape(page) for t in (name, case, comment))
    printed = pdf_text(technician.get(f"/slides/{scan_id}/report.pdf")).replace(" ", "")
    assert all(text.replace(" ", "") in printed for text in (name, comment))
    # Where the machine has no font for a script, its characters are spelled out, never dropped.
    printed = pdf_text(technician.get(f"/cases/of/{scan_id}/report.pdf")).replace(" ", "")
    assert "病理" in printed or "[U+75C5][U+7406]" in printed


def test_the_case_pdf_says_what_is_missing_and_never_benign(arrive, technician):
    arrive("S1_A.svs")
    arrive("S1_B.svs", end="held")
    manifest = (io.BytesIO(b"slide;case\nS1_C;S1"), "week.csv")
    answer = technician.post("/cases/manifest", data={"manifest": manifest}, follow_redirects=True)
    assert "Still to arrive: 1" in answer.text and "1 of 3" in answer.text
    text = pdf_text(technician.get("/cases/of/1/report.pdf"))
    assert all(
        words in text for words in ("Incomplete", "S1_C", "No tumour so far", "Research use")
    )
    assert "S1_C" not in technician.post("/cases/of/1/stop-awaiting", follow_redirects=True).text


def test_the_erase_page_says_that_the_case_loses_the_slide(arrive, client_as):
    admin, url = client_as("admin"), f"/worklist/{arrive('S1_A.svs', (1, 0, 0))}/erase"
    assert "Its case" not in admin.get(url).text
    arrive("S1_B.svs")
    assert "keeps 1 other scan," in admin.get(url).text
    admin.post(url)
    assert admin.get(url).status_code == 410


def test_a_long_list_is_counted_only_so_far(arrive, technician, monkeypatch):
    monkeypatch.setattr("scanroom.app.views.worklist.lists.COUNTED_TO", 2)
    for number in range(4):
        arrive(f"{number}.svs", end="held")
    for page, words in (1, "Over 2 slides"), (3, "Over 3 slides"), (4, ">4 slides"):
        text = technician.get(f"/worklist/rows?per_page=1&page={page}").text
        assert (words in text, 'rel="next"' in text) == (True, page < 4)


def test_a_hidden_slide_is_in_no_list_count_export_or_action(
    arrive, technician, monkeypatch, session
):
    hidden = arrive("SECRET_A.svs", (0, 0, 1), scanner="SECRET"), arrive("SECRET_B.svs", end="held")
    arrive("open_A.svs")
    monkeypatch.setattr("scanroom.app.scans.hidden_scans", lambda *_: set(hidden))
    for url in (
        *("/overview", "/overview/trends", "/worklist", "/worklist/slides.csv", "/cases"),
        *("/api/v1/slides", "/api/v1/cases"),
    ):
        answer = technician.get(url)
        assert answer.status_code == 200 and "SECRET" not in answer.text, url
    assert technician.get("/api/v1/status").json["slides"]["held"] == 0
    assert technician.get("/cases/of/1").status_code == 404
    assert "Marked urgent: 1 slide." in act(technician, "urgent", id=[1, 2, 3])
    technician.post("/api/v1/manifests", data="slide,case\nSECRET_A,open")
    assert session.get(Scan, 1).case_name == "SECRET"
