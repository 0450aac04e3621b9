"""Active learning's stages: fit a data set's basis, prepare a slide, and apply a classifier."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import true
from sqlalchemy.orm import Session

from scanroom.config import State
from scanroom.errors import ScanroomError
from scanroom.learning.classifier import Classifier
from scanroom.learning.features import load_describer, write_describer
from scanroom.learning.masks import write_result
from scanroom.learning.prepare import prepare
from scanroom.learning.prepared import FILE_NAME, Prepared
from scanroom.learning.recipe import Recipe
from scanroom.learning.tissue import Tissue
from scanroom.qc import QcResult
from scanroom.slides import Mask, Slide, open_slide
from scanroom.store.annotations.transfer import frame_of
from scanroom.store.artifacts import result_folder
from scanroom.store.learning import data_sets, jobs
from scanroom.store.tables.jobs import Job
from scanroom.store.tables.learning import DataSet, DataSlide, Measurement, Round
from scanroom.store.tables.scans import Scan
from scanroom.tasks.kinds import FileMissing, Work
from scanroom.tasks.same_file import same_file_throughout

log = logging.getLogger(__name__)

BASIS_SLIDES = 40
"""The basis is fitted to at most this many of the training slides, evenly spread."""


def run(work: Work) -> dict[str, Any]:
    stage = {jobs.BASIS: _fit_basis, jobs.PREPARE: _prepare_slide, jobs.APPLY: _apply}
    return stage[work.claim.stage](work, work.claim.params["id"])


def record(session: Session, job: Job, outcome: dict[str, Any]) -> None:
    if job.stage == jobs.BASIS:
        data_sets.queue_missing(session, session.get_one(DataSet, job.params["id"]))
        return
    row = session.get_one(DataSlide if job.stage == jobs.PREPARE else Measurement, job.params["id"])
    for column, value in outcome.items():
        setattr(row, column, value)


def _fit_basis(work: Work, data_set_id: int) -> dict[str, Any]:
    with work.database.read() as session:
        data_set = session.get_one(DataSet, data_set_id)
        slides = data_sets.slides_of(session, data_set, true())
        scans = [one.scan for one in slides if not one.validation and not jobs.unfit(one.scan)]
    scans, recipe = scans[:: len(scans) // (BASIS_SLIDES + 1) + 1], Recipe(**data_set.recipe)
    write_describer(work.out, recipe, _tissues(work, scans, recipe), len(scans) or 1, work.progress)
    return {}


def _tissues(work: Work, scans: Sequence[Scan], recipe: Recipe) -> Iterator[Tissue]:
    """One bad slide must not stop the data set. Its own job will say what is wrong with it."""
    for scan in scans:
        try:
            with _opened(work, scan) as (slide, mask):
                yield Tissue.find(slide, mask, recipe.superpixel_um)
        except (FileMissing, ScanroomError) as error:
            log.warning("Slide %d is left out of the basis: %r", scan.id, error)


def _prepare_slide(work: Work, slide_id: int) -> dict[str, Any]:
    with work.database.read() as session:
        slide = session.get_one(DataSlide, slide_id)
        describer = jobs.folder_of(work.settings, session.get_one(DataSet, slide.data_set_id).job)
        _check_fit(slide.scan)
    prepared = _prepare(work, slide.scan, describer)
    area_mm2 = int(prepared.sizes.sum()) * prepared.mm2_per_px
    return {"superpixels": len(prepared.cells), "area_mm2": area_mm2}


def _apply(work: Work, measurement_id: int) -> dict[str, Any]:
    with work.database.read() as session:
        measurement = session.get_one(Measurement, measurement_id)
        trained, scan = session.get_one(Round, measurement.round_id), measurement.scan
        data_set = trained.example_set.data_set
        describer = jobs.folder_of(work.settings, data_set.job)
        own = data_sets.find_slide(session, data_set.id, scan.id)
        _check_fit(scan)
    if own and own.job and own.job.state == State.DONE and not jobs.is_stale(own.job, scan):
        prepared = Prepared(data_sets.file_of(work.settings, own))
    else:
        prepared = _prepare(work, scan, describer)
    classes = work.claim.params["classes"]
    origin_px = frame_of(work.settings, scan).qupath_origin_px
    areas_mm2 = write_result(work.out, prepared, Classifier(trained.weights), classes, origin_px)
    (work.out / FILE_NAME).unlink(missing_ok=True)  # Far larger than the result, and used once.
    return {"class_mm2": areas_mm2, "cell_px": prepared.cell_um / prepared.mpp}


def _check_fit(scan: Scan) -> None:
    if why := jobs.unfit(scan):
        raise ScanroomError(f"It cannot be prepared, since {why}. See to that, and try again.")


def _prepare(work: Work, scan: Scan, describer: Path) -> Prepared:
    with _opened(work, scan) as (slide, mask):
        return prepare(slide, mask, load_describer(describer), work.out / FILE_NAME, work.progress)


@contextmanager
def _opened(work: Work, scan: Scan) -> Iterator[tuple[Slide, Mask]]:
    """The slide at the pixel size that QC used, and the tissue that QC found usable."""
    if scan.path is None or scan.result is None:
        raise FileMissing
    mask = QcResult.load(result_folder(work.settings, scan.result, "qc")).usable
    mpp = scan.result.document["slide"]["mpp"]
    with same_file_throughout(scan.path, scan.content_id), open_slide(scan.path, mpp=mpp) as slide:
        yield slide, mask
