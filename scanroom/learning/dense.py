"""The default features: one pass of a small network over the tissue, averaged in each superpixel.

Patches round neighbouring superpixels overlap, and the paper's recipe computes each anew. Here no
pixel is seen twice. tools/distil_dense_network.py trains the network.
"""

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

SURROUNDINGS_WEIGHT = 0.7


def describe(
    network: Network, lab: Pixels, codes: Codes, wanted: NDArray[np.bool_], turns: int
) -> Floats:
    """A row for each wanted cell, with the tissue turned by a quarter `turns` times.

    It is the mean over the superpixel, and then the mean over a square two cells wide.
    """
    image = np.ascontiguousarray(np.rot90(cv2.cvtColor(lab, cv2.COLOR_LAB2RGB), turns))
    maps = np.ascontiguousarray(np.rot90(network(image[None])[0][0], -turns))
    own = pool(codes, np.asarray(cv2.resize(maps, codes.shape[::-1]), np.float32))[0]
    step = len(maps) // len(wanted)
    around = cv2.blur(maps, (2 * step, 2 * step))[step // 2 :: step, step // 2 :: step]
    return np.hstack([own[wanted], SURROUNDINGS_WEIGHT * around[wanted]], dtype=np.float32)
