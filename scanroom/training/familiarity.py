"""What the training tissue looks like to the network, so that other tissue can be told from it."""

from collections.abc import Iterable

import keras
import numpy as np

from scanroom.grading.migration import Pixels
from scanroom.grading.spec import Familiarity
from scanroom.training.networks import TRUNK_END, Network

FEATURES = 32
CLUSTERS = 24


def with_features(network: Network, images: Iterable[Pixels]) -> tuple[Network, Familiarity]:
    """Add the `features` output, the main components of the last feature map, and describe them.

    The threshold is left for calibration to set on tissue that training did not see.
    """
    from scipy.cluster.vq import kmeans, vq

    trunk = keras.Model(network.inputs[0], network.get_layer(TRUNK_END).output)
    maps = [keras.ops.convert_to_numpy(trunk(image[None], training=False)) for image in images]
    cells = np.concatenate([each.reshape(-1, each.shape[-1]) for each in maps])
    variances, directions = np.linalg.eigh(np.cov(cells.T))
    spreads = np.sqrt(variances[-FEATURES:] + 1e-6 * variances[-1] + 1e-12)
    projection = directions[:, -FEATURES:] / spreads
    layer = keras.layers.Conv2D(FEATURES, 1, name="features")
    outputs = {"logits": network.outputs[0], "features": layer(trunk.output)}
    layer.set_weights([projection[None, None], -cells.mean(axis=0) @ projection])

    features = (cells - cells.mean(axis=0)) @ projection
    means, _ = kmeans(features, CLUSTERS, iter=1, thresh=1e-3, rng=0)
    residuals = features - means[vq(features, means)[0]]
    whitening = np.linalg.cholesky(np.linalg.inv(np.cov(residuals.T) + 1e-3 * np.eye(FEATURES)))
    familiarity = Familiarity(
        means=means.round(3).tolist(), whitening=whitening.round(3).tolist(), threshold=2.0
    )
    return keras.Model(network.inputs[0], outputs), familiarity
