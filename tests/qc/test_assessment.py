import json

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import qc_accuracy as real
from benchmarks import qc_faults as add
from benchmarks.qc_accuracy import check, dice, found, on_overview
from scanroom.qc import QcResult, assess
from scanroom.qc.faults import Fault
from scanroom.slides import open_slide, slide_from_array
from scanroom.slides.synthetic import draw_slide, write_pyramid
from tests.slides.vendor_files import write_mrxs


@pytest.fixture(scope="module")
def core(shared):
    """A real core at 1 µm per pixel."""
    with open_slide(shared / "prostate/valencia-biopsy-44.tiff") as slide:
        return slide.read(1500, 0, 3072, 1280, 1)


@pytest.fixture(scope="module")
def drawn():
    return draw_slide(1)


def kinds(result):
    return [finding["kind"] for finding in result.summary()["findings"]]


@pytest.mark.parametrize(
    ("name", "modality", "why_not"),
    [
        ("aperio-he.svs", "he", None),
        ("he.ome.tif", "he", None),
        ("ki67-hamamatsu.ome.tif", "ihc", "immunohistochemistry"),
        ("ki67-olympus.ome.tif", "ihc", "immunohistochemistry"),
        ("hamamatsu-dapi.ndpi", "fluorescence", "fluorescence"),
        ("akoya-multiplex.qptiff", "fluorescence", "fluorescence"),
        ("dicom-overview/overview.dcm", "he", "too coarse"),
        ("dicom-two-files/boxes_0.dcm", "unknown", "No tissue"),
    ],
)
def test_real_files_get_their_modality_and_only_fine_he_is_graded(shared, name, modality, why_not):
    with open_slide(shared / "formats" / name) as slide:
        result = assess(slide)
    assert result.modality == modality
    assert result.gradable if why_not is None else why_not in result.why_not_gradable
    assert result.verdict == ("review" if "dicom" in name else "pass")


def test_every_real_biopsy_passes_whole(shared):
    for path in [*(shared / "prostate").glob("*.*"), shared / "patches/radboud-stroma.tiff"]:
        with open_slide(path, fallback_mpp=0.23) as slide:
            result = assess(slide)
        assert result.gradable and result.verdict == "pass", path.name
        assert result.summary()["usable_percent"] > 98


def test_the_tissue_is_where_the_published_mask_has_it(shared):
    with open_slide(shared / "prostate/radboud-biopsy-43.tiff") as slide:
        result = assess(slide)
    truth = tifffile.imread(shared / "prostate/masks/radboud-biopsy-43.tiff")[..., 0]
    tumour = on_overview(truth > 2, slide.info.mpp, result)
    assert dice(result.tissue.pixels, on_overview(truth > 0, slide.info.mpp, result)) > 0.85
    assert result.usable.pixels[tumour].mean() > 0.99


@pytest.mark.parametrize("mpp", [0.25, 0.5])
def test_the_real_focus_pair_is_told_apart(shared, mpp):
    sharp, soft = (check(real.read(shared / f"qc/{n}_focus.png"), mpp) for n in ("in", "out_of"))
    assert (sharp.verdict, soft.verdict) == ("pass", "rescan")
    assert soft.why_not_gradable.startswith("QC sent the slide back. Out of focus")
    assert soft.can_be_overruled


def test_blur_is_found_in_patches_of_every_site(shared, monkeypatch):
    monkeypatch.setattr(real, "PATCHES_PER_SITE", 4)
    sites = {site: row for site, row in real.focus() if "tiles" in row}
    assert len(sites) == 4
    assert all(row["specificity"] == row["sensitivity_2um"] == 1 for row in sites.values())


def test_a_blurred_band_is_placed_and_left_out(core):
    stripe = add.band(core.shape, 1, 700, at=0.8, slant=0.3)
    result = check(np.where(stripe[..., None], add.blurred(core, 1, 2), core), 1)
    truth = on_overview(stripe, 1, result) & result.tissue.pixels
    assert dice(result.tissue.pixels & ~result.usable.pixels, truth) >= 0.9
    assert result.verdict == "review"
    finding = result.summary()["findings"][0]
    assert (finding["kind"], finding["action"]) == ("blur", "rescan")
    assert "right" in finding["text"]
    assert finding["box_um"][0] + finding["box_um"][2] / 2 == pytest.approx(0.8 * 3072, abs=150)
    assert result.summary()["worst_tiles"][0]["title"] == "Out of focus"


def test_pen_agrees_with_the_published_masks_and_blank_images_have_no_tissue(shared):
    rows = dict(real.pen())
    assert all(min(rows[name].values()) >= 0.85 for name in real.PEN_MPP)
    for name in ("no-tissue", "no-tissue-line", "no-tissue-green-pen"):
        assert [rows[name][f"mm2_at_{mpp}um"] for mpp in (0.25, 0.5, 1, 2)] == [0] * 4


@pytest.mark.parametrize("ink", [(70, 190, 160), (40, 90, 200), (225, 45, 60), (0, 0, 0)])
def test_tissue_under_a_pen_stroke_counts_as_tissue_that_cannot_be_used(core, ink):
    stroke, clean = add.band(core.shape, 1, 400), check(core, 1)
    result = check(add.filtered(core, stroke, ink), 1)
    assert result.tissue.area_mm2 == pytest.approx(clean.tissue.area_mm2, rel=0.04)
    assert not (result.usable.pixels & on_overview(stroke, 1, result)).any()
    assert (result.modality, kinds(result)[0]) == ("he", "pen")


@pytest.mark.parametrize("ink", [(40, 140, 110), (30, 30, 30)])
def test_margin_ink_is_no_fault(drawn, ink):
    tissue = (drawn[..., 1] < 200).astype(np.uint8)
    tissue = cv2.morphologyEx(tissue, cv2.MORPH_CLOSE, np.ones((41, 41), np.uint8))
    margin = (tissue > 0) & (cv2.erode(tissue, np.ones((31, 31), np.uint8)) == 0)
    result = check(add.filtered(drawn, margin, ink), 1)
    assert result.verdict == "pass"
    assert not found(result, Fault.PEN).any()


def test_fat_is_no_fault(core):
    fat, random = core.copy(), np.random.default_rng(0)
    for y in range(40, 1280, 66):
        for x in range(1000 + y % 132 // 2, 2200, 76):
            centre = x + int(random.integers(-3, 4)), y + int(random.integers(-3, 4))
            cv2.circle(fat, centre, 35, (243, 243, 243), cv2.FILLED, cv2.LINE_AA)
    result = check(fat, 1)
    assert result.verdict == "pass"
    assert result.summary()["usable_percent"] > 98


def test_a_fold_asks_for_a_recut():
    stroma = draw_slide(1, tissue="stroma")
    crease = add.band(stroma.shape, 1, 90)
    result = check(add.folded(stroma, crease), 1)
    assert (
        dice(found(result, Fault.FOLD), on_overview(crease, 1, result) & result.tissue.pixels) > 0.7
    )
    assert result.summary()["findings"][0]["action"] == "recut"


def test_a_band_of_crowded_nuclei_is_not_a_fold():
    stroma = draw_slide(1, tissue="stroma")
    band = add.band(stroma.shape, 1, 90) & (stroma[..., 1] < 220)
    assert not found(check(add.filtered(stroma, band, (110, 100, 170)), 1), Fault.FOLD).any()


def test_a_bubble_is_left_out_with_its_rim(core):
    image, bubble = add.with_bubble(core, 1, (1500, 450), 300)
    result = check(image, 1)
    assert {"edge", "blur"} <= set(kinds(result))
    assert result.usable.pixels[on_overview(bubble, 1, result)].mean() < 0.15


def test_dirt_is_left_out(drawn):
    dirty = cv2.circle(drawn.copy(), (1152, 384), 85, (30, 25, 28), cv2.FILLED)
    result = check(dirty, 1)
    assert result.tissue.pixels[48, 144] and not result.usable.pixels[48, 144]


@pytest.mark.parametrize("shade", [0, 255])
@pytest.mark.parametrize("in_overview", [True, False])
def test_a_blank_tile_is_not_assessed_and_sends_the_slide_to_review(
    tmp_path, drawn, shade, in_overview
):
    spoilt = drawn.copy()
    spoilt[384:512, 1024:1152] = shade
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(spoilt, tile=(128, 128), metadata=None)
        coarse = cv2.resize(
            spoilt if in_overview else drawn, (512, 256), interpolation=cv2.INTER_AREA
        )
        tiff.write(coarse, tile=(128, 128), subfiletype=1, metadata=None)
    with open_slide(tmp_path / "a.tif", mpp=1) as slide:
        result = assess(slide)
    assert (result.verdict, kinds(result)[0]) == ("review", "blank")
    assert result.tissue.pixels[49:63, 129:143].all()
    assert not result.usable.pixels[49:63, 129:143].any()


def test_a_damaged_tile_is_reported_as_lost_tissue(tmp_path, drawn, overwrite_tile):
    path = write_pyramid(tmp_path / "a.tiff", drawn, 1)
    overwrite_tile(path, 8 + 3)
    with open_slide(path) as slide:
        result = assess(slide)
    finding = result.summary()["findings"][0]
    assert (result.verdict, finding["kind"]) == ("review", "damaged")
    assert finding["box_um"] == (768, 256, 256, 256)
    assert not result.usable.pixels[32:64, 96:128].any()


def test_faint_staining_asks_for_a_restain(core):
    pale, faint = (check(add.faded(core, share), 1).summary() for share in (0.6, 0.17))
    assert pale["verdict"] == "pass"
    assert (faint["verdict"], faint["action"]) == ("rescan", "restain")
    assert faint["tissue_mm2"] == pytest.approx(pale["tissue_mm2"], rel=0.1)


def test_overexposure_is_saturation(core):
    assert kinds(check(cv2.convertScaleAbs(core, alpha=1.35), 1))[0] == "saturated"


def test_tissue_cut_off_along_its_length_needs_a_look():
    result = check(draw_slide(1, 4096, 1024)[:450], 1)
    assert (result.verdict, kinds(result)) == ("review", ["cut-off"])
    assert result.gradable


def test_cut_off_is_judged_at_the_scanned_area_not_the_canvas(tmp_path):
    with open_slide(
        write_mrxs(tmp_path / "a.mrxs", draw_slide(1, 3072)[:512], (2, 2)), mpp=1
    ) as slide:
        result = assess(slide)
    assert kinds(result) == ["cut-off"]
    assert result.frame == (1, (512, 512))


def test_black_padding_is_neither_ink_nor_fluorescence(drawn):
    padded = check(np.pad(drawn, ((1024, 1024), (2048, 2048), (0, 0))), 1)
    assert (padded.modality, padded.verdict, kinds(padded)) == ("he", "pass", [])
    assert padded.tissue.area_mm2 == pytest.approx(check(drawn, 1).tissue.area_mm2, rel=0.01)


def test_blurred_fluorescence_is_sent_back(shared):
    with open_slide(shared / "formats/hamamatsu-dapi.ndpi") as slide:
        dapi = slide.read(0, 0, 896, 1088, 1)
    result = check(add.blurred(dapi, 1, 3), 1)
    assert (result.modality, result.verdict, kinds(result)[0]) == ("fluorescence", "rescan", "blur")


def test_no_tissue_is_said_outright():
    result = check(draw_slide(1, tissue="none"), 1)
    assert (result.verdict, result.why_not_gradable) == ("review", "No tissue was found.")
    assert (result.summary()["tissue_mm2"], result.summary()["usable_percent"]) == (0, None)
    assert not result.can_be_overruled


def test_the_pixel_size_changes_neither_verdict_nor_areas(shared):
    rgb = real.read(shared / "prostate/zurich-core-1_1.jpg")
    stripe = add.band(rgb.shape, 0.23, 130)
    rgb = np.where(stripe[..., None], cv2.blur(rgb, (29, 29)), rgb)
    results = [
        check(
            cv2.resize(rgb, None, fx=0.23 / mpp, fy=0.23 / mpp, interpolation=cv2.INTER_AREA), mpp
        )
        for mpp in (0.25, 0.5, 1, 2)
    ]
    assert {result.verdict for result in results} == {"review"}
    assert np.ptp([result.summary()["usable_percent"] for result in results]) <= 2
    assert np.ptp([result.tissue.area_mm2 for result in results]) < 0.01


def test_profiles_order_the_verdicts(drawn):
    stripe = add.band(drawn.shape, 1, 300)
    slide = slide_from_array(np.where(stripe[..., None], add.blurred(drawn, 1, 3), drawn), 1)
    verdicts = [assess(slide, name).verdict for name in ("lenient", "default", "strict")]
    assert verdicts == ["pass", "review", "rescan"]


def test_a_result_survives_saving_with_a_heatmap_for_each_measure(tmp_path, drawn):
    result = check(drawn, 1)
    result.save(tmp_path)
    loaded = QcResult.load(tmp_path)
    assert loaded.summary() == json.loads(json.dumps(result.summary()))
    assert np.array_equal(loaded.usable.pixels, result.usable.pixels)
    overlays = json.loads((tmp_path / "overlays.json").read_text())
    names = ["qc", "focus", "contrast", "saturation", "artefacts", "uniformity"]
    assert [overlay["name"] for overlay in overlays] == names
    for overlay in overlays:
        assert cv2.imread(str(tmp_path / overlay["file"])).shape[1] * overlay["um_per_px"] == 2048


@settings(max_examples=80)
@given(
    width=st.integers(1, 300),
    height=st.integers(1, 300),
    mpp=st.sampled_from([0.05, 0.25, 0.7, 1.0, 1.5, 2.0, 9.0, 100.0]),
    colours=st.lists(
        st.tuples(*[st.sampled_from([0, 40, 130, 200, 255])] * 3), min_size=1, max_size=4
    ),
)
def test_any_image_gets_a_verdict_and_usable_tissue_is_tissue(width, height, mpp, colours):
    blocks = np.random.default_rng(width).choice(np.array(colours, np.uint8), (3, 3))
    result = check(cv2.resize(blocks, (width, height), interpolation=cv2.INTER_NEAREST), mpp)
    json.dumps(result.summary(), allow_nan=False)
    assert not (result.usable.pixels & ~result.tissue.pixels).any()
    assert (result.verdict == "pass") == (not result.summary()["reasons"])
