"""The model registry.

`registry`    which models there are, and which one serves each specimen type
`importing`   taking a bundle or a lab's own classifier in
`comparison`  a candidate against the active model, on signed-off slides
`tuning`      fine-tuning on the lab's own corrections
"""

from scanroom.store.models.registry import resolve

__all__ = ["resolve"]
