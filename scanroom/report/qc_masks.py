"""QC's tissue and fault masks as QuPath annotations."""

from pathlib import Path

import numpy as np
import shapely

from scanroom.annotations.files import write_annotations
from scanroom.annotations.region import Region
from scanroom.grading.regions import GLASS, ClassMap, trace
from scanroom.qc import QcResult
from scanroom.qc.pictures import load_masks

MASKS = "masks.geojson"


def write_qc_masks(path: Path, qc_dir: Path) -> None:
    """From the folder that a QC result was saved in. Faults lie on top of the tissue's outline."""
    frame = QcResult.load(qc_dir).frame
    regions = []
    for look, mask in load_masks(qc_dir):
        codes = np.where(mask.pixels, np.uint8(0), np.uint8(GLASS))
        for outline_px in trace(ClassMap(codes, mask.um_per_px / frame.mpp))[0]:
            rounded = shapely.set_precision(outline_px, 0.01)
            regions.append(Region(rounded, look.label, colour=look.colour, suggested=True))
    write_annotations(path, regions, qupath_origin_px=frame.origin_px)
