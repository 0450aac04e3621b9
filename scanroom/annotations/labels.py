"""What the labels that people type mean to grading."""

import re

_PATTERN = re.compile(r"(?:g|gp|gleason|(?:gleason)?(?:pattern|grade))([345])")
_WORDS = {
    "stroma": "stroma",
    "normal": "normal",
    "normalgland": "normal",
    "normalglands": "normal",
    "benigngland": "normal",
    "benignglands": "normal",
    "benign": "benign",
    "tumour": "tumour",
    "tumor": "tumour",
    "cancer": "tumour",
    "carcinoma": "tumour",
    "malignant": "tumour",
}


def tissue_label(label: str) -> str | None:
    """One of stroma, normal, G3, G4, G5, or the partial labels benign and tumour; else None.

    A score such as 3+4 or a Grade Group describes a slide, not a pattern, and so gives None.
    """
    word = re.sub(r"[\s_.:-]+", "", label.casefold())
    if pattern := _PATTERN.fullmatch(word):
        return f"G{pattern[1]}"
    return _WORDS.get(word)
