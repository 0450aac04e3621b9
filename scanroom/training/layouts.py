"""Read a data set: a table of patches or slides, or a folder of PANDA, SICAPv2 or AGGC22."""

import re
from pathlib import Path

from scanroom.config import Specimen
from scanroom.config.paths import is_file
from scanroom.errors import ScanroomError
from scanroom.grading.classes import TissueClass
from scanroom.grading.rules import GleasonScore
from scanroom.sheets import Row, fold, read_sheet
from scanroom.training.dataset import Dataset, LabelledSlide
from scanroom.training.labels import BENIGN, LABELS, TUMOUR, Label
from scanroom.training.patches import (
    COLUMNS,
    Origin,
    Patch,
    PatchFile,
    file_of,
    mpp_of,
    origin_of,
    patch_file,
)
from scanroom.training.recipe import Part
from scanroom.training.truth import Masks, Outlines

FIVE_CLASSES: dict[int, Label] = {each + 1: frozenset({each}) for each in TissueClass}
"""The values in Scanroom's own masks, and in Radboud's."""

SICAP_MPP = 1.0
AGGC_MPP = 0.5

_SLIDE_COLUMNS = {"annotations": [], "mask": [], "score": ["gleason score"], "specimen": []}


def read_dataset(source: Path, mpp: float | None = None) -> Dataset:
    """`mpp` serves the images that state no pixel size."""
    if not source.is_dir():
        return _table(source, mpp)
    if (source / "train_images").is_dir():
        return _panda(source)
    if (source / "wsi_labels.xlsx").is_file():
        return _sicap(source)
    if annotations := sorted(source.glob("*[Aa]nnotation*")):
        return _aggc(source, annotations)
    raise ScanroomError(
        f"{source}: not laid out as PANDA, SICAPv2 or AGGC22. Give a table of patches or slides."
    )


def _table(table: Path, mpp: float | None) -> Dataset:
    sheet = read_sheet(table, COLUMNS | _SLIDE_COLUMNS, required=["path"])
    if "label" in sheet.columns:
        return Dataset([patch_file(row, table.parent, mpp) for row in sheet.rows])
    if not {"annotations", "mask", "score"} & set(sheet.columns):
        raise ScanroomError(
            f"{table}: no labels. Add a column label for patches, "
            "or annotations, mask or score for slides."
        )
    return Dataset(slides=[_listed_slide(row, table.parent, mpp) for row in sheet.rows])


def _listed_slide(row: Row, folder: Path, fallback_mpp: float | None) -> LabelledSlide:
    path, score = file_of(row, "path", folder), _score(row)
    truth: Outlines | Masks | None = None
    if not row.is_missing("annotations"):
        truth = Outlines(file_of(row, "annotations", folder))
    elif not row.is_missing("mask"):
        truth = Masks({file_of(row, "mask", folder): FIVE_CLASSES})
    elif score is None:
        raise row.fault("no annotations, mask or score. Give one, or remove the row.")
    try:
        specimen = Specimen(fold(row["specimen"]) or Specimen.BIOPSY)
    except ValueError:
        raise row.fault("not a specimen. Use biopsy or prostatectomy.", "specimen") from None
    origin = origin_of(row, default_slide=row["path"])
    return LabelledSlide(path, origin, truth, score, specimen, mpp_of(row, None), fallback_mpp)


def _score(row: Row) -> GleasonScore | None:
    if row.is_missing("score"):
        return None
    try:
        return GleasonScore.parse(
            "benign" if fold(row["score"]) in ("negative", "00") else row["score"]
        )
    except ValueError, ScanroomError:
        raise row.fault(f'"{row["score"]}" is not a score. Use 3+4 or benign.', "score") from None


def _panda(folder: Path) -> Dataset:
    """Slides that are not in the folder are passed over, since few people fetch all 400 GB."""
    columns = {"slide": ["image_id"], "site": ["data_provider"], "score": ["gleason_score"]}
    slides = []
    for row in read_sheet(folder / "train.csv", columns, required=list(columns)).rows:
        path = folder / "train_images" / f"{row['slide']}.tiff"
        mask = folder / "train_label_masks" / f"{row['slide']}_mask.tiff"
        origin, score = origin_of(row), _score(row)
        labels = FIVE_CLASSES
        if origin.site == "karolinska":
            # Its masks say only "cancer", which is one of the patterns in the slide's score.
            patterns = (score.primary, score.secondary) if score and score.primary else ()
            labels = {1: BENIGN, 2: frozenset(map(TissueClass.of_pattern, patterns)) or TUMOUR}
        if is_file(path):
            truth = Masks({mask: labels}) if is_file(mask) else None
            slides.append(LabelledSlide(path, origin, truth, score))
    return Dataset(slides=slides)


def _sicap(folder: Path) -> Dataset:
    """Its own test patients stay in the test."""
    columns: dict[str, list[str]] = {"slide_id": [], "patient_id": []}
    rows = read_sheet(folder / "wsi_labels.xlsx", columns, required=list(columns)).rows
    patients = {row["slide_id"]: row["patient_id"] for row in rows}
    labels = {"NC": BENIGN, **{key: LABELS[key] for key in ("G3", "G4", "G5")}}
    columns = {key: [] for key in ("image_name", *labels)}
    files = []
    for table, part in (("Train.xlsx", None), ("Test.xlsx", Part.TEST)):
        sheet = read_sheet(folder / "partition" / "Test" / table, columns, required=list(columns))
        for row in sheet.rows:
            slide = row["image_name"].partition("_")[0]
            origin = Origin(slide.casefold(), patients.get(slide, ""), "valencia", part)
            label = frozenset().union(*(labels[key] for key in labels if row.decimal(key)))
            if not label:
                raise row.fault("none of NC, G3, G4 and G5 is 1. Correct or remove the row.")
            path = file_of(row, "image_name", folder / "images")
            files.append(PatchFile(Patch(row["image_name"], label, origin), path, SICAP_MPP))
    return Dataset(files)


def _aggc(folder: Path, annotations: list[Path]) -> Dataset:
    """A folder of masks for each slide, one mask for each class. Subset 2 is the biopsies."""
    images = {path.stem: path for path in folder.glob("*image*/**/*.tif*")}
    marked = {mask.parent for each in annotations for mask in each.rglob("*_Mask.tif")}
    slides = []
    for masks in sorted(each for each in marked if each.name in images):
        files = {
            path: dict.fromkeys((1, 255), frozenset({each}))
            for each in TissueClass
            if is_file(path := masks / f"{each.key.capitalize()}_Mask.tif")
        }
        # Subset 3 has each section on several scanners, whose names follow the slide's number.
        section, scanner = re.findall(r"^(.*?\d+)(?:_([A-Za-z]+))?$|$", masks.name)[0]
        origin = Origin(masks.name.casefold(), section.casefold(), scanner.casefold() or "akoya")
        specimen = Specimen.BIOPSY if section.startswith("Subset2") else Specimen.PROSTATECTOMY
        image = images[masks.name]
        slides.append(LabelledSlide(image, origin, Masks(files), None, specimen, None, AGGC_MPP))
    return Dataset(slides=slides)
