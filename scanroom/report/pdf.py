"""Typst templates to PDF. Data reaches a template as JSON, so nobody's text is read as markup."""

import json
import re
import unicodedata
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import typst

from scanroom.config import RESEARCH_NOTICE
from scanroom.grading import classes

TEMPLATES = Path(__file__).parents[1] / "templates" / "report"

_SHARED = {
    "notice": RESEARCH_NOTICE,
    "colours": {label.key: label.colour for label in classes.TissueClass}
    | {"suspicious": classes.SUSPICIOUS_COLOUR, "not assessed": classes.NOT_ASSESSED_COLOUR},
}
_NOT_PLAIN = re.compile(r"[^\n\t -~]")


def render_pdf(
    template: Path, data: Mapping[str, Any], files: Mapping[str, bytes] | None = None
) -> bytes:
    """A PDF/A. The template may import "/style.typ", and open `files` by their names.

    Typst drops a character that no font has without a word, except in PDF/A. So its own fonts are
    tried, then the machine's, and a character that neither has is printed as its code, [U+4E2D].
    """
    sources = {
        "main.typ": template.read_bytes(),
        "style.typ": (TEMPLATES / "style.typ").read_bytes(),
        **(files or {}),
    }
    data = _each_text(data, lambda text: _spell_out(text.replace("\r\n", "\n"), _is_text))
    for system_fonts in (False, True):
        try:
            return _compile(sources, data, system_fonts)
        except typst.TypstError:
            continue
    return _compile(sources, _each_text(data, lambda text: _spell_out(text, _has_glyph)), True)


def _compile(sources: Mapping[str, bytes], data: object, system_fonts: bool) -> bytes:
    inputs = {"data": json.dumps(data, allow_nan=False, default=str), "shared": json.dumps(_SHARED)}
    # Typst takes only text from memory. The folder is also all that a template can read.
    with TemporaryDirectory(prefix="scanroom-") as folder:
        for name, content in sources.items():
            Path(folder, name).write_bytes(content)
        main, fonts = Path(folder, "main.typ"), _fonts(system_fonts)
        return typst.compile(main, font_paths=fonts, sys_inputs=inputs, pdf_standards="a-2b")


@cache
def _fonts(system: bool) -> typst.Fonts:
    """Listing the machine's fonts takes longer than the report, so it waits until one is needed."""
    return typst.Fonts(include_system_fonts=system)


def _is_text(character: str) -> bool:
    """Not a control code or a stray byte, nor a mark that would reverse the text after it."""
    reorders = "\u202a" <= character <= "\u202e" or "\u2066" <= character <= "\u2069"
    return not reorders and unicodedata.category(character) not in ("Cc", "Cs", "Co")


@lru_cache(maxsize=4096)
def _has_glyph(character: str) -> bool:
    try:
        _compile({"main.typ": b"#json(bytes(sys.inputs.data))"}, character, True)
    except typst.TypstError:
        return False
    return True


def _spell_out(text: str, printable: Callable[[str], bool]) -> str:
    return _NOT_PLAIN.sub(lambda c: c[0] if printable(c[0]) else f"[U+{ord(c[0]):04X}]", text)


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, Mapping):
        return {_each_text(k, change): _each_text(v, change) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [_each_text(item, change) for item in value]
    return value
