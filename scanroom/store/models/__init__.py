"""The model registry.

`registry`    which models there are, and which one serves each specimen type
`importing`   taking a bundle or a lab's own classifier in
`comparison`  a candidate against the active model, on signed-off slides
`figures`     what a comparison shows
`jobs`        importing, comparing and fine-tuning through the queue
"""

from scanroom.store.models.registry import resolve

__all__ = ["resolve"]
