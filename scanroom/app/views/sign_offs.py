"""Signing off: the queue, the form's handling, and how well the model agrees."""

from collections.abc import Sequence
from typing import Any

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import Select

from scanroom.app.access import STAFF, Role, allow
from scanroom.app.context import audit, db, me
from scanroom.app.inputs import page_number
from scanroom.app.scans import get_scan, visible
from scanroom.errors import ScanroomError
from scanroom.grading.rules import FINDINGS, GleasonScore
from scanroom.store import sign_offs
from scanroom.store.concordance import concordance
from scanroom.store.tables.scans import Result, Scan
from scanroom.store.tables.sign_offs import SignOff
from scanroom.store.worklist import NOT_REPLACED
from scanroom.study.grades import SCORES

blueprint = Blueprint("sign_offs", __name__)

PAGE_ROWS = 50
_PERCENTS = ("tumour_percent", "pattern4_percent", "pattern5_percent")


@blueprint.get("/sign-off")
@allow(Role.PATHOLOGIST)
def index() -> str:
    page = page_number()
    queue = _queue().offset((page - 1) * PAGE_ROWS).limit(PAGE_ROWS + 1)
    scans = db.session.scalars(queue).all()
    return render_template(
        "sign_offs/index.html", scans=scans[:PAGE_ROWS], page=page, more=len(scans) > PAGE_ROWS
    )


@blueprint.get("/sign-off/agreement")
@allow(*STAFF)
def agreement() -> str:
    found = concordance(db.session, visible(SignOff.scan_id), request.args.get("model"))
    return render_template("sign_offs/agreement.html", found=found)


@blueprint.post("/slides/<int:scan_id>/sign-off")
@allow(Role.PATHOLOGIST)
def sign(scan_id: int) -> ResponseReturnValue:
    scan = get_scan(scan_id)
    signed = sign_offs.sign(
        db.session,
        scan,
        me(),
        _verdict(),
        result_id=request.form.get("result_id", type=int),
        replaces_id=request.form.get("replaces_id", type=int),
    )
    audit("slide.sign_off", scan_id, signed.score)
    db.session.commit()
    flash(f"{scan.name} is signed off as {signed.score}.", "success")
    target = url_for("slide.show", scan_id=scan_id)
    if "next" in request.form:
        following = db.session.scalar(_queue().limit(1))
        target = url_for("slide.show", scan_id=following.id) if following else url_for(".index")
    if "HX-Request" in request.headers:
        return "", 204, {"HX-Redirect": target}
    return redirect(target, 303)


def prefill_url(scan_id: int, grade: dict[str, Any]) -> str:
    """The slide's page with a "grade" object, such as that of corrected regions, in the form."""
    values = _values_of(grade)
    return url_for("slide.show", scan_id=scan_id, source="regions", **values, _anchor="sign-off")


def form_values(result: Result | None, history: Sequence[SignOff]) -> dict[str, Any]:
    """Corrected regions come first, then the last sign-off, then the model's grade.

    A grade that needs review is not filled in, so that nobody confirms it with one stray key.
    """
    grade = result.document["grade"] if result else None
    model = _values_of(grade) if grade else {}
    values = history[0].summary() if history else {} if grade and grade["needs_review"] else model
    if request.args.get("source") == "regions":
        # A figure that the regions do not give must not stay as the model or a colleague had it.
        values = values | dict.fromkeys(("minor_pattern", *_PERCENTS)) | request.args.to_dict()
    return {
        "start": values,
        "model": model,
        "scores": ("benign", *SCORES, sign_offs.UNGRADABLE),
        "findings": FINDINGS,
        "finding_states": sign_offs.FINDING_STATES,
    }


def _queue() -> Select[Scan]:
    return sign_offs.awaiting(NOT_REPLACED, visible())


def _values_of(grade: dict[str, Any]) -> dict[str, Any]:
    shares = grade["tumour_percent"], grade["pattern_percent"]["4"], grade["pattern_percent"]["5"]
    return {
        "score": grade["score"],
        "minor_pattern": grade.get("minor_pattern"),
        **(dict(zip(_PERCENTS, shares, strict=True)) if grade["grade_group"] else {}),
    }


def _verdict() -> sign_offs.Verdict:
    form = request.form
    score, minor = form.get("score", ""), form.get("minor_pattern")
    if not score:
        raise ScanroomError("Choose a score, benign or ungradable.")
    written = f"{score}, minor {minor}" if minor and "+" in score else score
    tumour, pattern4, pattern5 = (_percent(form.get(name, "")) for name in _PERCENTS)
    return sign_offs.Verdict(
        None if score == sign_offs.UNGRADABLE else GleasonScore.parse(written),
        tumour,
        pattern4,
        pattern5,
        findings={name: form[name] for name in FINDINGS if name in form},
        comment=form.get("comment", "").replace("\r\n", "\n").strip(),
    )


def _percent(text: str) -> float | None:
    try:
        return float(text.strip().removesuffix("%").replace(",", ".")) if text.strip() else None
    except ValueError:
        raise ScanroomError(f"{text[:20]!r} is not a percentage. Give 0 to 100.") from None
