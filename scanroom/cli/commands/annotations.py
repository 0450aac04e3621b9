"""`scanroom annotations`: annotation files."""

import io
from collections import Counter
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from scanroom.cli.common import JsonOption, print_json, print_table
from scanroom.errors import ScanroomError

app = typer.Typer()
annotations = typer.Typer(help="Work with annotation files.", no_args_is_help=True)
app.add_typer(annotations, name="annotations", rich_help_panel="Slides")


class Target(StrEnum):
    QUPATH = "qupath"
    ASAP = "asap"
    IMAGESCOPE = "imagescope"


@annotations.command()
def convert(
    source: Annotated[Path, typer.Argument(metavar="IN", help="A .geojson, .json or .xml file.")],
    out: Annotated[
        Path,
        typer.Argument(
            metavar="OUT",
            help=".geojson for QuPath, .xml for ASAP, .imagescope.xml, or .png for a label mask.",
        ),
    ],
    to: Annotated[
        Target | None,
        typer.Option(case_sensitive=False, help="The format, whatever OUT's extension says."),
    ] = None,
    slide: Annotated[
        Path | None,
        typer.Option(help="The slide: gives a mask its size, and QuPath its origin on MRXS."),
    ] = None,
    downsample: Annotated[
        float | None,
        typer.Option(min=1, help="Level-0 pixels per mask pixel.", show_default="fits 8192 px"),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Convert between QuPath GeoJSON, ASAP XML and ImageScope XML, or make a label mask."""
    from scanroom.annotations import Format, read_annotations, write_annotations, write_mask
    from scanroom.annotations.masks import extent_px

    is_mask = to is None and out.suffix.lower() == ".png"
    file_format = None if is_mask else Format(to) if to else Format.of(out)
    if out.exists() and any(
        path and path.exists() and out.samefile(path) for path in (source, slide)
    ):
        raise ScanroomError(f"{out}: it is one of the inputs. Give the output another name.")
    frame = None
    if slide:
        from scanroom.annotations.frame import read_frame

        frame = read_frame(slide)
    origin = frame.qupath_origin_px if frame else (0, 0)
    regions = read_annotations(source, qupath_origin_px=origin)
    out.parent.mkdir(parents=True, exist_ok=True)
    mask = None
    if is_mask:
        size_px = frame.size_px if frame else extent_px(regions)
        image = io.BytesIO()
        mask = write_mask(image, regions, str(out), size_px=size_px, downsample=downsample)
        out.write_bytes(image.getvalue())
    else:
        mpp = frame.mpp if frame else None
        write_annotations(out, regions, file_format, mpp=mpp, qupath_origin_px=origin)

    counts = Counter(region.label for region in regions)
    areas = dict.fromkeys(counts, 0.0)
    for region in regions:
        areas[region.label] += region.geometry.area
    if as_json:
        labels = {key: {"regions": counts[key], "area_px2": round(areas[key], 2)} for key in counts}
        print_json({"format": file_format or "mask", "labels": labels, "mask": mask and vars(mask)})
        return
    codes = mask.labels if mask else {}
    print_table(
        ["Label", "Regions", "Area (px²)", "Mask value" if mask else ""],
        [(key, counts[key], f"{areas[key]:,.0f}", codes.get(key)) for key in counts],
    )
    print(f"Wrote {out} ({f'mask, downsample {mask.downsample:g}' if mask else file_format}).")
