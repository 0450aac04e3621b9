"""`scanroom models`: the registry."""

import shlex
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

from scanroom.cli.common import (
    DataOption,
    JsonOption,
    open_store,
    print_json,
    print_table,
    progress_bar,
    writing,
)
from scanroom.config import Specimen
from scanroom.config.names import printable

app = typer.Typer()
models = typer.Typer(help="List, import, compare, promote and fine-tune.", no_args_is_help=True)
app.add_typer(models, name="models", rich_help_panel="Models")

Name = Annotated[str, typer.Argument(metavar="MODEL", help="A name from `scanroom models list`.")]
SpecimenOption = Annotated[Specimen, typer.Option(case_sensitive=False)]
_CLASSIFIER = "For a bare .onnx or .keras classifier"


@models.command("list")
def list_models(data: DataOption = None, as_json: JsonOption = False) -> None:
    """Show every model, and which specimen types it serves."""
    from scanroom.store.models import jobs, registry

    settings, database = open_store(data)
    with closing(database), database.read() as session:
        entries, work = registry.describe_all(session, settings), jobs.recent(session)
    if as_json:
        print_json(entries)
        return
    print_table(
        ("Model", "Active for", "Licence", "Origin"),
        (
            (e["name"], ", ".join(e["active_for"]), e.get("licence"), e["fault"] or e["origin"])
            for e in entries
        ),
    )
    if unfinished := [job for job in work if job.state != "done"]:
        print()
        print_table(
            ("Job", "Model", "State", "Reason"),
            ((f"{j.id} {j.stage}", j.params["name"], j.state, j.reason) for j in unfinished),
        )


@models.command("import")
def import_model(
    source: Annotated[Path, typer.Argument(help="A model folder, its zip, .onnx or .keras.")],
    name: Annotated[str | None, typer.Option(show_default="the model's own")] = None,
    um_per_px: Annotated[
        float | None, typer.Option(help="The scale it was trained at.", rich_help_panel=_CLASSIFIER)
    ] = None,
    window_px: Annotated[
        int, typer.Option(help="The side of its input.", rich_help_panel=_CLASSIFIER)
    ] = 224,
    classes: Annotated[
        str,
        typer.Option(help="Its outputs in order: benign,G3,G4,G5.", rich_help_panel=_CLASSIFIER),
    ] = "",
    scaling: Annotated[
        str | None,
        typer.Option(
            help="Of its input: 0-255, 0-1, signed, imagenet.", rich_help_panel=_CLASSIFIER
        ),
    ] = None,
    licence: Annotated[str, typer.Option(rich_help_panel=_CLASSIFIER)] = "not stated",
    data: DataOption = None,
) -> None:
    """Check a model and add it. It serves nothing until it is promoted."""
    from scanroom.grading.foreign import Description
    from scanroom.store import audit
    from scanroom.store.models import importing

    settings, database = open_store(data, create=True)
    about = Description(name, um_per_px, window_px, classes, scaling, licence)
    with closing(database):
        with database.read() as session:
            bundle = importing.shelve(session, settings, source, about)
        with database.write() as session:
            origin = printable(f"Imported from {source.resolve().name}")
            importing.register(session, bundle, origin, audit.COMMAND_LINE)
            audit.record(session, "model.import", detail=bundle.spec.name)
    name = bundle.spec.name
    print(f"Imported {name}. Next: `scanroom models compare {shlex.quote(name)}`, then `promote`.")


@models.command()
def compare(
    name: Name,
    specimen: SpecimenOption = Specimen.BIOPSY,
    limit: Annotated[int, typer.Option(min=1, help="The newest so many slides.")] = 200,
    data: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run a model and the active one on signed-off slides. No result changes."""
    from scanroom.store.models import comparison, figures

    settings, database = open_store(data)
    with closing(database):
        with database.read() as session, progress_bar("Grading") as progress:
            trial = comparison.compare(session, settings, name, specimen, limit, progress)
        with database.write() as session:
            found = figures.figures(session, comparison.store(session, trial))
    if as_json:
        print_json(found)
        return
    synthetic = f", {found['synthetic']} synthetic" if found["synthetic"] else ""
    print(f"{found['slides']} signed-off slides, {found['cancers']} with cancer{synthetic}")
    sides = found["candidate"], found["active"]
    print_table(
        ("", sides[0]["name"], f"{sides[1]['name']} (active)"),
        (
            (title, *(_figure(side[key]) for side in sides))
            for key, title in figures.FIGURES.items()
        ),
    )
    for reason, count in found["left_out"].items():
        print(f"Left out: {count}, as {reason}.")
    print(found["conclusion"])


@models.command()
def promote(
    name: Name, specimen: SpecimenOption = Specimen.BIOPSY, data: DataOption = None
) -> None:
    """Grade new slides of one specimen type with this model."""
    from scanroom.store import audit
    from scanroom.store.models import registry

    with writing(data) as (settings, session):
        registry.promote(session, settings, name, specimen, audit.COMMAND_LINE)
        audit.record(session, "model.promote", detail=f"{name}, {specimen}")
    print(f"{name} now grades each new {specimen}. Undo this with `scanroom models rollback`.")


@models.command()
def rollback(specimen: SpecimenOption = Specimen.BIOPSY, data: DataOption = None) -> None:
    """Undo the last promotion."""
    from scanroom.store import audit
    from scanroom.store.models import registry

    with writing(data) as (_, session):
        name = registry.name_of(registry.roll_back(session, specimen))
        audit.record(session, "model.roll_back", detail=f"to {name}, {specimen}")
    print(f"{name} grades each new {specimen} again.")


@models.command("fine-tune")
def fine_tune(
    name: Annotated[str, typer.Argument(help="What to call the new model.")],
    layer: Annotated[
        list[str], typer.Option(help="A user name, or consensus. Several give what all agree on.")
    ],
    base: Annotated[str, typer.Option(help="The model to start from.")] = "starter",
    unchecked: Annotated[
        bool, typer.Option("--unchecked", help="Also learn the model's regions left untouched.")
    ] = False,
    steps: Annotated[int | None, typer.Option(min=1)] = None,
    data: DataOption = None,
) -> None:
    """Queue a job that adapts a model to the lab's own annotations."""
    from scanroom.store import audit
    from scanroom.store.models import jobs

    with writing(data) as (settings, session):
        job, left_out = jobs.submit_fine_tuning(
            session,
            settings,
            name,
            base,
            layer,
            audit.COMMAND_LINE,
            unchecked=unchecked,
            steps=steps,
        )
        audit.record(session, "model.fine_tune", detail=f"{name}, from {base}")
    for scan, why in left_out.items():
        print(f"Left out: {scan.name}, as {why}.")
    print(f"Queued as job {job.id}. A worker will run it; follow it with `scanroom models list`.")


@models.command()
def cancel(
    job: Annotated[int, typer.Argument(max=2**31 - 1, min=1)], data: DataOption = None
) -> None:
    """Stop a queued or running model job."""
    from scanroom.store import audit
    from scanroom.store.models import jobs

    with writing(data) as (settings, session):
        jobs.cancel(session, settings, job)
        audit.record(session, "model.cancel", detail=f"job {job}")
    print(f"Cancelled job {job}.")


def _figure(value: Any) -> object:
    return "undefined" if value is None else f"{value:.2f}" if isinstance(value, float) else value
