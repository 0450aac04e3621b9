"""Runs inside WSInfer's own environment: `prepare FOLDER`, or any arguments of `wsinfer`."""

import json
import sys
from pathlib import Path

import torch
import wsinfer_zoo.client

# WSInfer fetches its model index when it is imported.
wsinfer_zoo.client.load_registry = lambda *_, **__: wsinfer_zoo.client.ModelRegistry(models={})

# Beside a CPU-only PyTorch, PyPI's torchvision cannot load its detection operators, and then fails
# to import because these two are undeclared. WSInfer uses only its transforms.
if torch.version.cuda is None:
    import importlib.metadata

    if "+cpu" not in importlib.metadata.version("torchvision"):
        for operator in ("nms", "qnms"):
            schema = "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor"
            torch.library.define(f"torchvision::{operator}", schema)

CONFIG = {
    "spec_version": "1.0",
    "architecture": "resnet50",
    "num_classes": 5,
    "class_names": ["stroma", "normal", "G3", "G4", "G5"],
    "patch_size_pixels": 224,
    "spacing_um_px": 1.12,
    "transform": [
        {"name": "Resize", "arguments": {"size": 224}},
        {"name": "ToTensor"},
        {"name": "Normalize", "arguments": {"mean": [0.5] * 3, "std": [0.25] * 3}},
    ],
}


def prepare(folder):
    """The weights are random, which costs the same to run as any others."""
    from torchvision.models import resnet50

    torch.jit.script(resnet50(num_classes=5).eval()).save(folder / "resnet50.pt")
    (folder / "resnet50.json").write_text(json.dumps(CONFIG))


if __name__ == "__main__":
    from wsinfer.cli.cli import cli

    if sys.argv[1] == "prepare":
        prepare(Path(sys.argv[2]))
    else:
        cli()
