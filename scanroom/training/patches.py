"""Labelled images, and the table that lists them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from scanroom.config import require_pixel_size
from scanroom.errors import ScanroomError
from scanroom.grading.migration import Pixels
from scanroom.sheets import Row, fold
from scanroom.training.labels import Label, parse_label
from scanroom.training.recipe import Part

MAX_IMAGE_MEGAPIXELS = 80

ORIGIN_COLUMNS = {
    "slide": ["slide id"],
    "patient": ["patient id", "case", "case id"],
    "site": ["lab", "centre", "center", "data provider"],
    "split": ["part"],
    "mpp": ["um per px", "pixel size"],
}
PATH_COLUMN = {"path": ["file", "file name", "image"]}
COLUMNS = {**PATH_COLUMN, "label": ["class"], **ORIGIN_COLUMNS, "doubt": [], "weight": []}


@dataclass(frozen=True, slots=True)
class Origin:
    """Where tissue came from. An unknown name is empty."""

    slide: str = ""
    patient: str = ""
    site: str = ""
    part: Part | None = None
    """Set where the user chose the side of the split."""


@dataclass(frozen=True, slots=True)
class Patch:
    """One image with one label. Its pixels are elsewhere, so that millions fit in memory."""

    name: str
    label: Label
    origin: Origin
    doubt: float = 0.0
    """The chance that tissue of the other kind, benign or tumour, was given this label."""
    weight: float = 1.0
    """How often it is drawn in training, beside the other patches of its class."""


@dataclass(frozen=True, slots=True)
class PatchImage:
    patch: Patch
    rgb: Pixels
    mpp: float


@dataclass(frozen=True, slots=True)
class PatchFile:
    patch: Patch
    path: Path
    mpp: float

    def read(self) -> PatchImage:
        try:
            with Image.open(self.path) as image:
                if image.width * image.height > MAX_IMAGE_MEGAPIXELS * 1e6:
                    raise ValueError(f"over {MAX_IMAGE_MEGAPIXELS} megapixels")
                if image.mode.startswith(("I", "F")):
                    raise ValueError("not 8-bit colour")
                if image.has_transparency_data:
                    glass = Image.new("RGBA", image.size, "white")
                    glass.alpha_composite(image.convert("RGBA"))
                    return PatchImage(self.patch, np.asarray(glass.convert("RGB")), self.mpp)
                return PatchImage(self.patch, np.asarray(image.convert("RGB")), self.mpp)
        except (OSError, ValueError, Image.DecompressionBombError) as error:
            raise ScanroomError(
                f"{self.path}: not a readable patch ({error}). Replace it, or remove its row."
            ) from None


def read_images(files: Iterable[PatchFile]) -> Iterator[PatchImage]:
    return (file.read() for file in files)


def file_of(row: Row, column: str, folder: Path) -> Path:
    path = folder / row[column].replace("\\", "/")
    if not path.is_file():
        raise row.fault(f'"{row[column]}" is not a file. Paths start at the table.', column)
    return path


def mpp_of(row: Row, default: float | None) -> float | None:
    mpp = row.decimal("mpp")
    try:
        return require_pixel_size(default if mpp is None else mpp)
    except ScanroomError as error:
        raise row.fault(str(error), "mpp") from None


def origin_of(row: Row, default_slide: str = "") -> Origin:
    parts: dict[str, Part | None] = {"": None, "training": Part.TRAIN, "val": Part.VALIDATION}
    parts |= {each.value: each for each in Part}
    slide, patient, site, part = (
        "" if row.is_missing(key) else row[key] for key in ("slide", "patient", "site", "split")
    )
    if fold(part) not in parts:
        raise row.fault(f'"{part}" is not a split. Use train, validation or test.', "split")
    # Folded, so that one patient typed in two ways cannot land on both sides of the split.
    slide, patient, site = (name.casefold() for name in (slide or default_slide, patient, site))
    return Origin(slide, patient, site, parts[fold(part)])


def patch_file(row: Row, folder: Path, default_mpp: float | None) -> PatchFile:
    label = parse_label(row["label"])
    if label is None:
        raise row.fault(
            f'"{row["label"]}" is not a label. Use stroma, normal, G3, G4, G5, benign or tumour.',
            "label",
        )
    mpp = mpp_of(row, default_mpp)
    if mpp is None:
        raise row.fault("no pixel size. Fill in a column mpp, in µm, or give --mpp.", "mpp")
    doubt, weight = row.decimal("doubt") or 0.0, row.decimal("weight")
    if not 0 <= doubt < 1:
        raise row.fault("doubt is a chance. Give at least 0 and less than 1.", "doubt")
    if weight is not None and weight <= 0:
        raise row.fault("a weight must be above 0. Remove the row instead.", "weight")
    patch = Patch(row["path"], label, origin_of(row), doubt, weight or 1.0)
    return PatchFile(patch, file_of(row, "path", folder), mpp)
