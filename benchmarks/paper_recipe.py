"""HistomicsML2.0's preparation as its paper gives it, as a baseline.

scikit-image's SLIC at 40x makes superpixels of 64 px. A 128 px patch round each is enlarged to
224 px, and VGG16's first fully connected layer describes it.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from skimage.segmentation import slic

from benchmarks.lymphocytes import MPP, Field
from scanroom.learning.reinhard import Reinhard

UM_PER_PX, SUPERPIXEL_PX, PATCH_PX, INPUT_PX = 0.25, 64, 128, 224
ZOOM = round(MPP / UM_PER_PX)
_POOL_AFTER = (2, 7, 14, 21, 28)

Network = Callable[[np.ndarray], np.ndarray]


def segment(rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The normalised field at 40x, and its superpixels."""
    normalised = cv2.cvtColor(Reinhard.fit(rgb).lab(rgb), cv2.COLOR_LAB2RGB)
    image = cv2.resize(normalised, None, fx=ZOOM, fy=ZOOM, interpolation=cv2.INTER_CUBIC)
    count = round(image.shape[0] * image.shape[1] / SUPERPIXEL_PX**2)
    return image, slic(image, count, compactness=50, start_label=0)


def patches(image: np.ndarray, labels: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    sizes = np.bincount(labels.ravel())
    places = [np.bincount(labels.ravel(), at.ravel()) / sizes for at in np.indices(labels.shape)]
    padded = cv2.copyMakeBorder(image, *[PATCH_PX // 2] * 4, cv2.BORDER_REFLECT)
    corners = np.array(places).T[wanted].round().astype(int)
    size = (INPUT_PX, INPUT_PX)
    return np.stack(
        [cv2.resize(padded[y : y + PATCH_PX, x : x + PATCH_PX], size) for y, x in corners]
    )


def bfloat16_vgg16(weights_file: Path) -> Network:
    """VGG16 in PyTorch at half precision, for describing thousands of patches in less time."""
    import torch
    from safetensors.torch import load_file
    from torch.nn import functional

    weights = {name: value.bfloat16() for name, value in load_file(weights_file).items()}
    layers = sorted({int(name.split(".")[1]) for name in weights if name.startswith("features")})
    mean, spread = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]) * 255

    def convolve(batch: np.ndarray) -> torch.Tensor:
        x = ((torch.from_numpy(batch) - mean) / spread).bfloat16().permute(0, 3, 1, 2)
        for n in layers:
            kernel, bias = weights[f"features.{n}.weight"], weights[f"features.{n}.bias"]
            x = functional.conv2d(x, kernel, bias, padding=1).relu_()
            x = functional.max_pool2d(x, 2) if n in _POOL_AFTER else x
        return x.flatten(1)

    @torch.inference_mode()
    def run(batch: np.ndarray) -> np.ndarray:
        x = torch.cat([convolve(batch[start : start + 4]) for start in range(0, len(batch), 4)])
        kernel, bias = weights["pre_logits.fc1.weight"].flatten(1), weights["pre_logits.fc1.bias"]
        return functional.linear(x, kernel, bias).relu_().float().numpy()

    return run


def sample_points(field: Field, count: int) -> np.ndarray:
    """The x and y of pixels drawn at random, the same ones on every run."""
    seed = int.from_bytes(hashlib.sha256(field.name.encode()).digest()[:4])
    return (np.random.default_rng(seed).random((count, 2)) * field.rgb.shape[1::-1]).astype(int)


def describe_points(
    field: Field, count: int, network: Network, cache: Path
) -> tuple[np.ndarray, np.ndarray]:
    """The features of the superpixel under each sampled point, and whether it holds a dot."""
    file = cache / f"{field.name}-{count}.npz"
    if not file.is_file():
        image, labels = segment(field.rgb)
        x, y = sample_points(field, count).T * ZOOM
        wanted, order = np.unique(labels[y, x], return_inverse=True)
        features = network(patches(image, labels, wanted))[order]
        dotted = labels[field.dots_px[:, 1] * ZOOM, field.dots_px[:, 0] * ZOOM]
        cache.mkdir(parents=True, exist_ok=True)
        np.savez(file, features=features.astype(np.float16), truth=np.isin(labels[y, x], dotted))
    with np.load(file) as saved:
        return saved["features"].astype(np.float32), saved["truth"]
