import pytest
from hypothesis import given
from hypothesis import strategies as st

from scanroom.config import RuleSet, Specimen
from scanroom.grading.cases import grade_case, model_reading, severity, signed_reading
from scanroom.grading.rules import GleasonScore
from tests.fixtures.worklist import core, grade_of

areas = st.tuples(*[st.sampled_from([0, 0, 0.25, 1, 3])] * 3)


def read(block, *mm2):
    return model_reading(block, grade_of(core(1, mm2)))


def case(*readings, specimen=Specimen.BIOPSY):
    return grade_case(readings, specimen, RuleSet.ISUP)


def test_the_overall_grade_weighs_areas_and_the_highest_does_not():
    grade = case(read("A", 6, 0, 0), read("B", 0, 2, 0), read("C", 0, 0, 0))
    assert (str(grade.highest), str(grade.overall)) == ("4+4", "3+4")
    assert (grade.positive_cores, grade.cores, grade.pattern_percent[4]) == (2, 3, 25)


def test_a_prostatectomy_keeps_a_small_pattern_5_as_minor():
    grade = case(read("A", 6, 3.7, 0), read("B", 0, 0, 0.3), specimen=Specimen.PROSTATECTOMY)
    assert (str(grade.overall), grade.overall.minor) == ("3+4", 5)


def test_serial_sections_weigh_as_one_core():
    sections = grade_of(core(1, (2, 0, 0)), core(2, (2, 0, 0), 1), core(3, (2, 0, 0), 1))
    grade = case(model_reading("A", sections), read("B", 0, 3, 0))
    assert (grade.cores, str(grade.overall)) == (2, "4+3")


@given(st.lists(areas, min_size=1, max_size=5), st.randoms())
def test_neither_order_nor_a_second_level_of_each_block_changes_the_grade(slides, random):
    once = [read(block, *mm2) for block, mm2 in enumerate(slides)]
    twice = random.sample(once * 2, 2 * len(once))
    assert case(*twice) == case(*once)
    assert all(severity(case(*once).highest) >= severity(each.score) for each in once)


@pytest.mark.parametrize(
    ("score", "percents", "overall"),
    [
        ("3+3", (None, None, None), "3+4"),
        ("3+3", (10, None, None), "4+3"),
        ("benign", (None, None, None), "4+4"),
        ("4+3", (None, 60, None), "4+3"),
        ("4+3", (None, None, None), "None"),
        ("4+3", (None, 10, None), "None"),
    ],
)
def test_an_amended_slide_enters_the_overall_grade_only_with_fitting_figures(
    score, percents, overall
):
    signed = signed_reading("A", grade_of(core(1, (6, 0, 0))), GleasonScore.parse(score), *percents)
    assert str(case(signed, read("B", 0, 2, 0)).overall) == overall
