"""A label is the set of classes that the tissue may be: `benign` is stroma or normal glands."""

import re

from scanroom.annotations import tissue_label
from scanroom.grading.classes import TUMOUR_CLASSES, TissueClass

Label = frozenset[TissueClass]

BENIGN: Label = frozenset({TissueClass.STROMA, TissueClass.NORMAL})
TUMOUR: Label = frozenset(TUMOUR_CLASSES)
LABELS: dict[str, Label] = {
    **{each.key: frozenset({each}) for each in TissueClass},
    "benign": BENIGN,
    "tumour": TUMOUR,
}


def parse_label(text: str) -> Label | None:
    """Read "G4", "Gleason 4", "benign" or "G4 or G5". None for anything else."""
    keys = [tissue_label(part) for part in re.split(r"(?i)\||\bor\b", text)]
    known = [LABELS[key] for key in keys if key]
    return frozenset().union(*known) if len(known) == len(keys) else None


def label_name(label: Label) -> str:
    named = (name for name, classes in LABELS.items() if classes == label)
    return next(named, " or ".join(each.key for each in sorted(label)))
