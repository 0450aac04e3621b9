import json

import cv2
import numpy as np
import pytest
import shapely
import tifffile

from scanroom.annotations import Region, read_annotations
from scanroom.errors import ScanroomError
from scanroom.grading.classes import rgb
from scanroom.learning import masks, shapes
from scanroom.learning.classes import COLOURS
from scanroom.learning.painting import Heatmap
from scanroom.learning.survey import prediction, survey
from tests.fixtures.learning import CLASSES


def write(taught_slide, folder):
    return masks.write_result(folder, taught_slide.prepared, taught_slide.classifier, CLASSES)


def test_mask_regions_and_areas_tell_one_story(taught_slide, tmp_path):
    areas_mm2 = write(taught_slide, tmp_path)
    with tifffile.TiffFile(tmp_path / masks.MASK_FILE) as tiff:
        mask, legend = tiff.asarray(), json.loads(tiff.pages[0].description)
    assert legend["values"] == {"0": "not assessed", "1": "Nuclei", "2": "Stroma"}
    assert (mask.shape, legend["downsample"], mask[0, 0]) == ((320, 640), 2, 0)
    left, right = mask[:, :300], mask[:, 340:]
    assert (left[left > 0] == 1).mean() > 0.95
    assert (right[right > 0] == 2).mean() > 0.95
    assert areas_mm2 == pytest.approx([(mask == value).sum() * 4 / 1e6 for value in (1, 2)])

    regions = read_annotations(tmp_path / masks.REGIONS_FILE)
    traced = [
        sum(one.geometry.area for one in regions if one.label == name) / 1e6 for name in CLASSES
    ]
    assert traced == pytest.approx(areas_mm2, rel=0.02)
    surveyed = survey([taught_slide.prepared.path], taught_slide.classifier)[0]
    assert surveyed.class_mm2 == pytest.approx(areas_mm2, rel=0.02)


def test_too_many_regions_are_merged_and_say_so(monkeypatch):
    monkeypatch.setattr(masks, "MAX_REGIONS", 20)
    speckled = np.where(np.random.default_rng(0).random((100, 200)) < 0.1, 1, 2).astype(np.uint8)
    speckled[:, :100] = 3 - speckled[:, :100]
    regions = masks._regions(speckled, 2, 1, CLASSES)
    assert 2 <= len(regions) <= 20
    assert all("smoothed_um" in region.attributes for region in regions)


@pytest.mark.parametrize("halvings", range(9))
def test_the_heatmap_lies_on_the_same_tissue_at_every_zoom(taught_slide, halvings):
    prepared = taught_slide.prepared
    heatmap = Heatmap(prepared, prediction(prepared.path, taught_slide.classifier), "classes")
    for label, x_um in enumerate((330, 970)):
        column, x = divmod(x_um * 4 >> halvings, 256)
        row, y = divmod(290 * 4 >> halvings, 256)
        tile = cv2.imdecode(np.frombuffer(heatmap.tile(halvings, column, row), np.uint8), -1)
        distances = np.abs(tile[y, x, 2::-1] - np.array([rgb(each) for each in COLOURS]))
        assert (distances.sum(axis=1).argmin(), tile[y, x, 3] > 0) == (label, True)
    assert heatmap.tile(halvings, 99, 0) is None


def test_a_click_finds_the_superpixel_whose_outline_is_round_it(taught_slide):
    prepared, inside = taught_slide.prepared, 0
    points = np.random.default_rng(0).uniform((15, 15), (65, 21), (40, 2))
    for point in points:
        (cell,) = shapes.under_stroke(prepared, [tuple(point)], 0)
        outline = (shapes.outlines(prepared, [cell])[0] + 0.5) / shapes.OUTLINE_PX
        outline += divmod(cell, prepared.columns)[::-1]
        inside += shapely.Polygon(outline).distance(shapely.Point(point)) < 0.05
    assert inside >= 39  # A superpixel can have a detached speck, which its outline omits.


def test_a_stroke_labels_its_path_and_no_glass(taught_slide):
    prepared = taught_slide.prepared
    cells = shapes.under_stroke(prepared, [(20, 18.5), (40, 18.5)], 0.2)
    assert set(range(20, 40)) <= {cell % prepared.columns for cell in cells}
    assert {cell // prepared.columns for cell in cells} <= {17, 18, 19}
    assert shapes.under_stroke(prepared, [(-30, -30), (1, 1)], 0.5) == []
    with pytest.raises(ScanroomError, match="Zoom in"):
        shapes.under_stroke(prepared, [(0, 0), (9000, 0)], 1)


def test_only_cells_wholly_inside_a_checked_region_count_as_annotated():
    regions = [
        Region(shapely.box(5, 5, 35, 25), "nuclei"),
        Region(shapely.box(45, 5, 75, 25), "Stroma", suggested=True),
    ]
    grid = shapes.annotated_cells(regions, CLASSES, (3, 8), 10)
    assert np.argwhere(grid).tolist() == [[1, 1], [1, 2]]
