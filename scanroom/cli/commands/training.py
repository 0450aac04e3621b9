"""`scanroom train` and `compare`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from scanroom.cli.common import DataOption, JsonOption, print_json, print_table, progress_bar
from scanroom.cli.data_choice import Layers, Mpp, Sources, chosen_dataset, known_sites
from scanroom.cli.model_choice import model_folder
from scanroom.config import Specimen
from scanroom.training.recipe import SCALES_UM_PER_PX, Architecture, Part, Recipe, fine_tuning

app = typer.Typer()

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

    dataset = chosen_dataset(sources, layer, mpp, data, suggested=True)
    dataset = dataset.only(without=known_sites(without_site, dataset), specimen=specimen)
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

    dataset = chosen_dataset(sources, layer, mpp, data, suggested=True)
    recipe = Recipe(steps=steps, pretrained=pretrained, seed=seed)
    choices = architecture or list(Architecture), scale or SCALES_UM_PER_PX
    with progress_bar("Comparing") as progress:
        rows = compare_models(dataset, recipe, *choices, out, progress)
    if as_json:
        print_json(rows)
        return
    keys = "architecture", "um_per_px", "steps", "size_mb", "seconds_per_mm2"
    titles = [card.TITLES[key] for key in card.HEADLINE]
    print_table(
        ["Architecture", "µm/px", "Steps", "MB", "s/mm²", *titles],
        [
            [row[key] for key in keys]
            + [row["validation"] and card.figure(row["validation"], key) for key in card.HEADLINE]
            for row in rows
        ],
    )
    print(f"Figures are on validation patches. The models are in {out}.")
