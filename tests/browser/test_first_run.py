"""The main job, through a real `scanroom run`: from the printed link to graded slides."""

import io
import re
import shutil

from playwright.sync_api import expect
from pypdf import PdfReader

from benchmarks.instance import Instance
from benchmarks.servers import wait_for

CANCERS = ("radboud-biopsy-43.tiff", "valencia-biopsy-44.tiff")
# One core of a slide scored 3+4. The starter finds no tumour in it, as its card reports.
MISSED = "valencia-biopsy-34.tiff"
BIOPSIES = (*CANCERS, MISSED, "valencia-biopsy-benign.tiff")
BAD_FILES = {
    "empty.svs": ("waiting|failed", "empty"),
    "notes.svs": ("failed", "not a slide"),
    "truncated.tiff": ("waiting|failed", "cut short"),
    "no-pixel-size.svs": ("held", "pixel size"),
}


def fill_inbox(inbox, shared):
    """The bad files come first, so that they would hold up the rest if they could."""
    biopsy = (shared / "prostate" / "radboud-biopsy-43.tiff").read_bytes()
    (inbox / "empty.svs").touch()
    (inbox / "notes.svs").write_text("Remember to order more slides.\n" * 40)
    (inbox / "truncated.tiff").write_bytes(biopsy[: len(biopsy) // 2])
    shutil.copy(shared / "formats" / "aperio-jpeg2000-no-mpp.svs", inbox / "no-pixel-size.svs")
    for name in BIOPSIES:
        shutil.copy(shared / "prostate" / name, inbox)


def create_administrator(page, link):
    page.goto(link)
    page.get_by_label("User name").fill("ada")
    for label in ("New password", "New password again"):
        page.get_by_label(label, exact=True).fill("violet core needle")
    page.keyboard.press("Enter")


def shows(part, state, reason):
    expect(part.locator(".tag").first).to_have_text(re.compile(state))
    expect(part).to_contain_text(reason)


def test_biopsies_in_the_inbox_are_graded_and_bad_files_hold_up_nothing(tmp_path, shared, new_page):
    with Instance(tmp_path, settle_s=0.5, scan_interval_s=0.5) as scanroom:
        scanroom.launch()
        link = wait_for(
            lambda: re.search(r"http\S+/setup/\w+", scanroom.log.read_text()), 180, "web"
        )
        page = new_page()
        create_administrator(page, link[0])
        page.get_by_role("navigation").get_by_role("link", name="Worklist").click()
        fill_inbox(scanroom.inbox, shared)

        rows = page.locator("table.slides tbody tr")
        for name in BIOPSIES:
            expect(rows.filter(has_text=name)).to_contain_text("done", timeout=180_000)
        for name, (state, reason) in BAD_FILES.items():
            shows(rows.filter(has_text=name), state, reason)
        pages = {
            name: scanroom.address + page.get_by_role("link", name=name).get_attribute("href")
            for name in (*BIOPSIES, *BAD_FILES)
        }

        found = set()
        for name in BIOPSIES:
            page.goto(pages[name])
            expect(page.locator(".viewer[data-ready]")).to_be_visible()
            expect(page.locator(".viewer-legend[data-drawn=grade]")).to_contain_text("Gleason 4")
            with page.expect_download() as download:
                page.get_by_role("link", name="PDF report").click()
            (report,) = PdfReader(io.BytesIO(download.value.path().read_bytes())).pages
            assert name in report.extract_text().replace("\u200b", "")
            if re.search("Grade Group [1-5]", page.locator("#result").inner_text()):
                found.add(name)

        for name, (state, reason) in BAD_FILES.items():
            page.goto(pages[name])
            shows(page.locator("#status"), state, reason)
        page.close()
    assert found - {MISSED} == set(CANCERS)
