import pytest

from scanroom.annotations import tissue_label
from scanroom.annotations.scoring import score_regions
from scanroom.config import RuleSet, Specimen
from tests.fixtures.annotations import square


def score(*regions, tissue_mm2=4.0, specimen=Specimen.BIOPSY, **tissue):
    return score_regions(
        regions, mpp=1.0, tissue_mm2=tissue_mm2, specimen=specimen, rule_set=RuleSet.ISUP, **tissue
    )


def test_a_focus_inside_a_region_is_counted_once_by_the_specimens_rules():
    regions = square(0, 0, 1000, "G3"), square(0, 0, 100, "G4")
    grade = score(*regions).grade
    assert (grade["score"], grade["tumour_percent"]) == ("3+4", 25)
    assert grade["pattern_percent"] == {"3": 99, "4": 1, "5": 0}
    assert score(*regions, specimen=Specimen.PROSTATECTOMY).grade["score"] == "3+3"


def test_glass_in_a_loose_outline_does_not_count_but_no_pattern_vanishes():
    tissue = square(0, 0, 2000).geometry
    grade = score(square(1000, 1000, 3000, "G3"), square(5000, 0, 10, "G5"), tissue=tissue).grade
    assert (grade["score"], grade["tumour_percent"]) == ("3+5", 25)


def test_a_speck_left_by_the_eraser_is_no_pattern():
    assert score(square(0, 0, 1000, "G3"), square(0, 0, 2, "G5")).grade["score"] == "3+3"


def test_a_pattern_too_small_to_see_at_low_power_is_pointed_out():
    scored = score(square(0, 0, 1000, "G3"), square(0, 0, 20, "G5"))
    assert scored.grade["score"] == "3+5"
    assert scored.notes[0].startswith("Pattern 5 covers under")


def test_a_score_that_rests_on_unchecked_regions_says_so():
    assert score(square(0, 0, 2000, "stroma")).notes == []
    assert "not checked" in score(square(0, 0, 2000, "stroma", suggested=True)).notes[0]


def test_notes_hide_nothing_but_excluded_areas_do():
    tumour = square(0, 0, 1000, "G3")
    assert score(tumour, square(0, 0, 500, "nerve")).grade["tumour_percent"] == 25
    assert score(tumour, square(0, 0, 500, "not assessed")).grade["tumour_percent"] == 18.8


@pytest.mark.parametrize(
    "regions",
    [
        [],
        [square(0, 0, 2000, "unknown")],
        [square(0, 0, 1000, "normal")],
        [square(0, 0, 2000, "normal"), square(0, 0, 10, "tumour")],
        [square(0, 0, 2000, "normal"), square(0, 0, 10, "suspicious")],
    ],
)
def test_tissue_that_is_unlabelled_or_in_doubt_is_never_benign(regions):
    scored = score(*regions)
    assert scored.grade is None
    assert scored.notes


def test_a_slide_labelled_benign_throughout_is_benign():
    assert score(square(0, 0, 2000, "stroma")).grade["score"] == "benign"


def test_without_the_tissue_area_there_is_a_score_but_no_tumour_percent():
    grade = score(square(0, 0, 100, "G5"), tissue_mm2=None).grade
    assert (grade["score"], grade["tumour_percent"]) == ("5+5", None)


@pytest.mark.parametrize("label", ["G4", "g4", "Gleason 4", "gleason_pattern_4", "GP-4"])
def test_a_pattern_is_recognised_however_it_is_spelled(label):
    assert tissue_label(label) == "G4"


@pytest.mark.parametrize("label", ["3+4", "GG4", "Grade Group 4", "Grade 4", "4", "suspicious"])
def test_a_score_or_a_doubt_is_no_tissue_label(label):
    assert tissue_label(label) is None
