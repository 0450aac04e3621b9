import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import openslide
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

from scanroom.slides import Box, Mask, open_slide, slide_from_array
from scanroom.slides.cache import TileCache
from scanroom.slides.synthetic import write_pyramid, write_slide
from tests.slides.vendor_files import jpeg, write_philips


def difference(a, b):
    return np.abs(a.astype(int) - b).mean()


@pytest.fixture(scope="module")
def slide(tmp_path_factory, drawn_tissue):
    path = tmp_path_factory.mktemp("slide") / "a.tiff"
    with open_slide(write_pyramid(path, drawn_tissue[:750, :1001], 0.486, tile_px=240)) as opened:
        yield opened


@pytest.mark.parametrize(
    "name",
    [
        "prostate/radboud-biopsy-43.tiff",
        "prostate/valencia-biopsy-34.tiff",
        "formats/aperio-he.svs",
        "formats/aperio-jpeg2000-no-mpp.svs",
        "formats/hamamatsu-dapi.ndpi",
    ],
)
def test_pixels_are_exactly_those_that_openslide_gives(shared, name):
    with open_slide(shared / name, mpp=0.5) as ours, openslide.OpenSlide(shared / name) as theirs:
        x, y = theirs.dimensions[0] // 2 - 300, theirs.dimensions[1] // 6
        expected = np.asarray(theirs.read_region((x, y), 0, (600, 500)))[..., :3]
        assert expected.std() > 10
        assert np.array_equal(ours.read(x / 2, y / 2, 600, 500, 0.5), expected)


@pytest.mark.parametrize(
    "name",
    [
        "prostate/radboud-biopsy-43.tiff",
        "formats/aperio-he.svs",
        "formats/aperio-jpeg2000-no-mpp.svs",
    ],
)
@pytest.mark.parametrize("factor", [2, 2.8, 8])
def test_a_coarse_read_is_close_to_averaging_the_finest_level(shared, name, factor):
    with open_slide(shared / name, mpp=0.5) as slide:
        fine = slide.read(400, 400, 1120, 1120, 0.5)
        side = round(1120 / factor)
        coarse = slide.read(400, 400, side, side, 0.5 * factor)
    assert difference(coarse, cv2.resize(fine, (side, side), interpolation=cv2.INTER_AREA)) < 7


@given(
    um_per_px=st.sampled_from([0.3, 0.486, 0.972, 1.0, 1.4, 1.9, 3.1, 8.0, 30.0]),
    x=st.integers(0, 100),
    y=st.integers(0, 100),
    start=st.integers(-40, 60),
)
def test_a_pixel_does_not_depend_on_the_block_it_is_read_in(slide, um_per_px, x, y, start):
    whole = slide.read(start * um_per_px, start * um_per_px, 160, 160, um_per_px)
    part = slide.read((start + x) * um_per_px, (start + y) * um_per_px, 60, 60, um_per_px)
    assert np.abs(part.astype(int) - whole[y : y + 60, x : x + 60]).max() <= 1


@pytest.mark.parametrize("mpp", [0.23, 0.25, 0.5, 0.7, 1.0])
def test_a_mark_lies_at_the_same_micrometres_at_any_magnification(tmp_path, mpp):
    rgb = np.full((round(400 / mpp), round(500 / mpp), 3), 255, np.uint8)
    rgb[round(200 / mpp) : round(240 / mpp), round(380 / mpp) : round(440 / mpp)] = 0
    with open_slide(write_pyramid(tmp_path / "a.tiff", rgb, mpp)) as slide:
        for um_per_px in (0.5, 1.4, 5):
            size = round(200 / um_per_px)
            dark = 255 - slide.read(300, 100, size, size, um_per_px)[..., 1]
            moments = cv2.moments(np.where(dark > 8, dark, 0))
            centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5
            assert centre * um_per_px == pytest.approx([110, 120], abs=0.6)


def test_outside_the_slide_is_white(slide):
    assert slide.read(-500, -500, 50, 50, 1.3).min() == 255
    assert slide.read(1e6, 0, 50, 50, 0.486).min() == 255
    edge = slide.read(1001 * 0.486 - 13, 100, 20, 20, 1.3)
    assert edge[:, 10:].min() == 255
    assert edge[:, :10, 1].mean() < 200


def test_a_caller_may_change_what_it_read(slide):
    before = slide.read(0, 0, 240, 240, 0.486).copy()
    slide.read(0, 0, 240, 240, 0.486)[:] = 0
    assert np.array_equal(slide.read(0, 0, 240, 240, 0.486), before)


def test_the_thumbnail_keeps_the_shape_and_is_never_enlarged(slide):
    assert slide.thumbnail(200).shape == (150, 200, 3)
    assert slide.thumbnail(5000).shape == (750, 1001, 3)
    assert slide.thumbnail(1).shape == (1, 1, 3)


def test_an_array_reads_like_a_file(drawn_tissue, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", drawn_tissue, tile=(256, 256))
    with open_slide(tmp_path / "a.tif", mpp=0.25) as file:
        array = slide_from_array(drawn_tissue, 0.25)
        assert np.array_equal(array.read(7, 7, 99, 99, 1.4), file.read(7, 7, 99, 99, 1.4))


@pytest.mark.parametrize("zeros", [False, True])
@pytest.mark.parametrize("reader", ["direct", "openslide"])
def test_one_damaged_tile_is_reported_and_spoils_no_other(
    tmp_path, drawn_tissue, overwrite_tile, reader, zeros
):
    path = tmp_path / "a.tiff"
    write_pyramid(path, drawn_tissue, 0.5) if reader == "direct" else write_philips(
        path, drawn_tissue
    )
    overwrite_tile(path, 5, zeros=zeros)
    corners = [(x, y) for y in range(0, 768, 256) for x in range(0, 1024, 256)]
    with open_slide(path) as slide, ThreadPoolExecutor(4) as pool:
        tiles = list(pool.map(lambda at: slide.read(at[0] / 2, at[1] / 2, 256, 256, 0.5), corners))
        assert slide.damaged == [Box(128, 128, 128, 128)]
    assert tiles[5].min() == 255
    for (x, y), tile in zip(corners, tiles, strict=True):
        assert (x, y) == (256, 256) or difference(tile, drawn_tissue[y : y + 256, x : x + 256]) < 7


def test_damage_is_reported_to_each_handle(tmp_path, drawn_tissue, overwrite_tile):
    path = write_pyramid(tmp_path / "a.tiff", drawn_tissue, 0.5)
    overwrite_tile(path, 0)
    for _ in range(2):
        with open_slide(path) as slide:
            slide.read(0, 0, 100, 100, 1)
            assert slide.damaged == [Box(0, 0, 128, 128)]


def test_a_damaged_overview_is_rebuilt_from_the_finer_level(tmp_path, drawn_tissue, overwrite_tile):
    path = write_pyramid(tmp_path / "a.tiff", drawn_tissue, 0.5)
    overwrite_tile(path, 0, level=1)
    with open_slide(path) as slide:
        expected = cv2.resize(drawn_tissue, (128, 96), interpolation=cv2.INTER_AREA)
        assert difference(slide.thumbnail(128), expected) < 3
        assert slide.damaged == []


def test_a_fault_of_the_share_is_not_taken_for_damage(tmp_path, monkeypatch):
    def away(*arguments):
        raise OSError(116, "Stale file handle")

    with open_slide(write_slide(tmp_path / "a.tiff", seed=1, width_px=512, height_px=512)) as slide:
        monkeypatch.setattr("os.pread", away)
        with pytest.raises(OSError, match="Stale"):
            slide.thumbnail(100)
        assert slide.damaged == []


def test_a_rescan_under_the_same_name_is_not_served_from_the_cache(tmp_path):
    seen = []
    for shade in (60, 200):
        tifffile.imwrite(tmp_path / "a.tif", np.full((64, 64, 3), shade, np.uint8))
        with open_slide(tmp_path / "a.tif", mpp=1) as slide:
            seen.append(slide.thumbnail(64).max())
    assert seen == [60, 200]


def test_a_large_image_with_no_pyramid_is_read_in_bounded_memory(tmp_path):
    tile = jpeg(np.full((512, 512, 3), 90, np.uint8))
    shape = (40 * 512, 60 * 512, 3)  # 1.9 GB if decoded at once
    tiles = iter([tile] * 2400)
    tifffile.imwrite(
        tmp_path / "a.tif", tiles, shape=shape, dtype="uint8", tile=(512, 512), compression="jpeg"
    )
    script = (
        "import sys; from scanroom.slides import open_slide\n"
        "thumbnail = open_slide(sys.argv[1], mpp=0.25).thumbnail(900)\n"
        "peak_kb = open('/proc/self/status').read().split('VmHWM:')[1].split()[0]\n"
        "print(thumbnail.min(), thumbnail.max(), peak_kb)"
    )
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path / "a.tif"])
    darkest, lightest, peak_kb = map(int, output.split())
    assert darkest == lightest == 90
    assert peak_kb < 250_000


def test_the_cache_drops_the_least_recently_used_tile():
    cache = TileCache(25_000)
    for key in "ab":
        cache.put(key, np.zeros(10_000, np.uint8))
    cache.get("a")
    cache.put("c", np.zeros(10_000, np.uint8))
    assert [cache.get(key) is not None for key in "abc"] == [True, False, True]


def test_an_enlarged_cache_holds_more_and_then_lets_it_all_go():
    cache, tile = TileCache(15_000), np.zeros(10_000, np.uint8)

    def held():
        for key in "ab":
            cache.put(key, tile)
        return [key for key in "ab" if cache.get(key) is not None]

    with cache.resized(25_000):
        assert held() == ["a", "b"]
    assert cache.get("b") is None
    assert held() == ["b"]


def test_a_mask_survives_saving(tmp_path):
    mask = Mask(np.random.default_rng(0).random((13, 21)) < 0.5, 7.776)
    mask.save(tmp_path / "tissue.mask")
    loaded = Mask.load(tmp_path / "tissue.mask")
    assert np.array_equal(loaded.pixels, mask.pixels)
    assert loaded.um_per_px == 7.776
    assert Mask(np.ones((100, 200), bool), 10).area_mm2 == 2


def test_synthetic_slides_say_so_and_differ_by_seed(tmp_path):
    pictures = []
    for seed in (1, 2):
        with open_slide(write_slide(tmp_path / f"{seed}.tiff", seed=seed)) as slide:
            assert slide.info.synthetic
            pictures.append(slide.thumbnail(200))
    assert difference(*pictures) > 3
