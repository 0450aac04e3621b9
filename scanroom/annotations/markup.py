"""What the two XML formats share."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from xml.etree.ElementTree import Element, indent, tostring

from scanroom.annotations.geometry import join
from scanroom.annotations.region import Region

PART_OF = "ScanroomRegion"
"""Neither format has shapes in several pieces. This attribute of ours ties the pieces together."""
RUN = "\0"
"""Stands for a run of vertices. No label or name holds it."""


def vertices(elements: Iterable[Element]) -> list[tuple[float, float]]:
    return [(number(element, "X"), number(element, "Y")) for element in elements]


def number(element: Element, attribute: str) -> float:
    """Both programs write the decimal comma of the computer's locale, and never group digits."""
    text = element.get(attribute, "")
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise ValueError(f'{attribute}="{text[:40]}" is not a number') from None


def reassemble(pieces: Iterable[tuple[str | None, Region]]) -> list[Region]:
    """Join the pieces that carry one label and one PART_OF value."""
    wholes: dict[object, list[Region]] = {}
    for index, (whole, piece) in enumerate(pieces):
        wholes.setdefault((whole, piece.label) if whole else index, []).append(piece)
    return [
        replace(group[0], geometry=join([piece.geometry for piece in group]))
        for group in wholes.values()
    ]


def document(root: Element, runs: Sequence[Iterable[str]], depth: int) -> bytes:
    """Each RUN in the tree's text gives way to the next of `runs`: tags that lie `depth` deep.

    Vertices are written so, because an element for each would take most of the time.
    """
    indent(root, "\t")
    first, *rest = tostring(root, encoding="utf-8", xml_declaration=True).decode().split(RUN)
    newline = "\n" + "\t" * depth
    pieces = (
        newline + newline.join(tags) + newline[:-1] + after
        for tags, after in zip(runs, rest, strict=True)
    )
    return "".join([first, *pieces, "\n"]).encode()
