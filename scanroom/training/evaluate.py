"""Measure a model against labels. Every call comes from the functions that grade slides."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from scanroom.errors import ScanroomError
from scanroom.grading.classes import TissueClass
from scanroom.grading.images import ImageCall, classify_image
from scanroom.grading.runners import Model
from scanroom.grading.slide import NotGradable, grade_slide
from scanroom.grading.vote import NO_CLASS, BoxMap
from scanroom.grading.windows import Progress, tumour_probability
from scanroom.study.kappa import GRADE_GROUP_LEVELS, kappa_of_counts
from scanroom.training.dataset import Dataset, LabelledSlide
from scanroom.training.labels import BENIGN, TUMOUR, Label
from scanroom.training.metrics import Call, Figures, Numbers, intervals, ratio, summarise
from scanroom.training.patches import Origin, Patch, PatchImage
from scanroom.training.truth import Codes, code_of, label_of, window_label

Judged = list[tuple[Patch, ImageCall]]
Places = tuple[np.ndarray, ...]

_STEPS_PER_BOX = 8


def evaluate(dataset: Dataset, model: Model, progress: Progress = lambda _: None) -> dict[str, Any]:
    """At the top stand the figures of the finest level that has labels, which "level" names."""
    if not (dataset.patches or dataset.slides):
        raise ScanroomError("No patch or slide is left to evaluate. Check --site and --split.")
    share = len(dataset.patches) / (len(dataset.patches) + 100 * len(dataset.slides))
    readers = [file.read for file in dataset.patches]
    judged = classify_all(readers, model, lambda done: progress(share * done))
    outcomes = []
    for done, slide in enumerate(dataset.slides, 1):
        outcomes.append(_grade(slide, model))
        progress(share + (1 - share) * done / len(dataset.slides))

    levels = {"patches": summarise_patches(judged, model)} if judged else {}
    if annotations := [call for outcome in outcomes for call in outcome.annotations]:
        levels["annotations"] = summarise(annotations)
        levels["area"] = summarise([call for outcome in outcomes for call in outcome.boxes])
    if scored := [outcome for outcome in outcomes if outcome.slide.score]:
        levels["slides"] = _summarise_slides(scored)
    if not levels:
        raise ScanroomError("No graded tissue has a label. Check that the annotations are on it.")
    level = next(iter(levels))
    return {
        "model": model.provenance(),
        "level": level,
        **dict.fromkeys(("qwk", "macro_f1", "cancer_auc")),
        **levels.pop(level),
        "other_levels": levels,
        "not_graded": [
            {"slide": each.slide.path.name, "reason": each.reason}
            for each in outcomes
            if each.reason
        ],
    }


def classify_all(
    readers: Sequence[Callable[[], PatchImage]], model: Model, progress: Progress = lambda _: None
) -> Judged:
    def classify(read: Callable[[], PatchImage]) -> tuple[Patch, ImageCall]:
        image = read()
        return image.patch, classify_image(image.rgb, image.mpp, model)

    judged: Judged = []
    pool = ThreadPoolExecutor(model.workers)
    try:
        for pair in pool.map(classify, readers):
            judged.append(pair)
            progress(len(judged) / len(readers))
    finally:
        pool.shutdown(cancel_futures=True)
    return judged


def calls_of(judged: Judged) -> list[Call]:
    return [
        Call(patch.label, seen.label, float(tumour_probability(seen.probabilities)), patch.origin)
        for patch, seen in judged
    ]


def summarise_patches(judged: Judged, model: Model) -> dict[str, Any]:
    familiarity = model.spec.familiarity
    strange = [seen.novelty > familiarity.threshold for _, seen in judged if familiarity]
    return summarise(calls_of(judged)) | {
        "by_slide": _slides_of_patches(judged, model),
        "unfamiliar_share": ratio(sum(strange), len(strange)),
    }


def _slides_of_patches(judged: Judged, model: Model) -> dict[str, int]:
    """A slide is called cancer if any one of its patches clears its pattern's confidence floor."""
    slides: dict[str, Judged] = defaultdict(list)
    for patch, seen in judged:
        slides[patch.origin.slide].append((patch, seen))
    slides.pop("", None)
    counts = dict.fromkeys(("benign", "benign_called_cancer", "cancer", "cancer_called_cancer"), 0)
    for pairs in slides.values():
        kind = "benign" if all(patch.label <= BENIGN for patch, _ in pairs) else "cancer"
        counts[kind] += 1
        counts[f"{kind}_called_cancer"] += any(
            seen.probabilities[seen.label] >= model.spec.floors.of(seen.label).confidence
            for _, seen in pairs
            if seen.label in TUMOUR
        )
    return counts


@dataclass
class _Outcome:
    slide: LabelledSlide
    reason: str = ""
    """Why the slide was not graded."""
    grade_group: int | None = None
    needs_review: bool = False
    boxes: list[Call] = field(default_factory=list)
    annotations: list[Call] = field(default_factory=list)


def _grade(labelled: LabelledSlide, model: Model) -> _Outcome:
    from scanroom.qc import assess

    with labelled.open() as slide:
        quality = assess(slide)
        if quality.why_not_gradable:
            return _Outcome(labelled, quality.why_not_gradable)
        try:
            grade = grade_slide(slide, quality.tissue, quality.usable, model, labelled.specimen)
        except NotGradable as refusal:
            return _Outcome(labelled, str(refusal))
    outcome = _Outcome(labelled, "", grade.scoring.score.grade_group, bool(grade.needs_review))
    if labelled.truth:
        boxes = grade.boxes
        truth = _box_codes(labelled.truth.codes(slide.info, boxes.box_um / _STEPS_PER_BOX), boxes)
        for label, places in _annotations(truth):
            calls = _calls(boxes, places, label_of(label), labelled.origin)
            outcome.boxes += calls
            outcome.annotations.append(_as_one(calls))
    return outcome


def _calls(boxes: BoxMap, places: Places, label: Label, origin: Origin) -> list[Call]:
    """Boxes that were called alike go together, since a prostatectomy has tens of thousands."""
    pairs = np.column_stack([boxes.labels[places], boxes.tumour[places].round(2)])
    distinct, which = np.unique(pairs, axis=0, return_inverse=True)
    areas_mm2 = np.bincount(which, boxes.tissue_mm2[places])
    return [
        Call(label, TissueClass(int(called)), tumour, origin, mm2)
        for (called, tumour), mm2 in zip(distinct.tolist(), areas_mm2.tolist(), strict=True)
    ]


def _box_codes(codes: Codes, boxes: BoxMap) -> Codes:
    truth, side = np.zeros(boxes.labels.shape, np.uint8), _STEPS_PER_BOX
    for row, column in np.argwhere(boxes.labels != NO_CLASS):
        if label := window_label(codes[row * side :, column * side :][:side, :side]):
            truth[row, column] = code_of(label)
    return truth


def _annotations(truth: Codes) -> Iterator[tuple[int, Places]]:
    """Each connected piece of one label, as its code and its boxes."""
    from scipy.ndimage import value_indices

    for code in np.unique(truth[truth > 0]):
        pieces = cv2.connectedComponents((truth == code).astype(np.uint8))[1]
        for places in value_indices(pieces, ignore_value=0).values():
            yield int(code), places


def _as_one(calls: Sequence[Call]) -> Call:
    """An annotation takes tumour or benign by area, and then that side's most extensive class."""
    areas = np.bincount([c.called for c in calls], [c.weight for c in calls], len(TissueClass))
    side = max((TUMOUR, BENIGN), key=lambda classes: sum(areas[each] for each in classes))
    tumour = np.average([c.tumour_probability for c in calls], weights=[c.weight for c in calls])
    called = max(sorted(side), key=lambda each: areas[each])
    return Call(calls[0].label, called, float(tumour), calls[0].origin)


def _summarise_slides(outcomes: Sequence[_Outcome]) -> dict[str, Any]:
    sites = sorted({outcome.slide.origin.site for outcome in outcomes} - {""})
    return _grade_groups(outcomes) | {
        "sites": {
            s: _grade_groups([o for o in outcomes if o.slide.origin.site == s]) for s in sites
        },
        "grades": [
            {
                "slide": each.slide.path.name,
                "reference": each.slide.score and each.slide.score.grade_group,
                "model": each.grade_group,
                "needs_review": each.needs_review,
            }
            for each in outcomes
        ],
    }


def _grade_groups(outcomes: Sequence[_Outcome]) -> dict[str, Any]:
    """Slides that were not graded are counted apart, and never as benign."""
    graded = [(o, o.slide.score.grade_group) for o in outcomes if o.slide.score and not o.reason]
    levels = GRADE_GROUP_LEVELS
    cells = np.array([truth * levels + (o.grade_group or 0) for o, truth in graded], int)
    reviewed = np.array([o.needs_review for o, _ in graded], float)
    near = np.abs(np.subtract.outer(range(levels), range(levels))) <= 1

    def confusion(draws: Numbers) -> Numbers:
        return np.bincount(cells, draws, levels**2).reshape(levels, levels).astype(float)

    def figures(draws: Numbers) -> Figures:
        counts = confusion(draws)
        return {
            "qwk": kappa_of_counts(counts) if counts.any() else None,
            "within_one_grade_group": ratio(counts[near].sum(), counts.sum()),
            "cancer_sensitivity": ratio(counts[1:, 1:].sum(), counts[1:].sum()),
            "cancer_specificity": ratio(counts[0, 0], counts[0].sum()),
            "review_share": ratio(reviewed @ draws, draws.sum()),
        }

    once = np.ones(len(graded))
    patients = [o.slide.origin.patient or o.slide.origin.slide for o, _ in graded]
    return {
        "count": len(graded),
        **figures(once),
        "intervals": intervals(figures, patients),
        "confusion": {
            "labels": ["benign", *(f"GG{group}" for group in range(1, levels))],
            "counts": confusion(once).tolist(),
        },
    }
