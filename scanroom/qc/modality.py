"""H&E, immunohistochemistry or fluorescence, from the file's word and from the dyes' colours."""

from enum import StrEnum

import numpy as np

from scanroom.qc.overview import Overview
from scanroom.qc.shapes import Where

_MIN_PINK_SHARE = 0.35


class Modality(StrEnum):
    HE = "he"
    IHC = "ihc"
    FLUORESCENCE = "fluorescence"
    UNKNOWN = "unknown"


def detect_modality(overview: Overview, stain: Where) -> Modality:
    """H&E absorbs green most. Haematoxylin alone absorbs red as much, and DAB absorbs blue."""
    if overview.dark_field:
        return Modality.FLUORESCENCE
    if not overview.colour[stain].any():
        return Modality.UNKNOWN
    red, green, blue = overview.red[stain], overview.green[stain], overview.blue[stain]
    pink_or_purple = (green > 1.12 * red) & (green > 1.1 * blue)
    return Modality.HE if np.mean(pink_or_purple) >= _MIN_PINK_SHARE else Modality.IHC
