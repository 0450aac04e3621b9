import numpy as np
import pytest
import shapely

from scanroom.config import Specimen
from scanroom.grading.classes import TissueClass
from scanroom.grading.runners import load_model
from scanroom.grading.slide import NotGradable, grade_slide
from scanroom.slides import Box, slide_from_array
from tests.fixtures.grading import PAINTS


@pytest.fixture
def core(canvas):
    """3.2 by 0.64 mm of stroma."""
    return canvas().paint("stroma", 512, 512, 3200, 640)


def test_areas_become_a_score_and_percentages(core, paint_model):
    grade = core.paint("G4", 512, 512, 960, 640).paint("G3", 2048, 512, 320, 640).grade(paint_model)
    summary = grade.summary()
    assert (summary["score"], summary["grade_group"]) == ("4+3", 3)
    assert summary["tumour_percent"] == pytest.approx(40, abs=3)
    assert summary["pattern_percent"]["4"] == pytest.approx(75, abs=5)
    assert summary["assessed_mm2"] == pytest.approx(3.2 * 0.64, rel=0.01)
    assert summary["findings"]["cribriform"] == "not assessed"
    assert summary["foci"][0]["pattern"] == 4
    assert summary["foci"][0]["box_px"] == pytest.approx([256, 256, 480, 320], abs=33)


def test_clean_benign_tissue_reads_plain_benign(core, paint_model):
    summary = core.paint("normal", 1024, 512, 512, 640).grade(paint_model).summary()
    assert (summary["score"], summary["needs_review"], summary["foci"]) == ("benign", [], [])


def test_block_size_changes_nothing(core, paint_model):
    core.rgb[256:576, 256:1856] = np.kron(
        np.random.default_rng(0).choice(list(PAINTS.values()), (8, 40)), np.ones((40, 40, 1))
    )
    whole, pieces = (core.grade(paint_model, block_px=size) for size in (4096, 80))
    assert len(set(whole.boxes.labels.ravel())) > 4
    assert np.array_equal(whole.boxes.labels, pieces.boxes.labels)
    assert whole.boxes.confidence == pytest.approx(pieces.boxes.confidence, abs=1e-3)
    assert whole.scoring == pieces.scoring


def test_a_core_narrower_than_a_window_and_on_the_slides_edge_is_covered(canvas, paint_model):
    grade = canvas().paint("G4", 0, 0, 4096, 64).grade(paint_model)
    assert str(grade.scoring.score) == "4+4"
    assert grade.scoring.assessed_mm2 == pytest.approx(4.096 * 0.064, rel=0.1)


def test_a_crumb_too_small_to_see_is_no_region(core, paint_model):
    grade = core.paint("G5", 2000, 1600, 24, 24).grade(paint_model)
    assert [region.label for region in grade.regions] == [TissueClass.STROMA]


def test_glass_is_not_shown_to_the_network(core, paint_model):
    from dataclasses import replace

    seen = []
    core.grade(replace(paint_model, run=lambda x: seen.append(x.size / 3) or paint_model.run(x)))
    assert sum(seen) < 1.2 * 1600 * 320


def test_a_pattern_below_the_floor_is_a_suspicious_focus_and_not_in_the_score(core, paint_bundle):
    model = load_model(paint_bundle(floors={"g5": {"area_mm2": 0.2}}))
    grade = core.paint("G4", 512, 512, 3200, 640).paint("G5", 2048, 704, 256, 256).grade(model)
    assert str(grade.scoring.score) == "4+4"
    assert (grade.foci[0].label, grade.foci[0].suspicious) == (TissueClass.G5, True)
    assert "Suspicious for pattern 5" in grade.needs_review[0]
    assert [r.label for r in grade.regions if r.suspicious] == [TissueClass.G5]


def test_the_same_pattern_above_the_floor_enters_a_biopsy_score(core, paint_model):
    core.paint("G4", 512, 512, 3200, 640).paint("G5", 2048, 704, 256, 256)
    assert str(core.grade(paint_model).scoring.score) == "4+5"
    resected = core.grade(paint_model, specimen=Specimen.PROSTATECTOMY).summary()
    assert (resected["score"], resected["minor_pattern"], resected["cores"]) == ("4+4", 5, [])


def test_a_confident_focus_that_loses_every_vote_is_still_not_plain_benign(core, paint_model):
    grade = core.paint("G3", 2048, 768, 128, 128).grade(paint_model)
    assert not (grade.boxes.labels >= TissueClass.G3).any()
    assert str(grade.scoring.score) == "benign"
    assert "Suspicious for pattern 3" in grade.needs_review[0]
    assert grade.summary()["cores"][0]["suspicious"]
    assert shapely.box(*grade.foci[0].bounds_um).contains(shapely.Point(2112, 832))


def test_tumour_between_two_patterns_is_not_called_benign(core, paint_bundle):
    floors = {pattern: {"confidence": 0.8} for pattern in ("g3", "g4", "g5")}
    between = tuple(np.mean([PAINTS["G3"], PAINTS["G4"]], axis=0).astype(int))
    model = load_model(paint_bundle(floors=floors, temperature=3))
    grade = core.paint(between, 512, 512, 3200, 640).grade(model)
    assert grade.scoring.score.grade_group > 0
    assert any("unsure of the patterns" in reason for reason in grade.needs_review)


def test_unusable_tissue_is_not_assessed_and_keeps_a_slide_from_plain_benign(core, paint_model):
    grade = core.paint("G5", 512, 512, 320, 640).spoil(0, 0, 1024, 2048).grade(paint_model)
    assert str(grade.scoring.score) == "benign"
    assert grade.not_assessed_mm2 == pytest.approx(0.512 * 0.64, rel=0.03)
    assert grade.scoring.assessed_mm2 == pytest.approx(2.688 * 0.64, rel=0.03)
    assert "was not assessed, and may hold cancer" in grade.needs_review[0]


def test_a_core_that_was_hardly_seen_has_no_score_of_its_own(core, paint_model):
    core.paint("G4", 512, 1408, 2048, 512).spoil(0, 0, 3072, 1280)
    assert [one["score"] for one in core.grade(paint_model).summary()["cores"]] == [None, "4+4"]


def test_a_tile_that_would_not_decode_is_not_assessed(core, paint_model, monkeypatch):
    with slide_from_array(core.rgb, core.mpp) as slide:
        monkeypatch.setattr(type(slide), "damaged", [Box(1024, 512, 512, 512)])
        grade = grade_slide(slide, *core.masks(), paint_model)
    (lost,) = [region for region in grade.regions if region.label is None]
    assert lost.outline.bounds == pytest.approx((1024, 512, 1536, 1024), abs=12)


def test_tissue_unlike_the_training_data_is_sent_to_review(core, paint_bundle):
    whitening = (np.eye(3) / 10).tolist()
    familiar = {"means": list(PAINTS.values()), "whitening": whitening, "threshold": 4}
    model = load_model(paint_bundle(familiarity=familiar))
    assert core.grade(model).needs_review == []
    strange = core.paint((240, 240, 60), 512, 512, 1600, 640).grade(model)
    assert "unlike the model's training data" in strange.needs_review[0]
    assert strange.summary()["unfamiliar_percent"] == pytest.approx(50, abs=4)


def test_a_model_for_another_specimen_is_said_to_be_so(core, paint_bundle):
    model = load_model(paint_bundle(specimens=["prostatectomy"]))
    assert core.grade(model).needs_review == ["The model was not made for a biopsy."]


def test_nothing_usable_or_too_coarse_is_not_graded(core, paint_model):
    core.mpp = 8.0
    with pytest.raises(NotGradable, match="too coarse"):
        core.grade(paint_model)
    core.mpp = 2.0
    with pytest.raises(NotGradable, match="None of the tissue"):
        core.spoil(0, 0, 4096, 2048).grade(paint_model)


def test_cancelling_through_progress_stops_the_remaining_blocks(core, paint_model):
    fractions = []

    def progress(fraction):
        fractions.append(fraction)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        core.grade(paint_model, progress=progress, block_px=64)
    assert len(fractions) == 1
