"""What the training tissue looks like to the network, so that other tissue can be told from it.

The features come from early layers. By the last one, a network has learned to ignore whatever
does not bear on the grade, and a photograph or noise looks to it like ordinary tissue.
"""

from collections.abc import Iterable

import keras
import numpy as np
from keras import layers

from scanroom.grading.migration import Pixels
from scanroom.grading.spec import Familiarity
from scanroom.training.networks import CELL_PX, Network
from scanroom.training.recipe import MOSAIC_SIDE

TEXTURE_STEP_PX = 4
POOLED_CELLS = 7
MAX_DIRECTIONS = 64
LEAST_THRESHOLD = 2.0
"""Training tissue has a mean novelty of 1."""


def with_features(network: Network, mosaics: Iterable[Pixels]) -> tuple[Network, Familiarity]:
    """Add the `features` output, the mean texture around each cell, and describe it in `mosaics`.

    Calibration then raises the threshold to fit tissue that training did not see.
    """
    rectified = [
        layer.output
        for layer in network.layers
        if isinstance(layer, layers.ReLU | layers.Activation)
    ]
    shapes = keras.Model(network.inputs[0], rectified).compute_output_shape((1, 64, 64, 3))
    texture = [
        each
        for each, shape in zip(rectified, shapes, strict=True)
        if shape[1] == 64 // TEXTURE_STEP_PX
    ][-1]
    cells = layers.AveragePooling2D(CELL_PX // TEXTURE_STEP_PX, name="cell_texture")(texture)
    features = layers.AveragePooling2D(POOLED_CELLS, 1, "same", name="features")(cells)

    describe = keras.Model(network.inputs[0], features)
    maps = [describe.predict_on_batch(image[None]) for image in mosaics]
    # Most cells of a mosaic are near a seam. Those at the middle of a crop are as on a slide.
    side = maps[0].shape[1] // MOSAIC_SIDE
    middles = np.array(maps, float)[:, 0, side // 2 :: side, side // 2 :: side]
    seen = middles.reshape(-1, middles.shape[-1])
    variances, directions = np.linalg.eigh(np.cov(seen.T))
    spreads = np.sqrt(variances[-MAX_DIRECTIONS:] + 1e-5 * variances[-1] + 1e-12)
    familiarity = Familiarity(
        means=[seen.mean(axis=0).round(5).tolist()],
        whitening=(directions[:, -MAX_DIRECTIONS:] / spreads).round(4).tolist(),
        threshold=LEAST_THRESHOLD,
    )
    outputs = {"logits": network.outputs[0], "features": features}
    return keras.Model(network.inputs[0], outputs), familiarity
