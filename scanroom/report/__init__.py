"""What people read: PDFs, thumbnails and the viewer's overlays."""

from scanroom.report.pdf import TEMPLATES, render_pdf
from scanroom.report.slide import slide_pdf

__all__ = ["TEMPLATES", "render_pdf", "slide_pdf"]
