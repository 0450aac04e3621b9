"""Write a Keras network as an int8 ONNX graph.

The graph is built here, layer by layer, because the converters need TensorFlow's own graph, and
because the image's bytes can then be the first convolution's int8 input as they are.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import keras
import numpy as np
import onnx
import onnxruntime

from scanroom.errors import ScanroomError
from scanroom.grading.migration import Floats, Pixels
from scanroom.grading.onnx_graph import OnnxGraph
from scanroom.grading.runners import NARROW_WEIGHTS
from scanroom.training.fold import fold_first_convolution
from scanroom.training.trim import trim_context

Layer = Any
Ranges = Mapping[str, tuple[float, float]]

PERCENTILE = 99.999
"""Rarer activations are clipped, or one outlier would coarsen the steps for all the rest."""

MAX_WEIGHT = 64
"""Half of int8's range. With more, the fast kernels of x86 without VNNI can saturate."""

_OUTPUTS = ("logits", "features")


@dataclass(frozen=True)
class _Value:
    name: str
    step_px: int = 1
    reach_px: tuple[int, int] = (0, 0)
    """How far its first element sees, before and after the image's first pixel."""
    pads: tuple[int, int] = (0, 0)
    """Zeros still to be put before and after, which the next window can add for free."""
    rectified: bool = False


class _Graph(OnnxGraph):
    """Float where `ranges` is None; otherwise each activation is quantised to its range."""

    def __init__(self, network: Any, ranges: Ranges | None = None) -> None:
        super().__init__()
        self.activations: list[str] = []
        self._ranges = ranges
        self._scales: dict[str, float] = {}
        self._users: dict[int, list[Layer]] = defaultdict(list)
        self._values = {id(network.inputs[0]): _Value("image")}
        for layer in network.layers[1:]:
            for tensor in keras.tree.flatten(layer.input):
                self._users[id(tensor)].append(layer)
        for layer in network.layers[1:]:
            if id(layer.output) not in self._values:
                self._convert(layer)
        self.outputs = [self._values[id(network.get_layer(name).output)] for name in _OUTPUTS]

    def _quantised(self, name: str, key: str) -> str:
        if self._ranges is None:
            self.activations.append(self.add("Identity", name, out=key))
            return key
        low, high = self._ranges[key]
        scale = max(high - low, 1e-6) / 255
        steps = np.array(scale, np.float32), np.array(round(-low / scale), np.uint8)
        self._scales[key] = scale
        whole = self.add("QuantizeLinear", name, *steps)
        return self.add("DequantizeLinear", whole, *steps, out=key)

    def _only_user(self, layer: Layer, kind: str) -> Layer | None:
        users = self._users[id(layer.output)]
        return users[0] if len(users) == 1 and _kind(users[0]) == kind else None

    def _convert(self, layer: Layer) -> None:
        first, *others = (self._values[id(each)] for each in keras.tree.flatten(layer.input))
        match kind := _kind(layer):
            case "Dropout":
                value = first
            case "ZeroPadding2D":
                value = replace(first, pads=layer.padding[0])
            case "Rescaling":
                planes = self.add("Transpose", first.name, perm=(0, 3, 1, 2))
                zero = np.array(round(-layer.offset / layer.scale), np.uint8)
                name = self.add("DequantizeLinear", planes, np.array(layer.scale, "f4"), zero)
                value, self._scales[name] = _Value(name), layer.scale
            case "AveragePooling2D" if layer.name == "features":
                value, _ = self._compute(kind, layer, first, others)
                self.add("Transpose", value.name, perm=(0, 2, 3, 1), out=layer.name)
            case "Conv2D" if layer.name == "logits":
                kernel, bias = layer.get_weights()
                cells = self.add("Transpose", first.name, perm=(0, 2, 3, 1))
                self.add("Add", self.add("MatMul", cells, kernel[0, 0]), bias, out=layer.name)
                value = first
            case _:
                value, layer = self._compute(kind, layer, first, others)
                if relu := self._only_user(layer, "ReLU"):
                    name, layer = self.add("Relu", value.name), relu
                    value = replace(value, name=name, rectified=True)
                # A maximum is one of its inputs, and stays in int8 only if it keeps their steps.
                key = f"{layer.name}/" + (first.name if kind == "MaxPooling2D" else "")
                value = replace(value, name=self._quantised(value.name, key))
        self._values[id(layer.output)] = value

    def _compute(
        self, kind: str, layer: Layer, first: _Value, others: list[_Value]
    ) -> tuple[_Value, Layer]:
        """The layer's float result, and the last layer that went into it."""
        if kind in ("Conv2D", "SeparableConv2D"):
            return self._convolution(layer, first)
        if kind in ("MaxPooling2D", "AveragePooling2D"):
            if first.pads != (0, 0) and not (kind == "MaxPooling2D" and first.rectified):
                first = self._padded(first, first.pads)
            value, window = _slide_window(first, layer.pool_size[0], layer)
            if layer.name == "cell_texture":  # ONNX Runtime's int8 pooling is far slower.
                depth, size = layer.input.shape[-1], layer.pool_size[0]
                mean = np.full((depth, 1, size, size), size**-2, np.float32)
                name = self._conv(first.name, mean, np.zeros(depth, "f4"), group=depth, **window)
            else:
                name = self.add(kind.removesuffix("ing2D"), first.name, **window)
            return replace(value, name=name), layer
        if kind == "BatchNormalization":
            ones = np.ones((layer.input.shape[-1], 1, 1, 1), np.float32)
            name = self._conv(first.name, *_normalised(ones, 0, layer), group=len(ones))
            return replace(first, name=name, rectified=False), layer
        if kind == "Cropping2D":
            pads = np.subtract(first.pads, layer.cropping[0])
            return self._padded(first, (int(pads[0]), int(pads[1]))), layer
        if kind == "ReLU":
            return replace(first, name=self.add("Relu", first.name), rectified=True), layer
        if kind in ("Add", "Concatenate"):
            names = [each.name for each in (first, *others)]
            name = self.add("Add", *names) if kind == "Add" else self.add("Concat", *names, axis=1)
            before, after = np.max([each.reach_px for each in (first, *others)], axis=0)
            return _Value(name, first.step_px, (int(before), int(after))), layer
        raise ScanroomError(
            f"The layer {layer.name} ({kind}) has no int8 form. "
            "Start from a model that `scanroom train` wrote."
        )

    def _padded(self, value: _Value, pads: tuple[int, int]) -> _Value:
        name = self.add("Pad", value.name, np.array([n * k for n in pads for k in (0, 0, 1, 1)]))
        shift = pads[0] * value.step_px
        return _Value(name, value.step_px, (value.reach_px[0] + shift, value.reach_px[1] - shift))

    def _convolution(self, layer: Layer, source: _Value) -> tuple[_Value, Layer]:
        value, window = _slide_window(source, layer.kernel_size[0], layer)
        weights, name = layer.get_weights(), source.name
        if _kind(layer) == "SeparableConv2D":
            depthwise = weights.pop(0).transpose(2, 3, 0, 1)
            groups = len(depthwise)
            name = self._conv(name, depthwise, np.zeros(groups, "f4"), group=groups, **window)
            name, window = self._quantised(name, f"{layer.name}.depthwise/"), {}
        kernel = weights[0].transpose(3, 2, 0, 1)
        bias = weights[1] if layer.use_bias else np.zeros(len(kernel), "f4")
        if norm := self._only_user(layer, "BatchNormalization"):
            kernel, bias = _normalised(kernel, bias, norm)
            self._values[id(layer.output)] = value
            self._values[id(norm.output)] = value
        return replace(value, name=self._conv(name, kernel, bias, **window)), norm or layer

    def _conv(self, source: str, kernel: Floats, bias: Floats, **window: Any) -> str:
        if self._ranges is None:
            return self.add("Conv", source, kernel, bias, **window)
        # A dead channel's steps are kept large enough for its bias to fit 32 bits.
        least = np.abs(bias) / (self._scales[source] * 2**24) + 1e-12
        steps = np.maximum(np.abs(kernel).max(axis=(1, 2, 3)) / MAX_WEIGHT, least).astype("f4")
        operands = []
        for values, scale, dtype in (
            (kernel, steps, np.int8),
            (bias, steps * np.float32(self._scales[source]), np.int32),
        ):
            whole = np.round(values.T / scale).T.astype(dtype)
            zeros = np.zeros(len(scale), dtype)
            operands.append(self.add("DequantizeLinear", whole, scale, zeros, axis=0))
        return self.add("Conv", source, *operands, **window)


def _kind(layer: Layer) -> str:
    kind = type(layer).__name__
    return "ReLU" if kind == "Activation" and layer.activation.__name__ == "relu" else kind


def _normalised(kernel: Floats, bias: Floats | float, norm: Layer) -> tuple[Floats, Floats]:
    """One convolution that does the work of a convolution and its batch normalisation."""
    gamma, beta, mean, variance = norm.get_weights()
    gain = gamma / np.sqrt(variance + norm.epsilon)
    return kernel * gain[:, None, None, None], (bias - mean) * gain + beta


def _slide_window(source: _Value, size: int, layer: Layer) -> tuple[_Value, dict[str, Any]]:
    """What a square window makes of `source`, and its ONNX attributes."""
    stride, step = layer.strides[0], source.step_px
    before, after = (size // 2,) * 2 if layer.padding == "same" else source.pads
    reach = source.reach_px[0] + before * step, source.reach_px[1] + (size - 1 - before) * step
    window = {
        "kernel_shape": (size, size),
        "strides": (stride, stride),
        "pads": (before, before, after, after),
    }
    return _Value("", step * stride, reach), window


def _activation_ranges(graph: _Graph, images: Iterable[Pixels]) -> Ranges:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(
        graph.model(graph.activations).SerializeToString(), options, ["CPUExecutionProvider"]
    )
    seen = [
        [np.percentile(each, (100 - PERCENTILE, PERCENTILE)) for each in outputs]
        for outputs in (session.run(None, {"image": image[None]}) for image in images)
    ]
    lows, highs = np.percentile(seen, 10, axis=0)[:, 0], np.percentile(seen, 90, axis=0)[:, 1]
    ranges = {
        name: (min(float(low), 0), max(float(high), 0))
        for name, low, high in zip(graph.activations, lows, highs, strict=True)
    }
    return {name: ranges.get(name.partition("/")[2], own) for name, own in ranges.items()}


def export_int8(network: Any, images: Iterable[Pixels], path: Path) -> int:
    """`images` set the range of each activation. Returns the context that a cell needs, in px."""
    graph = _Graph(network, _activation_ranges(_Graph(network), images))
    cell = graph.outputs[0].step_px
    reach = max(max(each.reach_px[0], each.reach_px[1] - cell + 1) for each in graph.outputs)
    margin = -(-reach // cell)
    model = trim_context(fold_first_convolution(graph.model(_OUTPUTS)), margin)
    onnx.helper.set_model_props(model, {NARROW_WEIGHTS: "true"})
    onnx.save(model, path)
    return cell * margin
