import json

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from scanroom.cli.main import app
from scanroom.grading.bundle import STARTER, load_bundle
from scanroom.store.tables.scans import Scan
from tests.fixtures.drawing import corners


def test_correcting_the_model_on_a_real_biopsy_changes_the_score_and_fine_tunes(
    shared, process_slide, open_board, session, settings, tmp_path
):
    """The fine-tuned model is thrown away, so this slide stays one that no model was trained on."""
    scan = session.get(Scan, process_slide(shared / "prostate/radboud-biopsy-43.tiff"))
    grade = scan.result.document["grade"]
    board = open_board(scan.id)
    page = board.page

    page.get_by_role("button", name="Use the model’s regions").click()
    board.expect("#note", "Added")
    expect(page.locator("#score")).to_have_text(grade["score"])
    untouched = page.request.get(f"/slides/{scan.id}/annotations/score").json()["grade"]
    assert untouched["tumour_percent"] == pytest.approx(grade["tumour_percent"], abs=0.1)
    assert untouched["pattern_percent"] == pytest.approx(grade["pattern_percent"], abs=0.1)

    # All the tumour becomes a pattern that the model's score lacks, around a patch of stroma.
    pattern = next(digit for digit in "534" if digit not in grade["score"])
    regions = board.saved()
    tumour = [region for region in regions if region.label.startswith("Gleason")]
    for label in {region.label for region in tumour}:
        page.select_option("#region-filter", f"={label}")
        page.get_by_role("button", name="Select all").click()
        board.press(pattern)
    centre = max(tumour, key=lambda one: one.geometry.area).geometry.point_on_surface()
    board.press("d")
    board.drag(*corners(centre.x - 200, centre.y - 200, 400))
    board.press("1")
    board.saved()
    expect(page.locator("#score")).to_have_text(f"{pattern}+{pattern}")

    page.get_by_role("link", name="Use in sign-off").click()
    expect(page.locator("#sign-off [name=score]:checked")).to_have_value(f"{pattern}+{pattern}")
    page.close()

    def scanroom(*words):
        words = [*map(str, words), "--layer", "ada", "--data", str(settings.data), "--json"]
        return json.loads(CliRunner().invoke(app, words, catch_exceptions=False).stdout)

    assert scanroom("evaluate")["count"] > 0
    pytest.importorskip("keras")
    tuned = tmp_path / "tuned"
    record = scanroom(
        "train", "--base", "starter", "--out", tuned, "--steps", 2, "--batch-size", 16
    )
    assert (record["base"], record["steps"]) == ("starter", 2)
    assert load_bundle(tuned).onnx.read_bytes() != load_bundle(STARTER).onnx.read_bytes()
