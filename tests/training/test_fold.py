import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from scanroom.grading.runners import onnx_network
from scanroom.training.fold import fold_first_convolution


def stem(size, stride):
    kernel = np.random.default_rng(0).integers(-9, 9, (8, 3, size, size), np.int8)
    constants = {"kernel": kernel, "one": np.float32(1), "zero": np.uint8(128)}
    window = {"strides": [stride] * 2, "pads": [size // 2] * 4}
    graph = helper.make_graph(
        [
            helper.make_node("Transpose", ["image"], ["planes"], perm=[0, 3, 1, 2]),
            helper.make_node("DequantizeLinear", ["planes", "one", "zero"], ["x"]),
            helper.make_node("DequantizeLinear", ["kernel", "one"], ["weights"]),
            helper.make_node("Conv", ["x", "weights"], ["logits"], **window),
        ],
        "stem",
        [helper.make_tensor_value_info("image", TensorProto.UINT8, ["n", "h", "w", 3])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, [None] * 4)],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def test_folding_changes_the_graph_and_not_one_output(tmp_path):
    image = np.random.default_rng(1).integers(0, 256, (2, 32, 48, 3), np.uint8)
    folded = fold_first_convolution(stem(7, 2))
    assert folded != stem(7, 2)
    onnx.save(stem(7, 2), tmp_path / "a.onnx")
    onnx.save(folded, tmp_path / "b.onnx")
    before, after = (onnx_network(tmp_path / name)(image)[0] for name in ("a.onnx", "b.onnx"))
    assert np.array_equal(before, after)


def test_another_first_layer_is_left_alone():
    assert fold_first_convolution(stem(3, 1)) == stem(3, 1)
