"""Train a model from a data set, or fine-tune one on a lab's own annotations."""

import hashlib
import importlib.util
import os
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from scanroom.annotations import AnnotatedSlide
from scanroom.errors import ScanroomError
from scanroom.grading.bundle import SPEC_FILE, Bundle, load_bundle
from scanroom.grading.spec import ModelSpec
from scanroom.grading.windows import Progress
from scanroom.training.cache import OVERSAMPLING, PatchCache
from scanroom.training.dataset import Dataset
from scanroom.training.labels import BENIGN, TUMOUR
from scanroom.training.recipe import Architecture, Part, Recipe, fine_tuning
from scanroom.training.split import Split, split_patches

WORK_FOLDER = "unfinished"
PATCH_PER_CROP = 1.3
"""Patches cut from slides leave this much room to turn and shift a crop."""


def train(
    dataset: Dataset, recipe: Recipe, out: Path, progress: Progress = lambda _: None
) -> ModelSpec:
    """Write a model into `out`. After an interruption, the same call goes on where it stopped."""
    _check_can_train(out)
    base = load_bundle(recipe.base) if recipe.base else None
    recipe = _like_base(recipe, base) if base else recipe
    work = out / WORK_FOLDER
    (work / "model").mkdir(parents=True, exist_ok=True)
    side_um = PATCH_PER_CROP * recipe.crop_px * recipe.um_per_px
    images = dataset.images(side_um, recipe.um_per_px / OVERSAMPLING)
    cache = PatchCache(images, recipe.um_per_px, work / "patches.bin")
    split = split_patches(cache.patches, recipe.seed)
    _check_labels(cache, split)
    checkpoint = _checkpoint(work, cache, recipe)
    progress(0.02)

    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    from scanroom.training.batches import Batches
    from scanroom.training.fit import fit
    from scanroom.training.networks import CELL_PX, starting_network
    from scanroom.training.package import package

    batches = Batches(cache, split.indices(Part.TRAIN), recipe, CELL_PX)
    start = starting_network(recipe, base)
    network = fit(start, batches, recipe, checkpoint, lambda done: progress(0.02 + 0.93 * done))
    spec = package(network, cache, split, recipe, base.spec if base else None, work / "model")
    # model.json goes last: until it is there, nothing takes the folder for a model.
    for file in sorted((work / "model").iterdir(), key=lambda file: file.name == SPEC_FILE):
        file.replace(out / file.name)
    shutil.rmtree(work)
    progress(1)
    return spec


def fine_tune(
    base: Path,
    slides: Sequence[AnnotatedSlide],
    out: Path,
    name: str,
    progress: Progress = lambda _: None,
    steps: int | None = None,
) -> ModelSpec:
    """Adapt the model in `base` to a lab's corrections, keeping most of what it knows."""
    recipe = replace(fine_tuning(base), name=name)
    recipe = replace(recipe, steps=steps or recipe.steps)
    return train(Dataset.of_annotated(slides), recipe, out, progress)


def _check_can_train(out: Path) -> None:
    if not all(importlib.util.find_spec(package) for package in ("keras", "onnx")):
        raise ScanroomError(
            'Training needs Keras. Run `pip install ".[train]"` in Scanroom\'s source folder.'
        )
    if out.is_file() or (out / SPEC_FILE).exists():
        raise ScanroomError(f"{out}: already holds a model or a file. Give a new folder.")


def _like_base(recipe: Recipe, base: Bundle) -> Recipe:
    spec = base.spec
    if not base.keras.is_file() or spec.training.get("architecture") not in list(Architecture):
        raise ScanroomError(
            f"{base.folder}: only a model that Scanroom trained can be fine-tuned. "
            "Start from the starter."
        )
    # A model's licence binds whatever is made from it.
    licences = dict.fromkeys(
        each for each in (spec.licence, recipe.licence) if each != Recipe.licence
    )
    return replace(
        recipe,
        architecture=Architecture(spec.training["architecture"]),
        um_per_px=spec.um_per_px,
        migrate=spec.migrate,
        licence="; ".join(licences)[:200] or Recipe.licence,
    )


def _check_labels(cache: PatchCache, split: Split) -> None:
    labels = {cache.patches[index].label for index in split.indices(Part.TRAIN)}
    for name, side in (("benign tissue", BENIGN), ("tumour", TUMOUR)):
        if not any(label <= side for label in labels):
            raise ScanroomError(
                f"The patients left for training have no labelled {name}, so the model would "
                "learn never to see any. Label some, in regions at least 0.15 mm across."
            )


def _checkpoint(work: Path, cache: PatchCache, recipe: Recipe) -> Path:
    """Named for the data and the recipe, so that no other run can go on from it."""
    digest = hashlib.sha256(repr(recipe).encode())
    for patch in cache.patches:
        digest.update(repr((patch.name, sorted(patch.label), patch.origin, patch.weight)).encode())
    path = work / f"{digest.hexdigest()[:16]}.npz"
    if not path.exists() and any(work.glob(f"{'?' * 16}.npz")):
        raise ScanroomError(
            f"{work.parent}: holds an unfinished run with other data or options. "
            "Repeat its command to go on, or give a new folder."
        )
    return path
