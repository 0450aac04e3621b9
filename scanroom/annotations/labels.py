"""What the labels that people type mean to grading."""

import re

TISSUE_LABELS = ("stroma", "normal", "G3", "G4", "G5", "benign", "tumour")
SUSPICIOUS = "suspicious"
EXCLUDED = "not assessed"
MEANINGS = (*TISSUE_LABELS, SUSPICIOUS, EXCLUDED)
"""What a label can count as. The last two take their area out of scores and training."""

_PATTERN = re.compile(r"(?:g|gp|gleason|(?:gleason)?pattern|gleasongrade)([345])")
_WORDS = {meaning.replace(" ", ""): meaning for meaning in MEANINGS} | {
    "normalgland": "normal",
    "normalglands": "normal",
    "benigngland": "normal",
    "benignglands": "normal",
    "tumor": "tumour",
    "cancer": "tumour",
    "carcinoma": "tumour",
    "malignant": "tumour",
    "artefact": EXCLUDED,
    "artifact": EXCLUDED,
    "exclusion": EXCLUDED,
    "ignore*": EXCLUDED,
}


def meaning_of(label: str) -> str | None:
    """One of MEANINGS, or None. A score or a Grade Group is no pattern, and gives None."""
    word = re.sub(r"[\s_.:-]+", "", label.casefold())
    if pattern := _PATTERN.fullmatch(word):
        return f"G{pattern[1]}"
    return _WORDS.get(word)


def tissue_label(label: str) -> str | None:
    """Stroma, normal, G3, G4, G5, or the partial labels benign and tumour; else None."""
    meaning = meaning_of(label)
    return meaning if meaning in TISSUE_LABELS else None
