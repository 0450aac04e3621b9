from collections import Counter

import numpy as np
import pytest
from PIL import Image
from shapely import box

from scanroom.annotations import Region, write_annotations
from scanroom.errors import ScanroomError
from scanroom.sheets import excel_bytes
from scanroom.training.labels import label_name, parse_label
from scanroom.training.layouts import read_dataset
from scanroom.training.recipe import Part
from scanroom.training.truth import code_of, window_label
from tests.fixtures.training import painted, write_tiff


def halves(left, right):
    """1,024 by 512 px, with a value or an image for each half."""
    return np.hstack(
        [
            painted(v, 512) if isinstance(v, str) else np.full((512, 512), v, "u1")
            for v in (left, right)
        ]
    )


def labels_by_colour(dataset):
    """Which labels the patches of dark and of pale tissue got."""
    found = Counter()
    for image in dataset.images(side_um=100, mpp=2):
        middle = image.rgb[10:-10, 10:-10, 0]
        if np.ptp(middle) < 20:
            found["dark" if middle.mean() < 180 else "pale", label_name(image.patch.label)] += 1
    return set(found)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Gleason 4", "G4"),
        ("BENIGN", "benign"),
        ("g5 or G4", "G4 or G5"),
        ("stroma|normal", "benign"),
    ],
)
def test_labels_are_read_as_people_write_them(text, name):
    assert label_name(parse_label(text)) == name


@pytest.mark.parametrize(
    ("shares", "name"),
    [
        ({"G3": 30, "stroma": 70}, "G3"),
        ({"G3": 50, "G4": 50}, "G3 or G4"),
        ({"G3": 10, "stroma": 90}, None),
        ({"normal": 20, "stroma": 80}, "normal"),
        ({"stroma": 60}, "stroma"),
        ({"stroma": 40}, None),
    ],
)
def test_a_window_takes_the_label_of_its_glands(shares, name):
    codes = [code_of(parse_label(key)) for key, count in shares.items() for _ in range(count)]
    label = window_label(np.array(codes + [0] * (100 - len(codes)), np.uint8))
    assert (label and label_name(label)) == name


def test_a_table_saved_by_a_european_spreadsheet_reads_like_a_clean_one(patch_table):
    table = patch_table([("G3", "G3", "s1", "lab", 0.5)])
    clean = read_dataset(table)
    table.write_text(
        "My patches\n\nFile;Label;Slide ID;Site;MPP\n0.png;gleason 3;S1;Lab;0,5\n;;;;\n"
    )
    assert read_dataset(table) == clean


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0.png,3+4,0.5", r'row 2, column "label": "3\+4" is not a label'),
        ("0.png,G3,", "no pixel size"),
        ("0.png,G3,0", "not a pixel size"),
        ("gone.png,G3,0.5", "is not a file"),
        ("patches.csv,G3,0.5", "not a readable patch"),
    ],
)
def test_a_bad_row_is_named_with_its_remedy(patch_table, line, message):
    table = patch_table([("G3", "G3", "", "", 0.5)])
    table.write_text(f"path,label,mpp\n{line}\n")
    with pytest.raises(ScanroomError, match=message):
        list(read_dataset(table).images(100, 2))


def test_a_transparent_patch_is_glass_and_not_black(patch_table):
    table = patch_table([("G3", "G3", "", "", 0.5)])
    Image.new("RGBA", (8, 8)).save(table.parent / "0.png")
    assert read_dataset(table).patches[0].read().rgb.min() == 255


def test_slides_are_cut_along_qupath_outlines(tmp_path):
    write_tiff(tmp_path / "a.tiff", halves("stroma", "G4"), mpp=1)
    regions = [Region(box(0, 0, 512, 512), "Stroma"), Region(box(512, 0, 1024, 512), "Gleason 4")]
    write_annotations(tmp_path / "a.geojson", regions)
    (tmp_path / "slides.csv").write_text("path,annotations\na.tiff,a.geojson\n")
    dataset = read_dataset(tmp_path / "slides.csv")
    assert labels_by_colour(dataset) == {("pale", "stroma"), ("dark", "G4")}


@pytest.mark.parametrize(
    ("mask", "message"),
    [(np.full((50, 100), 77, "u1"), "77 has no meaning"), (np.ones((99, 99), "u1"), "its shape")],
)
def test_a_mask_that_does_not_fit_is_refused(tmp_path, mask, message):
    write_tiff(tmp_path / "a.tiff", halves("stroma", "G4"), mpp=1)
    Image.fromarray(mask).save(tmp_path / "a.png")
    (tmp_path / "slides.csv").write_text("path,mask\na.tiff,a.png\n")
    with pytest.raises(ScanroomError, match=message):
        labels_by_colour(read_dataset(tmp_path / "slides.csv"))


@pytest.mark.parametrize(
    ("lab", "value", "expected"),
    [("radboud", 4, ("stroma", "G4")), ("karolinska", 2, ("benign", "G3 or G4"))],
)
def test_panda_masks_mean_what_their_lab_meant(tmp_path, lab, value, expected):
    write_tiff(tmp_path / "train_images" / "a.tiff", halves("stroma", "G4"), mpp=1)
    mask = halves(1, value)[..., None] * np.array([1, 0, 0], np.uint8)
    write_tiff(tmp_path / "train_label_masks" / "a_mask.tiff", mask)
    (tmp_path / "train.csv").write_text(
        f"image_id,data_provider,isup_grade,gleason_score\na,{lab},3,4+3\nb,{lab},0,negative\n"
    )
    dataset = read_dataset(tmp_path)
    assert [str(slide.score) for slide in dataset.slides] == ["4+3"]
    assert labels_by_colour(dataset) == {("pale", expected[0]), ("dark", expected[1])}


def test_aggc_scans_of_one_section_are_one_patient(tmp_path):
    for scanner in ("Akoya", "Zeiss"):
        name = f"Subset3_Train_1_{scanner}"
        write_tiff(
            tmp_path / "Subset3_Train_image" / scanner / f"{name}.tiff", halves("stroma", "G5")
        )
        masks = tmp_path / "Subset3_Train_annotation" / scanner / name
        write_tiff(masks / "Stroma_Mask.tif", halves(1, 0) > 0)
        write_tiff(masks / "G5_Mask.tif", halves(0, 255))
    dataset = read_dataset(tmp_path)
    assert dataset.sites == {"akoya", "zeiss"}
    assert {(s.origin.patient, s.specimen) for s in dataset.slides} == {
        ("subset3_train_1", "prostatectomy")
    }
    assert labels_by_colour(dataset) == {("pale", "stroma"), ("dark", "G5")}


def test_sicap_keeps_its_patients_and_its_test_set(tmp_path):
    (tmp_path / "images").mkdir()
    (tmp_path / "partition" / "Test").mkdir(parents=True)
    slides = (["slide_id", "patient_id"], [["16B1", 7], ["16B2", 8]])
    (tmp_path / "wsi_labels.xlsx").write_bytes(excel_bytes({"Sheet1": slides}))
    header = ["image_name", "NC", "G3", "G4", "G5", "G4C"]
    rows = {
        "Train": ["16B1_Block_1.jpg", 1, 0, 0, 0, 0],
        "Test": ["16B2_Block_1.jpg", 0, 0, 1, 0, 1],
    }
    for name, row in rows.items():
        Image.fromarray(painted("G4")).save(tmp_path / "images" / row[0])
        table = tmp_path / "partition" / "Test" / f"{name}.xlsx"
        table.write_bytes(excel_bytes({"Sheet1": (header, [row])}))
    patches = [file.patch for file in read_dataset(tmp_path).patches]
    assert [(label_name(p.label), p.origin.patient, p.origin.part) for p in patches] == [
        ("benign", "7", None),
        ("G4", "8", Part.TEST),
    ]


def test_an_unknown_folder_is_refused(tmp_path):
    with pytest.raises(ScanroomError, match="not laid out as PANDA"):
        read_dataset(tmp_path)
