import io
import re

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from scanroom.slides import open_slide
from scanroom.slides.synthetic import write_slide
from scanroom.store import sign_offs
from scanroom.store.tables.scans import Scan
from tests.fixtures.browser import TABLET


def wait_for_viewer(page):
    expect(page.locator(".viewer[data-ready]")).to_be_visible()
    expect(page.locator(".viewer-legend")).to_have_attribute("data-drawn", "grade")


def picture(page):
    page.evaluate("new Promise((r) => requestAnimationFrame(() => requestAnimationFrame(r)))")
    shot = page.locator(".viewer-stage").screenshot()
    return np.asarray(Image.open(io.BytesIO(shot)).convert("RGB"), float)


def test_a_pathologist_signs_off_the_days_slides_from_the_keyboard(
    page, sign_in, check_axe, process_slide, shared, tmp_path, session
):
    process_slide(shared / "prostate" / "radboud-biopsy-43.tiff")
    process_slide(write_slide(tmp_path / "second.tiff", seed=2))
    session.get(Scan, 1).urgent = True
    session.commit()
    sign_in(page, "pathologist")
    page.emulate_media(reduced_motion="reduce")
    keys, form = page.keyboard, page.locator("#sign-off")

    page.goto("/sign-off")
    check_axe(page)
    page.get_by_role("link", name="Start").press("Enter")
    wait_for_viewer(page)
    check_axe(page)
    keys.press("j")
    expect(page.locator(".foci button").first).to_have_attribute("aria-current", "true")
    expect(page.locator(".viewer-mark")).to_be_in_viewport(ratio=1)

    keys.type("4")
    keys.press("Control+Enter")
    page.expected_errors.append("400.*sign-off")
    expect(page.get_by_role("alert")).to_contain_text("Choose a score")
    keys.press("Escape")
    keys.type("5+4cct40")
    keys.press("Escape")
    keys.type("mIf 3 + 4 <b>or</b> Жук")
    keys.press("Control+Enter")

    expect(page.get_by_role("heading", level=1)).to_have_text("second.tiff")
    wait_for_viewer(page)
    keys.type("ba")
    model_score = session.get(Scan, 2).score
    expect(form.locator(":checked[name=score]")).to_have_value(model_score)
    keys.press("Control+Enter")
    expect(page.get_by_text("Nothing awaits sign-off")).to_be_visible()

    signed = sign_offs.current(session, [1, 2])
    assert (signed[1].score, signed[1].tumour_percent, signed[1].pattern4_percent) == (
        "5+4",
        40,
        None,
    )
    assert (signed[1].findings["cribriform"], signed[2].score) == ("present", model_score)

    page.set_viewport_size(TABLET)
    page.goto("/slides/1")
    expect(page.locator("#signed")).to_contain_text("If 3 + 4 <b>or</b> Жук")
    wait_for_viewer(page)
    check_axe(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= TABLET["width"]
    keys.type("b")
    form.get_by_role("button", name="Sign off", exact=True).click()
    expect(page.locator("#signed .score")).to_have_text("Benign")
    expect(page.locator("#history")).to_contain_text("5+4")

    page.goto("/sign-off/agreement")
    expect(page.locator(".stat", has_text="Same Grade Group")).to_contain_text("1 of 2")
    check_axe(page)


def test_the_overlay_lies_on_the_tissue_and_the_scale_bar_is_true(
    page, sign_in, process_slide, shared
):
    path = shared / "prostate" / "radboud-biopsy-43.tiff"
    process_slide(path)
    sign_in(page, "technician")
    page.emulate_media(reduced_motion="reduce")
    page.goto("/slides/1")
    wait_for_viewer(page)
    page.get_by_label("Overlay", exact=True).select_option("classes")
    expect(page.locator(".viewer-legend")).to_have_attribute("data-drawn", "classes")
    page.evaluate(
        "document.querySelectorAll('.navigator, .viewer-legend, .viewer-scale')"
        ".forEach((part) => { part.style.visibility = 'hidden'; })"
    )
    page.wait_for_load_state("networkidle")
    coloured = picture(page)
    page.keyboard.press("o")
    bare = picture(page)

    painted, stained = np.abs(coloured - bare).max(2) > 10, bare.min(2) < 225
    assert (painted & stained).sum() > 0.9 * stained.sum() > 0.6 * painted.sum()

    bar = page.locator(".viewer-scale")
    length, unit = re.match(r"([\d.]+) (\S+)", bar.text_content()).groups()
    um_per_px = (
        float(length) * {"mm": 1000, "µm": 1}[unit] / bar.locator("i").bounding_box()["width"]
    )
    with open_slide(path) as slide:
        fitted = max(slide.info.width_um / bare.shape[1], slide.info.height_um / bare.shape[0])
    assert abs(um_per_px / fitted - 1) < 0.02
    page.get_by_role("button", name="20×").click()
    expect(bar).to_have_text("50 µm · 20×")
