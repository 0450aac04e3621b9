"""A biopsy's cores: their lengths, the tumour along them, and which are sections of one core."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np
import shapely
import shapely.affinity
from shapely.geometry.base import BaseGeometry

from scanroom.config import Specimen
from scanroom.grading.foci import Focus, box
from scanroom.grading.pieces import Piece, Points, find_pieces, long_axis
from scanroom.grading.regions import GradedRegion, labelled_areas
from scanroom.grading.rules import Scoring, score_areas, shown_percent
from scanroom.slides import Mask

_MAX_PIECES = 400
_MIN_CORE_MM = 1.0
_BREAK_UM = 800
_BREAK_COSINE = 0.5
_TWINS = 0.85
_MAX_UNASSESSED_SHARE = 0.25
_SECTION_OVERLAP = 0.7
_SECTION_LENGTH_RATIO = 0.85


@dataclass(frozen=True)
class Core:
    """One core as it lies on the slide, in one piece or several."""

    number: int
    length_mm: float
    tumour_mm: float
    """Length that holds tumour. Benign stretches between foci are not counted."""
    scoring: Scoring
    outline: shapely.MultiPolygon
    not_assessed_mm2: float
    suspicious: bool
    section_of: int | None = None

    def summary(self) -> dict[str, Any]:
        scored = self.scoring.summary()
        unseen, seen = self.not_assessed_mm2, self.scoring.assessed_mm2
        # Tumour that was found stands, but a core that was hardly seen is not called benign.
        assessed = self.scoring.score.primary or unseen < _MAX_UNASSESSED_SHARE * (seen + unseen)
        return {
            "number": self.number,
            "length_mm": round(self.length_mm, 2),
            "tumour_mm": round(self.tumour_mm, 2),
            "involvement_percent": shown_percent(100 * self.tumour_mm / self.length_mm),
            "score": scored["score"] if assessed else None,
            "grade_group": scored["grade_group"] if assessed else None,
            "pattern_mm2": scored["pattern_mm2"],
            "suspicious": self.suspicious,
            "assessed_mm2": scored["assessed_mm2"],
            "box_um": box(self.outline.bounds),
            "section_of": self.section_of,
        }


@dataclass(frozen=True)
class Cores:
    cores: list[Core] = field(default_factory=list)
    note: str | None = None

    def summary(self) -> dict[str, Any]:
        counted = [core for core in self.cores if core.section_of is None]
        positive = sum(core.scoring.score.grade_group > 0 for core in counted)
        return {
            "cores": [core.summary() for core in self.cores],
            "core_count": len(counted) if counted else None,
            "positive_cores": positive if counted else None,
            "cores_note": self.note,
        }


def measure_cores(
    tissue: Mask, regions: Sequence[GradedRegion], foci: Sequence[Focus] = ()
) -> Cores:
    pieces = find_pieces(tissue, _MAX_PIECES)
    if not pieces:
        return Cores(note="Cores were not measured: the tissue is in too many or too small pieces.")
    groups = _mend(pieces)
    long_enough = [group for group in groups if _length_mm(group) >= _MIN_CORE_MM]
    groups = _in_order(long_enough or [pieces])
    outlines = [shapely.MultiPolygon([piece.outline for piece in group]) for group in groups]

    # Specks belong to no core of their own, but their tumour must count for one.
    held: list[list[GradedRegion]] = [[] for _ in groups]
    inner = shapely.point_on_surface([region.outline for region in regions])
    tree = shapely.STRtree(outlines)
    for region, core in tree.query_nearest(inner, all_matches=False).T:
        held[core].append(regions[region])
    suspected = {int(tree.nearest(shapely.Point(f.point_um))) + 1 for f in foci if f.suspicious}

    cores = [
        Core(
            number,
            _length_mm(group),
            _tumour_mm(group, [r.outline for r in own if r.pattern and not r.suspicious]),
            score_areas(labelled_areas(own), Specimen.BIOPSY),
            outline,
            sum(r.area_mm2 for r in own if r.label is None),
            number in suspected,
        )
        for number, (group, own, outline) in enumerate(zip(groups, held, outlines, strict=True), 1)
    ]
    cores = _mark_sections(cores)
    return Cores(cores, _note(cores))


def _length_mm(pieces: Sequence[Piece]) -> float:
    return sum(piece.centreline.length for piece in pieces) / 1000


def _in_order(groups: list[list[Piece]]) -> list[list[Piece]]:
    """From the top if the cores lie level, and from the left if they stand."""
    bounds = np.array([shapely.total_bounds([p.outline for p in group]) for group in groups])
    width, height = (bounds[:, 2:] - bounds[:, :2]).sum(axis=0)
    left, top = bounds[:, :2].T
    return [groups[i] for i in np.lexsort((left, top) if width > height else (top, left)).tolist()]


def _mend(pieces: Sequence[Piece]) -> list[list[Piece]]:
    """Join pieces that lie tip to tip across a short gap: a core that broke.

    Sections of one core may be mounted tip to tip too. The narrowest gaps are closed first, so by
    the time that two sections meet, each is whole and they can be seen to be alike.
    """
    tips = [piece.tips() for piece in pieces]
    tree = shapely.STRtree([piece.outline for piece in pieces])
    near = tree.query(tree.geometries, "dwithin", distance=_BREAK_UM)
    groups = [[number] for number in range(len(pieces))]

    def shape(group: list[int]) -> BaseGeometry:
        return _upright(shapely.MultiPolygon([pieces[number].outline for number in group]))

    for a, b in near.T[shapely.distance(*tree.geometries[near]).argsort()].tolist():
        apart = a < b and groups[a] is not groups[b]
        facing = apart and any(_facing(*one, *other) for one, other in product(tips[a], tips[b]))
        if facing and _overlap(shape(groups[a]), shape(groups[b])) < _TWINS:
            joined = sorted(groups[a] + groups[b])
            for number in joined:
                groups[number] = joined
    return [[pieces[n] for n in group] for first, group in enumerate(groups) if group[0] == first]


def _facing(tip: Points, direction: Points, other_tip: Points, other_direction: Points) -> bool:
    """Two cores side by side have close tips too, but those point the same way."""
    close = np.hypot(*(other_tip - tip)) <= _BREAK_UM
    return bool(close and -direction @ other_direction >= _BREAK_COSINE)


def _tumour_mm(pieces: Sequence[Piece], tumour: Sequence[shapely.Polygon]) -> float:
    """The length of centreline that has tumour beside it."""
    if not tumour:
        return 0.0
    tree = shapely.STRtree([piece.outline for piece in pieces])
    spans = []
    for region, piece in tree.query_nearest(shapely.point_on_surface(tumour), all_matches=False).T:
        points = shapely.points(tumour[region].exterior.coords)
        along = shapely.line_locate_point(pieces[piece].centreline, points)
        spans.append((piece, along.min(), along.max()))
    covered_um, reached = 0.0, [0.0] * len(pieces)
    for piece, start, end in sorted(spans):
        covered_um += max(end - max(start, reached[piece]), 0)
        reached[piece] = max(reached[piece], end)
    return float(covered_um) / 1000


def _mark_sections(cores: Sequence[Core]) -> list[Core]:
    """Of cores with one outline, the worst stands for the rest."""
    standing: list[tuple[Core, BaseGeometry]] = []
    marked = []
    for core in sorted(cores, key=_worst_first):
        shape = _upright(core.outline)
        for first, first_shape in standing:
            shorter, longer = sorted((core.length_mm, first.length_mm))
            alike = shorter >= _SECTION_LENGTH_RATIO * longer
            if alike and _overlap(shape, first_shape) >= _SECTION_OVERLAP:
                marked.append(replace(core, section_of=first.number))
                break
        else:
            standing.append((core, shape))
            marked.append(core)
    return sorted(marked, key=lambda core: core.number)


def _worst_first(core: Core) -> tuple[float, ...]:
    grade_group = core.scoring.score.grade_group
    return -grade_group, -core.tumour_mm, -core.suspicious, core.not_assessed_mm2, core.number


def _upright(outline: BaseGeometry) -> BaseGeometry:
    """Centred on the origin, with its long axis level."""
    whole = shapely.union_all(shapely.get_parts(outline)).simplify(30)
    centre = shapely.get_coordinates(whole.centroid)
    x, y = long_axis(shapely.get_coordinates(whole))
    return shapely.make_valid(
        shapely.transform(whole, lambda xy: (xy - centre) @ [[x, -y], [y, x]])
    )


def _overlap(one: BaseGeometry, other: BaseGeometry) -> float:
    """Intersection over union, in the best of the ways that a section can be mounted."""
    best = 0.0
    for flip in ((1, 1), (-1, -1), (1, -1), (-1, 1)):
        shared = one.intersection(shapely.affinity.scale(other, *flip, origin=(0, 0))).area
        best = max(best, shared / (one.area + other.area - shared))
        if best >= _TWINS:
            break
    return best


def _note(cores: Sequence[Core]) -> str | None:
    """An outline is evidence and not proof, so more than one piece is always remarked on."""
    counted = sum(core.section_of is None for core in cores)
    if counted < len(cores):
        return (
            f"{len(cores)} pieces were counted as {counted} core{'s' * (counted > 1)}: pieces of "
            "one outline were taken for serial sections. Check against the gross description."
        )
    if counted > 1:
        return (
            f"{counted} pieces were counted as separate cores, as their outlines differ. They may "
            "be fragments or serial sections: check against the gross description."
        )
    return None
