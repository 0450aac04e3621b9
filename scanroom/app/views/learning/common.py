"""What active learning's views share: finding things by id, and choosing slides."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from scanroom.app.access import Role
from scanroom.app.context import audit, db, me
from scanroom.app.left_out import flash_left_out
from scanroom.app.scans import visible
from scanroom.errors import ScanroomError
from scanroom.learning.classes import COLOURS, MAX_CLASSES, MAX_NAME_LENGTH
from scanroom.store import worklist
from scanroom.store.learning import data_sets, jobs, rounds
from scanroom.store.tables.learning import DataSet, DataSlide, ExampleSet, Round
from scanroom.store.tables.scans import Scan
from scanroom.study.summary import counted

blueprint = Blueprint("learning", __name__, url_prefix="/learning")

DATA_SET = "/data-sets/<int:data_set_id>"
SET = "/sets/<int:set_id>"


@blueprint.context_processor
def _constants() -> dict[str, Any]:
    return {
        "CLASS_COLOURS": COLOURS,
        "MAX_CLASSES": MAX_CLASSES,
        "MAX_NAME_LENGTH": MAX_NAME_LENGTH,
        "may_delete": may_delete,
    }


def get[Row](table: type[Row], row_id: int) -> Row:
    return db.session.get(table, row_id) or abort(404)


def get_slide(data_set_id: int, scan_id: int) -> DataSlide:
    return data_sets.find_slide(db.session, data_set_id, scan_id) or abort(404)


def get_training_set(set_id: int) -> ExampleSet:
    examples = get(ExampleSet, set_id)
    return abort(404) if examples.validation else examples


def get_round(set_id: int, number: int) -> Round:
    every = rounds.rounds_of(db.session, get_training_set(set_id))
    return next((each for each in every if each.number == number), None) or abort(404)


def may_delete(owned: DataSet | ExampleSet) -> bool:
    return owned.owner_id == me().id or me().has(Role.ADMIN)


def done(
    action: str, detail: str, message: str, endpoint: str, **values: Any
) -> ResponseReturnValue:
    """Commits. The audit log gets numbers only, since a name may be a patient's."""
    audit(f"learning.{action}", detail=detail)
    db.session.commit()
    if message:
        flash(message, "success")
    return redirect(url_for(endpoint, **values), 303)


def choosing_page(is_taken: Callable[[Scan], object], **context: Any) -> str:
    """The page on which slides are picked. Those that were chosen before are shown as such."""
    query = _query()
    return render_template(
        "learning/choose.html",
        query=query,
        scans=worklist.page(db.session, query, visible()),
        total=worklist.count(db.session, query, visible()),
        scanners=worklist.scanners(db.session, visible()),
        is_taken=is_taken,
        unfit=jobs.unfit,
        **context,
    )


def chosen_scans() -> Sequence[Scan]:
    matches = worklist.matching(_query(), visible())
    if "all" not in request.form:
        matches = matches.where(Scan.id.in_(request.form.getlist("scan", type=int)))
    scans = db.session.scalars(matches.limit(jobs.MAX_SLIDES + 1)).all()
    if not scans:
        raise ScanroomError("No slide was chosen. Tick some, or take all that match.")
    return scans


def report_choice(scans: Sequence[Scan], refused: Mapping[Scan, str]) -> str:
    """Flashes what was left out, and gives the sentence for the rest."""
    flash_left_out(refused)
    queued = len(scans) - len(refused)
    return f"{counted(queued, 'slide')} queued." if queued else ""


def _query() -> worklist.Query:
    given = {name: request.args.get(name) for name in ("q", "scanner", "page")}
    filled = {name: value for name, value in given.items() if value}
    return worklist.Query.parse(filled | {"view": "all", "state": "done"})
