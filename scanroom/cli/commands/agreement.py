"""`scanroom agreement`: the analysis of a reader study, for a table made elsewhere."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import zip_longest
from pathlib import Path
from typing import Annotated

import typer

from scanroom.cli.common import JsonOption, print_json, print_table, progress_bar
from scanroom.study.consensus import Rule
from scanroom.study.design import MAX_RESAMPLES, RESAMPLES
from scanroom.study.grades import Scale

app = typer.Typer()


def _column(help_: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(metavar="COLUMN", help=help_, show_default=False)
    return option


@app.command(rich_help_panel="Studies")
def agreement(
    table: Annotated[
        Path,
        typer.Argument(
            help="CSV or Excel: a case column and a column per reader, or the columns case, "
            "reader and grade, with phase and seconds if you have them."
        ),
    ],
    reference: Annotated[
        list[str] | None, _column("A reference reader, by column or name. Repeat for several.")
    ] = None,
    scale: Annotated[
        Scale, typer.Option(case_sensitive=False, help="The fixed scale for kappa.")
    ] = Scale.GRADE_GROUP,
    rule: Annotated[
        Rule, typer.Option(case_sensitive=False, help="How references form a consensus.")
    ] = Rule.MAJORITY,
    consensus: Annotated[str | None, _column("An adjudicated grade, instead of the rule.")] = None,
    model: Annotated[str | None, _column("The AI's own grade.")] = None,
    ai_phase: Annotated[
        str | None, typer.Option(metavar="PHASE", help="The phase that was read with AI.")
    ] = None,
    case: Annotated[str | None, _column("The column that tells the slides apart.")] = None,
    ignore: Annotated[list[str] | None, _column("A column or reader to leave out.")] = None,
    resamples: Annotated[int, typer.Option(min=100, max=MAX_RESAMPLES)] = RESAMPLES,
    seed: Annotated[int, typer.Option(min=0, help="Of the bootstrap.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Kappa, accuracy and reading times with their intervals, from a table of grades."""
    from scanroom.study import summary
    from scanroom.study.analysis import analyse
    from scanroom.study.roles import doubts, to_readings
    from scanroom.study.tables import Roles, read_grades

    roles = Roles(reference or (), consensus, model, ignore or (), case, ai_phase)
    with progress_bar("Analysing") as progress:
        grades = read_grades(table, scale, roles)
        analysis = analyse(to_readings(grades, scale, roles, rule), resamples, seed, progress)
    notes = grades.notes + doubts(analysis)
    if as_json:
        print_json({**asdict(analysis), "notes": notes})
        return
    print(f"Cases: {analysis.cases}. Readers: {len(analysis.readers)}. Scale: {scale}.")
    for note in notes:
        print(note)
    for each in summary.all_tables(analysis, digits=4 if len(analysis.phases) == 1 else 2):
        print(f"\n{each.title}")
        print_table(each.header, (line for row in each.rows for line in _lines(row)))
        if each.note:
            print(each.note)
    print(f"\n{summary.methods(analysis)}")


def _lines(row: Sequence[str]) -> Iterator[Sequence[str]]:
    """Denominators go under their figures, or three phases would fit no terminal."""
    return zip_longest(*(cell.split("\n") for cell in row), fillvalue="")
