"""model.json: all that Scanroom must know about a model besides its weights."""

import unicodedata
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from scanroom.config import Specimen
from scanroom.grading.classes import TissueClass

Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
ClassKey = Literal["stroma", "normal", "G3", "G4", "G5"]


def _one_line(name: str) -> str:
    if not name.strip() or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise ValueError("it must be one line of plain text")
    return name.strip()


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Floor(_Part):
    """A pattern enters the score with this much connected area at this confidence or more."""

    area_mm2: Annotated[float, Field(ge=0)] = 0.03
    confidence: Share = 0.5


class Floors(_Part):
    g3: Floor = Field(default_factory=Floor)
    g4: Floor = Field(default_factory=Floor)
    g5: Floor = Field(default_factory=Floor)

    def of(self, label: TissueClass) -> Floor:
        return (self.g3, self.g4, self.g5)[label - TissueClass.G3]


class Review(_Part):
    """When a slide is sent to a pathologist."""

    min_confidence: Share = 0.6
    """Least mean confidence in the patterns of a cancer, or in the tissue of a benign slide."""
    focus_confidence: Share = 0.8
    """A window this sure of tumour keeps a slide from reading plain benign, even if outvoted."""
    max_unfamiliar_share: Share = 0.25
    max_unassessed_share: Share = 0.25
    max_unassessed_share_benign: Share = 0.05


class Familiarity(_Part):
    """Feature statistics of the training tissue.

    A cell's novelty is the least, over `means`, of the mean square of
    `(features - mean) @ whitening`. Tissue whose mean novelty exceeds `threshold` is unfamiliar.
    """

    means: Annotated[list[list[float]], Field(min_length=1, max_length=256)]
    whitening: Annotated[list[list[float]], Field(min_length=1, max_length=512)]
    threshold: Positive

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        if {len(mean) for mean in self.means} != {len(self.whitening)}:
            raise ValueError("each mean needs as many numbers as whitening has rows")
        if len({len(row) for row in self.whitening}) != 1:
            raise ValueError("the rows of whitening differ in length")
        return self


class Classifier(_Part):
    """How to feed a network that takes one window and gives one row of scores."""

    classes: Annotated[tuple[ClassKey, ...], Field(min_length=2, max_length=64)]
    """The class of each output. Outputs that share a class are added."""
    channels_first: bool = False
    mean: tuple[float, float, float] = (0, 0, 0)
    std: tuple[Positive, Positive, Positive] = (1, 1, 1)
    """The network is given `(RGB in 0-255 - mean) / std`."""
    gives_probabilities: bool = False

    def scaled(self, rgb: NDArray[np.uint8]) -> NDArray[np.float32]:
        return np.asarray((rgb - np.array(self.mean)) / self.std, np.float32)


class ModelSpec(_Part):
    format: Literal[1] = 1
    name: Annotated[str, Field(max_length=80), AfterValidator(_one_line)]
    licence: Annotated[str, Field(min_length=1, max_length=200)]
    description: Annotated[str, Field(max_length=2000)] = ""
    specimens: Annotated[tuple[Specimen, ...], Field(min_length=1)] = tuple(Specimen)

    um_per_px: Annotated[float, Field(ge=0.2, le=16)]
    window_px: Annotated[int, Field(ge=16, le=1024)]
    cell_px: Annotated[int, Field(ge=4, le=512)]
    context_px: Annotated[int, Field(ge=0, le=1024)]
    """How far beyond a cell its receptive field reaches, rounded up to whole cells."""
    classifier: Classifier | None = None
    """Set for a window classifier; otherwise the graph is fully convolutional."""

    temperature: Positive = 1.0
    class_bias: tuple[float, float, float, float, float] = (0, 0, 0, 0, 0)
    """A window's probabilities are softmax(logits / temperature + class_bias)."""
    tumour_threshold: Annotated[float, Field(gt=0, lt=1)] = 0.5
    """A window is tumour when its three patterns together are at least this probable."""
    floors: Floors = Field(default_factory=Floors)
    review: Review = Field(default_factory=Review)
    familiarity: Familiarity | None = None
    colour_reference: dict[str, Any] | None = None
    migrate: bool = False
    """Whether slides are mapped to `colour_reference` before the network sees them."""
    training: dict[str, Any] = Field(default_factory=dict)
    """Whatever the trainer recorded. Serving does not read it."""

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        if self.classifier and self.window_px // 2 != self.cell_px:
            raise ValueError("a classifier's cell_px is half its window_px")
        if not self.classifier and self.window_px % (2 * self.cell_px):
            raise ValueError("window_px must be an even number of cells")
        if self.context_px % self.cell_px:
            raise ValueError("context_px must be a whole number of cells")
        if self.window_px * self.um_per_px < 50:
            raise ValueError("a window must span 50 µm or more to show a gland")
        if self.classifier and self.familiarity:
            raise ValueError("a classifier has no features to judge familiarity by")
        if self.migrate and self.colour_reference is None:
            raise ValueError("migrate needs a colour_reference")
        return self

    @property
    def cell_um(self) -> float:
        return self.cell_px * self.um_per_px

    @property
    def box_cells(self) -> int:
        """Cells along a box: the square, half a window wide, that four windows share."""
        return self.window_px // (2 * self.cell_px)
