"""The dashboard: a Flask factory, and one blueprint per area in `views`."""

from scanroom.app.factory import create_app

__all__ = ["create_app"]
