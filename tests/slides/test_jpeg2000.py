import io

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from scanroom.slides import jpeg2000, open_slide
from scanroom.slides.synthetic import draw_slide

RGB = draw_slide(1, 512, 480, 0.5, "g3")
TILE = RGB[120:360, 128:384]


def encoded(**options):
    file = io.BytesIO()
    Image.fromarray(TILE).save(file, "JPEG2000", no_jp2=True, **options)
    return file.getvalue()


PLAIN = encoded()


@pytest.mark.parametrize("halvings", [1, 2, 3])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"irreversible": True, "mct": 1, "quality_layers": [10]},
        {"progression": "RLCP", "quality_layers": [40, 10]},
        {"progression": "RPCL", "precinct_size": (128, 128)},
    ],
)
def test_a_reduced_tile_is_what_openjpeg_gives_when_asked_for_one(options, halvings):
    stream = encoded(**options)
    with Image.open(io.BytesIO(stream)) as reference:
        reference.reduce = halvings
        small = imagecodecs.jpeg2k_decode(jpeg2000.reduced(stream, halvings, 256, 240))
        assert np.abs(small.astype(int) - np.asarray(reference)).max() <= 1


@pytest.mark.parametrize(
    "options",
    [
        {"quality_layers": [40, 10]},
        {"progression": "CPRL"},
        {"tile_size": (128, 128)},
        {"num_resolutions": 2},
        {"plt": True},
    ],
)
def test_a_tile_of_another_build_is_left_to_be_decoded_whole(options):
    assert jpeg2000.reduced(encoded(**options), 2, 256, 240) is None


@settings(derandomize=True, max_examples=200, deadline=None)
@given(at=st.integers(0, 140), junk=st.binary(max_size=4), whole=st.booleans())
def test_a_damaged_header_is_passed_on_or_declined(at, junk, whole):
    damaged = PLAIN[:at] + junk + PLAIN[at + len(junk) :] * whole
    small = jpeg2000.reduced(damaged, 1, 256, 240)
    assert small is None or small[8:16] == b"\0\0\0\x80\0\0\0\x78"


def test_a_slide_is_read_from_reduced_tiles_and_a_cut_one_is_damaged(tmp_path, monkeypatch):
    path, sizes, decode = tmp_path / "a.tiff", [], imagecodecs.jpeg2k_decode
    arguments = {"codecformat": "j2k"}
    tifffile.imwrite(path, RGB, tile=(240, 256), compression="jpeg2000", compressionargs=arguments)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        lengths = tiff.pages.first.tags["TileByteCounts"]
        lengths.overwrite((*lengths.value[:3], 200))
    with open_slide(path, mpp=0.5) as slide:
        monkeypatch.setattr(
            imagecodecs, "jpeg2k_decode", lambda data: sizes.append((x := decode(data)).shape) or x
        )
        small = slide.read(0, 0, 256, 240, 1.0)
        assert slide.damaged == [(128, 120, 128, 120)]
    assert sizes == [(120, 128, 3)] * 3
    assert np.corrcoef(small[:120].ravel(), RGB[:240:2, ::2].ravel())[0, 1] > 0.97
