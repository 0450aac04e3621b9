"""`scanroom train`, `evaluate` and `compare`."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scanroom.cli.common import (
    DataOption,
    JsonOption,
    open_store,
    print_json,
    print_table,
    progress_bar,
)
from scanroom.cli.model_choice import ModelOption, model_folder
from scanroom.config import MPP_RANGE, Specimen
from scanroom.config.names import printable
from scanroom.errors import ScanroomError
from scanroom.training.recipe import SCALES_UM_PER_PX, Architecture, Part, Recipe, fine_tuning

if TYPE_CHECKING:
    from scanroom.training.dataset import Dataset

app = typer.Typer()

Sources = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="TABLE...",
        help="Tables of patches or slides, or folders of PANDA, SICAPv2 or AGGC22.",
    ),
]
Layers = Annotated[
    list[str] | None,
    typer.Option(
        "--layer",
        metavar="USER",
        help="Use this person's annotations in the dashboard, or `consensus`. "
        "Repeat it for the regions that several agree on.",
    ),
]
Mpp = Annotated[
    float | None,
    typer.Option(min=MPP_RANGE[0], max=MPP_RANGE[1], help="Pixel size in µm, where none is given."),
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Repeat the command to resume into it.")]
Steps = Annotated[
    int | None, typer.Option(min=1, show_default=f"{Recipe.steps}; fewer with --base")
]
Pretrained = Annotated[bool, typer.Option(help="Start from ImageNet weights, downloaded once.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31, help="Decides the split and the batches.")]


@app.command(rich_help_panel="Models")
def train(
    out: Out,
    sources: Sources = None,
    layer: Layers = None,
    name: Annotated[str | None, typer.Option(show_default="the folder's")] = None,
    licence: Annotated[str, typer.Option(help="What the data's licences allow.")] = Recipe.licence,
    specimen: Annotated[
        Specimen | None,
        typer.Option(case_sensitive=False, help="Train on, and for, only this kind of slide."),
    ] = None,
    base: Annotated[
        str | None,
        typer.Option(metavar="M", help="Fine-tune this model, as `starter`, at its own scale."),
    ] = None,
    architecture: Annotated[Architecture, typer.Option(case_sensitive=False)] = Recipe.architecture,
    scale: Annotated[float, typer.Option(help="The model's µm per pixel.")] = Recipe.um_per_px,
    steps: Steps = None,
    batch_size: Annotated[int, typer.Option(min=16, max=1024)] = Recipe.batch_size,
    learning_rate: Annotated[float | None, typer.Option(min=1e-7, max=1)] = None,
    pretrained: Pretrained = True,
    augment_colour: Annotated[bool, typer.Option(help="Vary stains and colours.")] = True,
    migrate: Annotated[
        bool, typer.Option(help="When grading, map each slide's colours to the training data's.")
    ] = Recipe.migrate,
    without_site: Annotated[
        list[str] | None, typer.Option(metavar="SITE", help="Leave a site out, to test on it.")
    ] = None,
    seed: Seed = 0,
    mpp: Mpp = None,
    data: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train a grading model, calibrate it, and export it for CPUs and GPUs."""
    from scanroom.grading.bundle import STARTER
    from scanroom.training import card
    from scanroom.training.train import train as train_model

    dataset = _dataset(sources, layer, mpp, data, suggested=True)
    dataset = dataset.only(without=_known(without_site, dataset), specimen=specimen)
    recipe = Recipe(architecture=architecture, um_per_px=scale)
    if base:
        recipe = fine_tuning(model_folder(base, data, specimen or Specimen.BIOPSY) or STARTER)
    recipe = replace(
        recipe,
        name=name or out.resolve().name,
        licence=licence,
        specimens=(specimen,) if specimen else tuple(Specimen),
        steps=steps or recipe.steps,
        batch_size=batch_size,
        learning_rate=learning_rate or recipe.learning_rate,
        pretrained=pretrained,
        augment_colour=augment_colour,
        migrate=migrate,
        seed=seed,
    )
    with progress_bar(f"Training {recipe.name}") as progress:
        record = train_model(dataset, recipe, out, progress).training
    for warning in record["warnings"]:
        print(f"scanroom: {warning}", file=sys.stderr)
    if as_json:
        print_json({"folder": out, **record})
        return
    print_table(
        ["Patches", "Count", *(card.TITLES[key] for key in card.HEADLINE)],
        [
            (part, record[part]["count"], *(card.figure(record[part], k) for k in card.HEADLINE))
            for part in (Part.VALIDATION, Part.TEST)
            if record[part]
        ],
    )
    print(f"Wrote {out}. Read its card.md, then try it with --model {out}.")


@app.command(rich_help_panel="Models")
def evaluate(
    sources: Sources = None,
    model: ModelOption = None,
    layer: Layers = None,
    site: Annotated[list[str] | None, typer.Option(help="Only these sites.")] = None,
    split: Annotated[
        Part | None, typer.Option(case_sensitive=False, help="Only rows with this `split`.")
    ] = None,
    specimen: Annotated[
        Specimen | None, typer.Option(case_sensitive=False, help="Only this kind of slide.")
    ] = None,
    plots: Annotated[Path | None, typer.Option(metavar="DIR", help="Write plots here.")] = None,
    device: Annotated[str, typer.Option(help="auto, cpu or gpu.")] = "auto",
    mpp: Mpp = None,
    data: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure a model on labelled patches, annotations or slide scores."""
    from scanroom.grading.runners import load_model
    from scanroom.training.evaluate import evaluate as evaluate_model
    from scanroom.training.plots import check_can_plot, write_plots

    if plots:
        check_can_plot()
    # A model must not be scored against its own suggestions.
    dataset = _dataset(sources, layer, mpp, data, suggested=False)
    dataset = dataset.only(split, _known(site, dataset), specimen=specimen)
    loaded = load_model(model_folder(model, data, specimen or Specimen.BIOPSY), device)
    with progress_bar("Evaluating") as progress:
        result = evaluate_model(dataset, loaded, progress)
    levels = {result["level"]: result, **result["other_levels"]}
    if plots:
        write_plots(levels, loaded.spec.name, plots)
    if as_json:
        print_json(result)
        return
    for level, summary in levels.items():
        unit = " (counts are mm²)" if level == "area" else ""
        print(f"\n{loaded.spec.name} on {level}{unit}, with 95% intervals")
        _print_level(summary)
    for each in result["not_graded"]:
        print(f"Not graded, and not counted: {each['slide']}. {each['reason']}")


@app.command(rich_help_panel="Models")
def compare(
    out: Out,
    sources: Sources = None,
    layer: Layers = None,
    architecture: Annotated[
        list[Architecture] | None, typer.Option(case_sensitive=False, show_default="all four")
    ] = None,
    scale: Annotated[
        list[float] | None,
        typer.Option(help="µm per pixel.", show_default=", ".join(map(str, SCALES_UM_PER_PX))),
    ] = None,
    steps: Annotated[int, typer.Option(min=1, help="For each model.")] = 1000,
    pretrained: Pretrained = True,
    seed: Seed = 0,
    mpp: Mpp = None,
    data: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train each architecture at each scale, and compare them in one table."""
    from scanroom.training import card
    from scanroom.training.compare import compare as compare_models

    dataset = _dataset(sources, layer, mpp, data, suggested=True)
    recipe = Recipe(steps=steps, pretrained=pretrained, seed=seed)
    choices = architecture or list(Architecture), scale or SCALES_UM_PER_PX
    with progress_bar("Comparing") as progress:
        rows = compare_models(dataset, recipe, *choices, out, progress)
    if as_json:
        print_json(rows)
        return
    titles = [card.TITLES[key] for key in card.HEADLINE]
    print_table(
        ["Architecture", "µm/px", "Steps", "MB", "s/mm²", *titles],
        [
            [
                row[key]
                for key in ("architecture", "um_per_px", "steps", "size_mb", "seconds_per_mm2")
            ]
            + [row["validation"] and card.figure(row["validation"], key) for key in card.HEADLINE]
            for row in rows
        ],
    )
    print(f"Figures are on validation patches. The models are in {out}.")


def _dataset(
    sources: Sequence[Path] | None,
    layers: Sequence[str] | None,
    mpp: float | None,
    data: Path | None,
    *,
    suggested: bool,
) -> "Dataset":
    from scanroom.training.dataset import Dataset
    from scanroom.training.layouts import read_dataset

    if not (sources or layers):
        raise ScanroomError("No data. Give a table, a data set's folder, or --layer USER.")
    dataset = sum((read_dataset(source, mpp) for source in sources or ()), Dataset())
    if layers:
        from scanroom.store.annotations import annotated_slides

        with open_store(data)[1].read() as session:
            slides = annotated_slides(
                session,
                layers,
                suggested=suggested,
                leave_out=lambda scan, why: print(
                    f"scanroom: {printable(scan.name)} is left out, as {why}.", file=sys.stderr
                ),
            )
            dataset += Dataset.of_annotated(slides)
    return dataset


def _known(sites: Sequence[str] | None, dataset: "Dataset") -> Sequence[str]:
    """A mistyped site would otherwise stay in training, and then be reported as unseen."""
    for site in sites or ():
        if site.casefold() not in dataset.sites:
            known = ", ".join(sorted(dataset.sites - {""})) or "none; add a column site"
            raise ScanroomError(f'No site is called "{site}". The data has: {known}.')
    return sites or ()


def _print_level(summary: dict[str, Any]) -> None:
    from scanroom.training import card

    for table in card.tables(summary):
        print()
        print_table(*table)
    slides = summary.get("by_slide", {})
    for kind in ("benign", "cancer"):
        if slides.get(kind):
            called = slides[f"{kind}_called_cancer"]
            print(f"{called} of {slides[kind]} {kind} slides have a confident tumour patch.")
