"""What a stored comparison shows. It is worked out from the slides that its reader may see."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, select, true
from sqlalchemy.orm import Session

from scanroom.grading.rules import GleasonScore
from scanroom.store.tables.models import ComparedSlide, Comparison
from scanroom.store.tables.scans import Scan
from scanroom.study.kappa import kappa

MIN_SLIDES_FOR_INTERVAL = 20
_RESAMPLES = 500
_SIDES = ("candidate", "active")

FIGURES = {
    "qwk": "QWK with the sign-offs",
    "same_grade_group": "Same Grade Group",
    "within_one_group": "Within one Grade Group",
    "cancers_called_benign": "Cancers called benign",
    "cancers_missed_silently": "of those, not sent to review",
    "benign_called_cancer": "Benign called cancer",
    "sent_to_review": "Sent to review",
    "not_graded": "Not graded",
}


def recent(session: Session, limit: int = 10) -> Sequence[Comparison]:
    return session.scalars(select(Comparison).order_by(Comparison.id.desc()).limit(limit)).all()


def figures(
    session: Session, comparison: Comparison, visible: ColumnElement[bool] | None = None
) -> dict[str, Any]:
    """Both models are judged on the same slides: those that both could grade."""
    rows = session.execute(
        select(ComparedSlide, Scan.name, Scan.synthetic)
        .join(Scan)
        .where(ComparedSlide.comparison_id == comparison.id, true() if visible is None else visible)
        .order_by(Scan.id)
    ).all()
    slides = [slide for slide, _, _ in rows]
    paired = [slide for slide in slides if slide.candidate and slide.active]
    signed, *called = (_groups(paired, side) for side in ("signed", *_SIDES))
    found: dict[str, Any] = {
        "specimen": str(comparison.specimen),
        "slides": len(paired),
        "cancers": int((signed > 0).sum()),
        "synthetic": sum(synthetic for _, _, synthetic in rows),
        "left_out": comparison.left_out,
    }
    for side, groups in zip(_SIDES, called, strict=True):
        reviews = np.array([getattr(slide, f"{side}_reviews") for slide in paired], bool)
        missed = (signed > 0) & (groups == 0)
        found[side] = {
            "name": getattr(comparison, side),
            "qwk": kappa(signed, groups),
            "same_grade_group": int((groups == signed).sum()),
            "within_one_group": int((abs(groups - signed) <= 1).sum()),
            "cancers_called_benign": int(missed.sum()),
            "cancers_missed_silently": int((missed & ~reviews).sum()),
            "benign_called_cancer": int(((signed == 0) & (groups > 0)).sum()),
            "sent_to_review": int(reviews.sum()),
            "not_graded": sum(getattr(slide, side) is None for slide in slides),
        }
    found["qwk_gain_interval"] = _gain_interval(signed, *called)
    found["conclusion"] = _conclusion(found)
    found["disagreements"] = [
        {"name": name} | {key: getattr(slide, key) for key in ("scan_id", "signed", *_SIDES)}
        for slide, name, _ in rows
        if slide.candidate != slide.active
    ]
    return found


def _groups(slides: Sequence[ComparedSlide], side: str) -> NDArray[np.int64]:
    return np.array([GleasonScore.parse(getattr(s, side)).grade_group for s in slides], np.int64)


def _gain_interval(*groups: NDArray[np.int64]) -> list[float] | None:
    """95% interval of the candidate's QWK less the active model's, by resampling slides."""
    signed, candidate, active = groups
    if len(signed) < MIN_SLIDES_FOR_INTERVAL:
        return None
    gains = []
    for drawn in np.random.default_rng(0).integers(len(signed), size=(_RESAMPLES, len(signed))):
        new, old = (kappa(signed[drawn], called[drawn]) for called in (candidate, active))
        if new is not None and old is not None:
            gains.append(new - old)
    return np.percentile(gains, (2.5, 97.5)).round(3).tolist() if gains else None


def _conclusion(found: dict[str, Any]) -> str:
    candidate, active = (found[side] for side in _SIDES)
    if found["qwk_gain_interval"] is None:
        words = f"Too little to tell: it takes {MIN_SLIDES_FOR_INTERVAL} slides of several grades."
    else:
        low, high = found["qwk_gain_interval"]
        verb = "agrees better than" if low > 0 else "agrees less well than" if high < 0 else None
        words = (
            f"{candidate['name']} {verb or 'is not clearly different from'} {active['name']}: "
            f"the difference in QWK is {low:+.2f} to {high:+.2f} (95% interval)."
        )
    if candidate["cancers_called_benign"] > active["cancers_called_benign"]:
        words += f" {candidate['name']} calls more cancers benign."
    return words
