"""From what was found to a verdict that says what to do, and where."""

from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any

import numpy as np

from scanroom.qc.faults import Action, Fault
from scanroom.qc.profiles import Profile
from scanroom.qc.shapes import Pieces, Where
from scanroom.slides import Box

_MIN_REPORTED_PERCENT = 0.5
_PLACES = (
    ("top left", "top", "top right"),
    ("left", "centre", "right"),
    ("bottom left", "bottom", "bottom right"),
)


class Verdict(StrEnum):
    PASS = "pass"
    REVIEW = "review"
    RESCAN = "rescan"
    """Sent back. The findings say whether to rescan, recut or restain."""


@dataclass(frozen=True)
class Finding:
    kind: str
    text: str
    action: Action
    verdict: Verdict
    """What this alone makes of the slide. A finding that passes is a remark."""
    box_um: Box | None = None


def summarise(findings: list[Finding]) -> dict[str, Any]:
    """The verdict is that of the worst finding, which comes first."""
    findings = sorted(findings, key=lambda finding: -list(Verdict).index(finding.verdict))
    serious = [finding for finding in findings if finding.verdict != Verdict.PASS]
    return {
        "verdict": serious[0].verdict if serious else Verdict.PASS,
        "action": serious[0].action if serious else None,
        "reasons": [finding.text for finding in serious],
        "findings": [asdict(finding) for finding in findings],
    }


def fault_findings(
    faults: dict[Fault, Where], tissue: Where, um_per_px: float, profile: Profile
) -> list[Finding]:
    """`faults` do not overlap. The largest carries the verdict on all of them together."""
    total = max(int(np.count_nonzero(tissue)), 1)
    percents = {
        fault: 100 * int(np.count_nonzero(where & tissue)) / total
        for fault, where in faults.items()
    }
    usable_percent = 100 - sum(percents.values())
    verdict = Verdict.PASS if usable_percent >= profile.pass_usable_percent else Verdict.REVIEW
    if usable_percent < profile.review_usable_percent:
        verdict = Verdict.RESCAN
    findings: list[Finding] = []
    for fault, percent in sorted(percents.items(), key=lambda item: -item[1]):
        lost_data = fault in (Fault.DAMAGED, Fault.BLANK) and faults[fault].any()
        if percent < _MIN_REPORTED_PERCENT and not lost_data:
            continue
        own = (
            verdict if not findings or percent > 100 - profile.pass_usable_percent else Verdict.PASS
        )
        if lost_data and own == Verdict.PASS:
            own = Verdict.REVIEW  # Nobody can tell what was there.
        where = faults[fault] if lost_data else faults[fault] & tissue
        box = largest_box(where, um_per_px)
        place = "throughout" if percent > 75 else f"most at the {place_of(box, tissue, um_per_px)}"
        text = f"{fault.title}: {percent:.1f}% of the tissue, {place}."
        remedy = "" if own == Verdict.PASS else f" {fault.remedy}"
        findings.append(Finding(fault.key, text + remedy, fault.action, own, box))
    return findings


def largest_box(where: Where, um_per_px: float) -> Box:
    pieces = Pieces(where, um_per_px)
    return Box(*pieces.box_um[pieces.area_um2.argmax()].round(1).tolist())


def place_of(box: Box, slide: Where, um_per_px: float) -> str:
    centre_um = box.y_um + box.height_um / 2, box.x_um + box.width_um / 2
    row, column = (
        min(2, int(3 * um / um_per_px / size))
        for um, size in zip(centre_um, slide.shape, strict=True)
    )
    return _PLACES[row][column]
