"""Make a checked bundle from what a lab brings: a bundle, a zip of one, or a bare classifier."""

import re
import shutil
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from pydantic import ValidationError

from scanroom.config.paths import present
from scanroom.errors import ScanroomError
from scanroom.grading.bundle import (
    CARD_FILE,
    KERAS_FILE,
    ONNX_FILE,
    SPEC_FILE,
    Bundle,
    first_fault,
    load_bundle,
    write_spec,
)
from scanroom.grading.classes import TissueClass
from scanroom.grading.runners import Network, keras_network, onnx_network
from scanroom.grading.spec import Classifier, ModelSpec
from scanroom.grading.vetting import MAX_MODEL_MB, vet_keras

SCALINGS = {
    "0-255": ((0, 0, 0), (1, 1, 1)),
    "0-1": ((0, 0, 0), (255, 255, 255)),
    "signed": ((127.5, 127.5, 127.5), (127.5, 127.5, 127.5)),
    "imagenet": ((123.675, 116.28, 103.53), (58.395, 57.12, 57.375)),
}
"""The mean and the deviation, in 0-255, by which a classifier's RGB input is scaled."""

_FILES = (SPEC_FILE, ONNX_FILE, KERAS_FILE, CARD_FILE)
_CLASS_KEYS = {label.key.lower(): label.key for label in TissueClass} | {"benign": "normal"}
_CLASSIFIER_CARD = """# {name}

A window classifier imported from {file}. Licence: {licence}.

Scanroom has not measured or calibrated it, and cannot tell when tissue is unlike its training
data. Compare it with the active model on signed-off slides before promoting it.
"""


@dataclass(frozen=True)
class Description:
    """What a classifier's file does not say about itself. A bundle needs none of it."""

    name: str | None = None
    um_per_px: float | None = None
    window_px: int = 224
    classes: str = ""
    """The class of each output, in order, with commas between."""
    scaling: str | None = None
    licence: str = "not stated"


def assemble(source: Path, about: Description, out: Path) -> Bundle:
    """Fill the empty folder `out`, and prove that the model runs. Only known files are copied."""
    suffix = source.suffix.lower()
    if not present(source):
        raise ScanroomError(f"{source}: there is no such file or folder. Check the path.")
    if source.is_dir() or suffix == ".zip":
        bundle = _from_bundle(source, about.name, out)
    elif suffix in (".onnx", ".keras"):
        bundle = _from_classifier(source, about, out)
    else:
        raise ScanroomError(
            f"{source.name}: only a model folder, a zip of one, .onnx and .keras are imported. "
            "Pickles, .pt and .h5 files can run code when loaded: export the model to ONNX."
        )
    if bundle.keras.is_file():
        vet_keras(bundle.keras)
    return bundle


def _from_bundle(source: Path, name: str | None, out: Path) -> Bundle:
    if source.is_dir():
        load_bundle(source)
        for file in (source / file for file in _FILES if (source / file).is_file()):
            _copy(file, out / file.name)
    else:
        _unzip(source, out)
    spec = load_bundle(out).spec
    if name and name != spec.name:
        spec = _spec(source, spec.model_dump() | {"name": name})
        write_spec(out, spec)
    network = _network(out)
    if spec.classifier:
        _try_classifier(source, network, spec.window_px, spec.classifier)
    else:
        _try_dense(source, network, spec)
    return load_bundle(out)


def _unzip(source: Path, out: Path) -> None:
    try:
        with zipfile.ZipFile(source) as archive:
            wanted = [m for m in archive.infolist() if PurePosixPath(m.filename).name in _FILES]
            names = [PurePosixPath(member.filename).name for member in wanted]
            if names.count(SPEC_FILE) != 1 or not {ONNX_FILE, KERAS_FILE} & set(names):
                raise ScanroomError(
                    f"{source.name}: it must hold one model folder, with {SPEC_FILE} and "
                    f"{ONNX_FILE}. Zip the folder that `scanroom train` wrote."
                )
            _refuse_oversize(source, sum(member.file_size for member in wanted))
            for member, name in zip(wanted, names, strict=True):
                with archive.open(member) as packed, (out / name).open("wb") as file:
                    shutil.copyfileobj(packed, file)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise ScanroomError(f"{source.name}: {error}. Zip the model's folder again.") from None


def _from_classifier(source: Path, about: Description, out: Path) -> Bundle:
    if not (about.um_per_px and about.classes and about.scaling in SCALINGS):
        raise ScanroomError(
            f"{source.name}: a classifier's file does not say what it was trained on. Give its "
            f"pixel size, its classes in order, and its input scaling ({', '.join(SCALINGS)})."
        )
    keys = [_CLASS_KEYS.get(word) for word in re.findall(r"[^\s,;]+", about.classes.lower())]
    if None in keys or not {"G3", "G4", "G5"} <= set(keys) or not {"stroma", "normal"} & set(keys):
        raise ScanroomError(
            f"{source.name}: name each output as stroma, normal, benign, G3, G4 or G5. "
            "A Gleason score needs all three patterns, and some class that is benign."
        )
    mean, std = SCALINGS[about.scaling]
    fields = {
        "name": about.name or source.stem,
        "licence": about.licence,
        "um_per_px": about.um_per_px,
        "window_px": about.window_px,
        "cell_px": about.window_px // 2,
        "context_px": 0,
        "classifier": {"classes": keys, "mean": mean, "std": std},
    }
    spec = _spec(source, fields)
    assert spec.classifier
    _copy(source, out / f"model{source.suffix.lower()}")
    fitted = _try_classifier(source, _network(out), spec.window_px, spec.classifier)
    write_spec(out, spec.model_copy(update={"classifier": fitted}))
    card = _CLASSIFIER_CARD.format(name=spec.name, file=source.name, licence=spec.licence)
    (out / CARD_FILE).write_text(card, encoding="utf-8", errors="replace")
    return load_bundle(out)


def _try_classifier(source: Path, network: Network, size: int, given: Classifier) -> Classifier:
    """Run it once, which also shows the order of its axes and whether it ends in a softmax."""
    batch = given.scaled(_noise(size))
    for channels_first in (given.channels_first, not given.channels_first):
        try:
            scores = network(batch.transpose(0, 3, 1, 2) if channels_first else batch)[0]
        except Exception:  # Each runtime has errors of its own for a wrong shape.
            continue
        if scores.shape != (1, len(given.classes)):
            raise ScanroomError(
                f"{source.name}: it gives {' × '.join(map(str, scores.shape[1:]))} scores for a "
                f"window, but {len(given.classes)} classes were named. Name one for each."
            )
        probable = bool(scores.min() >= 0 and abs(scores.sum() - 1) < 1e-3)
        found = {"channels_first": channels_first, "gives_probabilities": probable}
        return given.model_copy(update=found)
    raise ScanroomError(
        f"{source.name}: it does not take a {size} × {size} px float32 RGB image. "
        "Give the window size that it was trained on."
    )


def _try_dense(source: Path, network: Network, spec: ModelSpec) -> None:
    """A graph that sees past its stated context would make results depend on block size."""
    margin, cell = spec.context_px // spec.cell_px, spec.cell_px
    cells = 2 * margin + 6
    image = _noise(cells * cell)
    try:
        whole, part = network(image), network(image[:, 2 * cell :, 2 * cell :])
        fits = whole[0].shape == (1, cells, cells, len(TissueClass)) and (
            not spec.familiarity or whole[1].shape[-1] == len(spec.familiarity.whitening)
        )
    except Exception:  # As above.
        fits = False
    if not fits:
        raise ScanroomError(
            f"{source.name}: the graph does not match {SPEC_FILE}. It must take uint8 RGB, and "
            f"give five logits, and any features, for each {cell} px cell."
        )
    tolerance = 0.02 * np.abs(whole[0]).max()
    near_the_cut = whole[0][0, margin + 2 :, margin + 2 :] - part[0][0, margin:, margin:]
    if not np.abs(near_the_cut).max() <= tolerance:
        raise ScanroomError(
            f"{source.name}: the graph sees further than its context_px of {spec.context_px}, so "
            f"block borders would show in results. Raise it in {SPEC_FILE}."
        )


def _noise(size: int) -> Any:
    return np.random.default_rng(0).integers(0, 256, (1, size, size, 3), np.uint8)


def _network(folder: Path) -> Network:
    if (folder / ONNX_FILE).is_file():
        return onnx_network(folder / ONNX_FILE)
    return keras_network(folder / KERAS_FILE)[0]


def _spec(source: Path, fields: dict[str, Any]) -> ModelSpec:
    try:
        return ModelSpec.model_validate(fields)
    except ValidationError as error:
        raise ScanroomError(f"{source.name}: {first_fault(error)}. Correct it.") from None


def _copy(source: Path, target: Path) -> None:
    _refuse_oversize(source, source.stat().st_size)
    shutil.copyfile(source, target)


def _refuse_oversize(source: Path, size_bytes: int) -> None:
    if size_bytes > MAX_MODEL_MB << 20:
        raise ScanroomError(f"{source.name}: over {MAX_MODEL_MB} MB. Use a smaller model.")
