import io

import numpy as np
import pytest
from scipy import stats

from scanroom.errors import ScanroomError
from scanroom.learning.follow_up import Known, read_follow_up
from scanroom.learning.outcomes import Patient, correlate, split_survival

SLIDES = [Known(1, "a.svs", "C1"), Known(2, "b.svs", "C1"), Known(3, "c.ome.tif", None)]


def read(text, slides=SLIDES):
    return read_follow_up(io.BytesIO(text.encode()), "t.csv", slides)


def test_a_case_row_covers_its_slides_as_one_patient():
    table = read("Case ID;Time (months);Status\nc1;12,5;Dead\nC9;3;0\n")
    assert [(e.scan_id, e.patient, e.time, e.event) for e in table.entries] == [
        (1, 2, 12.5, True),
        (2, 2, 12.5, True),
    ]
    assert (table.unit, table.unmatched_rows) == ("months", [3])


def test_slides_are_found_without_their_suffix_and_those_of_one_case_are_one_patient():
    table = read("slide,time,event,annotated %\nA,5,1.0,10%\nD:\\x\\b.svs,5,yes,\nc,NA,1,3.5\n")
    assert [(e.scan_id, e.patient, e.event, e.annotated_percent) for e in table.entries] == [
        (1, 2, True, 10),
        (2, 2, True, None),
        (3, 4, None, 3.5),
    ]
    assert table.incomplete_rows == [4]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("slide,time\na,5\n", "must name slide or case, and then time and event"),
        ("slide,time,event\na,5,2\n", 'row 2, column "event": "2" is unclear'),
        ("slide,time,event\na,-5,1\n", "no length of follow-up"),
        ("slide;days;event\na;845;1\nc;1.200;0\n", "could be thousands"),
        ("slide,time,event\na,5,1\nb,6,1\n", "row 3: row 2 gives this case another outcome"),
        ("slide,time,event\na,5,1\na.svs,5,1\n", "also in row 2"),
        ("slide,annotated percent\na,140\n", "not from 0 to 100"),
        ("slide,time,event\nz,5,1\n", "no row names a slide"),
    ],
)
def test_a_faulty_table_is_refused_with_the_place_and_the_cause(text, cause):
    with pytest.raises(ScanroomError, match=cause):
        read(text)


def test_two_slides_of_one_name_are_told_apart_by_case_and_never_guessed():
    twins = [Known(1, "a.svs", "C1"), Known(2, "a.svs", "C2")]
    assert read("slide,case,time,event\na,c2,5,1\n", twins).entries[0].scan_id == 2
    with pytest.raises(ScanroomError, match="several slides are named"):
        read("slide,time,event\na,5,1\n", twins)


def test_curves_and_the_log_rank_test_agree_with_scipy():
    random = np.random.default_rng(0)
    percents = random.uniform(0, 20, 80)
    times, events = np.ceil(random.exponential(10 + 2 * percents)), random.random(80) < 0.7
    split = split_survival([Patient(*one) for one in zip(percents, times, events, strict=True)], 8)
    groups = [
        stats.CensoredData.right_censored(times[own], ~events[own])
        for own in (percents > 8, percents <= 8)
    ]
    assert split.p == pytest.approx(stats.logrank(*groups).pvalue)
    for curve, group in zip((split.rich, split.poor), groups, strict=True):
        at, shares = np.array(curve.steps).T[:2]
        np.testing.assert_allclose(shares, stats.ecdf(group).sf.evaluate(at))
        assert curve.at_risk(0) == len(group)


def test_there_is_no_test_without_events_and_no_split_without_two_groups():
    patients = [Patient(1, 5, False), Patient(9, 7, False)]
    assert split_survival(patients, 5).p is None
    assert split_survival(patients, 9) is None


def test_a_correlation_needs_three_pairs_that_vary():
    assert correlate([(1, 2), (2, 3)]) is None
    assert correlate([(1, 2), (2, 2), (3, 2)]) is None
    found = correlate([(1, 3), (2, 5), (3, 7), (4, 9)])
    assert (found.pearson, found.mean_difference) == pytest.approx((1, 3.5))
