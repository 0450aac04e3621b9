import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from scanroom.errors import ScanroomError
from scanroom.learning.basis import STEP
from scanroom.learning.classes import checked_classes
from scanroom.learning.classifier import train
from scanroom.learning.selection import next_questions
from scanroom.learning.survey import Candidates
from scanroom.learning.validation import score
from scanroom.study.roc import auc


def clusters(labels, seed=0, spread=4):
    """Features that lie round one point for each label."""
    centres = np.random.default_rng(99).normal(0, 12, (16, 64))
    noise = np.random.default_rng(seed).normal(0, spread, (len(labels), 64))
    return (centres[labels] + noise).astype(np.int8)


def test_the_network_learns_what_no_straight_line_separates():
    features = np.zeros((1200, 64), np.int8)
    features[:, :2] = np.random.default_rng(0).integers(-60, 60, (1200, 2))
    labels = ((features[:, 0] > 0) != (features[:, 1] > 0)).astype(int)
    classifier = train(features[:600, None], labels[:600], 2)
    assert (classifier.predict(features[600:])[0] == labels[600:]).mean() > 0.93


def test_four_examples_of_each_of_six_classes_are_enough_to_begin():
    labels, unseen = np.arange(6).repeat(4), np.arange(6).repeat(50)
    classifier = train(clusters(labels)[:, None], labels, 6)
    assert (classifier.predict(clusters(unseen, seed=1))[0] == unseen).all()


def test_the_fast_pass_is_the_plain_network():
    labels = np.arange(3).repeat(20)
    classifier = train(clusters(labels)[:, None], labels, 3)
    features = np.random.default_rng(0).integers(-30, 30, (5000, 64), np.int8)
    first, first_bias, second, second_bias = classifier.layers
    odds = np.exp(np.maximum(features * STEP @ first + first_bias, 0) @ second + second_bias)
    plain = odds / odds.sum(axis=1, keepdims=True)
    predicted, uncertainty = classifier.predict(features)
    assert (first.shape, second.shape) == ((64, 32), (32, 3))
    assert (predicted == plain.argmax(axis=1)).all()
    np.testing.assert_allclose(uncertainty / 255, 1 - np.diff(np.sort(plain))[:, -1], atol=0.003)


def test_questions_are_varied_and_leave_out_what_was_asked():
    kinds = np.r_[np.zeros(930, int), np.arange(1, 8).repeat(10)]
    slide = Candidates(np.arange(1000), clusters(kinds, spread=1), np.ones(1000, np.float32))
    asked = set(range(930, 940))
    chosen = next_questions([slide], [asked], None, np.empty((0, 64), np.int8), 10)
    assert len(set(chosen)) == 10
    assert len({kinds[cell] for _, cell in chosen} - {1}) >= 6
    assert not asked & {cell for _, cell in chosen}


def test_questions_end_when_everything_has_been_asked():
    slide = Candidates(np.arange(3), clusters([0, 1, 2]), np.ones(3, np.float32))
    assert next_questions([slide], [{0, 2}], None, slide.features, 24) == [(0, 1)]
    assert next_questions([slide], [{0, 1, 2}], None, slide.features, 24) == []


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), max_size=40))
def test_auc_is_scikit_learns_even_with_ties(pairs):
    values, positive = map(np.array, zip(*pairs, (2, True), (3, False), strict=True))
    assert auc(positive, values) == pytest.approx(roc_auc_score(positive, values))


def test_one_class_alone_has_an_accuracy_but_no_auc():
    scores = score(np.array([[0.9, 0.2], [0.1, 0.8]], np.float32), np.array([0, 0]), 2)
    assert (scores.accuracy, scores.majority_accuracy, scores.auc) == (0.5, 1, None)
    assert scores.confusion == [[1, 1], [0, 0]]


def test_classes_differ_by_more_than_letter_case_but_a_sign_is_enough():
    assert checked_classes([" CD8+", "", "CD8-"]) == ["CD8+", "CD8-"]
    for names in (["Tumour", "tumour "], ["Alone", " "], list("abcdefg")):
        with pytest.raises(ScanroomError):
            checked_classes(names)
