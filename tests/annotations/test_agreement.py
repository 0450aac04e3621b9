import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scanroom.annotations import consensus, label_mask, layer_agreement
from tests.fixtures.annotations import square

CODES = {"G3": 3, "G4": 4}
squares = st.builds(
    square,
    st.integers(0, 10),
    st.integers(0, 10),
    st.integers(1, 10),
    st.sampled_from(["G3", "G4"]),
)
layers = st.lists(st.lists(squares, max_size=4), min_size=2, max_size=5)


def pixels(regions):
    return label_mask(regions, CODES, shape=(20, 20))


def test_agreement_is_dice_per_label_and_leaves_out_unknown():
    first = [square(0, 0, 10), square(50, 0, 4, "G5"), square(1, 1, 2, "unknown")]
    overlaps = layer_agreement({"a": first, "b": [square(5, 0, 10)]})["a", "b"]
    assert [(one.label, one.dice) for one in overlaps] == [("G3", 0.5), ("G5", 0)]


@given(layers)
def test_dice_equals_a_count_of_pixels(drawn):
    first, second = pixels(drawn[0]), pixels(drawn[1])
    for overlap in layer_agreement({"a": drawn[0], "b": drawn[1]})["a", "b"]:
        a, b = first == CODES[overlap.label], second == CODES[overlap.label]
        assert overlap.dice == pytest.approx(2 * (a & b).sum() / (a.sum() + b.sum()))


@given(layers, st.booleans())
def test_consensus_equals_a_vote_on_each_pixel(drawn, unanimous):
    agreed = pixels(consensus(drawn, unanimous=unanimous))
    for code in CODES.values():
        votes = np.sum([pixels(layer) == code for layer in drawn], axis=0)
        expected = votes == len(drawn) if unanimous else votes > len(drawn) / 2
        assert ((agreed == code) == expected).all()


def test_agreement_that_rests_on_unchecked_model_regions_stays_a_suggestion():
    model = square(0, 0, 10, suggested=True)
    agreed = consensus([[model, square(0, 0, 4)], [square(0, 0, 10)]])
    assert [(one.geometry.area, one.suggested) for one in agreed] == [(16, False), (84, True)]
