import random
import shutil

from playwright.sync_api import expect

from tests.fixtures.store import run_jobs


def test_an_administrator_imports_compares_promotes_and_rolls_back(
    page, sign_in, check_axe, settings, database, always, signed_slide, tmp_path
):
    def finish_the_job(button):
        button.click()
        expect(page.get_by_role("button", name="Cancel")).to_be_visible()
        run_jobs(settings, database)
        page.reload()

    signed_slide(1, "5+5")
    folder = always("G5")
    (folder / "card.md").write_text("# Card\n\n<script>alert(1)</script>\n\n| a |\n|--:|\n| 1 |\n")
    (folder / "padding.bin").write_bytes(random.randbytes(3 << 20))
    sign_in(page, "admin")
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto("/models")

    (tmp_path / "broken.zip").write_text("no zip")
    page.get_by_label("Model file").set_input_files(tmp_path / "broken.zip")
    finish_the_job(page.get_by_role("button", name="Import"))
    expect(page.get_by_text("broken.zip: File is not a zip file.")).to_be_visible()
    page.get_by_label("Model file").set_input_files(shutil.make_archive(folder, "zip", folder))
    finish_the_job(page.get_by_role("button", name="Import"))
    assert not list(settings.models.glob("upload-*"))

    finish_the_job(page.get_by_role("button", name="Compare always-G5 for biopsy"))
    page.get_by_role("link", name="always-G5 against starter").click()
    expect(page.get_by_text("Signed-off biopsy slides: 1,")).to_be_visible()
    check_axe(page)
    page.get_by_role("button", name="Promote").click()
    expect(page.get_by_text("always-G5 now grades each new biopsy.")).to_be_visible()
    check_axe(page)
    page.get_by_role("button", name="Roll back biopsy").click()
    expect(page.get_by_text("starter grades each new biopsy again.")).to_be_visible()

    page.get_by_role("link", name="always-G5", exact=True).click()
    expect(page.get_by_text("<script>alert(1)</script>")).to_be_visible()
    expect(page.get_by_role("cell", name="1")).to_be_visible()
