"""The paper's features: VGG16's first fully connected layer, on a patch round each superpixel."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from scanroom.errors import ScanroomError
from scanroom.grading.runners import Network
from scanroom.learning.superpixels import CELL_PX, Codes, Floats, pool
from scanroom.slides import Pixels

HUB_REPOSITORY, WEIGHTS_FILE = "timm/vgg16.tv_in1k", "model.safetensors"
PX_PER_CELL = 64
BLOCK_CELLS = 8**2
SAMPLE_SUPERPIXELS = 1000

PATCH_PX, INPUT_PX = 128, 224
MEAN, SPREAD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
STAGES = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))
"""The convolutions before each pooling, as torchvision and timm number them."""


def describe(
    network: Network, lab: Pixels, codes: Codes, wanted: NDArray[np.bool_], turns: int
) -> Floats:
    """A row for each wanted cell, with its patch turned by a quarter `turns` times."""
    rgb = cv2.cvtColor(lab, cv2.COLOR_LAB2RGB)
    places = np.moveaxis(np.indices(codes.shape, np.float32), 0, 2) + np.float32(0.5)
    rows = []
    for y, x in (pool(codes, places)[0][wanted] * (PX_PER_CELL / CELL_PX) - 0.5).tolist():
        patch = np.rot90(cv2.getRectSubPix(rgb, (PATCH_PX, PATCH_PX), (x, y)), turns)
        rows.append(network(np.asarray(cv2.resize(patch, (INPUT_PX, INPUT_PX)), np.uint8)[None])[0])
    return np.concatenate(rows)


def write_network(folder: str, path: Path) -> None:
    """Convert the weights in `folder`, or with none the model hub's, to an ONNX file."""
    try:
        from safetensors import SafetensorError
        from safetensors.numpy import load_file

        from scanroom.learning.graph import Graph

        source = weights_file(folder)
    except ImportError:
        raise ScanroomError(
            'VGG16 features need the hub extra. Run `pip install ".[hub]"` '
            "in Scanroom's source folder, and try again."
        ) from None
    graph = Graph(MEAN, SPREAD)
    try:
        weights, x = load_file(source), graph.standardised
        for stage in STAGES:
            for name in (f"features.{number}" for number in stage):
                x = graph.convolve(x, weights[f"{name}.weight"], weights[f"{name}.bias"])
                x = graph.add("Relu", x)
            x = graph.add("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])
        name = "classifier.0" if "classifier.0.bias" in weights else "pre_logits.fc1"
        kernel, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
    except OSError, KeyError, TypeError, SafetensorError:
        raise ScanroomError(
            f"{source}: not VGG16's weights. Use the {WEIGHTS_FILE} of {HUB_REPOSITORY}."
        ) from None
    x = graph.add("Gemm", graph.add("Flatten", x), kernel.reshape(len(bias), -1), bias, transB=1)
    graph.save(graph.add("Relu", x), path, rank=2)


def weights_file(folder: str = "") -> Path:
    if folder:
        return Path(folder) / WEIGHTS_FILE
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(HUB_REPOSITORY, WEIGHTS_FILE))
    except Exception as error:  # The hub's errors are those of its HTTP library.
        raise ScanroomError(
            f"{HUB_REPOSITORY} could not be fetched ({' '.join(str(error).split())[:120]}). "
            f"Connect to the internet once, or name a folder that holds its {WEIGHTS_FILE}."
        ) from None
