import io
import json

import pytest
import shapely
from pypdf import PdfReader

import scanroom
from scanroom.config import RESEARCH_NOTICE
from scanroom.report import pdf, slide_pdf
from scanroom.slides.synthetic import write_slide
from tests.fixtures.grading import write_paint_model

SIGN_OFF = {
    "by": "Łucja Żak",
    "at": "2027-01-02T10:11:12+00:00",
    "score": "4+3",
    "grade_group": 3,
    "tumour_percent": 40.0,
    "findings": {"cribriform": "present"},
    "comment": "See *level 2*",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    tmp = tmp_path_factory.mktemp("report")
    model = write_paint_model(tmp / "model", "always-G4", class_bias=[0, 0, 0, 1e4, 0])
    scanroom.process(write_slide(tmp / "a.tiff", seed=1, mpp=0.9), tmp / "out", model=model)
    return tmp / "out" / "a.tiff"


@pytest.fixture
def result(folder):
    return json.loads((folder / "result.json").read_text())


@pytest.fixture
def printed(folder):
    def text(result, sign_off=None):
        document = slide_pdf(result, folder, sign_off)
        (page,) = PdfReader(io.BytesIO(document)).pages
        return " ".join(page.extract_text().split())

    return text


def test_the_report_states_what_a_pathologist_needs_on_one_page(result, printed):
    text = printed(result)
    for words in (
        "Gleason 4+4 = 8",
        "Grade Group 4",
        "Prostate biopsy",
        "Cribriform not assessed",
        "1 OF 1 POSITIVE",
        "always-G4",
        result["provenance"]["model"]["sha256"][:12],
        "pattern 5, 0.03 mm² at 50%",
        "Synthetic",
        RESEARCH_NOTICE,
    ):
        assert words in text


def test_reasons_for_review_come_before_the_score(result, printed):
    result["grade"]["needs_review"] = ["Much of it is unfamiliar."]
    text = printed(result)
    assert text.index("Much of it is unfamiliar.") < text.index("Provisional") < text.index("4+4")


def test_a_doubted_slide_without_tumour_is_not_headed_benign(result, printed):
    result["grade"] |= {"score": "benign", "grade_group": 0, "needs_review": ["A focus."]}
    assert "Benign" not in printed(result)


def test_a_sign_off_stands_beside_the_models_grade(result, printed):
    text = printed(result, SIGN_OFF)
    for words in ("Łucja Żak", "4+3 = 7", "4+4 = 8", "Cribriform present", "See *level 2*"):
        assert words in text


def test_a_slide_that_was_not_graded_says_why_and_can_still_be_signed(result, printed):
    result |= {"grade": None, "not_graded": "There is no tissue."}
    text = printed(result, SIGN_OFF | {"score": "ungradable", "grade_group": None})
    assert "Not graded There is no tissue." in text
    assert "Ungradable" in text


def test_the_fullest_report_still_fits_its_page(result, printed):
    grade = result["grade"]
    result["slide"]["name"] = "W" * 250 + ".svs"
    grade["needs_review"] = ["A reason for review that takes most of a line, as they do. " * 2] * 8
    grade |= {"cores": grade["cores"] * 40, "foci": grade["foci"] * 30, "cores_note": "Note. " * 25}
    result["qc"]["reasons"] = ["Part of the tissue is out of focus, so scan it again."] * 5
    assert "Scanroom 0" in printed(result, SIGN_OFF | {"comment": "Some words. " * 166})


@pytest.mark.parametrize("name", ['#panic("x") $a$ <b> \\ @c -- "d".svs', "Иванов Ωμέγα.svs"])
def test_a_name_is_printed_as_it_is(result, printed, name):
    result["slide"]["name"] = name
    assert name in printed(result)


def test_a_character_that_no_font_has_is_spelled_out_and_not_dropped(result, printed, monkeypatch):
    own_fonts = pdf._fonts(False)
    monkeypatch.setattr(pdf, "_fonts", lambda _: own_fonts)
    monkeypatch.setattr(pdf, "_has_glyph", pdf._has_glyph.__wrapped__)
    result["slide"]["name"] = "é中\x07\udce9.svs"
    assert "é[U+4E2D][U+0007][U+DCE9].svs" in printed(result)


def test_regions_are_valid_classified_and_in_level_0_pixels(folder, result):
    (feature,) = json.loads((folder / "regions.geojson").read_text())["features"]
    assert feature["properties"]["objectType"] == "annotation"
    assert feature["properties"]["classification"] == {"name": "G4", "color": [230, 97, 0]}
    outline = shapely.geometry.shape(feature["geometry"])
    assert outline.is_valid
    assert outline.area * 0.9**2 / 1e6 == pytest.approx(result["grade"]["pattern_mm2"]["4"], 1e-3)
    x, y, width, height = result["grade"]["foci"][0]["box_px"]
    assert outline.bounds == pytest.approx((x, y, x + width, y + height), abs=1)
