import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from scanroom.grading.grid import coverage, grid_shape
from scanroom.grading.regions import GLASS, ClassMap, trace
from scanroom.slides import Mask

shapes = array_shapes(min_dims=2, max_dims=2, max_side=10)


@given(arrays(np.uint8, shapes, elements=st.integers(0, GLASS), fill=st.nothing()))
def test_any_map_traces_to_valid_regions_that_do_not_overlap_or_lose_a_class(codes):
    outlines, traced = trace(ClassMap(codes, 10.0))
    assert shapely.is_valid(outlines).all()
    assert (shapely.area(outlines) > 0).all()
    assert shapely.union_all(outlines).area == pytest.approx(shapely.area(outlines).sum())
    assert set(traced) == set(codes.ravel()) - {GLASS}


def test_a_disc_keeps_its_area_and_hole_and_loses_its_steps():
    radius = np.hypot(*(np.indices((120, 120)) - 59.5))
    codes = np.where((radius < 50) & (radius > 20), 3, GLASS).astype(np.uint8)
    (ring,), _ = trace(ClassMap(codes, 10.0))
    assert ring.area == pytest.approx(np.pi * (500**2 - 200**2), rel=0.02)
    assert len(ring.interiors) == 1
    assert len(ring.exterior.coords) < 80


@given(arrays(bool, shapes), st.sampled_from([3.9, 8.0, 15.5, 32.0]), st.sampled_from([8, 17.92]))
def test_a_mask_keeps_its_area_on_another_grid(pixels, um_per_px, cell_um):
    mask = Mask(np.pad(np.kron(pixels, np.ones((4, 4), bool)), 4), um_per_px)
    shares = coverage(mask, cell_um, grid_shape(mask, cell_um)) / 255
    assert shares.sum() * cell_um**2 / 1e6 == pytest.approx(mask.area_mm2, rel=0.03)
