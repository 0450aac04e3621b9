"""How much tissue keeps its class when nothing about the tissue has changed.

    python -m benchmarks.consistency [--model DIR] [--only colour|scale|runner|block] [--json]

The slides are those in ../shared/data/prostate, on which no model is trained or tuned.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

from benchmarks.colour_shifts import SHIFTS
from benchmarks.migration import with_spec
from benchmarks.starter_table import DATA
from scanroom.cli.common import print_json, print_table
from scanroom.grading.classes import TissueClass
from scanroom.grading.runners import load_model
from scanroom.grading.slide import grade_slide
from scanroom.qc import assess
from scanroom.slides import open_slide, slide_from_array

CORE_MPP = 0.23
BIOPSY_MPP = 1.0


class Case:
    """One slide in memory. Every variant of it is graded over the same tissue."""

    def __init__(self, path, mpp, file_mpp=None):
        self.mpp = mpp
        with open_slide(path, mpp=file_mpp) as slide:
            self.tissue, info = assess(slide).tissue, slide.info
            size = (round(px * info.mpp / mpp) for px in (info.width_px, info.height_px))
            self.rgb = slide.read(0, 0, *size, mpp)

    def boxes(self, model, change=None, **options):
        rgb = change(self.rgb) if change else self.rgb
        with slide_from_array(rgb, self.mpp * len(self.rgb) / len(rgb)) as slide:
            return grade_slide(slide, self.tissue, self.tissue, model, **options).boxes


def kept(before, after):
    """Percent of area: of the five classes, and with stroma and normal glands taken as one."""
    area, first, second = (
        np.concatenate([getattr(boxes, part).ravel() for boxes in side])
        for side, part in ((before, "tissue_mm2"), (before, "labels"), (after, "labels"))
    )
    same_grade = np.maximum(first, TissueClass.NORMAL) == np.maximum(second, TissueClass.NORMAL)
    shares = {"class": first == second, "grade": same_grade}
    return {k: round(100 * float(np.average(same, weights=area)), 1) for k, same in shares.items()}


def as_20x_scan(rgb):
    half = cv2.resize(rgb, None, None, 0.5, 0.5, cv2.INTER_AREA)
    packed = cv2.imencode(".jpg", half[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
    return cv2.imdecode(packed, cv2.IMREAD_COLOR_RGB)


def colour(cases, model):
    for migrate in (False, True):
        variant, name = with_spec(model, migrate=migrate), "migrated" if migrate else "as scanned"
        before = [case.boxes(variant) for case in cases]
        shifted = {s: [case.boxes(variant, SHIFTS[s]) for case in cases] for s in SHIFTS}
        yield from ((f"{shift}, {name}", kept(before, after)) for shift, after in shifted.items())
        together = [boxes for after in shifted.values() for boxes in after]
        yield f"all shifts, {name}", kept(before * len(SHIFTS), together)


def scale(cases, model):
    cores = [case for case in cases if case.mpp == CORE_MPP]
    before, after = ([core.boxes(model, each) for core in cores] for each in (None, as_20x_scan))
    yield "0.23 against 0.46 µm/px", kept(before, after)


def runner(cases, model):
    keras = load_model(model.bundle.folder, "cpu", runner="keras")
    yield "int8 against Keras", kept(*([case.boxes(m) for case in cases] for m in (model, keras)))


def block(cases, model):
    small, large = ([case.boxes(model, block_px=px) for case in cases] for px in (320, 2560))
    yield "blocks of 320 against 2,560 px", kept(small, large)


def main():
    checks = {check.__name__: check for check in (colour, scale, runner, block)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--only", action="append", choices=checks)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    model = load_model(arguments.model, "cpu")
    cases = [Case(path, BIOPSY_MPP) for path in sorted(DATA.glob("prostate/*.tiff"))]
    cases += [Case(path, CORE_MPP, CORE_MPP) for path in sorted(DATA.glob("prostate/*.jpg"))]
    results = {k: v for name in arguments.only or checks for k, v in checks[name](cases, model)}
    if arguments.json:
        print_json(results)
    else:
        rows = [(name, *shares.values()) for name, shares in results.items()]
        print_table(["Change", "Keeps its class, %", "Keeps its grade, %"], rows)


if __name__ == "__main__":
    main()
