import re

import pytest
from sqlalchemy import select

from scanroom.slides.synthetic import write_slide
from scanroom.store import actions
from scanroom.store.tables.accounts import AuditEntry
from scanroom.store.tables.scans import Scan
from tests.fixtures.store import admit_slide, run_jobs


@pytest.fixture
def slide(tmp_path):
    return write_slide(tmp_path / '<i>"Жук"\n=1.tiff', seed=1)


def test_the_page_follows_a_slide_from_the_queue_to_its_result(
    slide, settings, database, client_as
):
    admit_slide(database, slide)
    client = client_as("technician")
    poll = re.search(r'id="status" hx-get="([^"]+)"', client.get("/slides/1").text)[1]
    assert "queued" in client.get(poll).text
    assert client.get("/slides/1/report.pdf").status_code == 404
    run_jobs(settings, database)
    assert client.get(poll).headers["HX-Refresh"]

    page = client.get("/slides/1").text
    assert "&lt;i&gt;&#34;Жук" in page and ">synthetic<" in page and 'id="sign-off"' not in page
    overlays = client.get("/slides/1/source").json["overlays"]
    assert overlays[0]["name"] == "grade" and len(overlays) > 5
    assert all(client.get(overlay["url"]).mimetype == "image/png" for overlay in overlays)


def test_downloads_carry_the_slides_name_and_are_logged(slide, process_slide, client_as, session):
    process_slide(slide)
    client = client_as("coordinator")
    client.get("/slides/1")
    names = ["report.pdf", "result.json", "regions.geojson"]
    for name in names:
        answer = client.get(f"/slides/1/{name}")
        assert "%D0%96%D1%83%D0%BA" in answer.headers["Content-Disposition"]
        assert answer.data.startswith((b"%PDF", b"{")) and answer.cache_control.no_store
    assert session.execute(select(AuditEntry.action, AuditEntry.detail)).all() == [
        ("slide.view", ""),
        *(("slide.download", name) for name in names),
    ]


def test_a_doubt_leads_and_is_not_filled_into_the_form(slide, process_slide, client_as, database):
    def page_with(reasons):
        with database.write() as session:
            result = session.get(Scan, 1).result
            grade = result.document["grade"] | {"needs_review": reasons}
            result.document = result.document | {"grade": grade}
        return client.get("/slides/1").text

    process_slide(slide)
    client = client_as("pathologist")
    sure, doubtful = page_with([]), page_with(["Unfamiliar tissue."])
    headline, chosen = r'class="score[^"]*">([^<]+)', r'name="score"[^>]* checked'
    assert re.findall(headline, doubtful) == ["Needs review"] != re.findall(headline, sure)
    assert re.search(chosen, sure) and not re.search(chosen, doubtful)


def test_a_doubted_slide_is_not_called_benign(slide, process_slide, client_as, database):
    process_slide(slide)
    with database.write() as session:
        result = session.get(Scan, 1).result
        doubted = {"score": "benign", "grade_group": 0, "needs_review": ["Unfamiliar tissue."]}
        result.document = result.document | {"grade": result.document["grade"] | doubted}
    page = client_as("technician").get("/slides/1").text
    assert re.findall(r"Provisional</dt><dd[^>]*>([^<]+)", page) == ["No tumour found"]


def test_earlier_results_and_scans_stay_within_reach(
    slide, process_slide, settings, database, client_as
):
    process_slide(slide)
    with database.write() as session:
        actions.set_pixel_size(session, session.get(Scan, 1), 0.9)
    run_jobs(settings, database)
    client = client_as("pathologist")
    assert 'href="/slides/1?result=1"' in client.get("/slides/1").text
    earlier = client.get("/slides/1?result=1").text
    assert "an earlier result" in earlier and 'id="sign-off"' not in earlier
    assert [client.get(f"/slides/1/source?result={n}").json["mpp"] for n in (1, 2)] == [1, 0.9]

    admit_slide(database, write_slide(slide, seed=2))
    replaced = client.get("/slides/1").text
    assert "Open the newer scan" in replaced and "The file is gone" in replaced
    assert 'href="/slides/1/annotations"' in replaced
    assert client.get("/slides/1/thumbnail.jpg").mimetype == "image/jpeg"
    assert "Earlier scan" in client.get("/slides/2").text
    assert client.get("/slides/2/result.json?result=1").status_code == 404
