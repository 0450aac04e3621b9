"""A slide's one-page report."""

from collections.abc import Mapping
from typing import Any

from scanroom.report.pdf import TEMPLATES, render_pdf


def slide_pdf(
    result: Mapping[str, Any], thumbnail_jpg: bytes, sign_off: Mapping[str, Any] | None = None
) -> bytes:
    """`result` is the content of result.json. A sign-off is shown beside the model's grade."""
    data = {**result, "sign_off": sign_off}
    return render_pdf(TEMPLATES / "slide.typ", data, {"thumbnail.jpg": thumbnail_jpg})
