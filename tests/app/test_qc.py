import cv2
import numpy as np
import pytest
from sqlalchemy import func, select

from scanroom.slides.synthetic import draw_slide, write_pyramid
from scanroom.store.erasure import erase
from scanroom.store.tables.qc import QcFigures, QcOverride
from scanroom.store.tables.scans import Scan
from tests.fixtures.store import run_jobs


@pytest.fixture
def sent_back(tmp_path, process_slide):
    """The id of a scan whose right half is blurred."""
    rgb = draw_slide(1)
    rgb[:, 1024:] = cv2.GaussianBlur(np.ascontiguousarray(rgb[:, 1024:]), (0, 0), 3)
    return process_slide(write_pyramid(tmp_path / "a.tiff", rgb, 1), scanner="<b>One</b>")


def override(client, scan_id, verdict="pass", reason="The <i>left</i> half will do", result=1):
    form = {"verdict": verdict, "reason": reason, "result": result}
    return client.post(f"/slides/{scan_id}/qc/override", data=form, follow_redirects=True)


def test_the_slide_page_says_what_to_do_and_serves_tiles_and_masks(sent_back, client_as):
    client = client_as("technician")
    page = client.get(f"/slides/{sent_back}").text
    assert "Rescan with more focus points" in page
    assert "Override the verdict" not in page
    assert client.get(f"/slides/{sent_back}/qc/tile-0.jpg").mimetype == "image/jpeg"
    assert client.get(f"/slides/{sent_back}/qc/tile-99.jpg").status_code == 404
    masks = client.get(f"/slides/{sent_back}/qc/masks.geojson").json["features"]
    assert "Out of focus" in {mask["properties"]["classification"]["name"] for mask in masks}
    assert "&lt;b&gt;One" in client.get("/qc").text


def test_accepting_a_slide_grades_its_usable_part_and_outlasts_the_regrade(
    sent_back, client_as, settings, database
):
    client = client_as("pathologist")
    assert "being graded" in override(client, sent_back).text
    run_jobs(settings, database)
    with database.read() as session:
        scan = session.get_one(Scan, sent_back)
        grade = scan.result.document["grade"]
        assert (scan.qc_verdict, scan.needs_review, len(scan.results)) == ("pass", True, 2)
        assert grade["not_assessed_mm2"] == pytest.approx(grade["assessed_mm2"], rel=0.25)
        assert session.scalars(select(QcFigures.verdict)).all() == ["rescan"]
    page = client.get(f"/slides/{sent_back}").text
    assert "The &lt;i&gt;left&lt;/i&gt; half will do" in page
    assert 'QC <span class="tag tone-ok">pass<' in page

    assert "a.tiff" in client.get("/sign-off").text
    page = override(client, sent_back, "rescan", "Second thoughts", result=2).text
    assert "Sent back" in page
    assert "a.tiff" not in client.get("/sign-off").text
    with database.write() as session:
        scan = session.get_one(Scan, sent_back)
        assert (scan.qc_verdict, scan.ignore_qc_verdict, scan.state) == ("rescan", False, "done")
        erase(session, settings, scan)
    with database.read() as session:
        for table in (QcOverride, QcFigures):
            assert session.scalar(select(func.count()).select_from(table)) == 0


def test_an_override_needs_a_pathologist_a_reason_and_the_newest_result(
    sent_back, client_as, session
):
    assert override(client_as("technician"), sent_back).status_code == 403
    client = client_as("pathologist")
    assert "Give the reason" in override(client, sent_back, reason="  ").text
    assert "has run again" in override(client, sent_back, result=7).text
    assert "already rescan" in override(client, sent_back, "rescan").text
    assert "Choose whether" in override(client, sent_back, "fine").text
    assert session.scalar(select(func.count()).select_from(QcOverride)) == 0


def test_an_empty_cohort_says_what_to_do(client_as):
    assert "Copy slides into a watched folder" in client_as("technician").get("/qc").text
