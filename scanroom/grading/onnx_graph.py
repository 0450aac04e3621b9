"""Build an ONNX graph node by node, for a network that takes uint8 RGB [n, h, w, 3]."""

from collections.abc import Iterable
from typing import Any

import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper


class OnnxGraph:
    """Its one input is called "image"."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def add(self, kind: str, *inputs: str | NDArray[Any], out: str = "", **attributes: Any) -> str:
        """Append a node, and give its output's name. An array among `inputs` is a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        out = out or f"t{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [out], **attributes))
        return out

    def model(self, outputs: Iterable[str], rank: int = 4) -> onnx.ModelProto:
        image = helper.make_tensor_value_info("image", TensorProto.UINT8, ["n", "h", "w", 3])
        shape = [None] * rank
        results = [helper.make_tensor_value_info(n, TensorProto.FLOAT, shape) for n in outputs]
        graph = helper.make_graph(self._nodes, "scanroom", [image], results, self._constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)

    def _constant(self, values: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(values, f"c{len(self._constants)}"))
        return self._constants[-1].name
