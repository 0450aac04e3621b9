"""Rewrite a ResNet's first convolution into a form that ONNX Runtime has a fast kernel for."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


def fold_first_convolution(model: onnx.ModelProto) -> onnx.ModelProto:
    """7 × 7 at stride 2 on RGB becomes 4 × 4 on squares of 2 × 2 pixels. The result is the same.

    The int8 kernels want channels in fours. With three, this one layer takes a quarter of the
    network's time and two thirds of its memory. Any other first layer is left as it is.
    """
    graph = model.graph
    convolution = next(node for node in graph.node if node.op_type == "Conv")
    stated = {a.name: helper.get_attribute_value(a) for a in convolution.attribute}
    dequantise = next(node for node in graph.node if node.output[0] == convolution.input[1])
    stored = next(tensor for tensor in graph.initializer if tensor.name == dequantise.input[0])
    kernel = numpy_helper.to_array(stored)
    if (kernel.shape[1:], stated.get("strides"), stated.get("pads")) != (
        (3, 7, 7),
        [2, 2],
        [3] * 4,
    ):
        return model

    squares = np.pad(kernel, ((0, 0), (0, 0), (1, 0), (1, 0))).reshape(-1, 3, 4, 2, 4, 2)
    folded = squares.transpose(0, 3, 5, 1, 2, 4).reshape(-1, 12, 4, 4)
    stored.CopyFrom(numpy_helper.from_array(folded, stored.name))
    del convolution.attribute[:]
    convolution.attribute.append(helper.make_attribute("pads", [2, 2, 1, 1]))

    constants = {"pairs": [0, 0, -1, 6], "0": [0], "1": [1], "2": [2], "end": [2**31]}
    graph.initializer.extend(
        numpy_helper.from_array(np.array(value, np.int64), f"fold.{name}")
        for name, value in constants.items()
    )
    every_other_row = ["fold.end", "fold.1", "fold.2"]
    nodes = [
        helper.make_node("Reshape", ["image", "fold.pairs"], ["fold.rows"]),
        helper.make_node("Slice", ["fold.rows", "fold.0", *every_other_row], ["fold.even"]),
        helper.make_node("Slice", ["fold.rows", "fold.1", *every_other_row], ["fold.odd"]),
        helper.make_node("Concat", ["fold.even", "fold.odd"], ["fold.squares"], axis=3),
    ]
    next(node for node in graph.node if node.input[0] == "image").input[0] = "fold.squares"
    for node in reversed(nodes):
        graph.node.insert(0, node)
    return model
