"""Train scanroom/learning/dense.onnx, the network behind active learning's default features.

    pip install torch ".[hub]"  # in Scanroom's source folder
    python tools/distil_dense_network.py DATA

It learns to imitate an ImageNet ResNet18, averaged over four rotations, at a 150th of the cost.
It sees no label. Its images are DATA/lymphocytes/train and the Zurich and Tolkach patches that
DATA/patches/patches.csv lists; the PANDA patches are left out, because their licence would make the
result non-commercial.
"""

import csv
import sys
from pathlib import Path

import cv2
import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from scanroom.learning.graph import Graph
from scanroom.learning.reinhard import Reinhard

OUT = Path(__file__).parents[1] / "scanroom" / "learning" / "dense.onnx"
MEAN, SPREAD = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)
TILE_PX, CROP_PX, STRIDE_PX, WIDTH = 224, 128, 8, 64
STEPS, BATCH = 6000, 8


def read_tiles(data: Path) -> Tensor:
    """Normalised tiles at 0.5 µm per pixel and, for larger superpixels, at 1 µm."""
    images = [(path, 1.0) for path in sorted((data / "lymphocytes" / "train").glob("*.jpg"))]
    images += [(path, 0.5) for path, _ in images]
    with (data / "patches" / "patches.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["site"] in ("zurich", "tolkach")]
    images += [(data / "patches" / row["path"], float(row["mpp"]) / 0.5) for row in rows[::2]]
    tiles = []
    for path, zoom in images:
        rgb = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
        rgb = cv2.resize(rgb, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        rgb = cv2.cvtColor(Reinhard.fit(rgb).lab(rgb), cv2.COLOR_LAB2RGB)
        corners = np.ndindex(rgb.shape[0] // TILE_PX, rgb.shape[1] // TILE_PX)
        tiles += [rgb[y * TILE_PX :, x * TILE_PX :][:TILE_PX, :TILE_PX] for y, x in corners]
    standardised = (np.stack(tiles) - np.float32(MEAN)) / np.float32(SPREAD)
    return torch.from_numpy(standardised).permute(0, 3, 1, 2).bfloat16()


def resnet18(weights: dict[str, Tensor], x: Tensor, stages: int) -> Tensor:
    def layer(x: Tensor, name: str, norm: str, stride: int = 1) -> Tensor:
        gain = weights[f"{norm}.weight"] / (weights[f"{norm}.running_var"] + 1e-5).sqrt()
        kernel = weights[f"{name}.weight"] * gain[:, None, None, None]
        bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * gain
        return functional.conv2d(
            x, kernel.bfloat16(), bias.bfloat16(), stride, kernel.shape[3] // 2
        )

    x = functional.max_pool2d(layer(x, "conv1", "bn1", 2).relu(), 3, 2, 1)
    for stage, block in np.ndindex(stages, 2):
        name, stride = f"layer{stage + 1}.{block}", 2 if stage and not block else 1
        y = layer(x, f"{name}.conv1", f"{name}.bn1", stride).relu()
        if stride > 1:
            x = layer(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        x = (x + layer(y, f"{name}.conv2", f"{name}.bn2")).relu()
    return x


@torch.no_grad()
def teach(tiles: Tensor) -> Tensor:
    """The leading components of the second stage, and of the third at twice the magnification."""
    weights = load_file(hf_hub_download("timm/resnet18.tv_in1k", "model.safetensors"))

    def unoriented(x: Tensor, stages: int) -> Tensor:
        turned = torch.cat([x.rot90(turn, (2, 3)) for turn in range(4)])
        maps = resnet18(weights, turned.contiguous(memory_format=torch.channels_last), stages)
        return sum(each.rot90(-turn, (1, 2)) for turn, each in enumerate(maps)).permute(1, 2, 0)

    parts = []
    for zoom, stages in ((1, 2), (2, 3)):
        zoomed = (functional.interpolate(x[None], None, zoom, "bicubic") for x in tiles)
        maps = torch.stack([unoriented(x, stages) for x in zoomed]).float()
        maps -= maps.mean((0, 1, 2))
        parts.append(maps / maps.square().sum(3).mean().sqrt())
    maps = torch.cat(parts, 3)
    # Superpixels average out fine detail, so the components are those of averaged cells.
    pooled = functional.avg_pool2d(maps.permute(0, 3, 1, 2), 4).transpose(0, 1).flatten(1)
    axes = torch.linalg.eigh(pooled @ pooled.T).eigenvectors.flip(1)[:, :WIDTH]
    return (maps @ axes).permute(0, 3, 1, 2)


class Student(nn.Module):
    """Even kernels keep each output centred on its 8 px square."""

    def __init__(self) -> None:
        super().__init__()
        plan = [(3, 16, 4, 2), (16, 32, 4, 2), (32, WIDTH, 4, 2), *[(WIDTH, WIDTH, 3, 1)] * 4]
        self.layers = nn.ModuleList(
            nn.Sequential(nn.Conv2d(*shape, padding=1, bias=False), nn.BatchNorm2d(shape[1]))
            for shape in plan
        )
        self.head = nn.Conv2d(WIDTH, WIDTH, 1)

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.layers:
            x = (layer(x) + x if layer[0].stride == (1, 1) else layer(x)).relu()
        return self.head(x)

    @torch.no_grad()
    def save(self, scales: Tensor, path: Path) -> None:
        graph = Graph(MEAN, SPREAD)
        x = graph.standardised
        for layer in self.eval().layers:
            fused = nn.utils.fuse_conv_bn_eval(*layer)
            y = graph.convolve(x, fused.weight.numpy(), fused.bias.numpy(), fused.stride[0])
            x = graph.add("Relu", graph.add("Add", y, x) if fused.stride == (1, 1) else y)
        kernel, bias = self.head.weight * scales[:, None, None, None], self.head.bias * scales
        x = graph.convolve(x, kernel.numpy(), bias.numpy())
        graph.save(graph.add("Transpose", x, perm=[0, 2, 3, 1]), path)


def draw_batch(tiles: Tensor, targets: Tensor, random: np.random.Generator) -> list[Tensor]:
    """Crops, turned and mirrored, in slightly other colours than the teacher saw."""
    pairs, side = [], CROP_PX // STRIDE_PX
    for index in random.integers(len(tiles), size=BATCH):
        top, left = random.integers(TILE_PX // STRIDE_PX - side + 1, size=2)
        turn, mirror = int(random.integers(4)), [2][: random.integers(2)]
        image = tiles[index, :, top * STRIDE_PX :, left * STRIDE_PX :][:, :CROP_PX, :CROP_PX]
        image = image * (1 + 0.06 * torch.randn(3, 1, 1)) + 0.08 * torch.randn(3, 1, 1)
        target = targets[index, :, top : top + side, left : left + side]
        pairs.append([each.rot90(turn, (1, 2)).flip(mirror) for each in (image, target)])
    batches = map(torch.stack, zip(*pairs, strict=True))
    return [batch.contiguous(memory_format=torch.channels_last) for batch in batches]


def main(data: Path) -> None:
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    tiles = read_tiles(data)
    targets = teach(tiles)
    scales = targets.std((0, 2, 3)).sqrt()
    scales *= (targets / scales[:, None, None]).std()
    targets /= scales[:, None, None]
    student = Student().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(student.parameters(), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 8e-3, STEPS, pct_start=0.05)
    for step in range(STEPS):
        images, wanted = draw_batch(tiles, targets, random)
        with torch.autocast("cpu", torch.bfloat16):
            got = student(images)
        loss = (got - wanted)[:, :, 2:-2, 2:-2].square().mean()  # The rim lacks context.
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        if step % 500 == 499:
            print(f"step {step + 1} of {STEPS} on {len(tiles)} tiles: error {loss:.3f}", flush=True)
    student.save(scales, OUT)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
