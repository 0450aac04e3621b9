"""`scanroom qc`: quality control alone, for any stain."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scanroom.cli.common import JsonOption
from scanroom.cli.slide_choice import (
    FallbackMppOption,
    MppOption,
    SlidesArgument,
    run_batch,
    slides_in,
)
from scanroom.config import QcProfile

if TYPE_CHECKING:
    from scanroom.pipeline.batch import Outcome

app = typer.Typer()


@app.command(rich_help_panel="Slides")
def qc(
    slides: SlidesArgument,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep heatmaps, masks and a table here.")
    ] = None,
    mpp: MppOption = None,
    fallback_mpp: FallbackMppOption = None,
    profile: Annotated[
        QcProfile | None,
        typer.Option("--profile", "--qc-profile", case_sensitive=False, show_default="default"),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Check the quality of slides, without grading them."""
    from scanroom.config.settings import load_settings
    from scanroom.pipeline import Request
    from scanroom.pipeline.qc_batch import QcBatch

    profile = load_settings(qc_profile=profile).qc_profile
    requests = [
        Request(path, mpp=mpp, fallback_mpp=fallback_mpp, qc_profile=profile)
        for path in slides_in(slides)
    ]
    run_batch(QcBatch(out), requests, _lines, as_json)


def _lines(outcome: Outcome) -> str:
    result = outcome.result or {}
    slide, qc = result["slide"], result["qc"]
    headline = f"{slide['name']}{' (synthetic)' * slide['synthetic']}: {qc['verdict']}"
    if qc["usable_percent"] is not None:
        stain = {"he": "H&E", "ihc": "IHC"}.get(slide["modality"], slide["modality"])
        headline += f", {stain}, {qc['tissue_mm2']:.3g} mm², {qc['usable_percent']:g}% usable"
    return "\n  ".join([headline, *(finding["text"] for finding in qc["findings"])])
