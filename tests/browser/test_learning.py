import csv
import re

import numpy as np
import pytest
import tifffile
from playwright.sync_api import expect

from tests.fixtures.learning import HEIGHT_PX, WIDTH_PX, two_part_slide
from tests.fixtures.store import run_jobs


def on_screen(page, x, y):
    """Where a place on the slide, given as shares of its sides, is while all of it is in view."""
    box = page.locator(".viewer-canvas").bounding_box()
    scale = min(box["width"] / WIDTH_PX, box["height"] / HEIGHT_PX)
    middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    return middle[0] + (x - 0.5) * WIDTH_PX * scale, middle[1] + (y - 0.5) * HEIGHT_PX * scale


def test_a_pathologist_goes_from_priming_to_a_mask_and_a_table(
    page, sign_in, process_slide, settings, database, check_axe, tmp_path
):
    process_slide(two_part_slide(tmp_path / "in" / "halves.tiff", 1))
    process_slide(two_part_slide(tmp_path / "in" / "quarter.tiff", 2, ("stroma",) * 3 + ("g5",)))
    sign_in(page, "pathologist")
    page.goto("/learning")
    page.get_by_label("Name").fill("Drawn cores")
    page.get_by_role("button", name="Choose slides").click()
    page.get_by_label("halves.tiff").check()
    page.get_by_role("button", name="Add the ticked slides").click()
    page.get_by_label("Name").fill("Sheets of nuclei")
    page.get_by_label("Class 1").fill("Nuclei")
    page.get_by_label("Class 2").fill("Stroma")
    page.get_by_role("button", name="Start teaching").click()
    expect(page.get_by_text("No training slide is prepared yet")).to_be_visible()
    run_jobs(settings, database)

    # Prime: click one class, paint the other, and take a slip back.
    legend, counts = page.locator(".viewer-legend"), page.locator("[data-count]")
    expect(legend).to_have_attribute("data-drawn", re.compile("borders"))
    expect(page.get_by_role("button", name="Train")).to_be_disabled()
    for x in (0.15, 0.22, 0.29, 0.36, 0.8):
        page.mouse.click(*on_screen(page, x, 0.45))
    expect(counts.first).to_have_text("5")
    page.keyboard.press("z")
    expect(counts).to_have_text(["4", "0 of 4"])
    page.keyboard.type("2p")
    page.mouse.move(*on_screen(page, 0.65, 0.45))
    page.mouse.down()
    page.mouse.move(*on_screen(page, 0.72, 0.47), steps=4)
    page.mouse.up()
    page.get_by_role("button", name="Train").click()
    expect(legend).to_have_attribute("data-drawn", re.compile("rounds/1/class-0"))
    expect(page.locator("[data-shares]")).to_contain_text("% Nuclei")
    page.keyboard.press("u")
    expect(legend).to_contain_text("Cannot decide")
    check_axe(page)

    # Answer the gallery from the keyboard, by the half that each superpixel lies in.
    primed = sum(map(int, counts.all_inner_texts()))
    page.keyboard.press("g")
    expect(page.locator("#asking")).to_contain_text("1 of 24")
    check_axe(page)
    page.keyboard.press("s")
    for _ in range(23):
        cell = int(re.search(r"(\d+)\.jpg", page.locator("#question").get_attribute("src"))[1])
        page.keyboard.press("1" if cell % 80 < 40 else "2")
    expect(page.locator("#status")).to_contain_text(f"Round 2, from {primed + 23} labels")
    expect(page.locator("#asking")).to_contain_text("1 of 24")

    page.reload()
    expect(page.locator(".marks")).to_have_attribute("data-labels", str(primed + 23))

    page.get_by_role("link", name="Apply", exact=True).click()
    page.get_by_role("link", name="Apply to slides").click()
    page.get_by_label("quarter.tiff").check()
    page.get_by_role("button", name="Apply to the ticked slides").click()
    expect(page.get_by_text("1 queued")).to_be_visible()
    run_jobs(settings, database)
    with page.expect_download() as download:
        page.get_by_role("link", name="Mask").click()
    mask = tifffile.imread(download.value.path())
    left, right = mask[:, :440], mask[:, 490:]
    assert np.mean(left[left > 0] == 2) > 0.85
    assert np.mean(right[right > 0] == 1) > 0.85
    with page.expect_download() as download:
        page.get_by_role("link", name="Table as CSV").click()
    (row,) = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert (row["slide"], row["synthetic"], row["round"]) == ("quarter.tiff", "yes", "2")
    assert float(row["Nuclei percent"]) == pytest.approx(
        100 * np.mean(mask[mask > 0] == 1), abs=1e-3
    )
    check_axe(page)

    page.get_by_role("button", name="Edit regions").click()
    page.get_by_role("button", name="Nuclei").click()
    expect(page).to_have_url(re.compile("annotat"))


def test_validation_labels_are_given_blind_and_a_technician_only_looks(course, request):
    course.teach()  # Before the live server, which switches CSRF checks on.
    page, sign_in = map(request.getfixturevalue, ("page", "sign_in"))
    sign_in(page, "pathologist")
    page.goto(f"{course.url}/validation")
    page.get_by_role("button", name="Start labelling").click()
    expect(page.locator("#asking")).to_contain_text("1 of 24")
    expect(page.locator("#view option")).to_have_text(["Superpixels only"])
    page.keyboard.type("112z")
    expect(page.locator("#asking")).to_contain_text("3 of 24")
    expect(page.locator("[data-count]")).to_have_text(["2", "0"])

    sign_in(page, "technician")
    page.goto(course.url)
    expect(page.locator(".viewer-legend")).to_contain_text("Nuclei")
    expect(page.locator("#teaching")).to_have_attribute("data-tool", "move")
    expect(page.get_by_role("button", name="Retrain")).to_have_count(0)
