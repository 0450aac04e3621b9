import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from scanroom.grading.blocks import plan_blocks


def classified(blocks, margin):
    return sum((b.bottom - b.top + 2 * margin) * (b.right - b.left + 2 * margin) for b in blocks)


@given(
    arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=24)),
    st.integers(0, 4),
    st.integers(1, 200),
)
def test_every_wanted_cell_is_in_exactly_one_block_of_bounded_size(wanted, margin, max_cells):
    times = np.zeros(wanted.shape, int)
    for block in plan_blocks(wanted, margin, max_cells):
        times[block.slices] += 1
        assert block.cells <= max_cells
    assert (times[wanted] == 1).all()
    assert times.max() <= 1


def test_a_slanting_core_is_followed_and_not_boxed_whole():
    rows, columns = np.indices((600, 600))
    core = abs(rows - columns) < 35
    assert classified(plan_blocks(core, 4, 80**2), 4) < 1.9 * core.sum()


def test_solid_tissue_is_cut_into_blocks_and_not_slivers():
    solid = np.ones((1000, 700), bool)
    assert classified(plan_blocks(solid, 4, 80**2), 4) < 1.3 * solid.size
