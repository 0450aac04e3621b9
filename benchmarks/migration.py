"""Which appearance migration to use, if any, and what colour augmentation adds.

    python -m benchmarks.migration TABLE [--model DIR] [--site SITE] [--json]

It takes the validation patches of TABLE, or those of a site that the model did not train on.
A migration is fitted to each slide's patches together, or to each patch that names no slide.
Run it again on a model trained with --no-augment-colour for the other half of the ablation.
"""

import argparse
import dataclasses
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from benchmarks.colour_shifts import MIGRATIONS, SHIFTS
from scanroom.cli.common import print_json, print_table
from scanroom.grading.images import classify_image
from scanroom.grading.migration import histogram_intersection, stained
from scanroom.grading.runners import load_model
from scanroom.training.evaluate import summarise_patches
from scanroom.training.labels import TUMOUR
from scanroom.training.layouts import read_dataset
from scanroom.training.recipe import Part

PATCHES_PER_SLIDE = 8


def with_spec(model, **changes):
    bundle = dataclasses.replace(model.bundle, spec=model.spec.model_copy(update=changes))
    return dataclasses.replace(model, bundle=bundle)


def slides_of(files, um_per_px):
    slides = defaultdict(list)
    for file in files:
        images = slides[file.patch.origin.slide or file.path]
        if len(images) < PATCHES_PER_SLIDE:
            factor = file.mpp / um_per_px
            rgb = cv2.resize(file.read().rgb, None, None, factor, factor, cv2.INTER_AREA)
            images.append((file.patch, rgb))
    return list(slides.values())


def judge(slides, model, fit, shift):
    judged, overlaps = [], []
    reference = model.spec.colour_reference
    for images in slides:
        shifted = [shift(rgb) for _, rgb in images]
        tissue = np.concatenate([stained(rgb) for rgb in shifted])
        migrate = fit(tissue, reference)
        overlaps.append(list(histogram_intersection(migrate(tissue[:, None]), reference).values()))
        for (patch, _), rgb in zip(images, shifted, strict=True):
            judged.append((patch, classify_image(migrate(rgb), model.spec.um_per_px, model)))
    return judged, np.mean(overlaps, axis=0)


def measure(slides, model, fit):
    judged, overlap = judge(slides, model, fit, lambda rgb: rgb)
    calls = np.array([seen.label for _, seen in judged])
    kept = [
        np.mean(calls == [seen.label for _, seen in judge(slides, model, fit, shift)[0]])
        for shift in SHIFTS.values()
    ]
    figures = summarise_patches(judged, model)
    # Each cancer slide here is nothing but tumour patches, so its migration saw no benign tissue.
    found = [seen.label in TUMOUR for patch, seen in judged if patch.label <= TUMOUR]
    return {
        "patches": len(judged),
        "qwk": round(figures["qwk"], 3),
        "cancer_auc": round(figures["cancer_auc"], 3),
        "all_tumour_found": round(float(np.mean(found)), 3),
        "keeps_class": round(float(np.mean(kept)), 3),
        "histogram_intersection": overlap.round(2).tolist(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--site", action="append", default=[])
    parser.add_argument("--method", action="append", choices=MIGRATIONS)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    model = with_spec(load_model(arguments.model, "cpu"), migrate=False)
    part = None if arguments.site else Part.VALIDATION
    files = read_dataset(arguments.table).only(part, arguments.site).patches
    slides = slides_of(files, model.spec.um_per_px)
    results = {m: measure(slides, model, MIGRATIONS[m]) for m in arguments.method or MIGRATIONS}
    if arguments.json:
        print_json(results)
    else:
        header = ["migration", *next(iter(results.values()))]
        print_table(header, [[name, *row.values()] for name, row in results.items()])


if __name__ == "__main__":
    main()
