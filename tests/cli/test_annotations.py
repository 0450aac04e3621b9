import json

import pytest
from PIL import Image
from typer.testing import CliRunner

from scanroom.annotations import read_annotations, write_annotations
from scanroom.cli.main import app
from scanroom.errors import ScanroomError
from tests.fixtures.annotations import ring_with_island


@pytest.fixture
def source(tmp_path):
    write_annotations(tmp_path / "in.geojson", [ring_with_island()])
    return tmp_path / "in.geojson"


def convert(*words):
    words = ["annotations", "convert", *map(str, words)]
    return CliRunner().invoke(app, words, catch_exceptions=False).stdout


@pytest.mark.parametrize(
    ("name", "flags", "marker"),
    [
        ("out.XML", [], "<ASAP_Annotations>"),
        ("out.imagescope.xml", [], "NegativeROA"),
        ("out.xml", ["--to", "ImageScope"], "NegativeROA"),
        ("new/out.json", [], "FeatureCollection"),
    ],
)
def test_the_extension_or_a_flag_picks_the_format(source, name, flags, marker):
    out = source.parent / name
    summary = json.loads(convert(source, out, *flags, "--json"))
    assert summary["labels"] == {"Gleason 4": {"regions": 1, "area_px2": 7600}}
    assert marker in out.read_text()
    assert read_annotations(out)[0].geometry.equals(ring_with_island().geometry)


def test_a_mask_has_the_slides_size(source, annotatable_file):
    out = source.with_suffix(".png")
    assert "downsample 4" in convert(source, out, "--slide", annotatable_file, "--downsample", 4)
    assert Image.open(out).size == (512, 256)


@pytest.mark.parametrize(
    ("name", "cause"), [("in.geojson", "one of the inputs"), ("a.txt", "End it in")]
)
def test_an_output_that_cannot_be_right_is_refused(source, name, cause):
    with pytest.raises(ScanroomError, match=cause):
        convert(source, source.parent / name)
