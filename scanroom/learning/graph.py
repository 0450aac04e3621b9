"""Write a plain convolutional network as ONNX, so that it runs with no training framework."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, save_model

from scanroom.grading.onnx_graph import OnnxGraph


class Graph(OnnxGraph):
    """All in float32, starting from the image standardised by `mean` and `spread`."""

    def __init__(self, mean: Sequence[float], spread: Sequence[float]) -> None:
        super().__init__()
        planes = self.add("Transpose", "image", perm=[0, 3, 1, 2])
        x = self.add("Cast", planes, to=TensorProto.FLOAT)
        x = self.add("Sub", x, np.reshape(mean, (3, 1, 1)))
        self.standardised = self.add("Div", x, np.reshape(spread, (3, 1, 1)))

    def convolve(self, x: str, kernel: NDArray[Any], bias: NDArray[Any], stride: int = 1) -> str:
        pad = (kernel.shape[-1] - stride) // 2
        return self.add("Conv", x, kernel, bias, strides=[stride] * 2, pads=[pad] * 4)

    def save(self, output: str, path: Path, rank: int = 4) -> None:
        save_model(self.model([self.add("Identity", output, out="features")], rank), path)

    def _constant(self, values: NDArray[Any]) -> str:
        return super()._constant(np.asarray(values, np.float32))
