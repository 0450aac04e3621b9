import shutil

import numpy as np
import pytest
import tifffile
from PIL import Image

from scanroom.errors import SlideIncomplete, SlideUnreadable
from scanroom.slides import SLIDE_SUFFIXES, check_complete, content_id, open_slide, slide_files
from scanroom.slides.synthetic import write_pyramid, write_slide
from tests.slides.vendor_files import jpeg, write_czi, write_dicom, write_mrxs

REAL = [
    "prostate/radboud-biopsy-43.tiff",
    "prostate/valencia-biopsy-34.tiff",
    "prostate/zurich-core-1_1.jpg",
    "formats/aperio-he.svs",
    "formats/aperio-jpeg2000-no-mpp.svs",
    "formats/akoya-multiplex.qptiff",
    "formats/hamamatsu-dapi.ndpi",
    "formats/he.ome.tif",
    "formats/dicom-overview/overview.dcm",
    "qc/in_focus.png",
]


def assert_waits_at_every_stage_of_a_copy(slide, file=None):
    """Growing, preallocated, and with a gap that a parallel copy has yet to fill."""
    file = file or slide
    data = file.read_bytes()
    size = len(data)
    stages = {}
    for share in (0, 1e-4, 0.01, 0.3, 0.6, 0.9):
        stages[f"{share} copied"] = data[: int(size * share)]
        stages[f"{share} filled"] = data[: int(size * share)].ljust(size, b"\0")
    stages["gap"] = data[: size // 4] + bytes(size // 4) + data[size // 4 * 2 :]
    for stage, content in stages.items():
        file.write_bytes(content)
        with pytest.raises(SlideIncomplete):
            check_complete(slide)
            pytest.fail(f"admitted with {stage}")
    file.write_bytes(data)
    check_complete(slide)


@pytest.mark.parametrize("name", REAL)
def test_a_real_file_waits_until_its_copy_is_whole(shared, tmp_path, name):
    copy = shutil.copyfile(shared / name, tmp_path / (shared / name).name)
    assert_waits_at_every_stage_of_a_copy(copy)


@pytest.mark.parametrize(
    "options", [{}, {"tile": (128, 128)}, {"compression": "lzw"}, {"ome": True}], ids=str
)
def test_a_flat_tiff_waits_until_its_copy_is_whole(tmp_path, drawn_tissue, options):
    tifffile.imwrite(tmp_path / "a.tif", drawn_tissue, **options)
    assert_waits_at_every_stage_of_a_copy(tmp_path / "a.tif")


def test_a_tiff_cut_between_its_levels_waits(tmp_path, drawn_tissue):
    path = write_pyramid(tmp_path / "a.tiff", drawn_tissue, 0.5)
    with tifffile.TiffFile(path) as tiff:
        second = tiff.pages[1].offset
    data = path.read_bytes()
    for content in (data[:second], data[:second].ljust(len(data), b"\0")):
        path.write_bytes(content)
        with pytest.raises(SlideIncomplete):
            check_complete(path)


def test_a_gap_is_found_among_more_tiles_than_are_probed(tmp_path, drawn_tissue):
    tiles = iter([jpeg(drawn_tissue[:16, :16])] * 10_000)
    options = {"shape": (1600, 1600, 3), "dtype": "uint8", "tile": (16, 16), "compression": "jpeg"}
    tifffile.imwrite(tmp_path / "a.tif", tiles, **options)
    check_complete(tmp_path / "a.tif")
    with (tmp_path / "a.tif").open("r+b") as file:
        file.seek(3_000_000)
        file.write(bytes(4096))
    with pytest.raises(SlideIncomplete, match="blank"):
        check_complete(tmp_path / "a.tif")


@pytest.mark.parametrize("zeros", [False, True])
def test_one_damaged_tile_does_not_keep_a_slide_waiting(
    tmp_path, drawn_tissue, overwrite_tile, zeros
):
    path = write_pyramid(tmp_path / "a.tiff", drawn_tissue, 0.5)
    overwrite_tile(path, 5, zeros=zeros)
    check_complete(path)


def test_black_fluorescence_is_not_taken_for_a_gap(tmp_path):
    image = np.zeros((512, 512, 3), np.uint8)
    image[200:300, :, 2] = 180
    tifffile.imwrite(tmp_path / "a.tif", image)
    check_complete(tmp_path / "a.tif")


@pytest.mark.parametrize("name", ["a.svs", "a.dcm", "a.jpg", "a.ndpi", "a.czi"])
def test_a_text_file_is_refused_for_good(tmp_path, name):
    (tmp_path / name).write_text("Not a slide at all.\n" * 20)
    assert slide_files(tmp_path / name) == [tmp_path / name]
    for attempt in (check_complete, open_slide):
        with pytest.raises(SlideUnreadable, match=f"{name}: it is not a slide") as refusal:
            attempt(tmp_path / name)
        assert refusal.type is SlideUnreadable


def test_a_makers_format_that_no_reader_knows_is_refused_even_if_it_opens_as_a_tiff(tmp_path):
    path = write_slide(tmp_path / "a.VSI", seed=1, width_px=512, height_px=512)
    assert ".vsi" in SLIDE_SUFFIXES
    for attempt in (check_complete, open_slide):
        with pytest.raises(SlideUnreadable, match="Export it as one OME-TIFF") as refusal:
            attempt(path)
        assert refusal.type is SlideUnreadable


def test_opening_a_truncated_slide_says_that_it_is_incomplete(tmp_path, drawn_tissue):
    path = write_pyramid(tmp_path / "a.tiff", drawn_tissue, 0.5)
    path.write_bytes(path.read_bytes()[:100_000])
    with pytest.raises(SlideIncomplete, match="cut short"):
        open_slide(path)


def test_a_missing_file_is_an_os_error(tmp_path):
    for attempt in (check_complete, open_slide, content_id):
        with pytest.raises(FileNotFoundError):
            attempt(tmp_path / "a.svs")


def test_mrxs_waits_for_each_of_its_companions(tmp_path, drawn_tissue):
    path = write_mrxs(tmp_path / "a.mrxs", drawn_tissue)
    (tmp_path / "a" / "Thumbs.db").touch()
    files = slide_files(path)
    assert [file.name for file in files] == ["a.mrxs", "Data0000.dat", "Index.dat", "Slidedat.ini"]
    for file in [*files[1:], tmp_path / "a"]:
        file.rename(tmp_path / "away")
        with pytest.raises(SlideIncomplete, match="is missing"):
            check_complete(path)
        (tmp_path / "away").rename(file)
    for file in files[1:3]:
        assert_waits_at_every_stage_of_a_copy(path, file)


def test_a_czi_file_waits_until_its_last_segment(tmp_path, drawn_tissue):
    path = write_czi(tmp_path / "a.czi", drawn_tissue)
    data = path.read_bytes()
    for content in (data[:20], data[:9000], data[:9000].ljust(len(data), b"\0"), data[:-64]):
        path.write_bytes(content)
        with pytest.raises(SlideIncomplete):
            check_complete(path)


def test_a_dicom_series_is_the_same_from_any_member_and_apart_from_others(tmp_path, drawn_tissue):
    coarse = write_dicom(tmp_path / "a.dcm", drawn_tissue[:512:2, ::2], mpp=1)
    other = write_dicom(tmp_path / "b.dcm", drawn_tissue, series="1.2.4")
    before = content_id(coarse)
    fine = write_dicom(tmp_path / "c.DCM", drawn_tissue[:512])
    assert slide_files(coarse) == slide_files(fine) == [fine, coarse]
    assert slide_files(other) == [other]
    assert content_id(coarse) == content_id(fine) != before


def test_a_dicom_series_waits_for_a_member_that_is_still_being_copied(tmp_path, drawn_tissue):
    coarse = write_dicom(tmp_path / "a.dcm", drawn_tissue[:512:2, ::2], mpp=1)
    fine = write_dicom(tmp_path / "b.dcm", drawn_tissue[:512])
    fine.write_bytes(fine.read_bytes()[:-5000])
    with pytest.raises(SlideIncomplete, match=r"b\.dcm is cut short"):
        check_complete(coarse)


def test_a_dicom_label_alone_waits_for_the_tissue(tmp_path, drawn_tissue):
    with pytest.raises(SlideIncomplete, match="no whole-slide image"):
        check_complete(write_dicom(tmp_path / "a.dcm", drawn_tissue[:256, :256], kind="LABEL"))


def test_the_photographs_of_a_vms_slide_are_companions_not_slides(tmp_path):
    index = tmp_path / "a.vms"
    index.write_text("[Virtual Microscope Specimen]\nImageFile=a.jpg\nMacroImage=a_macro.jpg\n")
    Image.new("RGB", (8, 8)).save(tmp_path / "a_macro.jpg")
    assert slide_files(tmp_path / "a_macro.jpg") == [index, tmp_path / "a_macro.jpg"]
    with pytest.raises(SlideIncomplete, match=r"a\.jpg is missing"):
        check_complete(index)


def test_a_copy_has_the_same_content_id_and_a_rescan_another(tmp_path):
    first = write_slide(tmp_path / "a.tiff", seed=1, width_px=512, height_px=512)
    identity = content_id(first)
    assert content_id(shutil.copyfile(first, tmp_path / "b.svs")) == identity
    assert content_id(write_slide(first, seed=2, width_px=512, height_px=512)) != identity


def test_large_files_of_one_size_with_the_same_ends_differ(tmp_path):
    for name, middle in (("a.svs", b"a"), ("b.svs", b"b")):
        (tmp_path / name).write_bytes(bytes(5 * 2**20) + middle * 2**18 + bytes(5 * 2**20))
    assert content_id(tmp_path / "a.svs") != content_id(tmp_path / "b.svs")


def test_a_renamed_mrxs_keeps_its_content_id(tmp_path, drawn_tissue):
    a, b = (write_mrxs(tmp_path / name, drawn_tissue) for name in ("a.mrxs", "b.mrxs"))
    c = write_mrxs(tmp_path / "c.mrxs", drawn_tissue, unscanned=[(0, 0)])
    assert content_id(a) == content_id(b) != content_id(c)
