import cv2
import numpy as np
import pytest
import shapely

from scanroom.grading.classes import TissueClass
from scanroom.grading.cores import measure_cores
from scanroom.grading.regions import GradedRegion
from scanroom.slides import Mask


def core(*points_mm, width_mm=0.7):
    return shapely.LineString(np.array(points_mm) * 1000).buffer(width_mm * 500, cap_style="flat")


def measure(pieces, tumour=None):
    tumour = tumour or shapely.Polygon()
    pixels = np.zeros((1000, 1200), np.uint8)
    regions = []
    for piece in pieces:
        cv2.fillPoly(pixels, [(np.array(piece.exterior.coords) / 16).astype(np.int32)], 1)
        for label, shape in (
            (TissueClass.G4, piece & tumour),
            (TissueClass.STROMA, piece - tumour),
        ):
            parts = [part for part in shapely.get_parts(shape) if part.area]
            regions += [GradedRegion(part, label, part.area / 1e6) for part in parts]
    return measure_cores(Mask(pixels > 0, 16.0), regions).summary()


def arc(radius_mm, degrees):
    angles = np.radians(np.linspace(0, degrees, 40))
    return np.stack([8 + radius_mm * np.cos(angles), 8 + radius_mm * np.sin(angles)], axis=1)


@pytest.mark.parametrize(
    "line", [[(1, 1), (13, 1)], [(1, 1), (10, 9)], [(2, 2), (3.5, 2.5)], arc(4, 100), arc(3, 250)]
)
def test_length_follows_the_core_however_it_lies(line):
    found = measure([core(*line)])
    assert found["cores"][0]["length_mm"] == pytest.approx(
        shapely.LineString(line).length, rel=0.06
    )
    assert (found["core_count"], found["positive_cores"], found["cores_note"]) == (1, 0, None)


def test_involvement_adds_up_the_foci_and_leaves_out_the_gap():
    tumour = shapely.box(2000, 0, 4000, 1000) | shapely.box(8000, 0, 9000, 2000)
    (found,) = measure([core((1, 1), (11, 1))], tumour)["cores"]
    assert found["tumour_mm"] == pytest.approx(3, abs=0.1)
    assert found["involvement_percent"] == pytest.approx(30, abs=1.5)
    assert found["score"] == "4+4"


def test_serial_sections_count_once_and_the_worst_stands_for_them():
    first = core((1, 2), (5, 2.6), (9, 2), (12, 2.8))
    second = shapely.affinity.rotate(shapely.affinity.translate(first, 300, 4000), 8)
    third = shapely.affinity.rotate(shapely.affinity.translate(first, 0, 8000), 180)
    found = measure([first, second, third], shapely.box(4000, 4000, 6000, 8000))
    assert (found["core_count"], found["positive_cores"]) == (1, 1)
    assert [c["section_of"] for c in found["cores"]] == [2, None, 2]
    assert "serial sections" in found["cores_note"]


def test_broken_sections_mounted_tip_to_tip_are_not_one_long_core():
    spans = [(1, 4), (4.2, 5.5), (6.1, 9.1), (9.3, 10.6)]
    found = measure([core((start, 2), (end, 2)) for start, end in spans])
    assert [c["length_mm"] for c in found["cores"]] == pytest.approx([4.3, 4.3], abs=0.15)
    assert found["core_count"] == 1


def test_different_cores_are_counted_apart_but_never_silently():
    found = measure([core((1, 2), (13, 2)), core((1, 3), (9, 3))], shapely.box(0, 0, 3000, 2400))
    assert (found["core_count"], found["positive_cores"]) == (2, 1)
    assert "serial sections" in found["cores_note"]


def test_a_broken_core_is_one_core():
    found = measure([core((1, 2), (7, 2)), core((7.4, 2), (10.4, 2.5))])
    assert found["core_count"] == 1
    assert found["cores"][0]["length_mm"] == pytest.approx(9, rel=0.04)


def test_tumour_in_a_speck_counts_for_the_nearest_core():
    speck = core((14, 2), (14.15, 2), width_mm=0.15)
    found = measure([core((1, 2), (11, 2)), speck], speck)
    assert (found["core_count"], found["positive_cores"]) == (1, 1)
