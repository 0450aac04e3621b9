"""From a slide to its superpixels and their features."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from scanroom.errors import ScanroomError
from scanroom.grading.blocks import Block, plan_blocks
from scanroom.grading.runners import MAX_BLOCKS_IN_FLIGHT, usable_cores
from scanroom.learning.features import Describer
from scanroom.learning.prepared import Piece, Prepared, writing
from scanroom.learning.superpixels import CELL_PX, pool
from scanroom.learning.tissue import MARGIN_CELLS, Tissue
from scanroom.slides import Mask, Slide


def prepare(
    slide: Slide,
    mask: Mask,
    describer: Describer,
    path: Path,
    progress: Callable[[float], None] = lambda _: None,
) -> Prepared:
    """Write the HDF5 file of the tissue under `mask`."""
    tissue = Tissue.find(slide, mask, describer.recipe.superpixel_um)
    blocks = plan_blocks(tissue.wanted, MARGIN_CELLS, describer.method.BLOCK_CELLS)

    def describe(block: Block) -> Piece:
        lab, codes, wanted = tissue.cut(block, describer.method.PX_PER_CELL)
        sizes = pool(codes, np.empty((*codes.shape, 0), np.float32))[1]
        wanted &= sizes > 0
        rows, columns = np.nonzero(wanted)
        rows, columns = rows + block.top - MARGIN_CELLS, columns + block.left - MARGIN_CELLS
        inner = slice(MARGIN_CELLS * CELL_PX, -MARGIN_CELLS * CELL_PX)
        cells = rows * tissue.wanted.shape[1] + columns
        features = describer.describe(lab, codes, wanted)
        return Piece(block, codes[inner, inner], cells, sizes[wanted], features)

    workers = ThreadPoolExecutor(min(usable_cores(), MAX_BLOCKS_IN_FLIGHT))
    try:
        with writing(
            path, tissue.wanted.shape, tissue.cell_um, slide.info.mpp, tissue.colours
        ) as add:
            for done, piece in enumerate(workers.map(describe, blocks), 1):
                add(piece)
                progress(done / len(blocks))
    finally:
        workers.shutdown(cancel_futures=True)
    prepared = Prepared(path)
    if not len(prepared.cells):
        raise ScanroomError(f"{slide.info.name}: none of its tissue could be decoded. Rescan it.")
    return prepared
