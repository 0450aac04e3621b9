"""Fully convolutional networks: bytes in, five logits for each cell of the image out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import keras
from keras import layers

from scanroom.errors import ScanroomError
from scanroom.grading.bundle import Bundle
from scanroom.grading.classes import TissueClass
from scanroom.training.recipe import Architecture, Recipe

Tensor = Any
Network = Any

_CENTRE, _SPREAD = 128, 64


def _convolution(x: Tensor, name: str, norm: str, filters: int, size: int, stride: int) -> Tensor:
    """Named as in timm, and padded as there: Keras's own padding is lopsided at a stride."""
    if stride > 1 and size > 1:
        x = layers.ZeroPadding2D(size // 2)(x)
    padding = "same" if stride == 1 else "valid"
    x = layers.Conv2D(filters, size, stride, padding, use_bias=False, name=name)(x)
    return layers.BatchNormalization(momentum=0.95, epsilon=1e-5, name=norm)(x)


def _residual(x: Tensor, name: str, plan: list[tuple[int, int, int]]) -> Tensor:
    y = x
    for number, shape in enumerate(plan, 1):
        y = layers.ReLU()(y) if number > 1 else y
        y = _convolution(y, f"{name}.conv{number}", f"{name}.bn{number}", *shape)
    if y.shape[-1] != x.shape[-1]:
        stride = max(stride for _, _, stride in plan)
        x = _convolution(x, f"{name}.downsample.0", f"{name}.downsample.1", y.shape[-1], 1, stride)
    return layers.ReLU()(layers.Add()([x, y]))


def _resnet(x: Tensor, depths: tuple[int, ...], bottleneck: bool) -> Tensor:
    """Up to the third stage: the fourth holds most weights, and sees far past a window."""
    x = layers.ReLU()(_convolution(x, "conv1", "bn1", 64, 7, 2))
    x = layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D(1)(x))
    for stage, depth in enumerate(depths):
        for block in range(depth):
            width, stride = 64 << stage, 2 if stage and not block else 1
            plan = [(width, 3, stride), (width, 3, 1)]
            if bottleneck:
                plan = [(width, 1, 1), (width, 3, stride), (4 * width, 1, 1)]
            x = _residual(x, f"layer{stage + 1}.{block}", plan)
    return x


def _vgg16(x: Tensor) -> Tensor:
    number = 0
    for stage, depth in enumerate((2, 2, 3, 3, 3)):
        if stage:
            x, number = layers.MaxPooling2D(2)(x), number + 1
        for _ in range(depth):
            x = layers.Conv2D(min(64 << stage, 512), 3, padding="same", name=f"features.{number}")(
                x
            )
            x, number = layers.ReLU()(x), number + 2
    return x


def _nasnet_mobile(x: Tensor, weights: str | None = None) -> Tensor:
    # Keras picks this network's padding by whether the input's size is odd, so build it for an
    # even size, which every block has, and then copy its layers onto an input of any size.
    fixed = keras.applications.NASNetMobile((224, 224, 3), include_top=False, weights=weights)
    trunk = keras.Model(fixed.input, fixed.get_layer("normal_concat_8").output)
    outputs = {id(trunk.inputs[0]): x}
    for layer in trunk.layers[1:]:
        copy = type(layer).from_config(layer.get_config())
        x = copy(keras.tree.map_structure(lambda each: outputs[id(each)], layer.input))
        copy.set_weights(layer.get_weights())
        outputs[id(layer.output)] = x
    return layers.ReLU()(x)


@dataclass(frozen=True)
class Design:
    trunk: Callable[[Tensor], Tensor]
    weights: str | None
    """The timm repository on Hugging Face, or None where Keras has its own."""
    rate_factor: float = 1.0


DESIGNS = {
    Architecture.RESNET18: Design(lambda x: _resnet(x, (2, 2, 2), False), "timm/resnet18.tv_in1k"),
    Architecture.RESNET50: Design(lambda x: _resnet(x, (3, 4, 6), True), "timm/resnet50.tv_in1k"),
    # With no batch normalisation, it diverges at the rate that suits the others.
    Architecture.VGG16: Design(_vgg16, "timm/vgg16.tv_in1k", rate_factor=0.1),
    Architecture.NASNET_MOBILE: Design(_nasnet_mobile, None),
}
CELL_PX = 16


def starting_network(recipe: Recipe, base: Bundle | None) -> Network:
    keras.utils.set_random_seed(recipe.seed)
    if base is None:
        return build_network(recipe.architecture, recipe.pretrained)
    saved = keras.saving.load_model(base.keras, compile=False, safe_mode=True)
    for layer in saved.layers:
        # A few slides would replace the statistics of all the tissue that the base has seen.
        layer.trainable = not isinstance(layer, layers.BatchNormalization)
    return keras.Model(saved.inputs[0], saved.get_layer("logits").output)


def build_network(architecture: Architecture, pretrained: bool) -> Network:
    design = DESIGNS[architecture]
    image = keras.Input((None, None, 3), dtype="uint8", name="image")
    x = layers.Rescaling(1 / _SPREAD, -_CENTRE / _SPREAD)(image)
    try:
        x = _nasnet_mobile(x, "imagenet") if pretrained and not design.weights else design.trunk(x)
        x = layers.Dropout(0.1)(x)
        head = layers.Conv2D(
            len(TissueClass), 1, kernel_initializer="zeros", dtype="float32", name="logits"
        )
        network = keras.Model(image, head(x))
        if pretrained and design.weights:
            _load_timm(network, design.weights)
    except Exception as error:  # Keras reports a failed download as a bare Exception.
        if not pretrained:
            raise
        raise ScanroomError(
            f"The ImageNet weights of {architecture} could not be fetched "
            f"({' '.join(str(error).split())[:120]}). Connect to the internet once, "
            "go on from a model with --base, or give --no-pretrained."
        ) from error
    return network


def _load_timm(network: Network, repository: str) -> None:
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    weights = load_file(hf_hub_download(repository, "model.safetensors"))
    parts = {"kernel": "weight", "gamma": "weight", "beta": "bias", "bias": "bias"}
    parts |= {"moving_mean": "running_mean", "moving_variance": "running_var"}
    for layer in network.layers[:-1]:
        for variable in layer.weights:
            value = weights[f"{layer.name}.{parts[variable.name]}"]
            variable.assign(value.transpose(2, 3, 1, 0) if value.ndim == 4 else value)
