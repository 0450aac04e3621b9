"""Input for iMRMC, the FDA's program for multi-reader, multi-case ROC analysis."""

import numpy as np

from scanroom.errors import ScanroomError
from scanroom.study.readings import Readings

THRESHOLDS = {"cancer": 1, "gg2": 2}
"""The lowest level that counts as signal-present."""


def imrmc_text(readings: Readings, threshold: str, simulated: bool = False) -> str:
    """A description, the four counts, then rows of reader, case, modality and score.

    iMRMC takes a binary truth, given by the rows of reader -1. The score is the Grade Group.
    Everything is numbered as in the other exports, so no user's text can break a row.
    """
    least = THRESHOLDS[threshold]
    if readings.consensus is None:
        raise ScanroomError("iMRMC needs a truth. Complete the reference first.")
    used = (readings.grades >= 0) & (readings.consensus >= 0)
    cases = np.flatnonzero(used.any((0, 1)))
    present = readings.consensus[cases] >= least
    meaning = "cancer" if least == 1 else f"Grade Group {least} or more"
    if present.all() or not present.any():
        raise ScanroomError(
            f"iMRMC needs graded slides both with and without {meaning} by the consensus."
        )
    lines = [
        "Scanroom reader study" + (" with SIMULATED readers" if simulated else ""),
        f"Signal-present is {meaning} by the consensus. The score is the Grade Group, benign 0.",
        *(f"Modality {number} is {name}" for number, name in enumerate(readings.phases, 1)),
        f"N0: {(~present).sum()}",
        f"N1: {present.sum()}",
        f"NR: {used.any((0, 2)).sum()}",
        f"NM: {used.any((1, 2)).sum()}",
        "BEGIN DATA:",
        *(
            f"-1,{case + 1},0,{truth:d}"
            for case, truth in zip(cases, present.tolist(), strict=True)
        ),
        *(
            f"{reader + 1},{case + 1},{phase + 1},{readings.grades[phase, reader, case]}"
            for phase, reader, case in np.argwhere(used)
        ),
    ]
    return "\n".join(lines) + "\n"
