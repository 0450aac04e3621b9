import numpy as np
import onnx
import pytest

from scanroom.grading.onnx_graph import OnnxGraph
from scanroom.grading.runners import onnx_network
from scanroom.training.trim import trim_context


def residual_network():
    """Its cells are 4 px."""
    graph, chance = OnnxGraph(), np.random.default_rng(0)
    steps = np.array(1, np.float32), np.array(128, np.uint8)

    def whole(name):
        return graph.add("DequantizeLinear", graph.add("QuantizeLinear", name, *steps), *steps)

    def convolved(name, size, stride):
        kernel = chance.integers(-9, 9, (3, 3, size, size), np.int8)
        weights = graph.add("DequantizeLinear", kernel, np.array(1 / 16 / size, np.float32))
        window = {"strides": [stride] * 2, "pads": [size // 2] * 4}
        return whole(graph.add("Conv", name, weights, **window))

    x = graph.add("DequantizeLinear", graph.add("Transpose", "image", perm=(0, 3, 1, 2)), *steps)
    x = convolved(x, 7, 2)
    x = whole(graph.add("MaxPool", x, kernel_shape=(3, 3), pads=[1] * 4))
    x = whole(graph.add("Add", convolved(x, 1, 2), convolved(convolved(x, 3, 2), 3, 1)))
    graph.add("Transpose", x, perm=(0, 2, 3, 1), out="logits")
    return graph.model(["logits"])


@pytest.mark.parametrize("margin", [1, 3, 5])
def test_trimming_leaves_out_the_margin_and_changes_no_inner_cell(margin, tmp_path):
    image = np.random.default_rng(1).integers(0, 256, (2, 64, 80, 3), np.uint8)
    onnx.save(residual_network(), tmp_path / "a.onnx")
    onnx.save(trim_context(residual_network(), margin), tmp_path / "b.onnx")
    whole, trimmed = (onnx_network(tmp_path / name)(image)[0] for name in ("a.onnx", "b.onnx"))
    expected, inner = np.zeros_like(whole), np.s_[:, margin:-margin, margin:-margin]
    expected[inner] = whole[inner]
    assert whole[inner].std() > 1
    assert np.array_equal(trimmed, expected)


def test_a_graph_that_pads_by_itself_is_left_alone():
    once = trim_context(residual_network(), 3)
    before = once.SerializeToString()
    assert trim_context(once, 3).SerializeToString() == before
