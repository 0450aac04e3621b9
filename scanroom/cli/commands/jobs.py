"""See the queue, and act on the slides in it."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scanroom.cli.common import DataOption, JsonOption, open_store, print_table
from scanroom.cli.slide_choice import MppOption
from scanroom.config import State
from scanroom.errors import ScanroomError

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

    from scanroom.store.status import Status
    from scanroom.store.tables.scans import Scan

app = typer.Typer()

_NEWEST = 500

Slides = Annotated[
    list[str] | None,
    typer.Argument(metavar="SLIDE...", help="Ids or names from `status`, or the files."),
]
States = Annotated[
    list[State] | None,
    typer.Option("--state", case_sensitive=False, help="Every slide in this state."),
]


@app.command(rich_help_panel="Slides")
def status(state: States = None, data: DataOption = None, as_json: JsonOption = False) -> None:
    """List the newest 500 slides with their states and results; with --json, every slide."""
    (_print_statuses_as_json if as_json else _print_statuses)(data, state or [])


@app.command(rich_help_panel="Slides")
def retry(
    slides: Slides = None, state: States = None, mpp: MppOption = None, data: DataOption = None
) -> None:
    """Try held or failed slides again."""
    from scanroom.store import actions

    def act(session: Session, scan: Scan) -> None:
        if mpp is None:
            actions.retry(session, scan)
        else:
            actions.set_pixel_size(session, scan, mpp)

    _for_each(slides, state, data, act, "retry", "queued")


@app.command(rich_help_panel="Slides")
def cancel(slides: Slides = None, state: States = None, data: DataOption = None) -> None:
    """Stop queued or running slides. They are held until retried, or keep an earlier result."""
    from scanroom.store import actions

    _for_each(slides, state, data, actions.cancel, "cancel", "cancelled")


@app.command(rich_help_panel="Slides")
def urgent(
    slides: Slides = None,
    off: Annotated[bool, typer.Option("--off", help="Take the mark away.")] = False,
    data: DataOption = None,
) -> None:
    """Move slides to the front of the queue."""
    from scanroom.store import actions

    def act(session: Session, scan: Scan) -> None:
        actions.set_urgent(session, scan, not off)

    _for_each(slides, None, data, act, "urgent", "no longer urgent" if off else "urgent")


@app.command(rich_help_panel="Slides")
def regrade(
    slides: Slides = None,
    state: States = None,
    model: Annotated[
        str | None,
        typer.Option(help="A model's name in the registry.", show_default="the active one"),
    ] = None,
    data: DataOption = None,
) -> None:
    """Run slides again. Their earlier results are kept."""
    from scanroom.config.settings import load_settings
    from scanroom.store import actions, models

    settings = load_settings(data=data)

    def act(session: Session, scan: Scan) -> None:
        models.resolve(session, settings, model, scan.specimen)  # Refuse a wrong name now.
        actions.regrade(session, scan, model)

    _for_each(slides, state, data, act, "regrade", "queued")


def _for_each(
    slides: list[str] | None,
    states: list[State] | None,
    data: Path | None,
    act: Callable[[Session, Scan], None],
    action: str,
    outcome: str,
) -> None:
    """One slide's refusal does not stop the rest."""
    from scanroom.store import audit
    from scanroom.store.actions import find, in_states

    if not slides and not states:
        raise ScanroomError("No slide was named. Give ids or file names from `scanroom status`.")
    _, database = open_store(data)
    with database.read() as session:
        names = [*(slides or ()), *map(str, in_states(session, states or ()))]
    if not names:
        typer.echo("No slide is in that state.")
    refused = False
    for name in names:
        try:
            with database.write() as session:
                scan = find(session, name)
                act(session, scan)
                audit.record(session, f"slide.{action}", scan.id)
            typer.echo(f"{scan.name}: {outcome}")
        except ScanroomError as error:
            typer.echo(f"scanroom: {error}", err=True)
            refused = True
    raise typer.Exit(refused)


def _print_statuses(data: Path | None, states: list[State]) -> None:
    from scanroom.store.status import counts, statuses

    with open_store(data)[1].engine.connect() as connection:
        rows = [_status_row(slide) for slide in statuses(connection, states, _NEWEST)]
        by_state = counts(connection, states)
    if not rows:
        print("No slide is in that state." if states else "No slide has arrived yet.")
        return
    print_table(["Id", "Slide", "State", "Score", "Note"], rows)
    print(f"\n{', '.join(f'{count:,} {state}' for state, count in by_state.items())}.")
    if sum(by_state.values()) > _NEWEST:
        print(f"These are the newest {_NEWEST}. Narrow them with --state, or get all with --json.")


def _print_statuses_as_json(data: Path | None, states: list[State]) -> None:
    from scanroom.store.status import statuses

    with open_store(data)[1].engine.connect() as connection:
        sys.stdout.write("[")
        for index, slide in enumerate(statuses(connection, states)):
            sys.stdout.write(f"{',' * (index > 0)}\n{slide.to_json()}")
        sys.stdout.write("\n]\n")


def _status_row(slide: Status) -> list[object]:
    result = slide.result or {}
    grade = result.get("grade") or {}
    score, doubts = grade.get("score"), grade.get("needs_review", ())
    if doubts:
        score = f"{score if grade['grade_group'] else 'no tumour found'}, needs review"
    reason = (slide.reason or "").removeprefix(f"{slide.name}: ")
    notes = [
        "Synthetic." if result and result["slide"].get("synthetic") else "",
        reason[:1].upper() + reason[1:],
        *doubts,
        f"Also in {', '.join(slide.also_named)}." if slide.also_named else "",
    ]
    state = f"{slide.state} ({slide.stage})" if slide.stage else slide.state
    return [slide.id, slide.name, state, score, " ".join(filter(None, notes))]
