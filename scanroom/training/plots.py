"""One figure for each level of an evaluation."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from scanroom.errors import ScanroomError
from scanroom.training.card import TITLES, figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Summary = Mapping[str, Any]


def check_can_plot() -> None:
    from importlib.util import find_spec

    if find_spec("matplotlib") is None:
        raise ScanroomError("Plots need Matplotlib. Run `pip install matplotlib`.")


def write_plots(levels: Mapping[str, Summary], model_name: str, folder: Path) -> list[Path]:
    from matplotlib.figure import Figure

    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for level, summary in levels.items():
        panels = [_confusion, _sites, *([_roc, _reliability] if "curves" in summary else [])]
        page = Figure(figsize=(10, 2.2 * len(panels)), layout="constrained")
        page.suptitle(f"{model_name}: {level} (n = {summary['count']:,})", parse_math=False)
        for number, draw in enumerate(panels, 1):
            draw(page.add_subplot(len(panels) // 2, 2, number), summary)
        paths.append(folder / f"{level}.png")
        page.savefig(paths[-1], dpi=130)
    return paths


def _confusion(axes: Axes, summary: Summary) -> None:
    labels, counts = summary["confusion"]["labels"], np.array(summary["confusion"]["counts"])
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-12)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column, row, f"{round(count, 2):g}", ha="center", va="center", color=colour)
    axes.set_xticks(range(len(labels)), labels)
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel="Model", ylabel="Reference", title=f"QWK {figure(summary, 'qwk')}")


def _sites(axes: Axes, summary: Summary) -> None:
    sites = [("all", summary), *summary["sites"].items()]
    second = "cancer_auc" if "cancer_auc" in summary else "within_one_grade_group"
    for key, shift, marker, colour in (("qwk", -0.12, "o", "C0"), (second, 0.12, "s", "C1")):
        values = np.array([each[key] for _, each in sites], float)
        spans = np.array([each["intervals"][key] or [np.nan] * 2 for _, each in sites])
        heights = np.arange(len(sites)) + shift
        axes.hlines(heights, spans[:, 0], spans[:, 1], colour)
        axes.plot(values, heights, marker, color=colour, label=TITLES[key])
    axes.set_yticks(range(len(sites)), [name for name, _ in sites], parse_math=False)
    axes.set(ylim=(len(sites) - 0.5, -0.5), title="By site, with 95% intervals")
    axes.set_xlim(min(0, axes.get_xlim()[0]), 1.02)
    axes.legend()


def _roc(axes: Axes, summary: Summary) -> None:
    axes.plot((0, 1), (0, 1), ":", color="grey")
    axes.plot(*summary["curves"]["roc"], color="C0")
    title = f"Cancer AUC {figure(summary, 'cancer_auc')}"
    axes.set(xlabel="1 − specificity", ylabel="Sensitivity", title=title)


def _reliability(axes: Axes, summary: Summary) -> None:
    axes.plot((0, 1), (0, 1), ":", color="grey")
    axes.plot(*summary["curves"]["reliability"], "o-", color="C0")
    title = f"Calibration error {figure(summary, 'calibration_error')}"
    axes.set(xlabel="Stated probability of cancer", ylabel="Share that is cancer", title=title)
