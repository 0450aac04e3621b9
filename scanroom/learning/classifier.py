"""The paper's network: 64 features, 32 rectified units with 30% dropout, and the classes."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from scanroom.learning.basis import DIMENSIONS, STEP, Features
from scanroom.learning.superpixels import Floats

HIDDEN_UNITS = 32
DROPOUT = 0.3
STEPS = (300, 3000)
"""The least and the most. Between them, every example is seen EPOCHS times."""
EPOCHS = 6
BATCH = 192
RATE = 0.01
PRIOR = 16.0
"""The weight decay, in labels' worth: it rules while labels are few, and fades as they come."""

MAX_DECAY = 0.08
"""With more, the first few labels could not move the weights from zero."""

# BLAS spreads a larger product over threads of its own, which fight those that score other slides.
_ROWS_PER_PRODUCT = 128
_PRODUCTS_AT_ONCE = 16  # Few enough for the hidden layer to stay in the processor's cache.


@dataclass(frozen=True)
class Classifier:
    weights: bytes
    """Both layers' weights and biases, end to end, as little-endian float32."""

    @property
    def layers(self) -> tuple[Floats, Floats, Floats, Floats]:
        return _layers(np.frombuffer(self.weights, "<f4"))

    @property
    def classes(self) -> int:
        return len(self.layers[3])

    def probabilities(self, features: Features) -> Floats:
        """[classes, superpixels]."""
        first, first_bias, second, second_bias = self.layers
        first, floor = first * STEP, np.tile(-first_bias, (_ROWS_PER_PRODUCT, 1))
        count = len(features)
        if spare := -count % _ROWS_PER_PRODUCT:
            features = np.pad(features, ((0, spare), (0, 0)))
        stacks = features.reshape(-1, _ROWS_PER_PRODUCT, DIMENSIONS)
        stacked = np.empty((self.classes, len(stacks), _ROWS_PER_PRODUCT), np.float32)
        for start in range(0, len(stacks), _PRODUCTS_AT_ONCE):
            some = slice(start, start + _PRODUCTS_AT_ONCE)
            hidden = stacks[some].astype(np.float32) @ first
            # max(x + b, 0) is max(x, -b) + b, and b is added once, after the second layer.
            np.maximum(hidden, floor, out=hidden)
            np.matmul(second.T, hidden.swapaxes(1, 2), out=stacked[:, some].swapaxes(0, 1))
        logits = stacked.reshape(self.classes, -1)[:, :count]
        logits += (first_bias @ second + second_bias)[:, None]
        return _softmax(logits)

    def predict(self, features: Features) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        """Each superpixel's class, and its uncertainty from 0 to 255.

        The uncertainty is 255 when the two likeliest classes tie, and 0 when one is certain.
        """
        best, *others = self.probabilities(features)
        labels, runner_up = np.zeros(len(best), np.uint8), np.zeros_like(best)
        for label, chance in enumerate(others, 1):
            np.maximum(labels, (chance > best) * np.uint8(label), out=labels)
            np.maximum(runner_up, np.minimum(chance, best), out=runner_up)
            np.maximum(best, chance, out=best)
        return labels, ((1 - best + runner_up) * 255 + 0.5).astype(np.uint8)


def train(views: Features, labels: NDArray[np.integer], classes: int, seed: int = 0) -> Classifier:
    """Fit by Adam on cross entropy. `views` is [labels, rotations, features]."""
    random = np.random.default_rng(seed)
    size = (DIMENSIONS + 1) * HIDDEN_UNITS + (HIDDEN_UNITS + 1) * classes
    weights, slope, momentum, energy, decay = np.zeros((5, size), np.float32)
    first, first_bias, second, second_bias = _layers(weights)
    first_slope, first_bias_slope, second_slope, second_bias_slope = _layers(slope)
    for layer, layer_decay in zip((first, second), _layers(decay)[::2], strict=True):
        layer[:] = random.normal(0, len(layer) ** -0.5, layer.shape)
        layer_decay[:] = min(PRIOR / len(labels), MAX_DECAY)

    examples = views.reshape(-1, DIMENSIONS).astype(np.float32) * STEP
    targets = np.eye(classes, dtype=np.float32)[labels.repeat(views.shape[1])]
    steps = int(np.clip(EPOCHS * len(examples) // BATCH, *STEPS))
    batches = np.resize(random.permutation(len(examples)), (steps, BATCH))
    for step, batch in enumerate(batches, 1):
        x = examples[batch]
        hidden = x @ first + first_bias
        kept = random.random(hidden.shape, np.float32) >= DROPOUT
        gate = ((hidden > 0) & kept) * np.float32(1 / (1 - DROPOUT))
        hidden *= gate
        error = (_softmax(second.T @ hidden.T + second_bias[:, None]).T - targets[batch]) / BATCH
        second_slope[:], second_bias_slope[:] = hidden.T @ error, error.sum(axis=0)
        error = error @ second.T * gate
        first_slope[:], first_bias_slope[:] = x.T @ error, error.sum(axis=0)
        slope += decay * weights
        momentum += 0.1 * (slope - momentum)
        energy += 0.01 * (slope * slope - energy)
        rate = RATE * (1 - (step - 1) / steps) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        weights -= rate * momentum / (np.sqrt(energy) + 1e-7)
    return Classifier(weights.astype("<f4").tobytes())


def _layers(weights: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Views of the first layer's weights and biases, and the second's."""
    hidden_end = (DIMENSIONS + 1) * HIDDEN_UNITS
    classes = (len(weights) - hidden_end) // (HIDDEN_UNITS + 1)
    ends = (0, hidden_end - HIDDEN_UNITS, hidden_end, len(weights) - classes, len(weights))
    first, first_bias, second, second_bias = (weights[a:b] for a, b in pairwise(ends))
    return first.reshape(DIMENSIONS, -1), first_bias, second.reshape(-1, classes), second_bias


def _softmax(logits: Floats) -> Floats:
    logits -= logits.max(axis=0)
    np.exp(logits, out=logits)
    logits /= logits.sum(axis=0)
    return logits
