"""Run a bundle's graph: int8 ONNX Runtime on a CPU, Keras on a GPU, behind one function."""

import importlib.util
import os
import platform
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from scanroom.errors import ScanroomError
from scanroom.grading.bundle import Bundle, load_bundle
from scanroom.grading.one_shape import with_one_shape
from scanroom.grading.spec import ModelSpec
from scanroom.grading.vetting import vet_keras

Floats = NDArray[np.float32]
Network = Callable[[NDArray[np.uint8] | Floats], list[Floats]]
"""A batch of images in; the logits out, followed by the features if the graph has them."""

MAX_BLOCKS_IN_FLIGHT = 4
NARROW_WEIGHTS = "narrow_weights"
"""In a graph's metadata: no int8 weight exceeds 64, so two products always fit in 16 bits."""


@dataclass(frozen=True)
class Model:
    """A bundle, loaded and ready. `run` may be called from several threads."""

    bundle: Bundle
    run: Network
    runner: str
    device: str
    workers: int
    """How many blocks are read and classified at once."""

    @property
    def spec(self) -> ModelSpec:
        return self.bundle.spec

    def provenance(self) -> dict[str, str]:
        return {
            "name": self.spec.name,
            "sha256": self.bundle.digest,
            "licence": self.spec.licence,
            "runner": self.runner,
            "device": self.device,
        }


def load_model(
    folder: Path | None = None,
    device: str = "auto",
    threads: int | None = None,
    runner: str | None = None,
) -> Model:
    """Load a bundle, once per process. `runner`, "onnx" or "keras", overrules the device's own."""
    if device not in ("auto", "cpu", "gpu"):
        raise ScanroomError(f"{device!r} is not a device. Use auto, cpu or gpu.")
    bundle = load_bundle(folder)
    on_gpu = device != "cpu" and bundle.keras.is_file() and gpu_ready()
    if device == "gpu" and not on_gpu:
        raise ScanroomError(
            'Grading on a GPU needs an NVIDIA driver, `pip install ".[gpu]"` in Scanroom\'s source '
            "folder, and a model with a model.keras. Use the device auto or cpu."
        )
    runner = runner or ("keras" if on_gpu or not bundle.onnx.is_file() else "onnx")
    with _loading:
        return _load(bundle, runner, on_gpu and runner == "keras", threads or usable_cores())


def gpu_ready() -> bool:
    """Whether to try a GPU, decided without the ten seconds that importing TensorFlow takes."""
    return (
        os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1")
        and any(Path(node).exists() for node in ("/dev/nvidiactl", "/dev/dxg"))
        and importlib.util.find_spec("keras") is not None
    )


def keras_has_gpu() -> bool:
    import keras

    return any(name.startswith("gpu") for name in keras.distribution.list_devices())


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


_loading = threading.Lock()


@lru_cache(maxsize=3)
def _load(bundle: Bundle, runner: str, on_gpu: bool, threads: int) -> Model:
    # Whole blocks side by side scale better than one block split across cores, and they overlap
    # reading with inference. Past a few, cores help inside a block instead, to bound memory.
    workers = min(threads, MAX_BLOCKS_IN_FLIGHT)
    if runner == "onnx":
        run, device = onnx_network(bundle.onnx, threads - workers + 1), "cpu"
    else:
        run, device = keras_network(bundle.keras, on_gpu)
        run = with_one_shape(run, bundle.spec) if device == "gpu" else run
    return Model(bundle, run, runner, device, workers)


def onnx_network(path: Path, threads: int = 1) -> Network:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # Planned per input shape, and every block has its own.
    options.log_severity_level = 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    start = partial(onnxruntime.InferenceSession, path, options, ["CPUExecutionProvider"])
    try:
        session = start()
        narrow = NARROW_WEIGHTS in session.get_modelmeta().custom_metadata_map
        if _int8_sums_may_saturate() and not narrow:
            options.add_session_config_entry("session.x64quantprecision", "1")
            session = start()
    except Exception as error:  # ONNX Runtime's errors share no base class.
        raise _unloadable(path, error) from None
    image = session.get_inputs()[0].name
    names = [output.name for output in session.get_outputs()]
    wanted = [name for name in ("logits", "features") if name in names] or names[:1]
    return lambda batch: session.run(wanted, {image: batch})


def _int8_sums_may_saturate() -> bool:
    """They do on x86 without VNNI. The kernels that cannot are slower, so others are spared."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return False
    processor = Path("/proc/cpuinfo")
    return not (processor.exists() and "vnni" in processor.read_text())


def keras_network(path: Path, on_gpu: bool = False) -> tuple[Network, str]:
    """The network, and the device that it really got."""
    vet_keras(path)
    try:
        import keras
    except ImportError:
        raise ScanroomError(
            f'{path}: a Keras model needs Keras. Run `pip install ".[train]"` '
            "in Scanroom's source folder."
        ) from None
    device = "gpu" if on_gpu and keras_has_gpu() else "cpu"
    try:
        with keras.device(f"{device}:0"):
            network = keras.saving.load_model(path, compile=False, safe_mode=True)
    except Exception as error:  # Keras raises whatever its layers do.
        raise _unloadable(path, error) from None
    one_at_a_time = threading.Lock()

    def run(batch: NDArray[np.uint8] | Floats) -> list[Floats]:
        with one_at_a_time, keras.device(f"{device}:0"):
            if device == "gpu":
                outputs = network.predict_on_batch(batch)
            else:  # An eager call: compiling would happen anew for every block's shape.
                outputs = network(keras.ops.convert_to_tensor(batch), training=False)
        if isinstance(outputs, dict):
            outputs = [outputs[name] for name in ("logits", "features") if name in outputs]
        return [
            np.asarray(keras.ops.convert_to_numpy(output), np.float32)
            for output in keras.tree.flatten(outputs)
        ]

    return run, device


def _unloadable(path: Path, error: Exception) -> ScanroomError:
    cause = " ".join(str(error).replace(str(path), path.name).split())[:200]
    return ScanroomError(f"{path.name}: the model cannot be loaded ({cause}). Export it again.")
