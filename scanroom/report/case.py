"""A case's report."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from scanroom.report.pdf import TEMPLATES, render_pdf


def case_pdf(case: Mapping[str, Any]) -> bytes:
    """`case` is the object that the API gives for a case."""
    return render_pdf(TEMPLATES / "case.typ", {**case, "created": datetime.now(UTC).isoformat()})
