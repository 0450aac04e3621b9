"""The grade as pictures that the viewer lays over the slide."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from scanroom.grading import classes
from scanroom.grading.classes import TUMOUR_CLASSES, TissueClass
from scanroom.grading.overlay import Look, Overlay, write_overlays
from scanroom.grading.regions import GLASS, UNASSESSED, ClassMap
from scanroom.grading.slide import SlideGrade

SUSPECTED = GLASS + 1
"""The code, in pictures, of tumour below the floor."""

_CLASSES_FILE = "classes.npz"


LOOKS: dict[int, Look] = {
    **{c: Look(c.title, c.colour) for c in TissueClass},
    SUSPECTED: Look(classes.SUSPICIOUS, classes.SUSPICIOUS_COLOUR),
    UNASSESSED: Look(classes.NOT_ASSESSED, classes.NOT_ASSESSED_COLOUR),
}
_PROBABILITY_STEPS = (0.2, 0.4, 0.6, 0.8)
_PROBABILITY_LOOKS = {
    1: Look("20–40%", "#fde725"),
    2: Look("40–60%", "#5ec962"),
    3: Look("60–80%", "#21918c"),
    4: Look("80–100%", "#3b528b"),
    UNASSESSED: LOOKS[UNASSESSED],
}


def write_grade_overlays(folder: Path, grade: SlideGrade) -> None:
    shown, boxes = _shown(grade), grade.boxes
    np.savez_compressed(folder / _CLASSES_FILE, codes=shown.codes, um_per_px=shown.um_per_px)

    def per_box(codes: NDArray[Any]) -> NDArray[np.uint8]:
        size = shown.codes.shape[::-1]
        spread = cv2.resize(codes.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST)
        return np.where(grade.classes.codes < UNASSESSED, spread, grade.classes.codes)

    of_note = {code: LOOKS[code] for code in (*TUMOUR_CLASSES, SUSPECTED, UNASSESSED)}
    probability = per_box(np.digitize(boxes.tumour, _PROBABILITY_STEPS))
    overlays = [
        ("grade", "Gleason patterns", shown.codes, of_note),
        ("classes", "Every class", shown.codes, LOOKS),
        ("tumour-probability", "Tumour probability", probability, _PROBABILITY_LOOKS),
    ]
    if familiar := grade.spec.familiarity:
        unfamiliar = per_box(boxes.novelty > familiar.threshold)
        look = Look("Unlike the training data", classes.SUSPICIOUS_COLOUR)
        overlays.append(("unfamiliar", "Unfamiliar tissue", unfamiliar, {1: look}))
    write_overlays(
        folder,
        (
            Overlay(name, title, codes, shown.um_per_px, looks)
            for name, title, codes, looks in overlays
        ),
    )


def load_classes(folder: Path) -> ClassMap:
    with np.load(folder / _CLASSES_FILE) as saved:
        return ClassMap(saved["codes"], float(saved["um_per_px"]))


def _shown(grade: SlideGrade) -> ClassMap:
    """The class map with what is suspicious set apart, foci that left no region included."""
    codes, um_per_px = grade.classes.codes.copy(), grade.classes.um_per_px
    for label in {region.label for region in grade.regions if region.suspicious}:
        codes[codes == label] = SUSPECTED
    for focus in grade.foci:
        if focus.outvoted:
            left, top, right, bottom = (round(um / um_per_px) for um in focus.bounds_um)
            within = codes[top:bottom, left:right]
            within[within < TissueClass.G3] = SUSPECTED
    return ClassMap(codes, um_per_px)
