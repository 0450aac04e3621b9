"""`scanroom evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from scanroom.cli.common import DataOption, JsonOption, print_json, print_table, progress_bar
from scanroom.cli.data_choice import Layers, Mpp, Sources, chosen_dataset, known_sites
from scanroom.cli.model_choice import ModelOption, model_folder
from scanroom.config import Specimen
from scanroom.training.recipe import Part

app = typer.Typer()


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
    dataset = chosen_dataset(sources, layer, mpp, data, suggested=False)
    dataset = dataset.only(split, known_sites(site, dataset), specimen=specimen)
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
