import io
import struct
import zlib

import cv2
import numpy as np
import openslide
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms

from scanroom.errors import ScanroomError, SlideHeld, SlideUnreadable
from scanroom.slides import check_complete, open_slide
from scanroom.slides.synthetic import write_pyramid
from tests.slides import vendor_files


def whole(path, **options):
    check_complete(path)
    with open_slide(path, **options) as slide:
        return slide.info, slide.thumbnail(10_000)


def difference(a, b):
    return np.abs(a.astype(int) - b).mean()


@pytest.mark.parametrize(
    ("name", "kind", "mpp"),
    [
        ("akoya-multiplex.qptiff", "qptiff", 0.4965),
        ("aperio-he.svs", "aperio", 0.499),
        ("dicom-overview/overview.dcm", "dicom", 28.97),
        ("dicom-two-files/boxes_1.dcm", "dicom", 0.499),
        ("hamamatsu-dapi.ndpi", "hamamatsu", 0.2282),
        ("he.ome.tif", "ome-tiff", 0.2271),
        ("ki67-hamamatsu.ome.tif", "ome-tiff", 0.2271),
        ("ki67-olympus.ome.tif", "ome-tiff", 0.3461),
    ],
)
def test_real_files_open_with_their_pixel_size(shared, name, kind, mpp):
    check_complete(shared / "formats" / name)
    with open_slide(shared / "formats" / name) as slide:
        assert (slide.info.format, slide.info.mpp) == (kind, pytest.approx(mpp, rel=1e-3))
        assert slide.thumbnail(64).std() > 5
        assert not slide.info.synthetic
        assert slide.damaged == []


@pytest.mark.parametrize(
    "name",
    [
        "formats/72dpi-not-a-slide.tiff",
        "formats/aperio-jpeg2000-no-mpp.svs",
        "prostate/zurich-core-1_1.jpg",
        "qc/wsi-blue-pen.png",
    ],
)
def test_a_file_with_no_pixel_size_is_held_until_one_is_given(shared, name):
    check_complete(shared / name)
    with pytest.raises(SlideHeld, match=r"no believable pixel size.*--mpp"):
        open_slide(shared / name)
    with open_slide(shared / name, fallback_mpp=0.25) as slide:
        assert (slide.info.mpp, slide.info.mpp_source) == (0.25, "fallback")


@pytest.mark.parametrize("dpi", [1, 72, 96, 300, 600, 1200, 2400, 25_400_000])
def test_a_printing_resolution_is_never_a_pixel_size(tmp_path, dpi):
    tifffile.imwrite(tmp_path / "a.tif", np.ones((9, 9, 3), np.uint8), resolution=(dpi, dpi))
    with pytest.raises(SlideHeld):
        open_slide(tmp_path / "a.tif")


def test_pixels_that_are_not_square_are_held(tmp_path):
    image = np.ones((9, 9, 3), np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", image, resolution=(2e4, 4e4), resolutionunit=3)
    with pytest.raises(SlideHeld, match="not square"):
        open_slide(tmp_path / "a.tif")


def test_a_given_pixel_size_beats_the_file_and_a_fallback_does_not(tmp_path, drawn_tissue):
    path = write_pyramid(tmp_path / "a.tiff", drawn_tissue[:64, :64], 0.5)
    assert whole(path, mpp=0.25)[0].mpp == 0.25
    assert whole(path, fallback_mpp=0.25)[0].mpp == 0.5
    for nonsense in (0, -1, 500, float("nan")):
        with pytest.raises(ScanroomError, match="not a pixel size"):
            open_slide(path, mpp=nonsense)


_NANOMETRES = {f"PhysicalSize{axis}": 250 for axis in "XY"}
_NANOMETRES |= {f"PhysicalSize{axis}Unit": "nm" for axis in "XY"}


@pytest.mark.parametrize(
    "options",
    [
        {"resolution": (101_600, 101_600), "resolutionunit": "inch"},
        {"imagej": True, "resolution": (4, 4), "metadata": {"unit": "um"}},
        {"ome": True, "metadata": _NANOMETRES},
        {"description": "Aperio Image Library\n9x9|AppMag = 40|MPP = 0,2500|a", "metadata": None},
    ],
)
def test_each_way_of_stating_the_pixel_size_is_understood(tmp_path, drawn_tissue, options):
    tifffile.imwrite(tmp_path / "a.tif", drawn_tissue[:32, :32], **options)
    assert whole(tmp_path / "a.tif")[0].mpp == pytest.approx(0.25)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bigtiff": True, "byteorder": ">", "rowsperstrip": 7},
        {"compression": "lzw", "predictor": True, "rowsperstrip": 16},
        {"compression": "zlib", "rowsperstrip": 10_000},
        {"compression": "packbits", "rowsperstrip": 200},
        {"compression": "zstd", "tile": (128, 256)},
        {"compression": "jpeg2000", "tile": (256, 256)},
        {"tile": (64, 64)},
        {"planarconfig": "separate"},
        {"planarconfig": "separate", "tile": (128, 128), "compression": "zlib"},
    ],
    ids=str,
)
@pytest.mark.parametrize("bits", [8, 12, 16])
def test_every_tiff_layout_gives_the_same_pixels(tmp_path, drawn_tissue, options, bits):
    rgb = stored = drawn_tissue[:301, :333]
    if bits > 8:
        stored = np.round(rgb * ((2**bits - 1) / 255)).astype(np.uint16)
    if "planarconfig" in options:
        stored = np.moveaxis(stored, 2, 0)
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="rgb", **options)
    assert np.array_equal(whole(tmp_path / "a.tif", mpp=1)[1], rgb)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".jpg"])
@pytest.mark.parametrize("mode", ["RGB", "L", "P"])
def test_images_saved_by_an_editor_keep_their_colours(tmp_path, drawn_tissue, suffix, mode):
    image = Image.fromarray(drawn_tissue[:200, :300]).convert(mode)
    (image.convert("RGB") if (suffix, mode) == (".jpg", "P") else image).save(
        tmp_path / f"a{suffix}"
    )
    expected = np.asarray(Image.open(tmp_path / f"a{suffix}").convert("RGB"))
    info, rgb = whole(tmp_path / f"a{suffix}", mpp=1)
    assert difference(rgb, expected) < 1
    assert not info.fluorescence


def test_a_16_bit_png_keeps_its_colours(tmp_path, drawn_tissue):
    cv2.imwrite(str(tmp_path / "a.png"), drawn_tissue[:99, :99, ::-1].astype(np.uint16) * 257)
    assert np.array_equal(whole(tmp_path / "a.png", mpp=1)[1], drawn_tissue[:99, :99])


def test_the_reader_is_chosen_by_content_not_by_suffix(tmp_path, drawn_tissue):
    Image.fromarray(drawn_tissue[:50, :50]).save(tmp_path / "Łódź 切片.SVS", "PNG")
    assert whole(tmp_path / "Łódź 切片.SVS", mpp=1)[0].format == "png"


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_transparent_pixels_are_white(tmp_path, suffix):
    Image.new("RGBA", (40, 40), (0, 0, 0, 0)).save(tmp_path / f"a{suffix}")
    assert whole(tmp_path / f"a{suffix}", mpp=1)[1].min() == 255


def test_a_fourth_sample_that_is_not_alpha_hides_nothing(tmp_path, drawn_tissue):
    padded = np.pad(drawn_tissue[:99, :99], ((0, 0), (0, 0), (0, 1)))
    tifffile.imwrite(tmp_path / "a.tif", padded, photometric="rgb", extrasamples=["unspecified"])
    assert np.array_equal(whole(tmp_path / "a.tif", mpp=1)[1], drawn_tissue[:99, :99])


def test_tiles_that_were_never_scanned_are_white_and_not_damaged(tmp_path):
    tiles = iter([np.full((64, 64, 3), 80, np.uint8), None])
    options = {"shape": (64, 128, 3), "dtype": "uint8", "tile": (64, 64), "compression": "jpeg"}
    tifffile.imwrite(tmp_path / "a.tif", tiles, **options)
    rgb = whole(tmp_path / "a.tif", mpp=1)[1]
    assert (rgb[:, :64].max(), rgb[:, 64:].min()) == (80, 255)


def test_mrxs_keeps_level_0_coordinates_states_its_offset_and_is_white_elsewhere(
    tmp_path, drawn_tissue
):
    path = vendor_files.write_mrxs(tmp_path / "a.mrxs", drawn_tissue, (2, 1), unscanned=[(1, 1)])
    info, rgb = whole(path)
    assert (info.format, info.mpp, info.bounds_px) == ("mirax", 0.5, (512, 256, 1024, 768))
    assert info.bounds == (256, 128, 512, 384)
    assert difference(rgb[256:512, 512:1536], drawn_tissue[:256]) < 4
    assert rgb[:256].min() == rgb[:, :512].min() == rgb[512:768, 768:1024].min() == 255


@pytest.mark.parametrize(
    ("write", "name", "kind"),
    [
        (vendor_files.write_dicom, "a.dcm", "dicom"),
        (vendor_files.write_philips, "a.tiff", "philips"),
        (vendor_files.write_leica, "a.scn", "leica"),
        (vendor_files.write_ventana, "a.bif", "ventana"),
        (vendor_files.write_czi, "a.czi", "zeiss"),
    ],
)
def test_makers_formats_are_read_through_openslide(tmp_path, drawn_tissue, write, name, kind):
    info, rgb = whole(write(tmp_path / name, drawn_tissue))
    x, y, width, height = info.bounds_px
    assert (info.format, info.mpp) == (kind, pytest.approx(0.5))
    assert difference(rgb[y : y + height, x : x + width], drawn_tissue) < 6


def test_the_nuclear_stain_is_alone_in_blue_wherever_it_is_stored(tmp_path):
    planes = np.zeros((3, 8, 64, 64), np.uint16)  # focus planes, channels, rows, columns
    planes[1, 6, :16], planes[1, 6, 0, 0], planes[1, :6, 32:] = 2000, 4095, 900
    names = ["CD3", "CD8", "CK", "PD-L1", "FOXP3", "CD68", "DAPI", "Ki67"]
    metadata = {"axes": "ZCYX", "Channel": {"Name": names}}
    tifffile.imwrite(tmp_path / "a.ome.tif", planes, metadata=metadata)
    info, rgb = whole(tmp_path / "a.ome.tif", mpp=1)
    assert (info.fluorescence, info.channels) == (True, tuple(names))
    assert rgb[1:16, :, 2].min() > 100
    assert rgb[16:, :, 2].max() == rgb[:16, :, :2].max() == 0
    assert rgb[32:, :, :2].min() > 100
    assert np.argwhere(rgb[..., 2] == 255).tolist() == [[0, 0]]


def test_the_real_multiplex_file_names_its_channels(shared):
    with open_slide(shared / "formats/akoya-multiplex.qptiff") as slide:
        assert (slide.info.fluorescence, slide.info.channels) == (True, ("DAPI", "FITC", "Cy3"))
        assert slide.read(-50, -50, 9, 9, 1).max() == 0


def test_brightfield_stored_as_three_channels_is_not_fluorescence(tmp_path, drawn_tissue):
    planes = np.moveaxis(drawn_tissue[:99, :99], 2, 0)
    options = {"photometric": "minisblack", "metadata": {"axes": "CYX"}}
    tifffile.imwrite(tmp_path / "a.ome.tif", planes, **options)
    info, rgb = whole(tmp_path / "a.ome.tif", mpp=1)
    assert not info.fluorescence
    assert np.array_equal(rgb, drawn_tissue[:99, :99])


def test_an_ome_pyramid_is_used_and_further_scenes_are_counted(tmp_path):
    def flat(side, shade):
        return np.full((side, side, 3), shade, np.uint8)

    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        tiff.write(flat(600, 1), metadata={"Name": "label image"})
        tiff.write(flat(512, 100), tile=(128, 128), subifds=1)
        tiff.write(flat(128, 120), tile=(128, 128), subfiletype=1)
        tiff.write(flat(400, 200), tile=(128, 128))
    with open_slide(tmp_path / "a.ome.tif", mpp=1) as slide:
        assert (slide.thumbnail(512).max(), slide.thumbnail(128).max()) == (100, 120)
        assert slide.info.unread_scenes == 1


@pytest.mark.parametrize(
    ("size", "description", "unread"),
    [((512, 512), "", 1), ((200, 400), "", 1), ((200, 400), "macro", 0), ((256, 256), "", 0)],
)
def test_a_plain_tiff_counts_further_pages_that_may_hold_tissue(
    tmp_path, size, description, unread
):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(np.full((512, 512, 3), 100, np.uint8), metadata=None)
        tiff.write(np.full((*size, 3), 200, np.uint8), description=description, metadata=None)
    with open_slide(tmp_path / "a.tif", mpp=1) as slide:
        assert slide.info.unread_scenes == unread


@pytest.mark.parametrize("first", ["Aperio Image Library\n|MPP = 0.5", ""])
@pytest.mark.parametrize("photograph", ["label", "macro"])
def test_a_label_or_macro_shaped_like_a_level_is_never_read(tmp_path, first, photograph):
    with tifffile.TiffWriter(tmp_path / "a.svs") as tiff:
        options = {"metadata": None, "tile": (128, 128)}
        tiff.write(np.full((512, 512, 3), 200, np.uint8), description=first, **options)
        tiff.write(np.full((256, 256, 3), 200, np.uint8), subfiletype=1, **options)
        name = f"Aperio Image Library\n{photograph} 128x128"
        tiff.write(np.zeros((128, 128, 3), np.uint8), description=name, subfiletype=1, **options)
    with open_slide(tmp_path / "a.svs", mpp=0.5) as slide:
        assert {slide.thumbnail(side).min() for side in (512, 256, 128, 64, 8)} == {200}


def test_opening_a_dicom_label_shows_the_tissue_instead(tmp_path, drawn_tissue):
    vendor_files.write_dicom(tmp_path / "level.dcm", drawn_tissue)
    black = np.zeros((256, 256, 3), np.uint8)
    label = vendor_files.write_dicom(tmp_path / "label.dcm", black, kind="LABEL")
    assert difference(whole(label)[1], drawn_tissue) < 4


@pytest.fixture(scope="module")
def swapping_profile():
    """sRGB with red and green exchanged, so that applying it twice is as not applying it."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return profile.replace(b"rXYZ", b"____").replace(b"gXYZ", b"rXYZ").replace(b"____", b"gXYZ")


@pytest.mark.parametrize("suffix", [".tif", ".png"])
def test_an_icc_profile_is_applied_exactly_once(tmp_path, swapping_profile, suffix):
    path = tmp_path / f"a{suffix}"
    Image.new("RGB", (64, 64), (200, 60, 120)).save(path, icc_profile=swapping_profile)
    with open_slide(path, mpp=1) as slide:
        assert slide.info.icc_applied
        for side in (64, 64, 20):  # the second read comes from the cache
            assert slide.thumbnail(side)[5, 5] == pytest.approx([60, 200, 120], abs=2)


def test_a_profile_gives_the_colours_of_openslide_with_pillow(
    tmp_path, drawn_tissue, swapping_profile
):
    tifffile.imwrite(tmp_path / "a.tif", drawn_tissue, tile=(256, 256), iccprofile=swapping_profile)
    with openslide.OpenSlide(tmp_path / "a.tif") as reference:
        region = reference.read_region((0, 0), 0, (1024, 768)).convert("RGB")
    profile = ImageCms.ImageCmsProfile(io.BytesIO(swapping_profile))
    expected = ImageCms.profileToProfile(region, profile, ImageCms.createProfile("sRGB"))
    assert difference(whole(tmp_path / "a.tif", mpp=1)[1], np.asarray(expected)) < 0.5


@pytest.mark.parametrize(("usable", "colour"), [(True, [60, 200, 120]), (False, [200, 60, 120])])
def test_a_vendors_profile_is_applied_if_it_can_be(tmp_path, swapping_profile, usable, colour):
    rgb = np.full((512, 512, 3), (200, 60, 120), np.uint8)
    profile = swapping_profile if usable else bytes(128)
    info, image = whole(vendor_files.write_dicom(tmp_path / "a.dcm", rgb, icc_profile=profile))
    assert info.icc_applied == usable
    assert image[5, 5].tolist() == pytest.approx(colour, abs=3)


def test_a_tiff_past_the_size_limit_is_refused_from_its_header(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.ones((16, 16, 3), np.uint8), tile=(16, 16))
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as tiff:
        for tag in ("ImageWidth", "ImageLength"):
            tiff.pages.first.tags[tag].overwrite(2_000_000)
    for attempt in (check_complete, open_slide):
        with pytest.raises(SlideUnreadable, match="past the limit") as refusal:
            attempt(tmp_path / "a.tif")
        assert refusal.type is SlideUnreadable


def test_a_png_past_the_size_limit_is_refused_from_its_header(tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png")
    data = bytearray((tmp_path / "a.png").read_bytes())
    data[16:24] = struct.pack(">II", 30_000, 30_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(SlideUnreadable, match=r"200 megapixels. Save it as a tiled TIFF"):
        open_slide(tmp_path / "a.png", mpp=1)


@pytest.fixture(scope="module")
def small_tiff(tmp_path_factory, drawn_tissue):
    path = tmp_path_factory.mktemp("small") / "a.tiff"
    return write_pyramid(path, drawn_tissue[:100, :600], 0.5, tile_px=64)


@given(
    changes=st.lists(st.tuples(st.integers(4, 420), st.integers(0, 255)), min_size=1, max_size=6)
)
def test_a_corrupt_header_gives_a_plain_error_or_an_image(small_tiff, changes):
    data = bytearray(small_tiff.read_bytes())
    for place, value in changes:
        data[place] = value
    path = small_tiff.with_name("corrupt.tiff")
    path.write_bytes(data)
    try:
        with open_slide(path, mpp=1) as slide:
            assert slide.thumbnail(50).shape[2] == 3
        check_complete(path)
    except SlideUnreadable as error:
        assert str(error).startswith("corrupt.tiff: ")
