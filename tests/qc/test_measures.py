import cv2
import numpy as np
import pytest
from skimage.feature import graycomatrix, graycoprops

from benchmarks.qc_faults import faded
from scanroom.qc.measures import measure_tile

EVERYWHERE = np.ones((64, 64), np.uint8)


def measured(grey, dark_field=False):
    return measure_tile(np.dstack([grey.astype(np.uint8)] * 3), EVERYWHERE, dark_field)


def test_focus_falls_with_blur_and_hardly_with_paler_stain(drawn_tissue):
    tile = drawn_tissue[:256, :256]
    focus = [
        measure_tile(image, EVERYWHERE, False).focus.mean()
        for image in (tile, faded(tile, 0.5), *(cv2.GaussianBlur(tile, (0, 0), s) for s in (1, 2)))
    ]
    assert focus[1] == pytest.approx(focus[0], rel=0.05)
    assert focus[0] > focus[2] * 1.15 > focus[3] * 1.3


def test_contrast_is_the_range_of_density_without_the_extreme_percent():
    grey = np.full((256, 256), 199)
    grey[:, :128], grey[:, 0] = 19, 0
    assert measured(grey).contrast == pytest.approx(1, abs=0.01)


def test_saturation_is_the_share_of_pixels_at_the_top_of_the_scale():
    dapi = np.full((256, 256), 254)
    dapi[:, :64] = 255
    assert measured(dapi, dark_field=True).saturation == 25


def test_artefacts_are_dense_objects_larger_than_a_nucleus():
    nuclei, blob = np.full((256, 256), 220), np.full((256, 256), 220)
    nuclei[np.ix_(np.arange(256) % 24 < 12, np.arange(256) % 24 < 12)] = 20
    blob[64:192, 64:192] = 20
    assert (measured(nuclei).artefacts, measured(blob).artefacts) == (0, 25)


def test_uniformity_is_the_angular_second_moment_that_scikit_image_gives(drawn_tissue):
    dapi = drawn_tissue[:256, :256, 1]
    matrix = graycomatrix(dapi[::2] // 8, [1], [0], levels=32, normed=True)
    expected = graycoprops(matrix, "ASM")[0, 0]
    assert measured(dapi, dark_field=True).uniformity == pytest.approx(expected, rel=1e-4)
