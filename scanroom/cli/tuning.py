"""Settings for a process that is Scanroom's own. The Python API leaves its caller's alone."""

import atexit
import gc
import os


def tune_process() -> None:
    """Call it before NumPy or OpenCV is imported."""
    # Scanroom spreads its work over the cores itself, and their pools would only spin against it.
    for variable in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(variable, "1")
    # Imports make many objects and no garbage. Searching it cost 0.06 s, and 0.15 s more at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
