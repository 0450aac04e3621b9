"""The training loop, with a loss for partial and doubtful labels, and checkpoints."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import keras
import numpy as np
from keras import ops

from scanroom.config.paths import is_file
from scanroom.errors import ScanroomError
from scanroom.grading.classes import TissueClass
from scanroom.grading.runners import keras_has_gpu, usable_cores
from scanroom.training.batches import Batches
from scanroom.training.loading import load
from scanroom.training.networks import DESIGNS, Network, Tensor
from scanroom.training.recipe import MOSAIC_SIDE, Recipe

CHECKPOINT_S = 30
MAX_LOADERS = 16
SETTLING_STEPS = 50
SMOOTHING = 0.03
BENIGN_CELL_WEIGHT = 0.3


def window_loss(targets: Tensor, mosaic_logits: Tensor) -> Tensor:
    """A view is a bag of cells, scored on their mean logits as a window is on a slide.

    Some cells of a tumour patch are stroma, but no cell of a benign patch is tumour. So benign
    views also answer for each cell.
    """
    classes = len(TissueClass)
    likelihoods, weights = targets[:, :classes], targets[:, classes:]
    cells = math.isqrt(weights.shape[1])
    grid = ops.reshape(mosaic_logits, (-1, MOSAIC_SIDE, cells, MOSAIC_SIDE, cells, classes))
    logits = ops.reshape(ops.transpose(grid, (0, 1, 3, 2, 4, 5)), (-1, cells * cells, classes))

    window = ops.log_softmax(ops.sum(logits * weights[:, :, None], axis=1))
    labelled = -ops.logsumexp(window + ops.log(likelihoods + 1e-9), axis=-1)
    benign = ops.cast(ops.max(likelihoods[:, TissueClass.G3 :], axis=-1) < 1, "float32")
    cell = -ops.logsumexp(ops.log_softmax(logits)[:, :, : TissueClass.G3], axis=-1)
    each_cell = BENIGN_CELL_WEIGHT * benign * ops.sum(cell * weights, axis=1)
    return ops.mean(labelled + each_cell - SMOOTHING * ops.mean(window, axis=-1))


def fast_precision() -> str:
    """bfloat16 on a GPU, or a processor that has it; elsewhere it is emulated, and far slower."""
    info = Path("/proc/cpuinfo")
    native = info.is_file() and "avx512_bf16" in info.read_text()
    return "mixed_bfloat16" if native or keras_has_gpu() else "float32"


def with_precision(network: Network, policy: str) -> Network:
    """A copy that computes in `policy`, but for its logits, which stay exact."""

    def clone(layer: keras.Layer) -> keras.Layer:
        dtype = "float32" if layer.name == "logits" else policy
        return type(layer).from_config(layer.get_config() | {"dtype": dtype})

    uncompiled = keras.Model(network.inputs[0], network.outputs[0])
    copy = keras.models.clone_model(uncompiled, clone_function=clone)
    copy.set_weights(network.get_weights())
    return copy


def rate_at(step: int, recipe: Recipe) -> float:
    """A short climb to the peak, and a cosine down to a tenth of it."""
    peak = recipe.learning_rate * DESIGNS[recipe.architecture].rate_factor
    climbed = min(1, 0.05 + 19 * step / recipe.steps)
    return peak * climbed * (0.55 + 0.45 * math.cos(math.pi * step / recipe.steps))


def fit(
    start: Network,
    batches: Batches,
    recipe: Recipe,
    checkpoint: Path,
    progress: Callable[[float], None],
) -> Network:
    """Train a copy of `start`, going on from `checkpoint` if an earlier run left one."""
    network = with_precision(start, fast_precision())
    # The weights that ship are an average over roughly the last third of the run.
    memory = max(0, 1 - 6 / recipe.steps)
    optimizer = keras.optimizers.AdamW(weight_decay=0.05, use_ema=True, ema_momentum=memory)
    optimizer.exclude_from_weight_decay(var_names=["bias", "gamma", "beta"])
    optimizer.build(network.trainable_variables)
    network.compile(optimizer, window_loss)
    state = [*network.variables, *optimizer.variables]
    if is_file(checkpoint):
        with np.load(checkpoint) as saved:
            for variable, name in zip(state, saved.files, strict=True):
                variable.assign(saved[name])

    first = int(ops.convert_to_numpy(optimizer.iterations))
    steps = range(first, recipe.steps + min(SETTLING_STEPS, recipe.steps))
    processes = min(usable_cores() - 1, MAX_LOADERS) if keras_has_gpu() else 1
    saved_at = time.monotonic()
    with closing(load(batches, steps, max(processes, 1))) as coming:
        for done in range(first + 1, recipe.steps + 1):
            optimizer.learning_rate = rate_at(done - 1, recipe)
            if not math.isfinite(network.train_on_batch(*next(coming))):
                raise ScanroomError(f"Training diverged at step {done}. Lower --learning-rate.")
            if time.monotonic() - saved_at >= CHECKPOINT_S or done == recipe.steps:
                _save(state, checkpoint)
                saved_at = time.monotonic()
            progress(done / recipe.steps)
        optimizer.finalize_variable_values(network.trainable_variables)
        network.set_weights(network.get_weights())  # JAX refuses two variables in one buffer.
        # The averaged weights have batch statistics of their own, which steps of no length find.
        optimizer.learning_rate = 0.0
        for batch in coming:
            network.train_on_batch(*batch)
    return with_precision(network, "float32")


def _save(state: Sequence[keras.Variable], checkpoint: Path) -> None:
    partial = checkpoint.with_suffix(".partial.npz")
    np.savez(partial, *(ops.convert_to_numpy(variable) for variable in state))
    partial.replace(checkpoint)
