"""Active learning, and evaluating, training and importing a grading model."""

import csv
import random

import numpy as np

from benchmarks import lymphocytes, retraining
from benchmarks.features import Row, tenfold
from benchmarks.made_slides import BIOPSY, made_slide
from benchmarks.timing import scanroom, seconds
from scanroom.config.settings import Settings
from scanroom.learning.prepare import prepare
from scanroom.learning.prepared import FILE_NAME
from scanroom.qc import assess
from scanroom.slides import open_slide
from scanroom.store.database import Database

PATCHES = BIOPSY.parents[1] / "patches" / "patches.csv"


def learning(folder):
    describer = lymphocytes.fit_describer(
        lymphocytes.read_fields(lymphocytes.DATA, "train")[:4], folder
    )

    def prepared(path):
        with open_slide(path) as slide:
            mask = assess(slide).usable
            taken_s = seconds(lambda: prepare(slide, mask, describer, folder / f"{path.stem}.h5"))
        return f"{mask.area_mm2:.3g} mm²", taken_s, mask.area_mm2

    *small, small_mm2 = prepared(BIOPSY)
    *large, large_mm2 = prepared(made_slide("20mm2"))
    yield Row("learning prepare", "Python", *large, *small, large_mm2 / small_mm2)

    def page(labels):
        found = retraining.page(folder, folder / FILE_NAME, labels)
        return {
            ("learning label", "page"): found["click_s"],
            ("learning retrain", "page"): found["retrain_and_repaint_s"],
            ("learning gallery", "page"): found["gallery_s"],
        }

    retraining.write_slide(folder / FILE_NAME)
    yield from tenfold("labels", retraining.LABELS, page)


def evaluate(folder):
    def command(count):
        return {("evaluate", "command"): scanroom("evaluate", _table(folder, count))["seconds"]}

    yield from tenfold("patches", 100, command)


def train(folder):
    """Fine-tuning, with its export and calibration, which are most of so short a run."""

    def command(steps):
        options = "--base", "starter", "--steps", steps, "--out", folder / str(steps)
        return {("train", "command"): scanroom("train", _table(folder, 200), *options)["seconds"]}

    yield from tenfold("steps", 1, command)


def _table(folder, count):
    with PATCHES.open(newline="") as file:
        rows = random.Random(0).sample(list(csv.DictReader(file)), count)
    table = folder / f"{count}.csv"
    with table.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {"path": PATCHES.parent / row["path"]} for row in rows)
    return table


def import_model(folder):
    """The Models page queues the same import for a worker."""
    Database.open(Settings(data=folder / "data")).close()
    about = "--um-per-px", 1, "--classes", "benign,G3,G4,G5", "--scaling", "0-1"

    def command(megabytes):
        path = _write_classifier(folder / f"model-{megabytes}.onnx", megabytes)
        run = scanroom("models", "import", path, *about, "--data", folder / "data")
        return {("models import", "command"): run["seconds"]}

    yield from tenfold("MB", 20, command)


def _write_classifier(path, megabytes):
    """Two dense layers on a window's mean colour, with random weights."""
    import onnx

    graph = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 13]>
        classifier (float[n, 224, 224, 3] image) => (float[n, 4] scores) {
            colour = ReduceMean<axes = [1, 2], keepdims = 0>(image)
            hidden = MatMul(colour, first)
            scores = MatMul(hidden, second)
        }""")
    width, chance = megabytes * 10**6 // (4 * 7), np.random.default_rng(0)
    for name, shape in (("first", (3, width)), ("second", (width, 4))):
        weights = chance.standard_normal(shape, np.float32) / np.float32(width**0.25)
        graph.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    onnx.save(graph, path)
    return path
