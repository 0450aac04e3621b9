"""Preparing a slide with the default features, against the paper's recipe.

`speed` prepares whole slides with ours, and one small field with the paper's, on every core.
`quality` samples the same points of the lymphocyte fields for both, and trains the same network on
the superpixels under them. VGG16's features take ten core-minutes, and are kept for the next run.

    python -m benchmarks.superpixel_features [speed] [quality] [--json]

It needs PyTorch and the hub extra, and downloads VGG16.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import paper_recipe
from benchmarks.lymphocytes import (
    DATA,
    MPP,
    fit_describer,
    prepare_field,
    read_fields,
    superpixels_at,
)
from benchmarks.made_slides import CACHE, made_slide
from benchmarks.timing import show
from scanroom.grading.runners import onnx_network, usable_cores
from scanroom.learning import vgg16
from scanroom.learning.basis import Basis
from scanroom.learning.classifier import train
from scanroom.learning.prepare import prepare
from scanroom.qc import assess
from scanroom.slides import open_slide
from scanroom.study.roc import auc

POINTS = {"train": 40, "test": 160}
"""In each field."""
TEST_FIELDS = 18
"""The first by name. `--test-fields 30` takes them all, for two more core-minutes."""
TIMED_PATCHES = 48
SEEDS = 10


def speed(data, slides, folder):
    fields = read_fields(data, "train")[:12]
    describer = fit_describer(fields, folder)
    vgg16.write_network("", folder / "vgg16.onnx")
    network = onnx_network(folder / "vgg16.onnx", usable_cores())

    field = fields[0]
    area_mm2 = field.rgb[..., 0].size * MPP**2 / 1e6
    start = time.perf_counter()
    image, labels = paper_recipe.segment(field.rgb)
    slic_s = (time.perf_counter() - start) / area_mm2
    patches = paper_recipe.patches(image, labels, np.arange(TIMED_PATCHES))
    network(patches[:8])
    start = time.perf_counter()
    exact = np.concatenate([network(batch)[0] for batch in np.split(patches, TIMED_PATCHES // 8)])
    vgg_s = (time.perf_counter() - start) / TIMED_PATCHES * (labels.max() + 1) / area_mm2
    rough = paper_recipe.bfloat16_vgg16(vgg16.weights_file())(patches[:4])
    paper = {"slic_s_per_mm2": round(slic_s, 1), "vgg16_s_per_mm2": round(vgg_s)}
    likeness = np.corrcoef(exact[:4].ravel(), rough.ravel())[0, 1]
    rows = {"paper": paper | {"correlation_with_bfloat16": round(likeness, 5)}}

    for name in slides:  # QC reads coarser levels, so it leaves none of these tiles decoded.
        with open_slide(made_slide(name)) as slide:
            mask = assess(slide).usable
            start = time.perf_counter()
            prepared = prepare(slide, mask, describer, folder / f"{name}.h5")
            seconds = time.perf_counter() - start
        area_mm2 = int(prepared.sizes.sum()) * prepared.mm2_per_px
        rows[name] = {
            "mm2": round(area_mm2, 1),
            "seconds": round(seconds, 1),
            "s_per_mm2": round(seconds / area_mm2, 3),
            "times_faster": round((slic_s + vgg_s) * area_mm2 / seconds),
            "mb_per_mm2": round(prepared.path.stat().st_size / 1e6 / area_mm2, 2),
        }
    return rows


def quality(data, test_fields, folder):
    fields = {split: read_fields(data, split) for split in POINTS}
    del fields["test"][test_fields:]
    describer = fit_describer(fields["train"], folder)
    network = paper_recipe.bfloat16_vgg16(vgg16.weights_file())
    ours, paper = {}, {}
    for split, count in POINTS.items():
        own, theirs = [], []
        for field in fields[split]:
            prepared = prepare_field(field, describer, folder)
            numbers = superpixels_at(prepared.prepared, paper_recipe.sample_points(field, count))
            covered = numbers >= 0  # Our grid leaves a sliver at the edge of some fields.
            own.append((prepared.features[numbers[covered]], prepared.truth[numbers[covered]]))
            found = paper_recipe.describe_points(field, count, network, CACHE / "vgg16")
            theirs.append([part[covered] for part in found])
        ours[split], paper[split] = (
            [np.concatenate(parts) for parts in zip(*each, strict=True)] for each in (own, theirs)
        )
    basis = Basis.fit(paper["train"][0])
    paper = {split: (basis.project(raw), truth) for split, (raw, truth) in paper.items()}
    return {"default features": _aucs(ours), "paper's features": _aucs(paper)}


def _aucs(points):
    (features, truth), (test_features, test_truth) = points["train"], points["test"]

    def from_labels(count, seed):
        some = np.random.default_rng(seed).choice(len(truth), count, replace=False)
        classifier = train(features[some, None], truth[some].astype(int), 2, seed)
        return auc(test_truth, classifier.probabilities(test_features)[1])

    means = {
        name: round(float(np.mean([from_labels(count, seed) for seed in range(SEEDS)])), 4)
        for name, count in (("auc_500_labels", 500), ("auc_all_labels", len(truth)))
    }
    return means | {"train_points": len(truth), "test_points": len(test_truth)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=["speed", "quality"])
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--slides", nargs="+", default=["20mm2", "200mm2"])
    parser.add_argument("--test-fields", type=int, default=TEST_FIELDS)
    args = parser.parse_args()
    rows = {}
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        if "speed" in args.parts:
            rows |= speed(args.data, args.slides, Path(first))
        if "quality" in args.parts:
            rows |= quality(args.data, args.test_fields, Path(second))
    show(rows, args.json)


if __name__ == "__main__":
    main()
