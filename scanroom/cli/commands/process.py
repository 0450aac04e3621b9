"""`scanroom process`: the three stages with no services."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scanroom.cli.common import DataOption, JsonOption
from scanroom.cli.model_choice import ModelOption, model_folder
from scanroom.cli.slide_choice import (
    FallbackMppOption,
    MppOption,
    SlidesArgument,
    run_batch,
    slides_in,
)
from scanroom.config import QcProfile, RuleSet, Specimen

if TYPE_CHECKING:
    from scanroom.pipeline.batch import Outcome

app = typer.Typer()


@app.command(rich_help_panel="Slides")
def process(
    slides: SlidesArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the results go.")],
    specimen: Annotated[Specimen, typer.Option(case_sensitive=False)] = Specimen.BIOPSY,
    mpp: MppOption = None,
    fallback_mpp: FallbackMppOption = None,
    model: ModelOption = None,
    rule_set: Annotated[
        RuleSet | None,
        typer.Option(case_sensitive=False, help="For prostatectomies.", show_default="isup"),
    ] = None,
    qc_profile: Annotated[
        QcProfile | None, typer.Option(case_sensitive=False, show_default="default")
    ] = None,
    ignore_qc_verdict: Annotated[
        bool, typer.Option("--ignore-qc-verdict", help="Grade slides that QC would send back.")
    ] = False,
    device: Annotated[str | None, typer.Option(help="auto, cpu or gpu.")] = None,
    threads: Annotated[int | None, typer.Option(min=1, show_default="every core")] = None,
    data: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check, grade and report slides, with no services."""
    from scanroom.config.settings import load_settings
    from scanroom.grading.bundle import load_bundle
    from scanroom.pipeline import Request
    from scanroom.pipeline.batch import Batch

    settings = load_settings(rule_set=rule_set, qc_profile=qc_profile, device=device)
    folder = model_folder(model, data, specimen)
    load_bundle(folder)
    requests = [
        Request(
            path,
            specimen=specimen,
            rule_set=settings.rule_set,
            mpp=mpp,
            fallback_mpp=fallback_mpp,
            model=folder,
            qc_profile=settings.qc_profile,
            device=settings.device,
            threads=threads,
            ignore_qc_verdict=ignore_qc_verdict,
        )
        for path in slides_in(slides)
    ]
    run_batch(Batch(out), requests, _line, as_json)


def _line(outcome: Outcome) -> str:
    result = outcome.result or {}
    name, grade = outcome.summary()["folder"], result["grade"]
    mark = " (synthetic)" if result["slide"]["synthetic"] else ""
    if grade is None:
        return f"{name}{mark}: not graded. {outcome.reason}"
    words = "no tumour found" if grade["needs_review"] else "benign"
    if grade["grade_group"]:
        minor = f", minor {grade['minor_pattern']}" if grade["minor_pattern"] else ""
        words = (
            f"{grade['score']}{minor}, Grade Group {grade['grade_group']}, "
            f"{grade['tumour_percent']:g}% tumour"
        )
    doubts = "".join(f"\n  {reason}" for reason in grade["needs_review"])
    return f"{name}{mark}: {'NEEDS REVIEW, ' if doubts else ''}{words}{doubts}"
