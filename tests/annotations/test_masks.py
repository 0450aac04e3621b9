import io
import json

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from scanroom.annotations import Region, areas_by_label, label_mask, write_mask
from scanroom.annotations.geometry import area_of, bottom_to_top, polygon
from scanroom.errors import ScanroomError
from tests.fixtures.annotations import ring_with_island, scribbles, square


@given(scribbles, scribbles)
def test_a_pixel_is_labelled_exactly_when_its_centre_is_inside(outline, cut):
    shape = area_of(area_of(polygon(outline)) - area_of(polygon(cut)))
    origin, step = (10.0137, -3.0291), 2.3
    mask = label_mask(
        [Region(shape, "a")], {"a": 7}, shape=(40, 30), step_px=step, origin_px=origin
    )
    y, x = (np.mgrid[:40, :30] + 0.5) * step
    assert (mask == 7 * shapely.contains_xy(shape, x + origin[0], y + origin[1])).all()


@pytest.mark.parametrize("order", [1, -1])
def test_the_smaller_region_lies_on_top_whichever_was_drawn_first(order):
    regions = [square(0, 0, 10, "G3"), square(2, 2, 3, "G4")][::order]
    mask = label_mask(regions, {"G3": 3, "G4": 4}, shape=(10, 10))
    assert np.bincount(mask.ravel()).tolist() == [0, 0, 0, 91, 9]
    assert {k: shape.area for k, shape in areas_by_label(regions).items()} == {"G3": 91, "G4": 9}


_boxes = st.builds(
    lambda x, y, side: square(x, y, side).geometry, *[st.integers(0, 6)] * 2, st.integers(1, 8)
)
_holed = st.builds(lambda a, b, c: area_of((a - b) | c), _boxes, _boxes, _boxes)


@given(st.lists(st.builds(Region, _boxes | _holed, st.sampled_from("abc")), max_size=6))
def test_each_label_keeps_what_no_region_above_it_covers(regions):
    regions += [Region(square(-1, -1, 20).geometry - one.geometry, "d") for one in regions[:1]]
    expected = {}
    for region in bottom_to_top(regions):
        expected = {label: shape - region.geometry for label, shape in expected.items()}
        expected[region.label] = expected.get(region.label, region.geometry) | region.geometry
    found = areas_by_label(regions)
    assert set(found) == {label for label, shape in expected.items() if shape.area}
    assert not any((shape ^ expected[label]).area for label, shape in found.items())


def test_a_persons_region_covers_the_models_smaller_ones():
    regions = [square(0, 0, 10, "normal"), square(2, 2, 3, "G4", suggested=True)]
    assert set(areas_by_label(regions)) == {"normal"}


def test_a_mask_file_has_fixed_codes_holes_and_its_legend():
    file = io.BytesIO()
    write_mask(file, [ring_with_island(), square(100, 0, 10, "nerve")], "a", size_px=(120, 100))
    image = Image.open(file)
    assert json.loads(image.text["scanroom"]) == {
        "downsample": 1,
        "labels": {"Gleason 4": 4, "nerve": 6},
    }
    pixels = np.asarray(image)
    assert pixels.shape == (100, 120)
    assert (pixels == 4).sum() == ring_with_island().geometry.area
    assert (pixels == 6).sum() == 100


def test_a_mask_too_large_for_memory_is_refused():
    with pytest.raises(ScanroomError, match="Raise the downsample"):
        write_mask(io.BytesIO(), [], "a.png", size_px=(100_000, 80_000), downsample=1)
