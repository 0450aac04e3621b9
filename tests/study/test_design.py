from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scanroom.errors import ScanroomError
from scanroom.study.design import TRIAL_PHASES, Order, Phase, draw, sequences

POOL = dict(enumerate([0] * 50 + [1] * 30 + [2] * 18 + [5] * 2))


def test_a_draw_follows_the_pool_but_leaves_out_no_grade():
    assert Counter(POOL[slide] for slide in draw(POOL, 11, seed=1)) == {0: 5, 1: 3, 2: 2, 5: 1}


def test_an_equal_draw_makes_up_for_a_scarce_grade():
    drawn = draw(POOL, 14, seed=1, equal=True)
    assert Counter(POOL[slide] for slide in drawn) == {0: 4, 1: 4, 2: 4, 5: 2}


@given(st.integers(0, 100), st.integers(0, 10**6), st.booleans())
def test_the_seed_alone_decides_a_draw(count, seed, equal):
    drawn = draw(POOL, count, seed, equal=equal)
    assert len(set(drawn)) == count
    assert drawn == draw(dict(reversed(POOL.items())), count, seed, equal=equal)


def test_another_seed_draws_other_slides():
    assert draw(POOL, 19, seed=1) != draw(POOL, 19, seed=2)


def test_a_draw_larger_than_the_pool_is_refused():
    with pytest.raises(ScanroomError, match="Only 100 slides"):
        draw(POOL, 101, seed=1)


def test_a_fixed_order_is_microscope_then_images_then_ai():
    assert sequences({7: {Phase.AI, Phase.MICROSCOPE}}, Order.FIXED, 1) == {
        7: (Phase.MICROSCOPE, Phase.AI)
    }


@given(st.integers(0, 1000))
def test_counterbalancing_puts_each_phase_in_each_place_equally_often(seed):
    taken = dict.fromkeys(range(3), TRIAL_PHASES) | dict.fromkeys((3, 4), TRIAL_PHASES[1:])
    orders = sequences(taken, Order.COUNTERBALANCED, seed)
    assert all(
        {orders[reader][place] for reader in range(3)} == set(TRIAL_PHASES) for place in range(3)
    )
    assert orders[3] == orders[4][::-1]
