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
from scanroom.grading.rules import PatternAreas, gleason_score
from scanroom.learning.recipe import Recipe
from scanroom.slides.synthetic import Tissue, write_slide
from scanroom.store import intake
from scanroom.store.accounts import create_user
from scanroom.store.annotations.timing import add_working_time
from scanroom.store.annotations.transfer import adopt_model_regions
from scanroom.store.database import Database
from scanroom.store.learning import data_sets
from scanroom.store.sign_offs import Verdict, sign
from scanroom.store.studies.simulated import add_simulated_study
from scanroom.store.tables.accounts import Role, User
from scanroom.store.tables.scans import Scan
from scanroom.tasks.attempt import run_due_jobs
from scanroom.watcher.examiner import Complete, examine

_KINDS: dict[str, Tissue] = {"b": "benign", "s": "stroma", "3": "g3", "4": "g4", "5": "g5"}
_CASES = (
    ("bb", "bsb", "sbb"),
    ("b3bb", "bbs", "33bb"),
    ("b334", "3bbb", "bbb"),
    ("4443", "b445", "b44b"),
    ("bbb", "b33b", "b3444"),
    ("4455", "b3334", "b44s"),
    ("3bbb", "bsb", "b334b"),
)
"""Each case's slides, with a letter of `_KINDS` for each stretch of the core."""
_SIGNED_CASES = 5


@dataclass(frozen=True)
class _Drawing:
    case: int
    block: int
    stretches: str
    blur_um: float = 0
    mpp: float | None = 1.0
    pen: bool = False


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
        # It has no password, so nobody can sign in as it.
        user = create_user(session, "simulated", [Role.PATHOLOGIST], "Simulated pathologist")
        for scan, drawing in zip(scans, drawings, strict=True):
            scan.synthetic = True  # A held slide has no result yet to say so.
            earlier = timedelta(days=4 * (len(_CASES) + 1 - drawing.case))  # For charts over time.
            scan.created_at -= earlier
            scan.finished_at = scan.finished_at and scan.finished_at - earlier
            if scan.score and drawing.case <= _SIGNED_CASES:
                _sign_off(session, user, scan, drawing)
        _start_research(session, settings, user, [scan for scan in scans if scan.score])
    run_due_jobs(settings, database, "demo")
    database.close()
    # These are left for the running watcher, so that the newcomer sees slides arrive.
    last = len(_CASES) + 2
    (settings.folders[0].path / "synthetic-not-a-slide.svs").write_text("Text, not a slide.\n" * 99)
    for seed, drawing in enumerate([_Drawing(last, 1, "b443"), _Drawing(last, 2, "b3bs")], 100):
        _draw(settings, drawing, seed)


def _drawings() -> Iterator[_Drawing]:
    for case, slides in enumerate(_CASES, 1):
        if case == 3:
            yield _Drawing(case, 1, slides[0], blur_um=4)  # The next is its rescan.
        yield from (_Drawing(case, block, slide) for block, slide in enumerate(slides, 1))
    troubled = len(_CASES) + 1
    yield _Drawing(troubled, 1, "bb3b", pen=True)
    yield _Drawing(troubled, 2, "b3b", blur_um=4)
    yield _Drawing(troubled, 3, "b44", mpp=None)


def _draw(settings: Settings, drawing: _Drawing, seed: int) -> tuple[Folder, Path]:
    folder = settings.folders[drawing.case % 2]
    folder.path.mkdir(exist_ok=True)
    path = folder.path / f"DEMO-{drawing.case:03}_A{drawing.block}.tiff"
    return folder, write_slide(
        path,
        seed=seed,
        width_px=random.Random(seed).randrange(2600, 3800, 8),
        tissue=[_KINDS[letter] for letter in drawing.stretches],
        pen=drawing.pen,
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
    run_due_jobs(settings, database, "demo")


def _sign_off(session: Session, signer: User, scan: Scan, drawing: _Drawing) -> None:
    """The verdict is what was drawn, whatever the model made of it."""
    areas = PatternAreas(*(drawing.stretches.count(pattern) for pattern in "345"))
    percents = 100 * areas.total_mm2 / len(drawing.stretches), areas.percent[4], areas.percent[5]
    tumour, four, five = (round(percent) or None for percent in percents)
    comment = "Simulated: the patterns that were drawn."
    verdict = Verdict(gleason_score(areas, scan.specimen), tumour, four, five, comment=comment)
    signed = sign(session, scan, signer, verdict, result_id=scan.results[0].id)
    signed.created_at = scan.created_at + timedelta(hours=3)
    signed.week = signed.created_at.date() - timedelta(days=signed.created_at.weekday())


def _start_research(session: Session, settings: Settings, user: User, graded: list[Scan]) -> None:
    """A finished study, regions to correct, and a data set to learn from."""
    add_simulated_study(session, settings, graded)
    with_tumour = sorted(graded, key=lambda scan: -(scan.grade_group or 0))[:3]
    for scan in with_tumour:
        adopt_model_regions(session, settings, scan, user.id)
        add_working_time(session, scan.id, user.id, random.Random(scan.id).uniform(60, 150))
    data_set = data_sets.create(session, "Synthetic cores", Recipe(superpixel_um=48), user)
    data_sets.add_slides(session, data_set, with_tumour, validation=False)
