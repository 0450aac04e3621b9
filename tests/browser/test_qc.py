import cv2
import numpy as np
from playwright.sync_api import expect

from scanroom.slides import open_slide
from scanroom.slides.synthetic import write_pyramid


def test_a_pathologist_finds_the_blur_and_accepts_the_rest(
    shared, tmp_path, process_slide, add_qc_figures, page, sign_in, check_axe
):
    with open_slide(shared / "prostate/valencia-biopsy-benign.tiff") as slide:
        rgb = slide.thumbnail(10_000)
    rgb[:, 1600:] = cv2.GaussianBlur(np.ascontiguousarray(rgb[:, 1600:]), (0, 0), 2.5)
    add_qc_figures("Bench 1", 60)
    scan_id = process_slide(write_pyramid(tmp_path / "core.tiff", rgb, 1), scanner="Bench 1")
    sign_in(page, "pathologist")

    page.goto("/qc")
    check_axe(page)
    page.get_by_role("link", name="core.tiff").click()
    panel = page.locator("#qc")
    expect(panel).to_contain_text("Rescan with more focus points")
    panel.get_by_text("Measures and masks").click()
    with page.expect_response("**/overlay-focus.png*"):
        panel.get_by_role("button", name="Focus", exact=True).click()
    with page.expect_request("**/tiles/12/**"):  # the finest level, which only a jump brings in
        panel.get_by_role("button", name="Out of focus").first.click()
    check_axe(page)

    panel.get_by_text("Override the verdict").click()
    panel.get_by_label("Reason").fill("The sharp part is enough")
    panel.get_by_role("button", name="Accept the scan").click()
    expect(page.locator("#qc")).to_contain_text("The sharp part is enough")
    assert page.url.endswith(f"/slides/{scan_id}")
