"""The figures in the starter's card, through the int8 path.

    python -m benchmarks.accuracy TABLE [--model DIR] [--left-out SITE=DIR]... [--json]

TABLE is what benchmarks.starter_table wrote. Each --left-out names a model that was trained with
--without-site SITE.
"""

import argparse
from pathlib import Path

from benchmarks.starter_table import DATA
from scanroom.cli.common import print_json, print_table
from scanroom.grading.rules import GleasonScore
from scanroom.grading.runners import load_model
from scanroom.grading.slide import grade_slide
from scanroom.qc import assess
from scanroom.slides import open_slide
from scanroom.training.card import figure
from scanroom.training.evaluate import evaluate
from scanroom.training.layouts import read_dataset
from scanroom.training.recipe import Part

SCORES = {
    "valencia-biopsy-benign.tiff": "benign",
    "valencia-biopsy-34.tiff": "3+4",
    "valencia-biopsy-44.tiff": "4+4",
    "radboud-biopsy-43.tiff": "4+3",
}
KEYS = ("qwk", "cancer_auc", "macro_f1", "cancer_sensitivity", "cancer_specificity")


def biopsy(name, model):
    with open_slide(DATA / "prostate" / name) as slide:
        quality = assess(slide)
        grade = grade_slide(slide, quality.tissue, quality.usable, model)
    reference, summary = GleasonScore.parse(SCORES[name]), grade.summary()
    return {
        "reference": str(reference),
        "score": summary["score"],
        "grade_groups_off": summary["grade_group"] - reference.grade_group,
        "tumour_percent": summary["tumour_percent"],
        "needs_review": grade.needs_review,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--left-out", action="append", default=[], metavar="SITE=DIR")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    dataset, model = read_dataset(arguments.table), load_model(arguments.model, "cpu")
    test = evaluate(dataset.only(Part.TEST), model)
    patches = {"PANDA test": test, "Karolinska alone": test["sites"]["karolinska"]}
    for site, _, folder in (each.partition("=") for each in arguments.left_out):
        without = load_model(Path(folder), "cpu")
        patches[f"{site} left out"] = evaluate(dataset.only(sites=[site]), without)
    biopsies = {name: biopsy(name, model) for name in SCORES}
    if arguments.json:
        print_json({"patches": patches, "biopsies": biopsies})
        return
    rows = [[name, s["count"], *(figure(s, key) for key in KEYS)] for name, s in patches.items()]
    print_table(["Patches", "Count", *KEYS], rows)
    print(f"Test slides: {test['by_slide']}")
    header = ["Biopsy", *next(iter(biopsies.values()))]
    print_table(header, [[name, *found.values()] for name, found in biopsies.items()])


if __name__ == "__main__":
    main()
