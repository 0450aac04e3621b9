"""One reader for every slide format. Positions and sizes are in micrometres."""

from scanroom.slides.complete import check_complete
from scanroom.slides.files import SLIDE_SUFFIXES, UNSUPPORTED_SUFFIXES, content_id, slide_files
from scanroom.slides.info import Box, Pixels, SlideInfo
from scanroom.slides.mask import Mask
from scanroom.slides.opening import open_slide, slide_from_array
from scanroom.slides.slide import Slide

__all__ = [
    "SLIDE_SUFFIXES",
    "UNSUPPORTED_SUFFIXES",
    "Box",
    "Mask",
    "Pixels",
    "Slide",
    "SlideInfo",
    "check_complete",
    "content_id",
    "open_slide",
    "slide_files",
    "slide_from_array",
]
