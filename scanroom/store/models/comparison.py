"""Run a candidate and the active model on signed-off slides."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from scanroom.config import Specimen
from scanroom.config.settings import Settings
from scanroom.errors import ScanroomError, SlideHeld, SlideUnreadable
from scanroom.grading.bundle import Bundle
from scanroom.store.artifacts import result_folder
from scanroom.store.models import registry
from scanroom.store.tables.models import ComparedSlide, Comparison, RegisteredModel
from scanroom.store.tables.scans import Scan
from scanroom.store.tables.sign_offs import SignOff

DEFAULT_LIMIT = 200


@dataclass(frozen=True)
class Trial:
    """A comparison's outcome, before it is stored."""

    comparison: Comparison
    slides: list[ComparedSlide]


def eligible(
    session: Session, name: str, specimen: Specimen, limit: int = DEFAULT_LIMIT
) -> tuple[list[tuple[Scan, SignOff]], Counter[str]]:
    """The newest signed-off slides that are fair to both models, and how many others were not."""
    candidate, active = registry.named(session, name), registry.active(session, specimen)
    if candidate == active:
        raise ScanroomError(f"{name} is the active {specimen} model. Choose another to compare.")
    signed = (
        select(Scan, SignOff, _learned_from([candidate, active]))
        .join(SignOff, SignOff.scan_id == Scan.id)
        .where(SignOff.current, SignOff.grade_group.is_not(None), Scan.specimen == specimen)
        .order_by(SignOff.id.desc())
    )
    chosen, left_out = [], Counter[str]()
    with session.execute(signed.execution_options(yield_per=limit)) as rows:
        for scan, sign_off, learned in rows:
            if learned:
                left_out["a model was fine-tuned on its case"] += 1
            elif scan.path is None:
                left_out["its file is gone"] += 1
            else:
                chosen.append((scan, sign_off))
            if len(chosen) == limit:
                break
    if not chosen:
        raise ScanroomError(
            f"There is no signed-off {specimen} slide to compare on. Sign off some that neither "
            "model was fine-tuned on, and keep their files in place."
        )
    return chosen, left_out


def compare(
    session: Session,
    settings: Settings,
    name: str,
    specimen: Specimen,
    limit: int = DEFAULT_LIMIT,
    progress: Callable[[float], None] = lambda _: None,
) -> Trial:
    """Only reads, so no slide's result changes."""
    chosen, left_out = eligible(session, name, specimen, limit)
    models = registry.named(session, name), registry.active(session, specimen)
    bundles = [registry.bundle_of(settings, model) for model in models]
    slides = []
    for done, (scan, sign_off) in enumerate(chosen):

        def report(_: float, done: int = done) -> None:
            progress(done / len(chosen))

        try:
            candidate, active = (_grade(settings, scan, bundle, report) for bundle in bundles)
        except OSError, SlideHeld, SlideUnreadable:
            left_out["its file could not be read"] += 1
            continue
        slides.append(
            ComparedSlide(
                scan_id=scan.id,
                signed=sign_off.score,
                candidate=candidate.get("score"),
                active=active.get("score"),
                candidate_reviews=bool(candidate.get("needs_review")),
                active_reviews=bool(active.get("needs_review")),
            )
        )
    names = dict(zip(("candidate", "active"), map(registry.name_of, models), strict=True))
    return Trial(Comparison(specimen=specimen, left_out=dict(left_out), **names), slides)


def store(session: Session, trial: Trial) -> Comparison:
    session.add(trial.comparison)
    session.flush()
    for slide in trial.slides:
        scan = session.get(Scan, slide.scan_id)
        if scan and not scan.erased_at:
            slide.comparison_id = trial.comparison.id
            session.add(slide)
    session.flush()
    return trial.comparison


def _learned_from(models: Sequence[RegisteredModel | None]) -> ColumnElement[bool]:
    """A model has half seen a rescan, and every other slide of a patient whom it learned from."""
    ids = [scan_id for model in models if model for scan_id in model.trained_on]
    cases = select(Scan.case_key).where(Scan.id.in_(ids), Scan.case_key.is_not(None))
    earlier = select(Scan.previous_id).where(Scan.id.in_(ids))
    rescans = Scan.previous_id.in_(ids) | Scan.id.in_(earlier.correlate(None))
    return Scan.id.in_(ids) | rescans | Scan.case_key.in_(cases.correlate(None))


def _grade(
    settings: Settings, scan: Scan, bundle: Bundle, progress: Callable[[float], None]
) -> dict[str, Any]:
    """The "grade" object, from a stored result where this very model made one; empty if none."""
    from scanroom.grading.slide import NotGradable
    from scanroom.pipeline import Request
    from scanroom.pipeline.stages import grade
    from scanroom.qc import QcResult
    from scanroom.slides import content_id

    result = scan.result
    if result is None or scan.path is None or content_id(scan.path) != scan.content_id:
        raise FileNotFoundError
    stored = result.document["grade"] or {}
    same_rules = (stored.get("specimen"), stored.get("rule_set")) == (
        scan.specimen,
        settings.rule_set,
    )
    if same_rules and result.document["provenance"]["model"]["sha256"] == bundle.digest:
        return stored
    request = Request(
        scan.path,
        specimen=scan.specimen,
        rule_set=settings.rule_set,
        mpp=result.document["slide"]["mpp"],
        model=bundle.folder,
        device=settings.device,
        ignore_qc_verdict=scan.ignore_qc_verdict,
    )
    qc = QcResult.load(result_folder(settings, result, "qc"))
    try:
        with request.open() as slide:
            return grade(request, slide, qc, progress).summary()
    except NotGradable:
        return {}
