"""How well QC finds faults in real tissue, and leaves sound tissue alone.

Thresholds were set on the half of the patches' slides whose name has an even CRC-32. This reports
on the other half, and on whole biopsies.
"""

import argparse
import csv
import random
import tempfile
import zlib
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from benchmarks import qc_faults as add
from benchmarks.timing import show
from scanroom.qc import assess
from scanroom.qc.faults import Fault
from scanroom.slides import open_slide, slide_from_array
from scanroom.slides.synthetic import write_pyramid

DATA = Path(__file__).resolve().parents[2] / "shared/data"
PATCHES_PER_SITE = 100
ZURICH_MPP = 0.23
PEN_MPP = {"pen_black": 8, "pen_green": 80, "pen_red": 50}
"""The files state none. These make each stroke about a millimetre wide or less."""


def read(path):
    return cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)


def check(rgb, mpp):
    return assess(slide_from_array(rgb, mpp))


def found(result, *faults):
    where = np.zeros_like(result.tissue.pixels)
    for fault in faults:
        where |= result.pictures.faults.get(fault, False)
    return where


def on_overview(mask, mpp, result):
    scale = mpp / result.tissue.um_per_px
    shrunk = cv2.resize(
        mask * np.uint8(255), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA
    )
    rows, columns = result.tissue.pixels.shape
    return np.pad(shrunk > 127, (0, 2))[:rows, :columns]


def dice(a, b):
    return round(float(2 * (a & b).sum() / (a.sum() + b.sum())), 3)


def held_out_patches():
    with (DATA / "patches/patches.csv").open() as file:
        rows = list(csv.DictReader(file))
    return [row for row in rows if zlib.crc32((row["slide"] or row["path"]).encode()) % 2]


def biopsies():
    for path in sorted((DATA / "prostate").glob("*.tiff")):
        with open_slide(path) as slide:
            yield path.stem, slide.thumbnail(10_000), slide.info.mpp


def focus():
    """A patch is called out of focus when half its tissue is. Blurs alternate Gaussian and disc."""

    def called(rgb, mpp):
        result = check(rgb, mpp)
        return found(result, Fault.BLUR).sum() >= result.tissue.pixels.sum() / 2 > 0

    by_site = defaultdict(list)
    for row in held_out_patches():
        by_site[row["site"]].append(row)
    for site, rows in sorted(by_site.items()):
        rows = random.Random(0).sample(rows, min(len(rows), PATCHES_PER_SITE))
        calls = defaultdict(list)
        for n, row in enumerate(rows):
            rgb, mpp = read(DATA / "patches" / row["path"]), float(row["mpp"])
            calls["specificity"].append(not called(add.rescanned(rgb, n), mpp))
            for sigma_um in (1, 1.5, 2, 4):
                soft = add.rescanned(add.blurred(rgb, mpp, sigma_um, disc=n % 2), n)
                calls[f"sensitivity_{sigma_um}um"].append(called(soft, mpp))
        yield site, {"tiles": len(rows)} | {k: round(np.mean(v), 3) for k, v in calls.items()}
    for name in ("in_focus", "out_of_focus"):
        for mpp in (0.25, 0.5):
            qc = check(read(DATA / f"qc/{name}.png"), mpp).summary()
            yield f"{name} {mpp}", {"verdict": qc["verdict"], "focus": qc["measures"]["focus"]}


def sound():
    """Every held-out patch, and the tissue of other organs, as they are."""
    images = [(DATA / "patches" / row["path"], float(row["mpp"])) for row in held_out_patches()]
    others = [(path, 0.5) for path in sorted((DATA / "lymphocytes/test").glob("*.jpg"))]
    for name, group in (("prostate patches", images), ("breast fields", others)):
        results = [check(read(path), mpp) for path, mpp in group]
        passed = sum(result.verdict == "pass" and result.gradable for result in results)
        yield name, {"images": len(results), "pass_as_he": passed}
    for path in sorted((DATA / "prostate").glob("*.*")):
        with open_slide(path, fallback_mpp=ZURICH_MPP) as slide:
            qc = assess(slide).summary()
        yield path.stem, {key: qc[key] for key in ("verdict", "usable_percent")}


def placed():
    """Dice of each added fault, over the tissue of the untouched biopsy."""
    for name, rgb, mpp in biopsies():
        clean = check(rgb, mpp)
        rows, columns = np.nonzero(clean.tissue.pixels)
        along, across = (rows, columns) if rgb.shape[0] > rgb.shape[1] else (columns, rows)
        middle = np.argsort(along)[len(along) * 3 // 4]
        px = clean.tissue.um_per_px / mpp
        at = along[middle] * px / max(rgb.shape[:2])
        near = np.abs(along - along[middle]) < 3
        centre = [along[middle] * px, np.median(across[near]) * px][:: -1 if along is rows else 1]
        wide, stroke, crease = (add.band(rgb.shape, mpp, um, at) for um in (800, 400, 90))
        square = np.zeros_like(wide)
        x, y, half = round(centre[0]), round(centre[1]), round(64 / mpp)
        square[y - half : y + half, x - half : x + half] = True
        cases = {
            "blur": (np.where(wide[..., None], add.blurred(rgb, mpp, 2), rgb), wide, Fault.BLUR),
            "green_pen": (add.filtered(rgb, stroke, (70, 190, 160)), stroke, Fault.PEN),
            "blue_pen": (add.filtered(rgb, stroke, (40, 90, 200)), stroke, Fault.PEN),
            "red_pen": (add.filtered(rgb, stroke, (225, 45, 60)), stroke, Fault.PEN),
            "black_pen": (add.filtered(rgb, stroke, (35, 35, 38)), stroke, Fault.PEN),
            "fold": (add.folded(rgb, crease), crease, Fault.FOLD),
            "bubble": (*add.with_bubble(rgb, mpp, centre, 300), Fault.EDGE, Fault.BLUR),
            "white_tile": (np.where(square[..., None], np.uint8(255), rgb), square, Fault.BLANK),
            "black_tile": (np.where(square[..., None], np.uint8(0), rgb), square, Fault.BLANK),
        }
        scores = {}
        for case, (image, truth, *faults) in cases.items():
            result = check(image, mpp)
            tissue = clean.tissue.pixels
            flagged = found(result, *faults) & result.tissue.pixels
            scores[case] = dice(flagged & tissue, on_overview(truth, mpp, clean) & tissue)
        yield name, scores


def faint():
    for name, rgb, mpp in biopsies():
        results = {share: check(add.faded(rgb, share), mpp).summary() for share in (0.7, 0.35, 0.2)}
        yield (
            name,
            {f"x{share}": f"{qc['verdict']}/{qc['action']}" for share, qc in results.items()},
        )


def pen():
    for name, mpp in PEN_MPP.items():
        truth = read(DATA / f"qc/{name}_mask.png")[..., 0] > 0
        scores = {}
        for scale in (1, 0.5):
            result = check(read(DATA / f"qc/{name}.jpg"), mpp * scale)
            pair = found(result, Fault.PEN), on_overview(truth, mpp * scale, result)
            scores[f"dice_at_{mpp * scale:g}um"] = dice(*pair)
        yield name, scores
    truth = read(DATA / "qc/coverslip_edge_mask.png")[..., 0] > 0
    result = check(read(DATA / "qc/coverslip_edge.jpg"), 25)
    yield "coverslip_edge", {"dice_at_25um": dice(found(result, Fault.EDGE, Fault.PEN), truth)}
    for path in sorted((DATA / "qc").glob("no-tissue*")):
        areas = {mpp: check(read(path), mpp).tissue.area_mm2 for mpp in (0.25, 0.5, 1, 2, 8)}
        yield path.stem, {f"mm2_at_{mpp}um": round(area, 4) for mpp, area in areas.items()}


def scales():
    """Each is written as a JPEG pyramid. The biopsy was scanned at 0.49 µm, so 0.25 is enlarged."""
    sources = [(p.stem, read(p), ZURICH_MPP) for p in sorted((DATA / "prostate").glob("*.jpg"))]
    for name, rgb, mpp in [*sources, next(biopsies())]:
        stripe = add.band(rgb.shape, mpp, max(rgb.shape) * mpp / 5, at=0.6)
        soft = np.where(stripe[..., None], add.blurred(rgb, mpp, 2), rgb)
        for title, image in ((name, rgb), (f"{name} band", soft)):
            figures = {}
            for target in (0.25, 0.5, 1):
                how = cv2.INTER_AREA if target > mpp else cv2.INTER_CUBIC
                scan = cv2.resize(image, None, fx=mpp / target, fy=mpp / target, interpolation=how)
                with (
                    tempfile.TemporaryDirectory() as folder,
                    open_slide(write_pyramid(Path(folder, "a.tiff"), scan, target)) as slide,
                ):
                    qc = assess(slide).summary()
                figures[f"{target}um"] = f"{qc['verdict']}/{qc['usable_percent']}"
            yield title, figures


PARTS = {part.__name__: part for part in (focus, sound, placed, faint, pen, scales)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    rows = {f"{part}: {name} ": row for part in arguments.only for name, row in PARTS[part]()}
    show(
        {name.strip() if arguments.json else name: row for name, row in rows.items()},
        arguments.json,
    )


if __name__ == "__main__":
    main()
