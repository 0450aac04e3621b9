"""Where an MRXS slide keeps its tiles, from Slidedat.ini and the index that it names."""

import configparser
import struct
from collections import defaultdict
from pathlib import Path

from scanroom.slides.files import unfinished

_VERSION_BYTES = 5


def tile_spans(path: Path) -> dict[Path, list[tuple[int, int]]]:
    """For each data file, the offset and length of every tile in it."""
    folder = path.with_suffix("")
    try:
        settings = configparser.ConfigParser(interpolation=None, strict=False)
        settings.read_string((folder / "Slidedat.ini").read_text("utf-8-sig", errors="replace"))
        data = [
            folder / Path(settings["DATAFILE"][f"FILE_{number}"]).name
            for number in range(settings.getint("DATAFILE", "FILE_COUNT"))
        ]
        for file in data:
            file.stat()
        index = (folder / Path(settings["HIERARCHICAL"]["INDEXFILE"]).name).read_bytes()
        root = _VERSION_BYTES + len(settings["GENERAL"]["SLIDE_ID"])
        spans = defaultdict(list)
        for level in range(settings.getint("HIERARCHICAL", "HIER_0_COUNT")):
            for _, offset, length, number in _records(index, root, level):
                spans[data[number]].append((offset, length))
    except (FileNotFoundError, NotADirectoryError) as error:
        path.stat()  # if the share went away, that is the error to raise
        raise unfinished(path, f"{folder.name}/{Path(error.filename).name} is missing") from None
    except configparser.Error, LookupError, ValueError, struct.error:
        raise unfinished(path, f"the index in {folder.name}/ is cut short") from None
    return spans


def _records(index: bytes, root: int, level: int) -> list[tuple[int, int, int, int]]:
    """A level's records lie in a linked list of pages."""
    (table,) = struct.unpack_from("<I", index, root)
    (page,) = struct.unpack_from("<I", index, table + 4 * level)
    records, seen = [], set()
    while page and page not in seen:
        seen.add(page)
        count, following = struct.unpack_from("<II", index, page)
        records += [struct.unpack_from("<4I", index, page + 8 + 16 * n) for n in range(count)]
        page = following
    if not records or not all(length for _, _, length, _ in records):
        raise ValueError("blank index")
    return records
