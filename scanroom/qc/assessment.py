"""QC of one slide, from its overview down to its tiles."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from scanroom.config import QcProfile
from scanroom.grading.runners import usable_cores
from scanroom.qc import flaws
from scanroom.qc.faults import Action, Fault
from scanroom.qc.modality import Modality, detect_modality
from scanroom.qc.overview import Overview, read_overview
from scanroom.qc.pen import find_pen
from scanroom.qc.pictures import Pictures, worst_tiles
from scanroom.qc.profiles import PROFILES, Profile
from scanroom.qc.result import Frame, QcResult
from scanroom.qc.shapes import Where, bridged, grow
from scanroom.qc.tiles import Heatmap, measure_tiles
from scanroom.qc.tissue import outline, stain_density, stained
from scanroom.qc.verdict import Finding, Verdict, fault_findings, largest_box, place_of, summarise
from scanroom.slides import Mask, Slide

COARSEST_MPP = 2.1
"""Coarser scans show neither focus nor nuclei."""

_WIDEST_STROKE_UM, _BANK_UM = 1500, 120
_NUCLEI_ONLY_FOCUS = 0.85
"""Round nuclei with no fibres between them have less fine detail, however sharp."""
_MAX_THREADS = 8
_NOT_HE = {
    Modality.IHC: "This is immunohistochemistry. Only H&E is graded.",
    Modality.FLUORESCENCE: "This is a fluorescence image. Only H&E is graded.",
    Modality.UNKNOWN: "The stain was not recognised. Only H&E is graded.",
}


def assess(
    slide: Slide,
    profile: QcProfile = QcProfile.DEFAULT,
    progress: Callable[[float], None] = lambda _: None,
) -> QcResult:
    limits = PROFILES[profile]
    overview = read_overview(slide)
    um_per_px = overview.um_per_px
    stain, faults = _survey(overview)
    modality = detect_modality(overview, stain)
    nuclei_only = modality in (Modality.IHC, Modality.FLUORESCENCE)
    tissue = outline(stain, overview, nuclei_only)
    stain &= tissue
    if nuclei_only:
        limits = replace(limits, min_focus=round(limits.min_focus * _NUCLEI_ONLY_FOCUS, 2))
    if not (tissue.any() or overview.dark_field):
        modality = Modality.UNKNOWN

    heatmaps: dict[str, Heatmap] = {}
    if slide.info.mpp <= COARSEST_MPP and tissue.any():
        threads = min(usable_cores(), _MAX_THREADS)
        dirt_on_tissue = faults.get(Fault.DIRT, False) & tissue
        heatmaps = measure_tiles(slide, overview, stain | dirt_on_tissue, threads, progress)
        for fault, where in _failing(heatmaps, overview, tissue, limits).items():
            faults[fault] = where | faults.get(fault, False)
    if modality == Modality.IHC:  # Strong DAB is as dense as either.
        faults = {f: where for f, where in faults.items() if f not in (Fault.FOLD, Fault.DIRT)}
    faults[Fault.DAMAGED] = flaws.paint_boxes(slide.damaged, overview)
    tissue |= _hidden_tissue(tissue, faults, um_per_px)
    faults, unusable = _in_precedence(faults)
    usable = tissue & ~unusable

    stain_od = stain_density(overview, stain)
    # Faint stain comes first, since it also makes tissue look flat and soft.
    findings = _slide_findings(slide, overview, modality, stain_od, tissue, limits)
    findings += fault_findings(faults, tissue, um_per_px, limits)
    tissue_px = np.count_nonzero(tissue)
    figures = {
        "profile": str(profile),
        "tissue_mm2": round(Mask(tissue, um_per_px).area_mm2, 4),
        "usable_percent": round(float(100 * usable.sum() / tissue_px), 1) if tissue_px else None,
        "measures": {name: _median(heatmap) for name, heatmap in heatmaps.items()},
        "stain_od": stain_od,
        "mean_rgb": overview.rgb[stain].mean(axis=0).round(1).tolist() if stain.any() else None,
    }
    tiles = worst_tiles(slide, heatmaps, faults, tissue, um_per_px)
    return QcResult(
        Mask(tissue, um_per_px),
        Mask(usable, um_per_px),
        modality,
        summarise(findings) | figures | {"worst_tiles": [tile.summary() for tile in tiles]},
        _why_never_gradable(slide, modality, tissue),
        Frame(slide.info.mpp, slide.info.bounds_px[:2]),
        Pictures(heatmaps, faults, tiles, limits),
    )


def _survey(overview: Overview) -> tuple[Where, dict[Fault, Where]]:
    """Where the tissue's own stain is, and the flaws that need no closer look."""
    stain = stained(overview)
    if overview.dark_field or not overview.colour.any():
        return stain, {}
    pen = find_pen(overview)
    edges = flaws.find_glass_edges(overview) & ~pen
    if (covers := pen | edges).any():
        # Beside them, what is not pink or purple is their own faint fringe.
        eosin_like = (overview.green > overview.red) & (overview.green > overview.blue)
        stain &= eosin_like | ~grow(covers, 2 * _BANK_UM, overview.um_per_px)
        stain &= ~grow(covers, overview.um_per_px, overview.um_per_px)
    return stain, {
        Fault.PEN: pen,
        Fault.EDGE: edges,
        Fault.DIRT: flaws.find_dirt(overview),
        Fault.FOLD: flaws.find_folds(overview, stain),
        Fault.BLANK: flaws.find_blank_tiles(overview, stain),
    }


def _failing(
    heatmaps: dict[str, Heatmap], overview: Overview, tissue: Where, limits: Profile
) -> dict[Fault, Where]:
    def where(name: str, fails: Callable[[np.ndarray], Where]) -> Where:
        failing = Heatmap(fails(heatmaps[name].values), heatmaps[name].um_per_px)
        return failing.on(overview) & tissue if failing.values.any() else tissue & False

    return {
        Fault.BLANK: where("focus", lambda focus: focus == 0),
        Fault.DIRT: where("artefacts", lambda percent: percent > limits.max_artefact_percent),
        Fault.SATURATED: where(
            "saturation", lambda percent: percent > limits.max_saturated_percent
        ),
        Fault.BLUR: where("focus", lambda focus: focus < limits.min_focus),
        Fault.FLAT: where("contrast", lambda od: od < limits.min_contrast_od)
        | where("uniformity", lambda moment: moment > limits.max_uniformity),
    }


def _hidden_tissue(tissue: Where, faults: dict[Fault, Where], um_per_px: float) -> Where:
    """What a flaw covers is still tissue, so that it is reported as not assessed."""
    nothing = tissue & False
    hidden = faults.get(Fault.BLANK, nothing)
    covers = nothing.copy()
    for fault in (Fault.PEN, Fault.EDGE, Fault.DIRT):
        covers |= faults.get(fault, False)
    if covers.any() and (banks := tissue & grow(covers, _BANK_UM, um_per_px)).any():
        hidden = hidden | (covers & bridged(banks, _WIDEST_STROKE_UM, um_per_px))
    if faults[Fault.DAMAGED].any():
        hidden = hidden | (faults[Fault.DAMAGED] & grow(tissue, 2 * _BANK_UM, um_per_px))
    return hidden


def _in_precedence(faults: dict[Fault, Where]) -> tuple[dict[Fault, Where], Where]:
    """The faults that were found, without overlaps, and all of them together."""
    apart, taken = {}, faults[Fault.DAMAGED] & False
    for fault in Fault:
        if fault in faults and faults[fault].any():
            apart[fault] = faults[fault] & ~taken
            taken |= faults[fault]
    return apart, taken


def _slide_findings(
    slide: Slide,
    overview: Overview,
    modality: Modality,
    stain_od: float | None,
    tissue: Where,
    limits: Profile,
) -> list[Finding]:
    if not tissue.any():
        text = "No tissue was found. Look at the glass: if it has any, rescan."
        return [Finding("no-tissue", text, Action.LOOK, Verdict.REVIEW)]
    findings = []
    if slide.info.mpp > COARSEST_MPP:
        text = (
            f"At {slide.info.mpp:.3g} µm per pixel the focus cannot be judged. Scan at 10× or more."
        )
        findings.append(Finding("coarse", text, Action.RESCAN, Verdict.REVIEW))
    if modality == Modality.HE and stain_od is not None and stain_od < limits.min_stain_od:
        text = f"The staining is faint (optical density {stain_od:.2f}). Restain."
        verdict = Verdict.RESCAN if stain_od < limits.min_stain_od * 0.8 else Verdict.REVIEW
        findings.append(Finding("faint", text, Action.RESTAIN, verdict))
    cut, cut_mm = flaws.find_cut_off(tissue, slide.info.bounds, overview.um_per_px)
    if cut_mm >= 0.2:
        box, serious = largest_box(cut, overview.um_per_px), cut_mm > limits.max_cut_off_mm
        text = (
            f"Tissue meets the edge of the scan along {cut_mm:.1f} mm, "
            f"most at the {place_of(box, tissue, overview.um_per_px)}."
        ) + " Look at the glass, and rescan a larger area if it goes on." * serious
        verdict = Verdict.REVIEW if serious else Verdict.PASS
        findings.append(Finding("cut-off", text, Action.LOOK, verdict, box))
    return findings


def _why_never_gradable(slide: Slide, modality: Modality, tissue: Where) -> str | None:
    """A reason that no override can change."""
    if not tissue.any():
        return "No tissue was found."
    if slide.info.mpp > COARSEST_MPP and modality == Modality.HE:
        return f"The scan is too coarse to grade: {slide.info.mpp:.3g} µm/px. Scan at 10× or more."
    return _NOT_HE.get(modality)


def _median(heatmap: Heatmap) -> float | None:
    measured = heatmap.values[~np.isnan(heatmap.values)]
    return round(float(np.median(measured)), 3) if measured.size else None
