"""A database as a busy year leaves it: one real result, copied to as many slides as are asked for.

Eight slides make a case, and four scanners share them. A fifth need review, and all but the last
fortnight's are signed off. 2% are sent back by QC, 1% are held or failed, and 0.5% still queued.
"""

import random
from datetime import timedelta

from sqlalchemy import insert, select, text, true

from scanroom.cli.demo import take_in
from scanroom.config.settings import Folder
from scanroom.slides.synthetic import write_slide
from scanroom.store import accounts
from scanroom.store.database import Database
from scanroom.store.studies import drafts, lifecycle
from scanroom.store.tables.accounts import STAFF, AuditEntry, Role
from scanroom.store.tables.base import Base, utcnow
from scanroom.store.tables.jobs import Attempt, Job
from scanroom.store.tables.scans import Result, Scan
from scanroom.store.tables.sign_offs import SignOff

SCORES = ("benign", "3+3", "3+4", "4+3", "4+4", "4+5")
USERS = ("staff", "blinded")
"""Both hold every staff role. The second also reads in a running study of up to 500 slides."""


def fill(settings, slides):
    database = Database.open(settings)
    folder = Folder(path=settings.data / "scanner")
    folder.path.mkdir()
    take_in(settings, database, folder, write_slide(folder.path / "first.tiff", seed=1))
    with database.write() as session:
        staff, blinded = (accounts.create_user(session, n, [*STAFF, Role.READER]) for n in USERS)
        first = session.get_one(Scan, 1)
        scans = list(_scans(slides, first))
        for table, rows in (
            (Scan, scans),
            (Job, map(_job, scans)),
            (Attempt, (row for scan in scans if scan["qc_verdict"] for row in _attempts(scan))),
            (SignOff, _sign_offs(scans, staff.id)),
            (AuditEntry, (_view(scan) for scan in scans for _ in range(3))),
        ):
            session.execute(insert(table.__table__), list(rows))
        for table in Base.metadata.sorted_tables:
            if table is Result.__table__ or table.name.startswith("qc_"):
                _copy_first_row(session, table)
        study = drafts.create(session, "Running")
        drafts.add_slides(session, study, [s["id"] for s in scans[::200] if s["score"]], true())
        drafts.add_participant(study, blinded.name, blinded).phase_names = ["wsi"]
        session.flush()
        lifecycle.start(session, settings, study, staff.name)
    if database.engine.dialect.name == "postgresql":  # As its autovacuum would have.
        with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as link:
            link.execute(text("VACUUM ANALYZE"))
    database.close()


def _scans(slides, first):
    chance, now = random.Random(1), utcnow()
    for number in range(2, slides + 1):
        case, block = f"S{number // 8:06}", f"A{number % 8 + 1}"
        name, arrived = f"{case}_{block}_HE.svs", now - timedelta(days=365) * (1 - number / slides)
        state = chance.choices(["done", "held", "failed"], [99, 0.5, 0.5])[0]
        state = "queued" if number > slides * 0.995 else state
        verdict = chance.choices(["pass", "review", "rescan"], [92, 6, 2])[0]
        graded = state == "done" and verdict != "rescan"
        group = chance.choices(range(6), [55, 15, 12, 8, 5, 5])[0] if graded else None
        yield {
            "id": number,
            "content_id": f"{number:032x}",
            "name": name,
            "path": first.path,
            "scanner": f"Scanner {number // 8 % 4 + 1}",
            "case_name": case,
            "case_key": case.lower(),
            "block": block,
            "search_text": f"{name}\n{case}\n{block}".lower(),
            "synthetic": False,
            "state": state,
            "reason": None
            if graded
            else "A sentence that gives the cause, and one for the remedy.",
            "score": SCORES[group] if graded else None,
            "grade_group": group,
            "tumour_percent": round(chance.uniform(1, 80) * bool(group), 1) if graded else None,
            "qc_verdict": verdict if state == "done" else None,
            "needs_review": graded and chance.random() < 0.2,
            "signed_off": graded and arrived < now - timedelta(days=14),
            "created_at": arrived,
            "finished_at": None if state == "queued" else arrived + timedelta(seconds=40),
        }


def _job(scan):
    return {
        **{key: scan[key] for key in ("id", "state", "created_at", "finished_at")},
        "kind": "slide",
        "scan_id": scan["id"],
        "stages": [],
        "stage": "qc",
        "queue": "cpu",
        "due_s": scan["created_at"].timestamp(),
        "params": {"model": None},
    }


def _attempts(scan):
    timing = {"committed": True, "waited_s": 2, "ran_s": 9, "ended_at": scan["finished_at"]}
    return [{"job_id": scan["id"], "stage": stage, **timing} for stage in ("qc", "grade", "report")]


def _sign_offs(scans, user_id):
    chance = random.Random(2)
    for scan in scans:
        if scan["signed_off"]:
            group = min(max(scan["grade_group"] + chance.choice([-1, 0, 0, 0, 1]), 0), 5)
            day = scan["created_at"].date()
            yield {
                "scan_id": scan["id"],
                "user_id": user_id,
                "scanner": scan["scanner"],
                "score": SCORES[group],
                "grade_group": group,
                "model": "starter",
                "model_score": scan["score"],
                "model_grade_group": scan["grade_group"],
                "created_at": scan["created_at"],
                "week": day - timedelta(days=day.weekday()),
                "findings": dict.fromkeys(("cribriform", "intraductal", "perineural"), "absent"),
            }


def _view(scan):
    who = {"username": "staff", "address": "10.0.0.7", "detail": ""}
    return {"at": scan["created_at"], "action": "slide.view", "scan_id": scan["id"], **who}


def _copy_first_row(session, table):
    """To every other slide that has a result, inside the database."""
    own = {"scan_id": Scan.id, "job_id": Scan.id, "created_at": Scan.finished_at}
    own |= {
        "scanner": Scan.scanner,
        "verdict": Scan.qc_verdict,
        "result_id": Scan.id,
        "id": Scan.id,
    }
    source = select(*(own.get(column.name, column) for column in table.columns))
    source = source.where(table.c.scan_id == 1, Scan.id > 1, Scan.qc_verdict.is_not(None))
    session.execute(insert(table).from_select(table.columns, source.join_from(table, Scan, true())))
