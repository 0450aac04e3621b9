"""`scanroom.process`: one slide from Python."""

import os
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from scanroom.config import QcProfile, RuleSet, Specimen
from scanroom.errors import ScanroomError
from scanroom.pipeline.batch import Batch
from scanroom.pipeline.request import Request


def process(
    path: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    specimen: str = Specimen.BIOPSY,
    rule_set: str = RuleSet.ISUP,
    mpp: float | None = None,
    model: str | os.PathLike[str] | None = None,
    qc_profile: str = QcProfile.DEFAULT,
    device: str = "auto",
    threads: int | None = None,
    ignore_qc_verdict: bool = False,
) -> dict[str, Any]:
    """Check, grade and report one slide, and return the content of its result.json.

    With `out`, the files are kept in `out/<file name>/`. `mpp` overrides the file's pixel size, in
    µm. `model` is a bundle's folder. A slide that cannot be read raises ScanroomError.
    """
    request = Request(
        Path(path),
        specimen=_one_of(Specimen, specimen),
        rule_set=_one_of(RuleSet, rule_set),
        mpp=mpp,
        model=None if model is None else Path(model),
        qc_profile=_one_of(QcProfile, qc_profile),
        device=device,
        threads=threads,
        ignore_qc_verdict=ignore_qc_verdict,
    )
    if out is not None:
        return Batch(Path(out)).run(request)[1]
    with TemporaryDirectory(prefix="scanroom-") as scratch:
        return Batch(Path(scratch)).run(request)[1]


def _one_of[Word: StrEnum](words: type[Word], word: str) -> Word:
    try:
        return words(word.strip().lower())
    except ValueError:
        raise ScanroomError(f"{word!r} is not one of: {', '.join(words)}.") from None
