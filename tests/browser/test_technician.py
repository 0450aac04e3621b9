import csv
import shutil

from playwright.sync_api import expect

from scanroom.config.settings import Folder
from scanroom.slides.synthetic import write_slide
from tests.fixtures.browser import TABLET
from tests.fixtures.store import admit_slide, run_jobs


def test_a_technicians_day(page, sign_in, check_axe, settings, database, watch, tmp_path):
    def row(name):
        return page.locator("table.slides tbody tr", has_text=name)

    def go(name):
        page.get_by_role("link", name=name).first.click()

    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    def check():
        check_axe(page)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    # The morning's slides appear on the front page by themselves.
    sign_in(page, "technician")
    page.goto("/")
    expect(page.get_by_text("No slides yet")).to_be_visible()
    scanner = Folder(path=tmp_path / "scanner")
    scanner.path.mkdir()
    write_slide(scanner.path / "good.tiff", seed=1)
    write_slide(scanner.path / "blurred.tiff", seed=2, blur_um=4)
    write_slide(scanner.path / "unscaled.tiff", seed=3, mpp=None)
    (scanner.path / "notes.svs").write_text("Not a slide. " * 99)
    watch(scanner)
    expect(row("notes.svs")).to_contain_text("failed")
    expect(row("good.tiff")).to_contain_text("done")
    check()

    # A tick and half-typed text outlast the list's refreshing.
    go("Held")
    page.get_by_label("Select unscaled.tiff").check()
    page.get_by_label("Pixel size in µm").fill("1,0")
    admit_slide(database, write_slide(tmp_path / "late.tiff", seed=4))
    expect(page.locator("#view-active")).to_have_text("In progress 1")
    check()
    page.get_by_label("Pixel size in µm").press("Enter")
    expect(page.get_by_text("Given a pixel size and queued: 1 slide.")).to_be_visible()

    go("In progress")
    page.get_by_label("Select late.tiff").check()
    press("Urgent")
    expect(row("late.tiff")).to_contain_text("urgent")
    page.get_by_label("Select late.tiff").check()
    press("Cancel")
    expect(row("late.tiff")).to_have_count(0)
    go("Current")
    page.get_by_label("Select late.tiff").check()
    run_jobs(settings, database)
    expect(row("unscaled.tiff")).to_contain_text("done")
    press("Retry")
    expect(row("late.tiff")).to_contain_text("queued")

    # The rescan list, and the rescan.
    page.set_viewport_size(TABLET)
    go("Rescan list")
    expect(row("blurred.tiff")).to_contain_text("focus")
    check()
    shutil.move(write_slide(tmp_path / "sharp.tiff", seed=2), scanner.path / "blurred.tiff")
    admit_slide(database, scanner.path / "blurred.tiff")
    page.reload()
    expect(page.get_by_text("Nothing to rescan")).to_be_visible()

    # A slide from another hospital, and the manifest.
    go("Worklist")
    go("Upload slides")
    page.expected_errors.append("status of 400")
    (tmp_path / "letter.pdf").write_text("A letter.")
    files = [write_slide(tmp_path / "referral.tiff", seed=5), tmp_path / "letter.pdf"]
    page.get_by_label("Slide files").set_input_files(files)
    press("Upload")
    expect(page.locator(".sent li")).to_contain_text(["uploaded", "not a slide file"])
    check()
    watch()
    go("Cases")
    (tmp_path / "week.csv").write_text("File;Case;Block\ngood;S1;A\nblurred;S1;B\nreferral;S1;C\n")
    page.get_by_label("CSV or Excel file").set_input_files(tmp_path / "week.csv")
    press("Import")
    expect(page.get_by_role("row", name="S1")).to_contain_text("3 of 3")
    check()
    go("S1")
    expect(page.get_by_text("Replaced by a rescan")).to_be_visible()
    check()

    # Clearing up, and the day's table.
    go("Worklist")
    page.get_by_label("Search").fill("NOTES")
    press("Find")
    expect(page.locator("table.slides tbody tr")).to_have_count(1)
    page.get_by_label("Select this page").check()
    press("Archive")
    go("Clear the filters")
    check()
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.set_viewport_size(TABLET)
    with page.expect_download() as download:
        go("Export CSV")
    with download.value.path().open(encoding="utf-8-sig") as file:
        assert [slide["state"] for slide in csv.DictReader(file)] == ["done"] * 6
    go("Overview")
    expect(page.get_by_role("heading", name="Scanners")).to_be_visible()
    check()
