from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import correlate

from scanroom.grading.one_shape import BATCH_WINDOWS, with_one_shape

CELL_PX = 100


@given(st.integers(1, 20), st.integers(1, 20), st.integers(0, 3))
def test_tiles_of_one_shape_give_what_the_whole_block_gives(rows, columns, margin):
    shapes = set()

    def network(image):
        shapes.add(image.shape)
        cells = image[:, ::CELL_PX, ::CELL_PX].astype(np.float32)
        return [correlate(cells, np.ones((1, 2 * margin + 1, 2 * margin + 1, 1))), cells[..., :1]]

    cells = np.random.default_rng(0).integers(
        1, 256, (1, rows + 2 * margin, columns + 2 * margin, 3)
    )
    block = cells.astype(np.uint8).repeat(CELL_PX, 1).repeat(CELL_PX, 2)
    spec = SimpleNamespace(classifier=None, cell_px=CELL_PX, context_px=margin * CELL_PX)
    tiled = with_one_shape(network, spec)(block)
    assert shapes == {(1, *[800 + 2 * spec.context_px] * 2, 3)}
    inner = np.s_[:, margin : margin + rows, margin : margin + columns]
    for ours, whole in zip(tiled, network(block), strict=True):
        assert np.array_equal(ours[inner], whole[inner])


def test_a_classifier_always_gets_a_full_batch():
    def network(windows):
        assert len(windows) == BATCH_WINDOWS
        return [windows.sum(axis=(1, 2))]

    windows = np.arange(5 * 12).reshape(5, 2, 2, 3)
    (scores,) = with_one_shape(network, SimpleNamespace(classifier=True))(windows)
    assert np.array_equal(scores, windows.sum(axis=(1, 2)))
