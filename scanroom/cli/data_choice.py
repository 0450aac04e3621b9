"""The labelled data that `train`, `evaluate` and `compare` are given."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scanroom.cli.common import open_store
from scanroom.config import MPP_RANGE
from scanroom.config.names import printable
from scanroom.errors import ScanroomError

if TYPE_CHECKING:
    from scanroom.training.dataset import Dataset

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


def chosen_dataset(
    sources: Sequence[Path] | None,
    layers: Sequence[str] | None,
    mpp: float | None,
    data: Path | None,
    *,
    suggested: bool,
) -> Dataset:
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


def known_sites(sites: Sequence[str] | None, dataset: Dataset) -> Sequence[str]:
    """A mistyped site would otherwise stay in training, and then be reported as unseen."""
    for site in sites or ():
        if site.casefold() not in dataset.sites:
            known = ", ".join(sorted(dataset.sites - {""})) or "none; add a column site"
            raise ScanroomError(f'No site is called "{site}". The data has: {known}.')
    return sites or ()
