"""The choices that make one training run."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from scanroom.config import Specimen
from scanroom.errors import ScanroomError

MOSAIC_SIDE = 4
"""A batch is made of mosaics with this many crops along each side."""

SCALES_UM_PER_PX = (0.56, 1.12, 2.24, 4.48)
"""The four scales that `scanroom compare` tries unless it is told others."""


class Part(StrEnum):
    TRAIN = "train"
    VALIDATION = "validation"
    TEST = "test"


class Architecture(StrEnum):
    RESNET18 = "resnet18"
    RESNET50 = "resnet50"
    VGG16 = "vgg16"
    NASNET_MOBILE = "nasnet-mobile"


@dataclass(frozen=True)
class Recipe:
    name: str = "lab-model"
    licence: str = "not stated"
    specimens: tuple[Specimen, ...] = tuple(Specimen)
    architecture: Architecture = Architecture.RESNET18
    um_per_px: float = 1.4
    crop_px: int = 128
    window_px: int = 160
    pretrained: bool = True
    """Start from ImageNet weights, which are downloaded on first use."""
    base: Path | None = None
    """A bundle to go on from. It decides the architecture and the scale."""
    steps: int = 4000
    batch_size: int = 32
    learning_rate: float = 5e-4
    augment_colour: bool = True
    migrate: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        if not 1 <= len(self.name) <= 80 or not 1 <= len(self.licence) <= 200:
            raise ScanroomError(
                "A model's name takes 1 to 80 characters, and its licence 1 to 200."
            )
        if not 0.4 <= self.um_per_px <= 8:
            raise ScanroomError(f"{self.um_per_px:g} µm/px is no scale to grade at. Use 0.4 to 8.")
        if self.batch_size % MOSAIC_SIDE**2:
            raise ScanroomError(f"The batch size must be a multiple of {MOSAIC_SIDE**2}.")


def fine_tuning(base: Path) -> Recipe:
    """Short and gentle, since a lab's corrections are few and hold only what went wrong."""
    return Recipe(base=base, steps=400, learning_rate=1e-4)
