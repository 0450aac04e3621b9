"""Turn a trained network into a model folder: export it, calibrate it, test it, describe it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from scanroom.grading.bundle import CARD_FILE, KERAS_FILE, ONNX_FILE, write_spec
from scanroom.grading.migration import Pixels, Stains, colour_reference, stained
from scanroom.grading.runners import Model, load_model
from scanroom.grading.spec import ModelSpec
from scanroom.training import calibrate
from scanroom.training.batches import Batches
from scanroom.training.cache import PatchCache
from scanroom.training.card import write_card
from scanroom.training.evaluate import Judged, classify_all, summarise_patches
from scanroom.training.export import export_int8
from scanroom.training.familiarity import with_features
from scanroom.training.networks import CELL_PX, Network
from scanroom.training.recipe import Part, Recipe
from scanroom.training.split import Split

MAX_SAMPLE_BATCHES = 40
MAX_JUDGED_PATCHES = 5000
MAX_COLOUR_PATCHES = 400


def package(
    network: Network,
    cache: PatchCache,
    split: Split,
    recipe: Recipe,
    base: ModelSpec | None,
    out: Path,
) -> ModelSpec:
    """`base` is the model that was fine-tuned, whose settings stand where there is no better."""
    training = split.indices(Part.TRAIN)
    count = min(MAX_SAMPLE_BATCHES, -(-len(training) // recipe.batch_size))

    def mosaics(augment_colour: bool, count: int) -> list[Pixels]:
        batches = Batches(cache, training, replace(recipe, augment_colour=augment_colour), CELL_PX)
        return [mosaic for step in range(count) for mosaic in batches[step][0]]

    network, familiarity = with_features(network, mosaics(False, count))
    # A fine-tuned model still knows its base's tissue, and its early layers have hardly moved.
    if base and base.familiarity:
        means = [*base.familiarity.means, *familiarity.means]
        familiarity = base.familiarity.model_copy(update={"means": means})
    network.save(out / KERAS_FILE)
    colours = _colours(cache, _some(training, MAX_COLOUR_PATCHES))
    inherited = {"temperature", "class_bias", "tumour_threshold", "floors", "review"}
    spec = ModelSpec(
        name=recipe.name,
        licence=recipe.licence,
        specimens=recipe.specimens,
        um_per_px=recipe.um_per_px,
        window_px=recipe.window_px,
        cell_px=CELL_PX,
        context_px=export_int8(
            network, mosaics(recipe.augment_colour, min(count, 4)), out / ONNX_FILE
        ),
        familiarity=familiarity,
        colour_reference=colours,
        migrate=recipe.migrate and colours is not None,
        **(base.model_dump(include=inherited) if base else {}),
    )

    def judge(part: Part) -> tuple[Judged, Model]:
        write_spec(out, spec)
        model = load_model(out, runner="onnx")
        indices = _some(split.indices(part), MAX_JUDGED_PATCHES)
        return classify_all([partial(cache.image, index) for index in indices], model), model

    warnings = [split.warning] if split.warning else []
    validation, _ = judge(Part.VALIDATION)
    if calibrate.can_calibrate(validation):
        spec = calibrate.with_familiarity(calibrate.calibrate(spec, validation), validation)
    else:
        spec = calibrate.with_familiarity(spec, judge(Part.TRAIN)[0] + validation)
        warnings.append(
            f"Confidence was not calibrated: validation needs {calibrate.MIN_PATCHES} benign and "
            f"{calibrate.MIN_PATCHES} tumour patches. Annotate slides of more patients."
        )
    figures = {}
    for part in (Part.VALIDATION, Part.TEST):
        judged, model = judge(part)
        figures[part] = summarise_patches(judged, model) if judged else None
    spec = write_card(out / CARD_FILE, spec, recipe, cache.patches, split, figures, warnings)
    write_spec(out, spec)
    return spec


def _some(indices: Sequence[int], most: int) -> list[int]:
    return sorted(np.random.default_rng(0).permutation(indices)[:most].tolist())


def _colours(cache: PatchCache, indices: Sequence[int]) -> dict[str, object] | None:
    stains = [found for index in indices if (found := cache.stains[index])]
    if not stains:
        return None
    tissue = np.concatenate([stained(cache.pixels(index)[::4, ::4]) for index in indices])
    return colour_reference(Stains.typical(stains), tissue)
