"""The worklist: the live list of slides, and what can be done to them."""

from scanroom.app.views.worklist import actions
from scanroom.app.views.worklist.lists import blueprint

__all__ = ["actions", "blueprint"]
