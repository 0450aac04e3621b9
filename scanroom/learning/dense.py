"""The default features: one pass of a small network over the tissue, averaged in each superpixel.

Patches round neighbouring superpixels overlap, and the paper's recipe computes each anew. Here no
pixel is seen twice. tools/distil_dense_network.py trains the network.
"""

from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from scanroom.grading.runners import Network
from scanroom.learning.superpixels import Codes, Floats, pool
from scanroom.slides import Pixels

NETWORK_FILE = Path(__file__).with_name("dense.onnx")
PX_PER_CELL = 32
BLOCK_CELLS = 48**2
SAMPLE_SUPERPIXELS = 20_000

_SURROUNDINGS_WEIGHT, _BLOB_WEIGHT = 0.3, 0.2
_BLOB_SIGMAS_PX = (0.5, 1, 1.5, 2.25, 3.5, 5.5, 9)
_BLOB_DEPTHS = (0, 8, 16)


def describe(
    network: Network, lab: Pixels, codes: Codes, wanted: NDArray[np.bool_], turns: int
) -> Floats:
    """A row for each wanted cell, with the tissue turned by a quarter `turns` times.

    It is the network's mean over the superpixel and over a square two cells wide, then the blobs.
    """
    image = np.ascontiguousarray(np.rot90(cv2.cvtColor(lab, cv2.COLOR_LAB2RGB), turns), np.uint8)
    maps = np.ascontiguousarray(np.rot90(network(image[None])[0][0], -turns))
    own = pool(codes, np.asarray(cv2.resize(maps, codes.shape[::-1]), np.float32))[0]
    step = len(maps) // len(wanted)
    around = cv2.blur(maps, (2 * step, 2 * step))[step // 2 :: step, step // 2 :: step]
    blobs = np.sqrt(pool(codes, _blobs(lab))[0][wanted])
    parts = own[wanted], _SURROUNDINGS_WEIGHT * around[wanted], _BLOB_WEIGHT * blobs
    return np.hstack(parts, dtype=np.float32)


def _blobs(lab: Pixels) -> Floats:
    """Colour, and dark and light spots by size and depth, at the scale of the codes.

    They carry over to other labs' slides better than the network's features do alone.
    """
    light = _halved(cv2.extractChannel(lab, 0)).astype(np.float32)
    blurred = [cv2.GaussianBlur(light, (0, 0), sigma) for sigma in _BLOB_SIGMAS_PX]
    maps = [_halved(np.maximum(100 - light, 0))]
    for fine, coarse in pairwise(blurred):
        darker = coarse - fine
        maps += [_halved(np.maximum(darker - depth, 0)) for depth in _BLOB_DEPTHS]
        maps.append(_halved(np.maximum(-darker, 0)))
    colours = cv2.split(_halved(_halved(lab)).astype(np.float32))
    return np.asarray(cv2.merge([*maps, *colours]), np.float32)


def _halved(image: Pixels) -> Pixels:
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
