"""Teach a classifier a tissue pattern, check it, apply it, and relate it to outcomes."""

from scanroom.app.views.learning import checking, data_sets, pictures, results, teaching
from scanroom.app.views.learning.common import blueprint

__all__ = ["blueprint", "checking", "data_sets", "pictures", "results", "teaching"]
