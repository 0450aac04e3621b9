import pytest
from hypothesis import given
from hypothesis import strategies as st

from scanroom.config import RuleSet, Specimen
from scanroom.errors import ScanroomError
from scanroom.grading.classes import TissueClass
from scanroom.grading.rules import (
    GleasonScore,
    LabelledArea,
    PatternAreas,
    gleason_score,
    score_areas,
)

RULES = [
    (Specimen.BIOPSY, RuleSet.ISUP),
    (Specimen.PROSTATECTOMY, RuleSet.ISUP),
    (Specimen.PROSTATECTOMY, RuleSet.GUPS),
]
areas = st.builds(PatternAreas, *[st.integers(0, 200)] * 3)


def in_full(score):
    return f"{score}, minor {score.minor}" if score.minor else str(score)


@pytest.mark.parametrize(
    ("percent", "scores"),
    [
        ((97, 3, 0), ["3+4", "3+3, minor 4", "3+4"]),
        ((3, 97, 0), ["4+4", "4+4", "4+4"]),
        ((0, 97, 3), ["4+5", "4+4, minor 5", "4+5"]),
        ((60, 37, 3), ["3+5", "3+4, minor 5", "3+4, minor 5"]),
        ((37, 60, 3), ["4+5", "4+3, minor 5", "4+3, minor 5"]),
        ((60, 30, 10), ["3+5", "3+5", "3+5"]),
        ((50, 50, 0), ["4+3", "4+3", "4+3"]),
        ((30, 10, 60), ["5+4", "5+3", "5+3"]),
        ((0, 0, 0), ["benign", "benign", "benign"]),
    ],
)
def test_each_rule_set_scores_the_published_examples(percent, scores):
    assert [in_full(gleason_score(PatternAreas(*percent), *rule)) for rule in RULES] == scores


def test_exactly_five_percent_counts_whatever_the_rounding():
    assert str(gleason_score(PatternAreas(0.035, 0.665, 0), Specimen.BIOPSY)) == "4+3"
    assert str(gleason_score(PatternAreas(0.0349, 0.665, 0), Specimen.BIOPSY)) == "4+4"


@given(areas, st.sampled_from(RULES), st.floats(1e-3, 1e3))
def test_a_score_depends_on_shares_and_not_on_size(areas, rule, factor):
    scaled = PatternAreas(*(area * factor for area in areas.mm2.values()))
    assert gleason_score(scaled, *rule) == gleason_score(areas, *rule)


@given(areas, st.sampled_from(RULES))
def test_the_highest_pattern_is_always_reported_and_the_score_reads_back(areas, rule):
    score = gleason_score(areas, *rule)
    highest = max((pattern for pattern, area in areas.mm2.items() if area), default=0)
    assert max(score.primary, score.secondary, score.minor or 0) == highest
    assert GleasonScore.parse(in_full(score)) == score


def test_grade_groups():
    scores = ["benign", "3+3", "3+4", "4+3", "4+4", "3+5", "5+3", "4+5", "5+4", "5+5"]
    assert [GleasonScore.parse(s).grade_group for s in scores] == [0, 1, 2, 3, 4, 4, 4, 5, 5, 5]


def test_a_score_is_read_as_people_write_it():
    assert GleasonScore.parse(" Gleason 3 + 4 = 7") == GleasonScore(3, 4)
    assert GleasonScore.parse("BENIGN") == GleasonScore()


@pytest.mark.parametrize("text", ["7", "3+4=8", "2+3", "", "3+4+5"])
def test_what_is_not_a_score_is_refused(text):
    with pytest.raises(ScanroomError, match="not a Gleason score"):
        GleasonScore.parse(text)


def test_suspicious_areas_are_reported_but_not_scored():
    labelled = [
        LabelledArea(TissueClass.STROMA, 5.9),
        LabelledArea(TissueClass.G3, 1),
        LabelledArea(TissueClass.G4, 3),
        LabelledArea(TissueClass.G5, 0.1, suspicious=True),
    ]
    summary = score_areas(labelled, Specimen.BIOPSY).summary()
    assert (summary["score"], summary["tumour_percent"]) == ("4+3", 40.0)
    assert summary["pattern_percent"] == {"3": 25.0, "4": 75.0, "5": 0.0}
    assert summary["suspicious_mm2"]["5"] == 0.1


def test_a_tiny_tumour_never_reads_as_zero_percent():
    scoring = score_areas([LabelledArea(TissueClass.G3, 0.04)], Specimen.BIOPSY, assessed_mm2=400)
    assert scoring.summary()["tumour_percent"] == 0.1
