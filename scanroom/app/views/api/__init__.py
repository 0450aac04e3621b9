"""The JSON API, under /api/v1."""

from scanroom.app.views.api.routes import blueprint

__all__ = ["blueprint"]
