"""Write the table that the starter model is trained on, from the public data in ../shared/data.

    python -m benchmarks.starter_table OUT

Only a split's training side is edited. Validation and test patches keep their public labels.
"""

import argparse
import csv
import dataclasses
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import tifffile

from scanroom.sheets import csv_bytes
from scanroom.training.labels import BENIGN, label_name
from scanroom.training.layouts import read_dataset
from scanroom.training.patches import PatchFile
from scanroom.training.recipe import Part
from scanroom.training.split import split_patches

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
OTHER_SITES = ("zurich", "tolkach")


@dataclasses.dataclass
class Line:
    path: Path
    label: str
    slide: str
    site: str
    mpp: float
    split: str = Part.TRAIN
    doubt: float = 0.0
    weight: float = 1.0


@cache
def gland_share(file: PatchFile) -> float:
    """The share of a Karolinska patch's middle where nuclei crowd as they do in epithelium."""
    rgb = file.read().rgb
    density = -np.log((rgb + 1.0) / 256)
    red, stained = density[..., 0], density.sum(axis=2) > 0.6
    nuclei = (red > np.percentile(red[stained], 20) + 0.35) & (rgb[..., 2] > 0.95 * rgb[..., 0])
    crowding = cv2.GaussianBlur(nuclei.astype(np.float32), (0, 0), 9)
    return float((crowding[40:-40, 40:-40] > 0.25).mean())


def public_line(file: PatchFile, part: Part) -> Line:
    patch, origin = file.patch, file.patch.origin
    line = Line(file.path, label_name(patch.label), origin.slide, origin.site, file.mpp, part)
    if origin.site == "karolinska" and patch.label != BENIGN:
        # Its masks are coarse outlines, which take in stroma and normal glands.
        line.doubt = 0.2
    if part is not Part.TRAIN:
        return line
    if origin.site in OTHER_SITES:
        line.weight = 0.8
    elif origin.site == "radboud":
        line.doubt = 0.0 if line.label == "G5" else 0.02
    elif patch.label == BENIGN:
        share = gland_share(file)
        line.label = "stroma" if share == 0 else "normal" if share > 0.08 else "benign"
    else:
        line.weight = 1.0 if gland_share(file) > 0.1 else 0.3
    return line


def save(rgb: np.ndarray, path: Path) -> Path:
    cv2.imwrite(str(path), rgb[..., ::-1])
    return path


def radboud_stroma(out: Path, side_px: int = 400) -> Iterator[Line]:
    """Radboud gave no benign patch, so without these its pink alone would mean cancer."""
    rgb = tifffile.imread(DATA / "patches" / "radboud-stroma.tiff", key=0)
    mask = tifffile.imread(DATA / "patches" / "radboud-stroma-mask.tiff", key=0)[..., 0]
    for y in range(0, mask.shape[0] - side_px, side_px // 3):
        for x in range(0, mask.shape[1] - side_px, side_px // 3):
            box = np.s_[y : y + side_px, x : x + side_px]
            around = mask[max(y - 40, 0) : y + side_px + 40, max(x - 40, 0) : x + side_px + 40]
            if (mask[box] == 1).mean() > 0.4 and around.max() == 1:
                path = save(rgb[box], out / f"stroma-{x}-{y}.png")
                yield Line(path, "stroma", "radboud-stroma", "radboud", 0.486, weight=3)


def breast_fields(out: Path, side_px: int = 230) -> Iterator[Line]:
    """Stroma and lymphocytes from many labs, and carcinoma from the same ones.

    Without the carcinoma, the look of these labs would mean benign.
    """
    dots = defaultdict(list)
    with (DATA / "lymphocytes" / "cells.csv").open() as table:
        for row in csv.DictReader(table):
            if row["image"].startswith("train/"):
                dot = int(row["x"]), int(row["y"]), row["cell"] == "epithelial"
                dots[row["image"]].append(dot)
    for name, cells in sorted(dots.items()):
        path, (x, y, epithelial) = DATA / "lymphocytes" / name, np.array(cells).T
        if not epithelial.any():
            yield Line(path, "stroma", path.stem, "tcga-breast", 0.5)
        elif epithelial.sum() >= 120 and epithelial.mean() > 0.7:
            yield Line(path, "G4 or G5", path.stem, "tcga-breast", 0.5, weight=0.4)
        else:
            rgb = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
            for top in np.linspace(0, rgb.shape[0] - side_px, 4).astype(int):
                for left in np.linspace(0, rgb.shape[1] - side_px, 4).astype(int):
                    reach = np.maximum(abs(x - left - side_px / 2), abs(y - top - side_px / 2))
                    inside = reach < side_px / 2 + 10
                    if inside.sum() >= 10 and not epithelial[inside].any():
                        crop = rgb[top : top + side_px, left : left + side_px]
                        file = save(crop, out / f"{path.stem}-{left}-{top}.png")
                        yield Line(file, "stroma", path.stem, "tcga-breast", 0.5, weight=0.7)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    # The first seed at which validation and test both hold G3 and G4 of both PANDA labs.
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    out = arguments.out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    files = read_dataset(DATA / "patches" / "patches.csv").patches
    panda = [file for file in files if file.patch.origin.site not in OTHER_SITES]
    others = [public_line(f, Part.TRAIN) for f in files if f.patch.origin.site in OTHER_SITES]
    others += [*radboud_stroma(out), *breast_fields(out)]
    split = split_patches([file.patch for file in panda], arguments.seed)
    print(split.warning or f"In training: {split.train_shares}")
    lines = [*map(public_line, panda, split.parts, strict=True), *others]
    header = [field.name for field in dataclasses.fields(Line)]
    rows = [[str(cell) for cell in dataclasses.astuple(line)] for line in lines]
    (out / "starter.csv").write_bytes(csv_bytes(header, rows))
    print(f"{len(lines)} patches in {out / 'starter.csv'}")


if __name__ == "__main__":
    main()
