"""Classify every window that holds tissue.

The slide is cut into boxes of half a window. Window (i, j) covers boxes (i-1, j-1) to (i, j), so
windows overlap by half, and each box, at the slide's edge too, lies in exactly four of them.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scanroom.errors import ScanroomError
from scanroom.grading.blocks import Block, plan_blocks
from scanroom.grading.classes import TissueClass
from scanroom.grading.one_shape import BATCH_WINDOWS
from scanroom.grading.runners import Floats, Model
from scanroom.grading.spec import Classifier, Familiarity, ModelSpec

Reader = Callable[[int, int, int, int], NDArray[np.uint8]]
"""RGB pixels at the model's scale, from x, y, width and height in those pixels."""
Progress = Callable[[float], None]

BLOCK_PX = 1120
"""A block holds at most this squared. Larger ones save little margin and cost memory."""
_CLASSES = len(TissueClass)


@dataclass(frozen=True)
class Windows:
    logits: Floats
    novelty: Floats
    box_tissue: Floats
    """The share of each box that is tissue. One row and one column fewer than the windows."""

    @property
    def tissue(self) -> Floats:
        return _sum_of_four(self.box_tissue / np.float32(4))


def classify_windows(
    read: Reader,
    cell_tissue: NDArray[np.uint8],
    model: Model,
    progress: Progress = lambda _: None,
    block_px: int = BLOCK_PX,
) -> Windows:
    """`cell_tissue` is how much of each cell is tissue, 0 to 255, in a whole number of boxes."""
    side = model.spec.box_cells
    rows, columns = (n // side for n in cell_tissue.shape)
    per_box = cell_tissue.reshape(rows, side, columns, side).sum(axis=(1, 3), dtype=np.float32)
    if model.spec.classifier:
        values = _one_by_one(read, per_box, model, model.spec.classifier, progress, block_px)
    else:
        sums = _dense(read, cell_tissue, model, progress, block_px)
        values = _sum_of_four(sums) / np.maximum(_sum_of_four(per_box), 1)[..., None]
    if not np.isfinite(values).all():
        raise ScanroomError(
            f"{model.bundle.folder}: the model's output is not a number. Retrain it."
        )
    means = values.astype(np.float32)
    shares = (per_box / (255 * side * side)).astype(np.float32, copy=False)
    return Windows(means[..., :_CLASSES], means[..., _CLASSES], shares)


def probabilities(logits: Floats, spec: ModelSpec) -> Floats:
    """Calibrated class probabilities, along the last axis."""
    return _softmax(logits / spec.temperature + np.array(spec.class_bias, np.float32))


def tumour_probability(probable: Floats) -> Floats:
    return np.asarray(probable[..., TissueClass.G3 :].sum(axis=-1))


def call(probable: Floats, spec: ModelSpec) -> tuple[NDArray[np.intp], Floats]:
    """Each window's class and its probability.

    Tumour or not is decided first, so that doubt between two patterns cannot make a window benign.
    """
    labels = np.where(
        tumour_probability(probable) >= spec.tumour_threshold,
        TissueClass.G3 + probable[..., TissueClass.G3 :].argmax(axis=-1),
        probable[..., : TissueClass.G3].argmax(axis=-1),
    )
    return labels, np.take_along_axis(probable, labels[..., None], axis=-1)[..., 0]


def _dense(
    read: Reader, cell_tissue: NDArray[np.uint8], model: Model, progress: Progress, block_px: int
) -> NDArray[np.float64]:
    """One convolutional pass per block. Gives each box's tissue-weighted sums over its cells."""
    spec = model.spec
    cell, context, side = spec.cell_px, spec.context_px, spec.box_cells
    margin = context // cell
    novelty = _novelty(spec.familiarity) if spec.familiarity else None

    def classify(block: Block) -> NDArray[np.float64]:
        weights = cell_tissue[block.slices]
        rows, columns = weights.shape
        x, y = block.left * cell - context, block.top * cell - context
        rgb = read(x, y, columns * cell + 2 * context, rows * cell + 2 * context)
        inner = (0, slice(margin, margin + rows), slice(margin, margin + columns))
        outputs = model.run(rgb[None])
        # Doubles hold these sums exactly enough that the order of blocks cannot show.
        values = np.zeros((rows, columns, _CLASSES + 1))
        values[..., :_CLASSES] = outputs[0][inner]
        if novelty:
            values[..., _CLASSES] = novelty(outputs[1][inner])
        values *= weights[..., None]
        for axis, start in enumerate((block.top, block.left)):
            box = (start + np.arange(values.shape[axis])) // side
            values = np.add.reduceat(values, np.unique(box, return_index=True)[1], axis)
        return values

    sums = np.zeros((*(n // side for n in cell_tissue.shape), _CLASSES + 1))
    blocks = plan_blocks(cell_tissue > 0, margin, _block_cells(block_px // cell, model))
    for block, values in _each(classify, blocks, model.workers, progress):
        top, left = block.top // side, block.left // side
        sums[top : top + values.shape[0], left : left + values.shape[1]] += values
    return sums


def _one_by_one(
    read: Reader,
    per_box: Floats,
    model: Model,
    classifier: Classifier,
    progress: Progress,
    block_px: int,
) -> NDArray[np.float64]:
    """For a network that was trained on single windows, and must not see past them."""
    size = model.spec.window_px
    stride = size // 2
    wanted = _sum_of_four(per_box) > 0
    # Many exported graphs have a batch of one built in, and a CPU gains little from more.
    batch = BATCH_WINDOWS if model.runner == "keras" else 1

    def classify(block: Block) -> Floats:
        rows, columns = wanted[block.slices].shape
        x, y = (block.left - 1) * stride, (block.top - 1) * stride
        rgb = read(x, y, (columns - 1) * stride + size, (rows - 1) * stride + size)
        corners = np.argwhere(wanted[block.slices]) * stride
        crops = [rgb[top : top + size, left : left + size] for top, left in corners]
        batches = (np.stack(crops[i : i + batch]) for i in range(0, len(crops), batch))
        return np.concatenate([classifier_logits(b, model, classifier) for b in batches])

    values = np.zeros((*wanted.shape, _CLASSES + 1))
    blocks = plan_blocks(wanted, 1, _block_cells(block_px // stride, model))
    for block, logits in _each(classify, blocks, model.workers, progress):
        values[block.slices][wanted[block.slices], :_CLASSES] = logits
    return values


def classifier_logits(windows: NDArray[np.uint8], model: Model, classifier: Classifier) -> Floats:
    """A window classifier's scores, as logits of the five classes."""
    batch = classifier.scaled(windows)
    scores = model.run(batch.transpose(0, 3, 1, 2) if classifier.channels_first else batch)[0]
    to_class = np.array([[key == c.key for c in TissueClass] for key in classifier.classes])
    probable = scores if classifier.gives_probabilities else _softmax(scores)
    return np.asarray(np.log(probable @ to_class + 1e-9), np.float32)


def _block_cells(side: int, model: Model) -> int:
    """More than two workers share the memory of two."""
    return max(side**2 * 2 // max(model.workers, 2), 1)


def _each[T](
    work: Callable[[Block], T], blocks: list[Block], workers: int, progress: Progress
) -> Iterator[tuple[Block, T]]:
    """Only the blocks in hand are in memory, since each thread reads the one it classifies."""
    total, done = sum(block.cells for block in blocks), 0
    pool = ThreadPoolExecutor(workers, "grade")
    try:
        for block, result in zip(blocks, pool.map(work, blocks), strict=True):
            yield block, result
            done += block.cells
            progress(done / total)
    finally:
        pool.shutdown(cancel_futures=True)


def _novelty(familiar: Familiarity) -> Callable[[Floats], NDArray[np.float64]]:
    whitening = np.array(familiar.whitening)
    means = np.array(familiar.means) @ whitening

    def novelty(features: Floats) -> NDArray[np.float64]:
        white = features @ whitening
        nearest = ((means**2).sum(axis=1) - 2 * white @ means.T).min(axis=-1)
        return np.asarray((nearest + (white**2).sum(axis=-1)) / whitening.shape[1])

    return novelty


def _sum_of_four(boxes: NDArray[Any]) -> NDArray[Any]:
    padded = np.pad(boxes, [(1, 1), (1, 1)] + [(0, 0)] * (boxes.ndim - 2))
    return np.asarray(padded[:-1, :-1] + padded[:-1, 1:] + padded[1:, :-1] + padded[1:, 1:])


def _softmax(logits: Floats) -> Floats:
    raised = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(raised / raised.sum(axis=-1, keepdims=True), np.float32)
