"""The Keras runner on a GPU, against the int8 runner on the same machine's processor.

    python -m benchmarks.gpu [--model DIR] [--json]

It times the grading step alone, which is what a GPU worker does.
"""

import argparse
from functools import partial
from pathlib import Path

from benchmarks.consistency import kept
from benchmarks.made_slides import made_slide
from benchmarks.timing import seconds, show
from scanroom.grading.runners import load_model, usable_cores
from scanroom.grading.slide import grade_slide
from scanroom.qc import assess
from scanroom.slides import open_slide


def measure(path, folder):
    with open_slide(path) as slide:
        quality = assess(slide)
    maps = []

    def grade(device, threads=None):
        with open_slide(path) as slide:
            model = load_model(folder, device, threads)
            maps.append(grade_slide(slide, quality.tissue, quality.usable, model).boxes)
        if model.device != device:
            raise SystemExit("Keras found no GPU.")

    runners = {"int8, 2 cores": ("cpu", 2), f"int8, {usable_cores()} cores": ("cpu",)}
    baseline_s = None
    for name, choice in (runners | {"Keras, GPU": ("gpu",)}).items():
        first_s, warm_s = (seconds(partial(grade, *choice), repeats) for repeats in (1, 2))
        baseline_s = baseline_s or warm_s
        figures = {
            "first_s": round(first_s, 2),
            "seconds": round(warm_s, 2),
            "times_faster": round(baseline_s / warm_s, 1),
            "same_class_percent": kept(maps[:1], maps[-1:])["class"],
        }
        yield f"{path.stem}, {name}", figures


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", type=Path)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    slides = [made_slide(name) for name in ("20mm2", "200mm2")]
    show(dict(row for path in slides for row in measure(path, arguments.model)), arguments.json)


if __name__ == "__main__":
    main()
