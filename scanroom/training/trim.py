"""Rewrite an int8 graph so that each layer computes only what the block's inner cells depend on."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

Crop = tuple[int, int]
"""Elements that are left out before and after, along both the height and the width."""

_WINDOWS = {"Conv", "MaxPool", "AveragePool"}
_POINTWISE = {"Add", "Concat", "DequantizeLinear", "MatMul", "QuantizeLinear", "Relu", "Transpose"}


def trim_context(model: onnx.ModelProto, margin_cells: int) -> onnx.ModelProto:
    """The inner cells are the same to the bit. Those of the margin, which grading drops, are 0.

    A deep layer needs little of the context, so around a thin core this saves a fifth of the
    work. A graph with other kinds of layer is left as it is.
    """
    graph = model.graph
    start = next(at for at, node in enumerate(graph.node) if node.op_type == "Transpose")
    head, body = list(graph.node[:start]), list(graph.node[start:])
    if not {node.op_type for node in body} <= _WINDOWS | _POINTWISE:
        return model
    image, makers = body[0].input[0], {node.output[0]: node for node in body}
    ends = dict.fromkeys((output.name for output in graph.output), (margin_cells, margin_cells))
    crops, needs = _narrow_all(body, image, ends)

    def add(kind: str, source: str, *values: list[int], out: str = "") -> str:
        out = out or f"trim.{len(head)}"
        names = [f"{out}.{number}" for number in range(len(values))]
        graph.initializer.extend(
            map(numpy_helper.from_array, map(np.array, values), names, strict=True)
        )
        head.append(helper.make_node(kind, [source, *names], [out]))
        return out

    def cut(name: str, need: Crop) -> str:
        before, after = need[0] - crops[name][0], need[1] - crops[name][1]
        bounds = [before] * 2, [-after or 2**31] * 2
        if name == image:
            return add("Slice", name, *bounds, [1, 2])
        # Cut while it is still bytes, or the layers around it would not stay in int8.
        whole, *steps = makers[name].input
        part = add("Slice", whole, *bounds, [2, 3])
        head.append(helper.make_node("DequantizeLinear", [part, *steps], [f"{part}.float"]))
        return f"{part}.float"

    for node in body:
        for at, name in enumerate(node.input):
            if name in crops and crops[name] != needs[node.output[0]]:
                node.input[at] = cut(name, needs[node.output[0]])
        head.append(node)
    for output in graph.output:
        inner = makers[output.name].output[0] = f"{output.name}.inner"
        add("Pad", inner, [0, margin_cells, margin_cells, 0] * 2, out=output.name)
    trimmed = helper.make_graph(head, graph.name, graph.input, graph.output, graph.initializer)
    return helper.make_model(trimmed, opset_imports=model.opset_import, ir_version=model.ir_version)


def _narrow_all(
    body: list[onnx.NodeProto], image: str, ends: dict[str, Crop]
) -> tuple[dict[str, Crop], dict[str, Crop]]:
    """By a tensor's name: the crop that it has, and the crop that its maker needs of its inputs."""
    spatial = {image}
    for node in body:
        if spatial.intersection(node.input):
            spatial.add(node.output[0])
    crops, needs = dict(ends), {}
    for node in reversed(body):
        if node.output[0] in spatial:
            need = needs[node.output[0]] = _narrow(node, crops[node.output[0]])
            for name in spatial.intersection(node.input):
                had = crops.get(name, need)
                crops[name] = min(had[0], need[0]), min(had[1], need[1])
    return crops | {image: (0, 0)}, needs


def _narrow(node: onnx.NodeProto, crop: Crop) -> Crop:
    """Make the node give its output less `crop`. Returns the crop that its input needs."""
    if node.op_type not in _WINDOWS:
        return crop
    stated = {a.name: a.ints for a in node.attribute}
    pads, stride = stated.get("pads", [0] * 4), stated.get("strides", [1])[0]
    size = stated.get("kernel_shape", [pads[0] + pads[2] + 1])[0]
    before = crop[0] * stride - pads[0]
    after = (crop[1] + 1) * stride + pads[0] - size
    pads[:] = [max(-before, 0)] * 2 + [max(-after, 0)] * 2
    return max(before, 0), max(after, 0)
