"""Recording a pathologist's verdict, and finding the slides that still lack one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from sqlalchemy import ColumnElement, Select, and_, select, update
from sqlalchemy.orm import Session

from scanroom.config import Specimen, State
from scanroom.errors import ScanroomError
from scanroom.grading.rules import BENIGN, FINDINGS, GleasonScore
from scanroom.store.database import locked
from scanroom.store.tables.accounts import User
from scanroom.store.tables.scans import Scan
from scanroom.store.tables.sign_offs import SignOff

UNGRADABLE = "ungradable"
FINDING_STATES = ("not assessed", "absent", "present")
MAX_COMMENT_LENGTH = 2000

SIGNED_OFF: ColumnElement[bool] = Scan.signed_off.expression
"""A condition on Scan. A regrade does not undo a sign-off: it is a verdict on the tissue."""

GRADED = and_(
    Scan.state == State.DONE,
    Scan.score.is_not(None),
    Scan.archived_at.is_(None),
    Scan.qc_verdict.is_distinct_from("rescan"),
)
"""Scans with a grade to work on: neither archived nor sent back to be scanned again."""


@dataclass(frozen=True)
class Verdict:
    """What the pathologist entered. `score` is None when they cannot grade the slide."""

    score: GleasonScore | None
    tumour_percent: float | None = None
    pattern4_percent: float | None = None
    pattern5_percent: float | None = None
    findings: Mapping[str, str] = field(default_factory=dict)
    comment: str = ""

    def fault(self, specimen: Specimen) -> str | None:
        """Why this cannot be signed. Contradictions are mostly figures left over from the model."""
        shares = (self.tumour_percent, self.pattern4_percent, self.pattern5_percent)
        if any(share is not None and not 0 <= share <= 100 for share in shares):
            return "A percentage lies between 0 and 100."
        if set(self.findings.values()) - set(FINDING_STATES):
            return f"A finding is one of: {', '.join(FINDING_STATES)}."
        if len(self.comment) > MAX_COMMENT_LENGTH:
            return f"The comment is over {MAX_COMMENT_LENGTH} characters. Shorten it."
        if self.score is None:
            return None if self.comment else "Say in the comment why the slide cannot be graded."
        if self.score != BENIGN:
            return self._fault_of_cancer(self.score, specimen)
        if any(shares) or self.findings.get("perineural") == "present":
            return "A benign slide has no tumour or perineural invasion. Clear those, or score it."
        return None

    def _fault_of_cancer(self, score: GleasonScore, specimen: Specimen) -> str | None:
        scored = (score.primary, score.secondary)
        if score.minor and (specimen == Specimen.BIOPSY or score.minor <= max(scored)):
            return "Only a prostatectomy has a minor pattern, and it is above those of its score."
        shares = {4: self.pattern4_percent, 5: self.pattern5_percent}
        if round(sum(share or 0 for share in shares.values())) > 100:
            return "Patterns 4 and 5 add up to more than the whole tumour."
        if self.tumour_percent == 0:
            return f"{score} needs some tumour. Correct the percentage, or clear it."
        for pattern, share in shares.items():
            is_higher = pattern > max(*scored, score.minor or 0)
            if (share == 0 and pattern in scored) or (share and is_higher):
                return f"{share:g}% of pattern {pattern} does not fit {score}. Correct or clear it."
        return None


def sign(
    session: Session,
    scan: Scan,
    user: User,
    verdict: Verdict,
    *,
    result_id: int | None,
    replaces_id: int | None = None,
) -> SignOff:
    """The two ids say what the pathologist saw, so that they never sign over something newer."""
    locked(session, Scan, scan.id)
    session.expire(scan, ["results"])
    result, earlier = scan.result, current(session, [scan.id]).get(scan.id)
    if result is None:
        raise ScanroomError(f"{scan.name} has no result to sign off.")
    if result.id != result_id:
        raise ScanroomError("The slide was regraded meanwhile. Reload it, look again, then sign.")
    if earlier and earlier.id != replaces_id:
        raise ScanroomError(
            f"{earlier.user.name} signed this slide off meanwhile. Reload it to read their verdict."
        )
    if fault := verdict.fault(scan.specimen):
        raise ScanroomError(fault)
    score, graded = verdict.score, result.document["grade"] or {}
    session.execute(update(SignOff).filter_by(scan_id=scan.id).values(current=False))
    sign_off = SignOff(
        scan_id=scan.id,
        result_id=result.id,
        user=user,
        score=str(score or UNGRADABLE),
        grade_group=score.grade_group if score else None,
        minor_pattern=score.minor if score else None,
        tumour_percent=verdict.tumour_percent,
        pattern4_percent=verdict.pattern4_percent,
        pattern5_percent=verdict.pattern5_percent,
        findings={name: verdict.findings.get(name, FINDING_STATES[0]) for name in FINDINGS},
        comment=verdict.comment,
        synthetic=scan.synthetic,
        scanner=scan.scanner,
        model=(result.document["provenance"].get("model") or {}).get("name", ""),
        model_score=graded.get("score"),
        model_grade_group=graded.get("grade_group"),
    )
    session.add(sign_off)
    scan.signed_off = True
    session.flush()
    return sign_off


def current(session: Session, scan_ids: Iterable[int]) -> dict[int, SignOff]:
    """The newest sign-off of each of these scans that has one."""
    newest = select(SignOff).where(SignOff.scan_id.in_(scan_ids))
    return {row.scan_id: row for row in session.scalars(newest) if row.current}


def history(session: Session, scan: Scan) -> Sequence[SignOff]:
    """Newest first."""
    every = select(SignOff).filter_by(scan_id=scan.id)
    return session.scalars(every.order_by(SignOff.id.desc())).all()


def awaiting(*conditions: ColumnElement[bool]) -> Select[Scan]:
    """Graded slides that nobody has signed: urgent ones, then those to review, then the oldest."""
    unsigned = select(Scan).where(GRADED, ~SIGNED_OFF, *conditions)
    return unsigned.order_by(Scan.urgent.desc(), Scan.needs_review.desc(), Scan.id)
