"""A trained model's card, and the tables of figures that it shares with the command line."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from scanroom.config import RESEARCH_NOTICE
from scanroom.grading.classes import TUMOUR_CLASSES
from scanroom.grading.spec import ModelSpec
from scanroom.training.labels import label_name
from scanroom.training.patches import Patch
from scanroom.training.recipe import Part, Recipe
from scanroom.training.split import Split

Table = tuple[list[str], list[list[str]]]

TITLES = {
    "qwk": "QWK",
    "macro_f1": "Macro F1",
    "cancer_auc": "Cancer AUC",
    "within_one_grade_group": "Within one Grade Group",
    "cancer_sensitivity": "Cancer sensitivity",
    "cancer_specificity": "Cancer specificity",
    "review_share": "Sent to review",
}
HEADLINE = ("qwk", "macro_f1", "cancer_auc")


def figure(summary: Mapping[str, Any], key: str) -> str:
    value, span = summary[key], summary.get("intervals", {}).get(key)
    if value is None:
        return "undefined"
    return f"{value:.2f}" + (f" ({span[0]:.2f}–{span[1]:.2f})" if span else "")


def tables(summary: Mapping[str, Any]) -> Iterator[Table]:
    """By site and then by class, three figures at a time, which is what a terminal holds."""
    known = [key for key in TITLES if key in summary["intervals"]]
    sites = {"all": summary} | (summary["sites"] if len(summary["sites"]) > 1 else {})
    for start in range(0, len(known), 3):
        yield _table("Site", sites, {key: TITLES[key] for key in known[start : start + 3]})
    if "classes" in summary:
        titles = {"sensitivity": "Sensitivity", "specificity": "Specificity", "f1": "F1"}
        yield _table("Class", summary["classes"], titles)


def _table(kind: str, summaries: Mapping[str, Any], titles: Mapping[str, str]) -> Table:
    rows = [
        [name, f"{each['count']:,}", *(figure(each, key) for key in titles)]
        for name, each in summaries.items()
    ]
    return [kind, "Count", *titles.values()], rows


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(c.replace('|', '/') for c in line)} |" for line in lines)


def _data_table(patches: Sequence[Patch], split: Split) -> Table:
    counts = Counter(zip((label_name(p.label) for p in patches), split.parts, strict=True))
    names = sorted({name for name, _ in counts})
    rows = [[name, *(f"{counts[name, part]:,}" for part in Part)] for name in names]
    return ["Label", *(part.capitalize() for part in Part)], rows


def write_card(
    path: Path,
    spec: ModelSpec,
    recipe: Recipe,
    patches: Sequence[Patch],
    split: Split,
    figures: Mapping[Part, Mapping[str, Any] | None],
    warnings: Sequence[str],
) -> ModelSpec:
    """Returns the spec with the same record in it. Neither names a patient or a slide."""
    test = figures[Part.TEST]
    floors = [(each.key, spec.floors.of(each)) for each in TUMOUR_CLASSES]
    sections = [
        f"# {spec.name}",
        RESEARCH_NOTICE,
        f"A {recipe.architecture} at {spec.um_per_px:g} µm/px for {' and '.join(spec.specimens)} "
        f"slides, trained for {recipe.steps:,} steps. Licence: {spec.licence}.",
        *warnings,
        "## Data",
        "Patches, split by patient:",
        markdown(*_data_table(patches, split)),
        "## Test figures",
        "Through the int8 path, with 95% intervals. They say nothing of labs not in the data."
        if test
        else "No patient was left for the test, so this model's accuracy is unknown.",
        *(markdown(*table) for table in (tables(test) if test else ())),
        "## Floors",
        markdown(
            ["Pattern", "Connected mm²", "Confidence"],
            [[key, f"{floor.area_mm2:g}", f"{floor.confidence:g}"] for key, floor in floors],
        ),
    ]
    path.write_text("\n\n".join(sections) + "\n", encoding="utf-8")
    chosen = dataclasses.asdict(recipe)
    record = {key: value for key, value in chosen.items() if key not in ModelSpec.model_fields}
    record |= {"base": recipe.base and recipe.base.name, "warnings": list(warnings)}
    for part, found in figures.items():
        record[part] = found and {key: found[key] for key in ("count", *HEADLINE)}
        if found:
            record[part]["intervals"] = {key: found["intervals"][key] for key in HEADLINE}
    return spec.model_copy(update={"training": record})
