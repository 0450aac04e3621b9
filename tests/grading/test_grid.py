import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from scanroom.grading.grid import measured_components


@settings(derandomize=True, deadline=None)
@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=12)), st.sampled_from([4, 8]))
def test_components_measure_as_opencv_measures_them(where, connectivity):
    _, numbers, stats, _ = cv2.connectedComponentsWithStats(
        where.view(np.uint8), connectivity=connectivity
    )
    ours = measured_components(where, connectivity)
    assert np.array_equal(ours[0], numbers)
    assert np.array_equal(ours[1], stats[1:])
