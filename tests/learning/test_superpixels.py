import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from scanroom.learning.reinhard import STANDARD_MEAN, Reinhard
from scanroom.learning.superpixels import CELL_PX, owners, pool, segment
from scanroom.slides.synthetic import draw_slide


def test_superpixels_follow_an_edge_that_cuts_through_cells():
    rows, columns = np.indices((64, 64))
    dark = rows + 2 * columns > 93
    lab = np.where(dark[..., None], (40, 160, 100), (220, 130, 125)).astype(np.uint8)
    means, sizes = pool(segment(lab), dark[..., None].astype(np.float32))
    misplaced = (np.minimum(means, 1 - means)[..., 0] * sizes).sum()
    by_cell = dark.reshape(8, 8, 8, 8).mean(axis=(1, 3))
    assert misplaced < 0.25 * (np.minimum(by_cell, 1 - by_cell) * 64).sum()


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(1, 5), st.integers(1, 5), st.integers(0, 1000))
def test_pooling_agrees_with_a_plain_mean_over_each_superpixel(rows, columns, seed):
    random = np.random.default_rng(seed)
    lab = random.integers(0, 256, (rows, columns, 3), np.uint8)
    lab = cv2.resize(lab, (columns * CELL_PX, rows * CELL_PX))
    codes, values = segment(lab), random.random((*lab.shape[:2], 2), np.float32)
    means, sizes = pool(codes, values)
    down, across = owners(codes)
    assert sizes.sum() == codes.size
    for row, column in zip(*np.nonzero(sizes), strict=True):
        inside = (down == row) & (across == column)
        assert inside.sum() == sizes[row, column]
        np.testing.assert_allclose(values[inside].mean(axis=0), means[row, column], rtol=1e-4)


def test_rounded_borders_leave_nearly_every_pixel_with_its_superpixel():
    codes = segment(cv2.cvtColor(draw_slide(1, 256, 128, 2.0), cv2.COLOR_RGB2LAB))
    plain, smooth = np.array(owners(codes)), np.array(owners(codes, 4))
    assert (smooth[:, 2::4, 2::4] == plain).all(axis=0).mean() > 0.99


def test_reinhard_brings_a_pale_and_a_dark_stain_together():
    tissue = draw_slide(1, 512, 256)[90:140, 100:400]
    pale, dark = (255 - (255 - tissue) * 0.8).astype(np.uint8), (tissue * 0.85).astype(np.uint8)
    first, second = (Reinhard.fit(each).lab(each).astype(float) for each in (pale, dark))
    assert np.abs(first - second).mean() < 2
    np.testing.assert_allclose(first.mean(axis=(0, 1)), STANDARD_MEAN, atol=1.5)
