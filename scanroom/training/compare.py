"""Train one model for each architecture and scale on the same split, and set them side by side."""

import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from scanroom.grading.bundle import SPEC_FILE
from scanroom.grading.runners import Model, load_model
from scanroom.grading.windows import Progress
from scanroom.training.dataset import Dataset
from scanroom.training.recipe import Architecture, Part, Recipe
from scanroom.training.train import train

_TIMED_SIDE_PX = 768


def compare(
    dataset: Dataset,
    recipe: Recipe,
    architectures: Sequence[Architecture],
    scales: Sequence[float],
    out: Path,
    progress: Progress = lambda _: None,
) -> list[dict[str, Any]]:
    """Best validation QWK first. Models that are finished in `out` are not trained again.

    Test figures are left out, because choosing by them would spoil them.
    """
    recipes = [
        replace(
            recipe, name=f"{architecture}-{scale:g}", architecture=architecture, um_per_px=scale
        )
        for architecture, scale in product(dict.fromkeys(architectures), dict.fromkeys(scales))
    ]
    rows = []
    for number, each in enumerate(recipes):

        def advance(done: float, finished: int = number) -> None:
            progress((finished + done) / len(recipes))

        folder = out / each.name
        if not (folder / SPEC_FILE).is_file():
            train(dataset, each, folder, advance)
        model = load_model(folder, "cpu", threads=1)
        rows.append(
            {
                "architecture": each.architecture,
                "um_per_px": each.um_per_px,
                "folder": str(folder),
                "steps": model.spec.training["steps"],
                "size_mb": round(model.bundle.onnx.stat().st_size / 1e6, 1),
                "seconds_per_mm2": _seconds_per_mm2(model),
                "validation": model.spec.training[Part.VALIDATION],
            }
        )
    return sorted(rows, key=lambda row: -((row["validation"] or {}).get("qwk") or 0))


def _seconds_per_mm2(model: Model) -> float:
    """The int8 network alone, on one core."""
    image = np.zeros((1, _TIMED_SIDE_PX, _TIMED_SIDE_PX, 3), np.uint8)
    model.run(image)
    start = time.thread_time()
    model.run(image)
    area_mm2 = (_TIMED_SIDE_PX * model.spec.um_per_px / 1000) ** 2
    return round((time.thread_time() - start) / area_mm2, 4)
