"""The annotation page and what it calls, the timing page, and label sets."""

from scanroom.app.views.annotations import drawing, label_sets, layers, timing
from scanroom.app.views.annotations.common import blueprint

__all__ = ["blueprint", "drawing", "label_sets", "layers", "timing"]
