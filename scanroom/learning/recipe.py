"""The choices that make a data set."""

from dataclasses import dataclass
from typing import Literal

from scanroom.errors import ScanroomError

SUPERPIXEL_UM_RANGE = (8, 128)
NETWORKS = {"dense": "One dense pass", "vgg16": "VGG16, as in the paper"}


@dataclass(frozen=True)
class Recipe:
    superpixel_um: float = 16
    """The side of a cell of the grid. The network's magnification follows it."""
    network: Literal["dense", "vgg16"] = "dense"
    weights: str = ""
    """A folder with VGG16's model.safetensors. Empty means the model hub."""

    def __post_init__(self) -> None:
        least, most = SUPERPIXEL_UM_RANGE
        if not least <= self.superpixel_um <= most:
            raise ScanroomError(f"Give a superpixel size from {least} to {most} µm.")
        if self.network not in NETWORKS:
            raise ScanroomError(f"The features are one of {', '.join(NETWORKS)}.")
