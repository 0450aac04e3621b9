"""Write a plain convolutional network as ONNX, so that it runs with no training framework."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper, save_model


class Graph:
    """Takes uint8 RGB [n, h, w, 3], as a grading model does."""

    def __init__(self, mean: Sequence[float], spread: Sequence[float]) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        x = self.add(
            "Cast", self.add("Transpose", "image", perm=[0, 3, 1, 2]), to=TensorProto.FLOAT
        )
        x = self.add("Sub", x, np.reshape(mean, (3, 1, 1)))
        self.standardised = self.add("Div", x, np.reshape(spread, (3, 1, 1)))

    def add(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """Append a node, and give its output's name. An array among `inputs` is a weight."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"node{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def convolve(self, x: str, kernel: NDArray[Any], bias: NDArray[Any], stride: int = 1) -> str:
        pad = (kernel.shape[-1] - stride) // 2
        return self.add("Conv", x, kernel, bias, strides=[stride] * 2, pads=[pad] * 4)

    def save(self, output: str, path: Path) -> None:
        graph = helper.make_graph(
            [*self._nodes, helper.make_node("Identity", [output], ["features"])],
            path.stem,
            [helper.make_tensor_value_info("image", TensorProto.UINT8, ["n", "h", "w", 3])],
            [helper.make_tensor_value_info("features", TensorProto.FLOAT, None)],
            self._constants,
        )
        operators = [helper.make_opsetid("", 17)]
        save_model(helper.make_model(graph, opset_imports=operators, ir_version=8), path)

    def _constant(self, values: NDArray[Any]) -> str:
        name = f"weight{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(values, np.float32), name))
        return name
