import json

import cv2
import numpy as np
import pytest
import tifffile

import scanroom
from scanroom.errors import ScanroomError, SlideHeld
from scanroom.grading.runners import load_model
from scanroom.grading.slide import grade_slide
from scanroom.qc import assess
from scanroom.slides import open_slide
from scanroom.slides.synthetic import write_slide


def test_three_lines_of_python_grade_a_slide_and_leave_nothing_behind(tmp_path, always):
    slide = write_slide(tmp_path / "a.tiff", seed=1)
    result = scanroom.process(str(slide), model=always("G3"), specimen="Prostatectomy")
    assert (result["grade"]["score"], result["grade"]["specimen"]) == ("3+3", "prostatectomy")
    assert result["provenance"]["model"]["name"] == "always-G3"
    assert (result["slide"]["name"], result["slide"]["synthetic"]) == ("a.tiff", True)
    assert {path.name for path in tmp_path.iterdir()} == {"a.tiff", "bundles"}


def test_bad_input_raises_with_the_remedy(tmp_path):
    with pytest.raises(SlideHeld, match="--mpp"):
        scanroom.process(write_slide(tmp_path / "a.tiff", seed=1, mpp=None))
    with pytest.raises(ScanroomError, match="biopsy, prostatectomy"):
        scanroom.process(tmp_path / "a.tiff", specimen="chips")
    with pytest.raises(ScanroomError, match="lenient, default, strict"):
        scanroom.process(tmp_path / "a.tiff", qc_profile="loose")


@pytest.mark.parametrize(
    ("drawn", "reason"),
    [({"tissue": "none"}, "no tissue"), ({"blur_um": 4}, "focus")],
)
def test_a_slide_that_cannot_be_graded_has_a_report_with_the_reason(tmp_path, drawn, reason):
    result = scanroom.process(write_slide(tmp_path / "a.tiff", seed=1, **drawn), tmp_path / "out")
    assert result["grade"] is None
    assert reason in result["not_graded"].lower()
    assert (tmp_path / "out/a.tiff/report.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("file", "reason"),
    [
        ("akoya-multiplex.qptiff", "H&E"),
        ("hamamatsu-dapi.ndpi", "H&E"),
        ("dicom-overview/*", "coarse"),
    ],
)
def test_other_stains_and_coarse_scans_are_not_graded_even_on_request(shared, file, reason):
    result = scanroom.process(next((shared / "formats").glob(file)), ignore_qc_verdict=True)
    assert result["grade"] is None
    assert reason in result["not_graded"]


def test_lost_tiles_are_not_assessed_and_keep_a_slide_from_plain_benign(tmp_path, always):
    path = write_slide(tmp_path / "a.tiff", seed=1, width_px=4096)
    model = always("stroma")
    assert scanroom.process(path, model=model)["grade"]["needs_review"] == []
    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages[0]
        middles = [page.dataoffsets[i] + page.databytecounts[i] // 2 for i in (19, 21, 23, 25, 27)]
    with path.open("r+b") as file:
        for middle in middles:
            file.seek(middle)
            file.write(b"\xff\xd9" * 8)
    grade = scanroom.process(path, model=model, ignore_qc_verdict=True)["grade"]
    assert grade["not_assessed_mm2"] > 0.1
    assert any("may hold cancer" in reason for reason in grade["needs_review"])


def test_the_overlay_lies_on_the_tissue(tmp_path, always):
    path = write_slide(tmp_path / "a.tiff", seed=2)
    scanroom.process(path, tmp_path / "out", model=always("G4"))
    heatmaps = tmp_path / "out/a.tiff/heatmaps"
    listed = {e["name"]: e for e in json.loads((heatmaps / "overlays.json").read_text())}
    painted = cv2.imread(heatmaps / listed["grade"]["file"], cv2.IMREAD_UNCHANGED)[..., 3] > 0
    with open_slide(path) as slide:
        stained = slide.read(0, 0, *painted.shape[::-1], listed["grade"]["um_per_px"])[..., 1] < 200
    assert (painted & stained).sum() / (painted | stained).sum() > 0.85


def test_block_size_does_not_change_the_starters_result_on_a_real_biopsy(shared):
    with open_slide(shared / "prostate/radboud-biopsy-43.tiff") as slide:
        qc = assess(slide)
        large, small = (
            grade_slide(slide, qc.tissue, qc.usable, load_model(device="cpu"), block_px=size)
            for size in (4096, 320)
        )
    assert np.array_equal(large.boxes.labels, small.boxes.labels)
    assert large.scoring == small.scoring
