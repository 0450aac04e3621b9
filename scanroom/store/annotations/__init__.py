"""Pathologists' annotation layers.

`layers`        finds layers and reads their regions
`edits`         the only module that changes a region; keeps history and marks conflicts
`label_sets`    which labels are offered, and what they count as
`transfer`      regions from the model, a file or a colleague, and regions to a file
`ground_truth`  scores, agreement, consensus, and layers as training data
`timing`        manual against model-assisted annotation
"""

from scanroom.store.annotations.ground_truth import annotated_slides

__all__ = ["annotated_slides"]
