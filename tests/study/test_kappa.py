import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scanroom.study.kappa import kappa

pairs = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=40)


@given(pairs, st.sampled_from(["quadratic", "linear", "none"]))
def test_kappa_equals_scikit_learns(grades, weights):
    from sklearn.metrics import cohen_kappa_score

    first, second = zip(*grades, strict=True)
    with warnings.catch_warnings(action="ignore"):
        theirs = cohen_kappa_score(
            first, second, labels=range(6), weights=None if weights == "none" else weights
        )
    ours = kappa(first, second, weights=weights)
    assert ours is None if np.isnan(theirs) else ours == pytest.approx(theirs)


def test_a_grade_that_nobody_used_keeps_its_place_on_the_scale():
    assert kappa([1, 1, 2, 2, 5, 5], [1, 2, 2, 5, 5, 2]) == pytest.approx(0.412, abs=5e-4)


def test_kappa_is_undefined_for_one_grade_or_no_cases():
    assert kappa([2, 2], [2, 2]) is None
    assert kappa([], []) is None


def test_a_grade_off_the_scale_is_refused():
    with pytest.raises(ValueError, match="between 0 and 5"):
        kappa([1, 6], [1, 1])
