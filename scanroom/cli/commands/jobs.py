"""See the queue, and act on the slides in it."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scanroom.cli.common import DataOption, JsonOption, open_store, print_table
from scanroom.config import State
from scanroom.errors import ScanroomError

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

    from scanroom.store.tables.scans import Scan

app = typer.Typer()

Slides = Annotated[
    list[str] | None,
    typer.Argument(metavar="SLIDE...", help="Ids or file names, as `status` lists them."),
]
States = Annotated[
    list[State] | None,
    typer.Option("--state", case_sensitive=False, help="Every slide in this state."),
]


@app.command(rich_help_panel="Slides")
def status(state: States = None, data: DataOption = None, as_json: JsonOption = False) -> None:
    """List every slide with its state and result."""
    from scanroom.store.status import statuses

    _, database = open_store(data)
    with database.read() as session:
        slides = statuses(session, state or ())
        if as_json:
            _print_json_list(slides)
        else:
            print_table(["Id", "Slide", "State", "Score", "Note"], map(_status_row, slides))


@app.command(rich_help_panel="Slides")
def retry(
    slides: Slides = None,
    state: States = None,
    mpp: Annotated[float | None, typer.Option(help="The pixel size to use, in µm.")] = None,
    data: DataOption = None,
) -> None:
    """Try held or failed slides again."""
    from scanroom.store import actions

    def act(session: "Session", scan: "Scan") -> None:
        if mpp is None:
            actions.retry(session, scan)
        else:
            actions.set_pixel_size(session, scan, mpp)

    _for_each(slides, state, data, act, "retry", "queued")


@app.command(rich_help_panel="Slides")
def cancel(slides: Slides = None, state: States = None, data: DataOption = None) -> None:
    """Stop queued or running slides. They are held until retried."""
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

    def act(session: "Session", scan: "Scan") -> None:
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

    def act(session: "Session", scan: "Scan") -> None:
        models.resolve(session, settings, model, scan.specimen)  # Refuse a wrong name now.
        actions.regrade(session, scan, model)

    _for_each(slides, state, data, act, "regrade", "queued")


def _for_each(
    slides: list[str] | None,
    states: list[State] | None,
    data: Path | None,
    act: Callable[["Session", "Scan"], None],
    action: str,
    outcome: str,
) -> None:
    """One slide's refusal does not stop the rest."""
    from scanroom.store import audit
    from scanroom.store.status import find, in_states

    if not slides and not states:
        raise ScanroomError("No slide was named. Give ids or file names from `scanroom status`.")
    _, database = open_store(data)
    with database.read() as session:
        names = [*(slides or ()), *map(str, in_states(session, states or ()))]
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


def _status_row(slide: dict[str, Any]) -> list[object]:
    result = slide["result"] or {}
    grade = result.get("grade") or {}
    notes = [slide["reason"], *grade.get("needs_review", ())]
    if result and result["slide"].get("synthetic"):
        notes.insert(0, "Synthetic.")
    state = f"{slide['state']} ({slide['stage']})" if slide["stage"] else slide["state"]
    score = f"{grade['score']}, needs review" if grade.get("needs_review") else grade.get("score")
    return [slide["id"], slide["name"], state, score, " ".join(filter(None, notes))]


def _print_json_list(items: Iterable[object]) -> None:
    print("[", end="")
    for index, item in enumerate(items):
        print("," * (index > 0), json.dumps(item), sep="\n", end="")
    print("\n]")
