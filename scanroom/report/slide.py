"""A slide's one-page report."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from scanroom.report.pdf import TEMPLATES, render_pdf

THUMBNAIL, PLAIN_THUMBNAIL = "thumbnail.jpg", "tissue.jpg"


def slide_pdf(
    result: Mapping[str, Any], folder: Path, sign_off: Mapping[str, Any] | None = None
) -> bytes:
    """From result.json and the report's folder. A sign-off is shown beside the model's grade."""
    pictures = {name: (folder / name).read_bytes() for name in (THUMBNAIL, PLAIN_THUMBNAIL)}
    return render_pdf(TEMPLATES / "slide.typ", {**result, "sign_off": sign_off}, pictures)
