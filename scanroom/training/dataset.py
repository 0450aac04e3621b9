"""Labelled patches and slides, and how a slide is cut into training patches."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scanroom.annotations import AnnotatedSlide
from scanroom.config import Specimen
from scanroom.grading.migration import Stains
from scanroom.grading.rules import GleasonScore
from scanroom.sheets import fold
from scanroom.slides import Slide, open_slide
from scanroom.training.labels import Label
from scanroom.training.patches import Origin, Patch, PatchFile, PatchImage, read_images
from scanroom.training.recipe import Part
from scanroom.training.truth import Masks, Outlines, window_label

MAX_PATCHES_PER_LABEL = 400
"""From one slide. A prostatectomy has thousands of stroma windows that teach the same thing."""

_STEPS_PER_PATCH = 20


@dataclass(frozen=True)
class LabelledSlide:
    path: Path
    origin: Origin
    truth: Outlines | Masks | None = None
    score: GleasonScore | None = None
    specimen: Specimen = Specimen.BIOPSY
    mpp: float | None = None
    """Overrules the file's own pixel size."""
    fallback_mpp: float | None = None

    def open(self) -> Slide:
        return open_slide(self.path, mpp=self.mpp, fallback_mpp=self.fallback_mpp)

    def cut(self, side_um: float, mpp: float) -> Iterator[PatchImage]:
        """Patches at half overlap, wherever the middle of one has a label."""
        if self.truth is None:
            return
        steps, step_um = _STEPS_PER_PATCH, side_um / _STEPS_PER_PATCH
        inset, side_px = steps // 5, round(side_um / mpp)
        with self.open() as slide:
            codes = self.truth.codes(slide.info, step_um)
            places: dict[Label, list[tuple[int, int]]] = defaultdict(list)
            for row in range(0, codes.shape[0] - 2 * inset, steps // 2):
                for column in range(0, codes.shape[1] - 2 * inset, steps // 2):
                    middle = codes[row:, column:][inset : steps - inset, inset : steps - inset]
                    if middle.any() and (label := window_label(middle)):
                        places[label].append((column, row))
            for label, corners in places.items():
                picks = np.random.default_rng(0).permutation(len(corners))[:MAX_PATCHES_PER_LABEL]
                for x, y in np.array(corners)[np.sort(picks)] * step_um:
                    rgb = slide.read(x, y, side_px, side_px, mpp)
                    if Stains.measure(rgb[::2, ::2]):
                        name = f"{self.path.name} at {x:.0f}, {y:.0f} µm"
                        yield PatchImage(Patch(name, label, self.origin), rgb, mpp)


@dataclass(frozen=True)
class Dataset:
    patches: Sequence[PatchFile] = ()
    slides: Sequence[LabelledSlide] = ()

    @classmethod
    def of_annotated(cls, slides: Iterable[AnnotatedSlide]) -> Dataset:
        def labelled(slide: AnnotatedSlide) -> LabelledSlide:
            origin, truth = Origin(str(slide.path), slide.patient), Outlines(slide.regions)
            return LabelledSlide(slide.path, origin, truth, None, slide.specimen, slide.mpp)

        return cls(slides=[labelled(slide) for slide in slides])

    def __add__(self, other: Dataset) -> Dataset:
        return Dataset([*self.patches, *other.patches], [*self.slides, *other.slides])

    def only(
        self,
        part: Part | None = None,
        sites: Sequence[str] = (),
        without: Sequence[str] = (),
        specimen: Specimen | None = None,
    ) -> Dataset:
        """`part` is a side of the table's own split. Patches belong to every specimen."""
        wanted, unwanted = (set(map(fold, each)) for each in (sites, without))

        def keep(origin: Origin) -> bool:
            site = fold(origin.site)
            return (
                (not wanted or site in wanted)
                and site not in unwanted
                and part in (None, origin.part)
            )

        return Dataset(
            [file for file in self.patches if keep(file.patch.origin)],
            [s for s in self.slides if keep(s.origin) and specimen in (None, s.specimen)],
        )

    @property
    def sites(self) -> set[str]:
        return {f.patch.origin.site for f in self.patches} | {s.origin.site for s in self.slides}

    def images(self, side_um: float, mpp: float) -> Iterator[PatchImage]:
        """Every patch in turn; `side_um` and `mpp` are for those cut from slides."""
        yield from read_images(self.patches)
        for slide in self.slides:
            yield from slide.cut(side_um, mpp)
