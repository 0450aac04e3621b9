import json
from dataclasses import asdict, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from benchmarks import study_coverage
from scanroom.errors import ScanroomError
from scanroom.study import planner, summary
from scanroom.study.analysis import analyse
from scanroom.study.bootstrap import Bootstrap
from scanroom.study.grades import NoGrade
from scanroom.study.imrmc import imrmc_text
from scanroom.study.kappa import kappa
from scanroom.study.readings import Readings
from scanroom.study.simulation import Population, simulate

U, D = NoGrade.UNREAD, NoGrade.DEFERRED


def study(grades, seconds=None, **more):
    grades = np.array(grades, np.int8)
    phases, readers, cases = (list(map(str, range(size))) for size in grades.shape)
    seconds = np.full(grades.shape, np.nan) if seconds is None else np.array(seconds, float)
    more = {key: np.array(v, np.int8) if isinstance(v, list) else v for key, v in more.items()}
    return Readings(cases, readers, phases, grades, seconds, np.zeros(grades.shape, bool), **more)


def test_every_kappa_equals_scikit_learns_on_the_cases_that_both_graded():
    from sklearn.metrics import cohen_kappa_score

    def theirs(a, b):
        both = (a >= 0) & (b >= 0)
        return cohen_kappa_score(a[both], b[both], labels=range(6), weights="quadratic")

    data = simulate(Population(), 3, 40, seed=1)
    data.grades[np.random.default_rng(1).random(data.grades.shape) < 0.2] = D
    found = analyse(data, resamples=50)
    for grades, phase in zip(data.grades, found.phases, strict=True):
        for own, reader in zip(grades, phase.readers, strict=True):
            assert reader.accuracy.qwk.value == pytest.approx(theirs(own, data.consensus))
            each = [theirs(own, other) for other in data.references.values()]
            assert reader.accuracy.mean_reference_qwk.value == pytest.approx(np.mean(each))
        pairs = [theirs(grades[a], grades[b]) for a, b in ((0, 1), (0, 2), (1, 2))]
        assert phase.pairwise_qwk.value == pytest.approx(np.mean(pairs))
        assert phase.grid.qwk[0][-1] == pytest.approx(theirs(grades[0], data.model))
    assert found.mean_pairwise_qwk == pytest.approx(np.mean([pair.qwk for pair in found.pairs]))


def test_a_resample_is_the_kappa_of_the_cases_that_were_drawn():
    first, second = simulate(Population(), 2, 30, seed=2).grades[0]
    bootstrap = Bootstrap(30, resamples=5)
    drawn = bootstrap.totals(np.eye(30, dtype=np.int8)).astype(int)
    assert (drawn.sum(1) == 30).all()
    expected = [kappa(first.repeat(times), second.repeat(times)) for times in drawn]
    assert bootstrap.kappas(first, second) == pytest.approx(expected)


def test_missing_answers_are_counted_and_enter_no_figure():
    found = analyse(
        study(
            [[[0, 3, 1, D, U, NoGrade.UNGRADABLE]]],
            [[[10, 20, 30, 1, 0, 2]]],
            consensus=[1, 2, 1, 3, 3, 3],
        )
    ).phases[0]
    assert asdict(found.counts) == {
        "assigned": 6,
        "graded": 3,
        "deferred": 1,
        "ungradable": 1,
        "unread": 1,
    }
    accuracy = found.accuracy
    assert (accuracy.cancer_sensitivity.count, accuracy.cancer_sensitivity.n) == (2, 3)
    assert (accuracy.gg2_sensitivity.count, accuracy.gg2_sensitivity.n) == (1, 1)
    assert (accuracy.overgraded.count, accuracy.undergraded.count) == (1, 1)
    assert accuracy.cancer_specificity.value is None
    assert accuracy.confusion[2][3] == 1
    assert found.times.median_s == 20


def test_a_perfect_share_still_has_an_interval():
    found = analyse(study([[[1] * 10]], consensus=[1] * 10)).phases[0].accuracy
    assert (found.exact.low, found.exact.high) == pytest.approx((0.7225, 1), abs=1e-4)


def test_two_readers_who_happen_to_match_get_the_interval_of_their_slides():
    truth = [1] * 8
    before, after = [[2, 1, 1, 1, 1, 1, 1, 1], [1, 2, 1, 1, 1, 1, 1, 1]], [truth, truth]
    gain = analyse(study([before, after], consensus=truth)).contrasts[0].exact
    assert gain.low < 0 < gain.value == 0.125


def test_phases_are_compared_on_matched_reads_only():
    found = analyse(
        study(
            [[[0, 2, 4, 5]], [[0, 2, 4, U]]],
            [[[10, 40, 90, 999]], [[5, 20, 45, np.nan]]],
            consensus=[0, 2, 5, 0],
        )
    ).contrasts[0]
    assert (found.qwk.value, found.qwk.n) == (0, 3)
    assert (found.time_ratio.value, found.time_ratio.n) == (pytest.approx(0.5), 3)


def test_pairing_removes_what_two_phases_share():
    data = simulate(Population(), 6, 40, seed=3)
    data.seconds[2] = data.seconds[1] * np.random.default_rng(0).uniform(0.49, 0.51, (6, 40))
    found = analyse(data, resamples=300)
    ratio, alone = found.contrasts[-1].time_ratio, found.phases[1].times.geometric_mean_s
    assert 0.49 < ratio.low < ratio.high < 0.51
    assert alone.high / alone.low > 1.2


def test_following_a_wrong_ai_is_counted_among_right_answers_that_it_could_spoil():
    found = analyse(
        study(
            [[[2, 2, 2, 1, 2]], [[4, 2, 3, 2, 2]]],
            consensus=[2, 2, 2, 2, 2],
            model=[4, 4, 4, 2, U],
            assisted_phase="1",
        )
    ).ai_influence
    assert (found.followed_wrong_ai.count, found.followed_wrong_ai.n) == (1, 3)
    assert (found.followed_right_ai.count, found.followed_right_ai.n) == (1, 1)
    assert (found.right_to_wrong.count, found.right_to_wrong.n) == (2, 3)


def test_one_grade_throughout_is_undefined_with_its_raw_agreement():
    found = analyse(study([[[1, 1, 1], [1, 1, 1]]]))
    assert (found.mean_pairwise_qwk, found.pairs[0].qwk, found.pairs[0].agreement) == (
        None,
        None,
        1,
    )
    assert "undefined" in str(summary.main_table(found).rows)


def test_the_seed_decides_the_intervals_and_not_the_figures():
    data = simulate(Population(), 3, 19, seed=4)
    first, again, other = (analyse(data, 100, seed).phases[0].accuracy.qwk for seed in (1, 1, 2))
    assert first == again
    assert (other.value, other.low != first.low) == (first.value, True)


@settings(max_examples=30)
@given(
    arrays(
        np.int8,
        st.tuples(st.just(3), st.integers(1, 3), st.integers(1, 6)),
        elements=st.integers(-4, 5),
    )
)
def test_any_table_gives_json_whose_intervals_hold_their_figures(grades):
    data = study(grades[:2], np.abs(grades[:2]) + 1.0, assisted_phase="1")
    found = analyse(replace(data, consensus=grades[2, 0], model=grades[2, -1]), resamples=20)

    def check(entry):
        if entry.get("low") is not None:
            assert entry["low"] <= entry["value"] <= entry["high"]
        return entry

    json.loads(json.dumps(asdict(found), allow_nan=False), object_hook=check)
    assert all(len(row) == len(t.header) for t in summary.all_tables(found) for row in t.rows)


def test_intervals_cover_a_known_truth():
    truths = study_coverage.true_values(Population(), repeats=40)
    found = study_coverage.coverage(Population(), truths, 10, 60, studies=300, resamples=200)
    assert all(0.90 <= figure["covered"] <= 0.99 for figure in found.values()), found


def test_the_planner_meets_its_kappa_and_promises_more_from_a_larger_study():
    asked, *_, doubled = planner.plans(4, 20, qwk=0.7, gain=0.08)
    assert doubled.qwk_margin < asked.qwk_margin
    assert doubled.power > asked.power
    large = analyse(simulate(planner.fitted_population(0.7, 0.08), 40, 600, 5, references=0), 10)
    assert large.phases[1].accuracy.qwk.value == pytest.approx(0.7, abs=0.05)
    assert large.contrasts[-1].qwk.value == pytest.approx(0.08, abs=0.02)


def test_imrmc_input_has_counts_truths_and_only_graded_reads():
    data = study([[[0, 2, 3]], [[1, D, 3]]], consensus=[0, 2, U])
    head, rows = imrmc_text(data, "gg2").split("BEGIN DATA:\n")
    assert head.endswith("N0: 1\nN1: 1\nNR: 1\nNM: 2\n")
    assert rows.split() == ["-1,1,0,0", "-1,2,0,1", "1,1,1,0", "1,2,1,2", "1,1,2,1"]
    with pytest.raises(ScanroomError, match="with and without cancer"):
        imrmc_text(study([[[1, 2]]], consensus=[1, 2]), "cancer")
