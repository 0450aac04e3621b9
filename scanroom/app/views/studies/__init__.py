"""The coordinator's pages: design a reader study, run it, and take its results away."""

from scanroom.app.views.studies import design, results, running
from scanroom.app.views.studies.common import blueprint

__all__ = ["blueprint", "design", "results", "running"]
