"""What the demo holds. The slides are drawn, but they go through the real stages and model."""

import random
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from scanroom.config.settings import Folder, Settings
from scanroom.grading.rules import GleasonScore
from scanroom.slides.synthetic import Tissue, write_slide
from scanroom.store import accounts, intake, ledger, sign_offs
from scanroom.store.database import Database
from scanroom.store.studies.simulated import add_simulated_study
from scanroom.store.tables.accounts import Role
from scanroom.store.tables.scans import Scan
from scanroom.tasks.attempt import run_attempt
from scanroom.watcher.examiner import Complete, examine

_CASES: tuple[tuple[Tissue, ...], ...] = (
    ("benign", "benign", "stroma"),
    ("g3", "benign", "g3"),
    ("g4", "g3", "benign"),
    ("g5", "g4", "g4"),
    ("benign", "g3", "g4"),
    ("g4", "g5", "g3"),
    ("g3", "benign", "g4"),
)
_SIGNED_CASES = 5
_DRAWN_AS = {"benign": "benign", "stroma": "benign", "g3": "3+3", "g4": "4+4", "g5": "5+5"}


@dataclass(frozen=True)
class _Drawing:
    case: int
    block: int
    tissue: Tissue
    blur_um: float = 0
    mpp: float | None = 1.0


def settings_in(root: Path, host: str, port: int) -> Settings:
    """Defaults alone: a real database or webhook in scanroom.toml must never see the demo."""
    pattern = re.compile(r"(?P<case>[^_]+)_(?P<block>.+)")
    folders = tuple(
        Folder(path=root / f"scanner-{name}", scanner=f"Synthetic {name}", name_pattern=pattern)
        for name in "AB"
    )
    return Settings.model_construct(data=root / "data", folders=folders, host=host, port=port)


def fill(settings: Settings, progress: Callable[[float], None]) -> None:
    database = Database.open(settings)
    drawings = list(_drawings())
    for seed, drawing in enumerate(drawings):
        take_in(settings, database, *_draw(settings, drawing, seed))
        progress((seed + 1) / len(drawings))
    with database.write() as session:
        scans = session.scalars(select(Scan).order_by(Scan.id)).all()
        made = list(zip(scans, drawings, strict=True))
        _sign_off(session, made)
        add_simulated_study(session, settings, [scan for scan in scans if scan.score])
        _spread_over_days(made)
    database.close()
    # These are left for the running watcher, so that the newcomer sees slides arrive.
    last = len(_CASES) + 2
    (settings.folders[0].path / "synthetic-not-a-slide.svs").write_text("Text, not a slide.\n" * 99)
    for seed, drawing in enumerate([_Drawing(last, 1, "g4"), _Drawing(last, 2, "g3")], 100):
        _draw(settings, drawing, seed)


def _drawings() -> Iterator[_Drawing]:
    for case, tissues in enumerate(_CASES, 1):
        if case == 3:
            yield _Drawing(case, 1, tissues[0], blur_um=4)  # The next is its rescan.
        yield from (_Drawing(case, block, tissue) for block, tissue in enumerate(tissues, 1))
    troubled = len(_CASES) + 1
    yield _Drawing(troubled, 1, "benign")
    yield _Drawing(troubled, 2, "g3", blur_um=4)
    yield _Drawing(troubled, 3, "g4", mpp=None)


def _draw(settings: Settings, drawing: _Drawing, seed: int) -> tuple[Folder, Path]:
    folder = settings.folders[drawing.case % 2]
    folder.path.mkdir(exist_ok=True)
    path = folder.path / f"DEMO-{drawing.case:03}_A{drawing.block}.tiff"
    return folder, write_slide(
        path,
        seed=seed,
        width_px=random.Random(seed).randrange(2600, 3800, 8),
        tissue=drawing.tissue,
        blur_um=drawing.blur_um,
        mpp=drawing.mpp,
    )


def take_in(settings: Settings, database: Database, folder: Folder, path: Path) -> None:
    """What the watcher and the workers would do, without the wait."""
    found = examine(path)
    assert isinstance(found, Complete), found
    stamp = found.stamps[0] or ""
    with database.write() as session:
        intake.announce(session, folder, path, stamp)
        intake.admit(session, folder, path, stamp, found.content)
        jobs = ledger.next_to_send(session, window=1)
    for job in jobs:
        all(run_attempt(settings, database, "demo", job.id, stage) for stage, _ in job.stages)


def _sign_off(session: Session, made: list[tuple[Scan, _Drawing]]) -> None:
    """The verdict is what was drawn. The account has no password, so nobody can sign in as it."""
    signer = accounts.create_user(session, "simulated", [Role.PATHOLOGIST], "Simulated pathologist")
    for scan, drawing in made:
        if drawing.case <= _SIGNED_CASES and scan.score and scan.result:
            score = GleasonScore.parse(_DRAWN_AS[drawing.tissue])
            verdict = sign_offs.Verdict(
                score,
                tumour_percent=(scan.tumour_percent or 90) if score.grade_group else None,
                comment="Simulated: the pattern that was drawn.",
            )
            sign_offs.sign(session, scan, signer, verdict, result_id=scan.result.id)


def _spread_over_days(made: list[tuple[Scan, _Drawing]]) -> None:
    """A case every other day, so that charts over time have something to draw."""
    for scan, drawing in made:
        earlier = timedelta(days=2 * (len(_CASES) + 1 - drawing.case))
        scan.synthetic = True  # A held slide has no result yet to say so.
        scan.created_at -= earlier
        scan.finished_at = scan.finished_at and scan.finished_at - earlier
