from collections import Counter
from statistics import mean

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scanroom.grading.classes import TissueClass
from scanroom.grading.spec import ModelSpec
from scanroom.grading.vote import vote
from scanroom.grading.windows import call


def by_the_paper(windows):
    """The three cases of Supplementary Note 2, one after another."""
    counts = Counter(label for label, _ in windows)
    means = {c: mean(score for label, score in windows if label == c) for c in counts}
    if len(counts) == 4:
        return max(windows, key=lambda window: window[1])
    (first, most), *others = counts.most_common()
    if not others or others[0][1] < most:
        return first, means[first]
    best = max(means, key=means.get)
    return best, means[best]


@settings(max_examples=300)
@given(st.tuples(*[st.integers(0, 4)] * 4), st.permutations([0.21, 0.43, 0.67, 0.99]))
def test_the_vote_is_the_papers(labels, scores):
    label, score = vote(np.array(labels), np.array(scores))
    assert (label, score) == pytest.approx(by_the_paper(list(zip(labels, scores, strict=True))))


def test_two_weak_windows_outvote_two_sure_ones_that_disagree():
    label, score = vote(np.array([1, 1, 3, 4]), np.array([0.3, 0.4, 1.0, 1.0]))
    assert (label, score) == pytest.approx((1, 0.35))


def test_doubt_between_patterns_does_not_make_a_window_benign():
    spec = ModelSpec(name="m", licence="l", um_per_px=1, window_px=64, cell_px=16, context_px=0)
    label, _ = call(np.array([0.35, 0.0, 0.31, 0.33, 0.01]), spec)
    assert label == TissueClass.G4
