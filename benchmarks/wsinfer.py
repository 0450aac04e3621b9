"""`scanroom process` (QC, grade and report) against WSInfer (classification only), on 20 mm².

The first run installs WSInfer into benchmarks/.cache, and needs the train extra to make a ResNet50.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from benchmarks.made_slides import CACHE, made_slide
from benchmarks.timing import show, timed, timed_process

PEER = CACHE / "wsinfer"
LAUNCHER = [PEER / "bin/python", Path(__file__).with_name("peers") / "run_wsinfer.py"]
TORCH = "torch==2.13.0"
PACKAGES = [
    *("wsinfer==0.6.1", "openslide-python", "openslide-bin"),
    *("zarr<3", "tiffslide<2.5", "numcodecs<0.16", "tifffile<2025.5"),
]
RESNET50 = CACHE / "resnet50"


def install_peer():
    if (PEER / "resnet50.json").exists():
        return
    pip = [PEER / "bin/pip", "install", "--quiet", TORCH]
    steps = [sys.executable, "-m", "venv", PEER], pip, pip + PACKAGES, [*LAUNCHER, "prepare", PEER]
    for step in steps:
        subprocess.run(step, check=True, stdout=sys.stderr)


def time_peer(slide):
    """With --speedup, its fastest setting."""
    model = "-c", PEER / "resnet50.json", "-p", PEER / "resnet50.pt"
    with tempfile.TemporaryDirectory() as out:
        options = "-i", slide.parent, "-o", out, "--patch-overlap-ratio", 0.5, "--speedup"
        run = timed(*LAUNCHER, "run", *model, *options)
        (table,) = Path(out).glob("model-outputs-csv/*.csv")
        return run | {"windows": len(table.read_text().splitlines()) - 1}


def make_resnet50(slide):
    """All four stages at WSInfer's scale, as a dense int8 graph. Untrained, as WSInfer's is."""
    if (RESNET50 / "model.json").exists():
        return
    import keras

    from scanroom.grading.bundle import write_spec
    from scanroom.grading.spec import ModelSpec
    from scanroom.slides import open_slide
    from scanroom.training.export import export_int8
    from scanroom.training.networks import _resnet

    image = keras.Input((None, None, 3), dtype="uint8", name="image")
    cells = _resnet(keras.layers.Rescaling(1 / 64, -2)(image), (3, 4, 6, 3), bottleneck=True)
    logits = keras.layers.Conv2D(5, 1, name="logits")(cells)
    unused = keras.layers.AveragePooling2D(1, name="features")(keras.layers.Conv2D(1, 1)(cells))
    network = keras.Model(image, [logits, unused])
    with open_slide(slide) as opened:
        sample = opened.read(400, 1800, 256, 256, 1.12)
    RESNET50.mkdir(exist_ok=True)
    context_px = export_int8(network, [sample], RESNET50 / "model.onnx")
    # A window is an even number of cells, so 256 px and not 224. A dense pass costs the same.
    sizes = {"um_per_px": 1.12, "window_px": 256, "cell_px": 32, "context_px": context_px}
    write_spec(RESNET50, ModelSpec(name="resnet50-untrained", licence="none", **sizes))


def network_seconds(slide, folder):
    """How long the network alone takes on every core, for the blocks that grading gives it."""
    from scanroom.grading.runners import load_model
    from scanroom.grading.slide import grade_slide
    from scanroom.qc import assess
    from scanroom.slides import open_slide

    model, blocks = load_model(folder, "cpu"), []
    recording = replace(model, run=lambda block: blocks.append(block) or model.run(block))
    with open_slide(slide) as opened:
        qc = assess(opened)
        grade_slide(opened, qc.tissue, qc.usable, recording)
    started = time.perf_counter()
    with ThreadPoolExecutor(model.workers) as pool:
        list(pool.map(model.run, blocks))
    return time.perf_counter() - started


def time_scanroom(slide, folder, repeats):
    options = ("--device", "cpu", *(("--model", folder) if folder else ()))
    run = timed_process(slide, *options, repeats=repeats)
    outside = 1 - network_seconds(slide, folder) / run["seconds"]
    return run | {"percent_outside_network": round(100 * outside)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--prepare", action="store_true", help="only fill the cache")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    slide = made_slide("20mm2")
    install_peer()
    make_resnet50(slide)
    if arguments.prepare:
        return
    peer = time_peer(slide)
    rows = {
        "scanroom": time_scanroom(slide, None, repeats=3),
        "scanroom, ResNet50": time_scanroom(slide, RESNET50, repeats=1),
    }
    for row in rows.values():
        row["times_faster"] = round(peer["seconds"] / row["seconds"], 1)
    show(rows | {"wsinfer --speedup": peer}, arguments.json)


if __name__ == "__main__":
    main()
