"""Refuse a Keras file that would run code or open other files when it is loaded.

Keras's safe mode refuses lambdas, but still calls any function of its own that a file names.
"""

import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scanroom.errors import ScanroomError

MAX_MODEL_MB = 2048
_MAX_CONFIG_MB = 32
_MEMBERS = {"config.json", "metadata.json", "model.weights.h5"}
_PLAIN_MODULE = re.compile(
    r"keras(\.src)?\.(activations|constraints|dtype_policies|initializers|layers|models|ops"
    r"|regularizers)(\.\w+)*"
)
_PLAIN_TOP_LEVEL = {"DTypePolicy", "FloatDTypePolicy", "Functional", "Model", "Sequential"}
_RUNS_OR_READS = re.compile(r"lambda|Wrapper|TFSM|JaxLayer|FlaxLayer|Lookup|TextVector", re.I)


def vet_keras(path: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            sizes = {member.filename: member.file_size for member in archive.infolist()}
            if (
                sizes["config.json"] > _MAX_CONFIG_MB << 20
                or sum(sizes.values()) > MAX_MODEL_MB << 20
            ):
                raise ScanroomError(f"{path.name}: over {MAX_MODEL_MB} MB. Use a smaller model.")
            config = json.loads(archive.read("config.json"))
        # Losses and optimisers are never loaded.
        refused = [*(sizes.keys() - _MEMBERS), *_not_plain({**config, "compile_config": None})]
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        KeyError,
        ValueError,
        TypeError,
        RuntimeError,
    ):
        raise ScanroomError(
            f"{path.name}: not a Keras 3 model. Save it with model.save('model.keras')."
        ) from None
    if refused:
        raise ScanroomError(
            f"{path.name}: it holds {refused[0][:80]}, which could run code when loaded. "
            "Use only Keras's built-in layers, or export the model to ONNX."
        )


def _not_plain(part: Any) -> Iterator[str]:
    if isinstance(part, dict):
        if "class_name" in part:
            kind, module = str(part["class_name"]), part.get("module")
            if kind == "function":
                kind = str(part.get("config"))
            plain = (
                _PLAIN_MODULE.fullmatch(str(module))
                or (module == "keras" and kind in _PLAIN_TOP_LEVEL)
                # Keras's own marks for tensors, tuples and slices.
                or (module is None and kind.startswith("__"))
            )
            if not plain or _RUNS_OR_READS.search(kind):
                yield kind
        part = list(part.values())
    if isinstance(part, list):
        for child in part:
            yield from _not_plain(child)
