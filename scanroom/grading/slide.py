"""Grade one slide."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scanroom.config import RuleSet, Specimen
from scanroom.errors import ScanroomError
from scanroom.grading import review
from scanroom.grading.classes import TUMOUR_CLASSES
from scanroom.grading.cores import Cores, measure_cores
from scanroom.grading.floors import above_floor
from scanroom.grading.foci import Focus, most_suspicious_first, outvoted_foci, region_foci
from scanroom.grading.grid import coverage, grid_shape
from scanroom.grading.reading import Likeness, slide_reader
from scanroom.grading.regions import (
    ClassMap,
    GradedRegion,
    class_map,
    labelled_areas,
    trace_regions,
)
from scanroom.grading.rules import FINDINGS, Scoring, score_areas
from scanroom.grading.runners import Model
from scanroom.grading.spec import ModelSpec
from scanroom.grading.vote import BoxMap, vote_boxes
from scanroom.grading.windows import BLOCK_PX, Progress, Windows, classify_windows
from scanroom.slides import Box, Mask, Slide

MAX_LISTED_FOCI = 30

_COARSEST_SCALE = 2.2


class NotGradable(ScanroomError):
    """There is nothing on this slide that this model could grade. The message says why."""


@dataclass(frozen=True)
class SlideGrade:
    scoring: Scoring
    needs_review: list[str]
    regions: list[GradedRegion]
    foci: list[Focus]
    cores: Cores
    boxes: BoxMap
    classes: ClassMap
    not_assessed_mm2: float
    specimen: Specimen
    rule_set: RuleSet
    spec: ModelSpec
    mpp: float
    migration: Likeness | None = None

    def summary(self) -> dict[str, Any]:
        """The "grade" object of result.json."""
        unfamiliar = review.unfamiliar_share(self.boxes, self.spec)
        return {
            **self.scoring.summary(),
            "not_assessed_mm2": round(self.not_assessed_mm2, 6),
            "confidence": round(review.confidence(self.boxes, self.scoring), 3),
            "unfamiliar_percent": None if unfamiliar is None else round(100 * unfamiliar, 1),
            "needs_review": self.needs_review,
            "migration": self.migration,
            "specimen": str(self.specimen),
            "rule_set": str(self.rule_set),
            "floors": {str(c.pattern): self.spec.floors.of(c).model_dump() for c in TUMOUR_CLASSES},
            "focus_count": len(self.foci),
            "foci": [focus.summary(self.mpp) for focus in self.foci[:MAX_LISTED_FOCI]],
            **self.cores.summary(),
            "findings": dict.fromkeys(FINDINGS, "not assessed"),
        }


def grade_slide(
    slide: Slide,
    tissue: Mask,
    usable: Mask,
    model: Model,
    specimen: Specimen = Specimen.BIOPSY,
    rule_set: RuleSet = RuleSet.ISUP,
    progress: Progress = lambda _: None,
    block_px: int = BLOCK_PX,
) -> SlideGrade:
    """Classify the usable tissue and score it. The rest of the tissue is "not assessed"."""
    spec, mpp = model.spec, slide.info.mpp
    if mpp > _COARSEST_SCALE * spec.um_per_px:
        raise NotGradable(
            f"The scan is too coarse: {mpp:.3g} µm/px, and the model needs about "
            f"{spec.um_per_px:.3g}. Scan it at 10× or more."
        )
    cell_tissue = cells_of(usable, spec)
    read, likeness = slide_reader(slide, cell_tissue, spec)
    windows = classify_windows(read, cell_tissue, model, progress, block_px)
    assessed = _without(usable, slide.damaged)
    graded = _judge(windows, tissue, assessed, spec, specimen, rule_set, mpp)
    return replace(graded, migration=likeness)


def cells_of(mask: Mask, spec: ModelSpec) -> NDArray[np.uint8]:
    """How much of each of the model's cells the mask fills, over a whole number of boxes."""
    rows, columns = (n * spec.box_cells for n in grid_shape(mask, spec.box_cells * spec.cell_um))
    return coverage(mask, spec.cell_um, (rows, columns))


def _judge(
    windows: Windows,
    tissue: Mask,
    assessed: Mask,
    spec: ModelSpec,
    specimen: Specimen,
    rule_set: RuleSet,
    mpp: float,
) -> SlideGrade:
    """Everything after the network: the vote, the floors, the score and the doubts about it."""
    boxes = vote_boxes(windows, spec)
    classes = class_map(boxes, tissue, assessed)
    regions = trace_regions(classes, boxes, above_floor(boxes, spec.floors))
    scoring = score_areas(labelled_areas(regions), specimen, rule_set)
    if scoring.assessed_mm2 == 0:
        raise NotGradable("None of the tissue is usable. Clean the slide and scan it again.")
    foci = region_foci(regions)
    if not scoring.score.primary:
        foci += outvoted_foci(windows, spec, foci)
    not_assessed_mm2 = sum(region.area_mm2 for region in regions if region.label is None)
    return SlideGrade(
        scoring=scoring,
        needs_review=[
            *review.about_the_model(spec, boxes, specimen, mpp),
            *review.about_the_score(spec, boxes, scoring, foci, not_assessed_mm2),
        ],
        regions=regions,
        foci=most_suspicious_first(foci),
        cores=measure_cores(tissue, regions, foci) if specimen == Specimen.BIOPSY else Cores(),
        boxes=boxes,
        classes=classes,
        not_assessed_mm2=not_assessed_mm2,
        specimen=specimen,
        rule_set=rule_set,
        spec=spec,
        mpp=mpp,
    )


def _without(usable: Mask, damaged: Iterable[Box]) -> Mask:
    """A tile that would not decode was read as glass, which a model calls benign."""
    pixels = usable.pixels.copy()
    for box in damaged:
        x, y, width, height = (um / usable.um_per_px for um in box)
        pixels[int(y) : int(np.ceil(y + height)), int(x) : int(np.ceil(x + width))] = False
    return Mask(pixels, usable.um_per_px)
