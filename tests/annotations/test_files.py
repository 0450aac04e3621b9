import json
import math

import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from scanroom.annotations import (
    Format,
    Region,
    dump_annotations,
    parse_annotations,
    read_annotations,
)
from scanroom.annotations.geometry import area_of, parts, polygon
from scanroom.errors import ScanroomError
from tests.fixtures.annotations import ring_with_island, scribbles, square

each_format = pytest.mark.parametrize("file_format", Format)


def round_trip(regions, file_format):
    return parse_annotations(dump_annotations(regions, file_format), f"a{file_format.suffix}")


def holes(region):
    return sum(shapely.get_num_interior_rings(parts(region.geometry)))


def imagescope(regions, layer='Name="G3"'):
    xml = f"<Annotations><Annotation Id='7' {layer}><Regions>{regions}</Regions></Annotation>"
    return parse_annotations(f"{xml}</Annotations>".encode(), "a.xml")


def drawn(*points, kind=0, extra=""):
    corners = "".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in points)
    return f'<Region Type="{kind}" {extra}><Vertices>{corners}</Vertices></Region>'


@each_format
def test_every_public_file_round_trips_with_labels_holes_and_area(shared, file_format):
    paths = sorted((shared / "annotations").glob("*/*"))
    assert len(paths) >= 5
    for path in paths:
        before = read_annotations(path)
        after = round_trip(before, file_format)
        assert before, path
        assert [(one.label, holes(one)) for one in after] == [
            (one.label, holes(one)) for one in before
        ]
        for old, new in zip(before, after, strict=True):
            assert new.geometry.is_valid
            assert new.geometry.symmetric_difference(old.geometry).area < old.geometry.area * 1e-9


def test_imagescope_and_qupath_files_of_one_slide_give_the_same_shapes(shared):
    def areas(name):
        return sorted(one.geometry.area for one in read_annotations(shared / "annotations" / name))

    assert areas("imagescope/prostate.xml") == pytest.approx(areas("qupath/prostate.json"), 1e-5)


def test_public_files_give_their_labels_and_holes(shared):
    def read(name):
        return read_annotations(shared / "annotations" / name)

    assert [one.label for one in read("asap/cmu-1.xml")] == ["malignant"] * 2 + ["benign"] * 2
    assert [one.label for one in read("qupath/qupath05.geojson")] == ["UT", "I", "I"]
    assert [one.label for one in read("imagescope/prostate.xml")] == ["CaP", "Layer 3", "Layer 4"]
    raw = json.loads((shared / "annotations/qupath/holed.geojson").read_text())
    assert holes(read("qupath/holed.geojson")[0]) == len(raw["geometry"]["coordinates"]) - 1 > 0


@each_format
def test_an_island_in_a_hole_stays_part_of_its_region(file_format):
    before = ring_with_island()
    (after,) = round_trip([before], file_format)
    assert after.geometry.equals(before.geometry)
    assert (after.label, after.name, after.colour) == (before.label, before.name, before.colour)


@each_format
def test_a_hole_does_not_cut_another_region_of_the_same_label(file_format):
    patch = square(40, 40, 30, "Gleason 4")
    assert round_trip([ring_with_island(), patch], file_format)[1].geometry.equals(patch.geometry)


@each_format
def test_rulers_points_and_unlabelled_regions_survive(file_format):
    before = [
        Region(shapely.LineString([(1, 2), (30, 40)]), "length"),
        Region(shapely.MultiPoint([(5, 5), (6, 9)]), "mitoses"),
        square(0, 0, 9, "unknown", name="look again"),
    ]
    for old, new in zip(before, round_trip(before, file_format), strict=True):
        assert (new.label, new.name) == (old.label, old.name)
        assert new.geometry.equals(old.geometry)


@each_format
@given(scribbles, st.lists(scribbles, max_size=3))
def test_any_scribble_with_cuts_round_trips(file_format, outline, cuts):
    shape = shapely.box(-9, -9, 109, 50) | area_of(polygon(outline))
    for cut in cuts:
        shape -= area_of(polygon(cut))
    (after,) = round_trip([Region(area_of(shape), "Łukasz's G4")], file_format)
    assert after.label == "Łukasz's G4"
    assert after.geometry.is_valid
    assert after.geometry.area == pytest.approx(shape.area, 1e-6)


def test_geojson_keeps_attributes_and_who_drew_it():
    before = square(0, 0, 5, attributes={"cribriform": "yes"}, suggested=True)
    assert round_trip([before], Format.QUPATH) == [before]


def test_a_self_crossing_outline_becomes_valid_and_keeps_both_lobes():
    bow_tie = {"type": "Polygon", "coordinates": [[[0, 0], [10, 10], [10, 0], [0, 10]]]}
    (region,) = parse_annotations(json.dumps(bow_tie).encode(), "a.json")
    assert region.geometry.is_valid
    assert region.geometry.area == 50


def test_qupaths_origin_is_stated_in_the_file_and_applied_once():
    data = dump_annotations([square(110, 220, 5)], Format.QUPATH, qupath_origin_px=(100, 200))
    document = json.loads(data)
    assert shapely.geometry.shape(document["features"][0]["geometry"]).bounds[:2] == (10, 20)
    from_qupath = json.dumps(document["features"]).encode()
    for text, origin in (data, (0, 0)), (data, (100, 200)), (from_qupath, (100, 200)):
        (region,) = parse_annotations(text, "a.json", qupath_origin_px=origin)
        assert region.geometry.bounds[:2] == (110, 220)


def test_asap_follows_the_order_attribute_and_reads_decimal_commas():
    corners = [(0, "0", "0"), (2, "10,5", "10"), (1, "10,5", "0"), (3, "0", "10")]
    body = "".join(f'<Coordinate Order="{n}" X="{x}" Y="{y}"/>' for n, x, y in corners)
    xml = f"<ASAP_Annotations><Annotation Type='Polygon'>{body}</Annotation></ASAP_Annotations>"
    (region,) = parse_annotations(xml.encode(), "A.XML")
    assert (region.label, region.geometry.area) == ("unknown", 105)


def test_imagescope_ellipses_and_rectangles_are_given_by_two_corners():
    ellipse, box = imagescope(drawn((0, 0), (200, 100), kind=2) + drawn((0, 0), (4, 5), kind=1))
    assert ellipse.geometry.area == pytest.approx(math.pi * 100 * 50, 1e-3)
    assert box.geometry.area == 20


def test_an_imagescope_negative_region_cuts_a_hole():
    (region,) = imagescope(
        drawn((2, 2), (4, 4), kind=1, extra='NegativeROA="1"') + drawn((0, 0), (9, 9), kind=1)
    )
    assert (region.geometry.area, holes(region)) == (77, 1)


def test_an_unnamed_imagescope_layer_takes_each_regions_text():
    triangle = (0, 0), (9, 0), (9, 9)
    regions = imagescope(drawn(*triangle, extra='Text="G5"') + drawn(*triangle), layer='Name=""')
    assert [region.label for region in regions] == ["G5", "Layer 7"]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.json", b"", "not JSON"),
        ("a.json", b"7", "no GeoJSON features"),
        ("a.json", b'{"name": "not annotations"}', "feature 1: the geometry is not GeoJSON"),
        ("a.json", b"[" * 100_000, "nested too deeply"),
        ("a.json", b'{"type": "Point", "coordinates": [NaN, 1]}', "coordinate is missing"),
        ("a.json", b'{"type": "Point", "coordinates": ["x", 1]}', "pair of numbers"),
        ("a.json", b'["\xff"]', "not UTF-8"),
        ("a.xml", b"<Annotations><Annotation>", "not XML"),
        ("a.xml", b"<svg/>", "neither an ASAP nor an ImageScope"),
        ("a.xml", b'<!DOCTYPE a [<!ENTITY b "c">]><Annotations/>', "entities"),
        (
            "a.xml",
            b'<ASAP_Annotations><Annotation><Coordinate X="1"/></Annotation></ASAP_Annotations>',
            'annotation 1: Y="" is not a number',
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_is_refused_in_one_line(name, data, cause):
    with pytest.raises(ScanroomError, match=cause) as refusal:
        parse_annotations(data, name)
    assert str(refusal.value).startswith(name)
    assert "\n" not in str(refusal.value)
