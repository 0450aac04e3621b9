"""`scanroom qc`: quality control alone, for any stain."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from scanroom.cli.common import JsonOption, print_json, progress_bar
from scanroom.cli.slide_choice import slides_in

app = typer.Typer()


@app.command(rich_help_panel="Slides")
def qc(
    slides: Annotated[
        list[Path], typer.Argument(metavar="SLIDE...", help="Slides, or folders of slides.")
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep heatmaps, masks and a table here.")
    ] = None,
    mpp: Annotated[
        float | None, typer.Option(help="Pixel size in µm. It overrides the files' own.")
    ] = None,
    fallback_mpp: Annotated[
        float | None, typer.Option(help="Pixel size in µm, only for files that state none.")
    ] = None,
    profile: Annotated[
        str | None,
        typer.Option(
            "--profile", "--qc-profile", help="default, strict or lenient.", show_default="default"
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Check the quality of slides, without grading them."""
    from scanroom.config.settings import load_settings
    from scanroom.pipeline import Request
    from scanroom.pipeline.qc_batch import QcBatch
    from scanroom.qc.profiles import profile_named

    profile = load_settings(qc_profile=profile).qc_profile
    profile_named(profile)
    paths = list(dict.fromkeys(slides_in(slides)))
    batch = QcBatch(out)
    try:
        for number, path in enumerate(paths, 1):
            request = Request(path, mpp=mpp, fallback_mpp=fallback_mpp, qc_profile=profile)
            with progress_bar(f"{number}/{len(paths)} {request.title}") as progress:
                outcome = batch.attempt(request, progress)
            if outcome.result is None:
                print(f"{outcome.state}: {outcome.reason}", file=sys.stderr)
            elif not as_json:
                print(_lines(outcome.result), flush=True)
    finally:
        batch.write_summary()
    if as_json:
        print_json([outcome.summary() for outcome in batch.outcomes])
    if any(outcome.result is None for outcome in batch.outcomes):
        raise typer.Exit(1)


def _lines(result: dict[str, Any]) -> str:
    slide, qc = result["slide"], result["qc"]
    headline = f"{slide['name']}{' (synthetic)' * slide['synthetic']}: {qc['verdict']}"
    if qc["usable_percent"] is not None:
        stain = {"he": "H&E", "ihc": "IHC"}.get(slide["modality"], slide["modality"])
        headline += f", {stain}, {qc['tissue_mm2']:.3g} mm², {qc['usable_percent']:g}% usable"
    return "\n  ".join([headline, *(finding["text"] for finding in qc["findings"])])
