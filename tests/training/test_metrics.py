import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as reference

from scanroom.grading.classes import TissueClass
from scanroom.study.roc import auc
from scanroom.training.labels import LABELS
from scanroom.training.metrics import Call, summarise
from scanroom.training.patches import Origin

GRADE = {"stroma": 0, "normal": 0, "benign": 0, "G3": 1, "G4": 2, "G5": 3}


def call(label, called, probability=0.5, slide="one", site=""):
    return Call(LABELS[label], TissueClass[called.upper()], probability, Origin(slide, site=site))


@settings(max_examples=20)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(list(GRADE)),
            st.sampled_from([each.key for each in TissueClass]),
            st.sampled_from([0, 0.2, 0.5, 0.9, 1]),
        ),
        max_size=30,
    )
)
def test_headline_figures_match_scikit_learn(rows):
    rows = [*rows, ("benign", "normal", 0.2), ("G4", "G3", 0.5)]
    summary = summarise([call(*row) for row in rows])
    truth, called = ([GRADE[row[column]] for row in rows] for column in (0, 1))
    qwk = reference.cohen_kappa_score(truth, called, labels=range(4), weights="quadratic")
    f1 = reference.f1_score(truth, called, labels=sorted(set(truth)), average="macro")
    area = reference.roc_auc_score(np.array(truth) > 0, [row[2] for row in rows])
    assert [summary[key] for key in ("qwk", "macro_f1", "cancer_auc")] == pytest.approx(
        [qwk, f1, area]
    )


def test_weights_count_as_repeats():
    positive, scores = np.array([True, False, True, False]), np.array([0.9, 0.8, 0.3, 0.1])
    weights = np.array([1.0, 3, 2, 1])
    assert auc(positive, scores, weights) == pytest.approx(
        reference.roc_auc_score(positive, scores, sample_weight=weights)
    )


def test_a_partial_label_counts_only_where_it_settles_the_question():
    summary = summarise(
        [
            call("tumour", "normal", 0.1),
            call("benign", "stroma", 0.2),
            call("G3", "G3", 0.9),
            call("normal", "normal", 0.2),
        ]
    )
    assert (summary["qwk"], summary["cancer_sensitivity"], summary["cancer_auc"]) == (1, 0.5, 0.5)
    assert summary["classes"]["normal"]["specificity"] == 0.5
    assert summary["classes"]["G3"]["sensitivity"] == 1
    assert "stroma" not in summary["classes"]


def test_undefined_figures_are_null():
    summary = summarise([call("benign", "normal", 0.1, f"s{n}") for n in range(6)])
    assert summary["qwk"] is summary["cancer_auc"] is summary["intervals"]["qwk"] is None
    json.dumps(summary, allow_nan=False)


def test_intervals_resample_slides_so_more_patches_of_them_add_no_certainty():
    calls = [call("G3", "G3" if n % 3 else "normal", 0.7, f"s{n}") for n in range(12)]
    once, often = (summarise(calls * k)["intervals"]["cancer_sensitivity"] for k in (1, 20))
    assert once == pytest.approx(often)
    assert once[0] < 0.5 < 2 / 3 < 0.85 < once[1]


def test_each_site_gets_its_own_figures():
    sites = summarise([call("G3", "G3", site="a"), call("G3", "normal", site="b")])["sites"]
    assert {name: each["cancer_sensitivity"] for name, each in sites.items()} == {"a": 1, "b": 0}
