"""A model is a folder: model.json, model.onnx and/or model.keras, and card.md."""

import hashlib
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from pydantic import ValidationError

from scanroom.errors import ScanroomError
from scanroom.grading.spec import ModelSpec

STARTER = Path(__file__).with_name("starter")
SPEC_FILE, ONNX_FILE, KERAS_FILE, CARD_FILE = "model.json", "model.onnx", "model.keras", "card.md"
MAX_SPEC_MB = 16


@dataclass(frozen=True)
class Bundle:
    folder: Path
    digest: str
    """SHA-256 over the specification and the graphs, so that a result names exactly these."""
    spec: ModelSpec = field(compare=False)

    @property
    def onnx(self) -> Path:
        return self.folder / ONNX_FILE

    @property
    def keras(self) -> Path:
        return self.folder / KERAS_FILE

    @property
    def card(self) -> str:
        path = self.folder / CARD_FILE
        return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""


def load_bundle(folder: Path | None = None) -> Bundle:
    """Read a model's folder, by default the starter's. Nothing in it is run."""
    folder = (folder or STARTER).resolve()
    spec = folder / SPEC_FILE
    graphs = tuple(path for path in (folder / ONNX_FILE, folder / KERAS_FILE) if path.is_file())
    if not (spec.is_file() and graphs):
        raise ScanroomError(
            f"{folder}: not a model. Give a folder with {SPEC_FILE} and {ONNX_FILE}, as "
            "`scanroom train` writes; a bare classifier needs `scanroom models import` first."
        )
    if spec.stat().st_size > MAX_SPEC_MB << 20:
        raise ScanroomError(f"{spec}: over {MAX_SPEC_MB} MB. Keep the weights in the graph.")
    text = spec.read_text(encoding="utf-8-sig", errors="replace")
    return _read(spec, text, graphs, tuple(graph.stat().st_mtime_ns for graph in graphs))


def write_spec(folder: Path, spec: ModelSpec) -> None:
    (folder / SPEC_FILE).write_text(spec.model_dump_json(indent=1) + "\n", encoding="utf-8")


def first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    cause = fault["msg"].removeprefix("Value error, ")
    return f"{'.'.join(map(str, fault['loc']))}: {cause}" if fault["loc"] else cause


@lru_cache(maxsize=16)
def _read(spec_file: Path, text: str, graphs: tuple[Path, ...], _modified: object) -> Bundle:
    try:
        spec = ModelSpec.model_validate_json(text)
    except ValidationError as error:
        raise ScanroomError(f"{spec_file}: {first_fault(error)}. Correct the file.") from None
    digest = hashlib.sha256(text.encode())
    for graph in graphs:
        with graph.open("rb") as weights:
            digest.update(hashlib.file_digest(weights, "sha256").digest())
    return Bundle(spec_file.parent, digest.hexdigest(), spec)
