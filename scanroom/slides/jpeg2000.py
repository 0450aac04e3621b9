"""A JPEG 2000 tile at a half, a quarter or an eighth of its size, without decoding the rest.

A codestream holds its smaller copies first. With a header that leaves out the finest wavelet
levels, it is a valid smaller image, and the decoder stops there. Pillow's `reduce` gives the same
pixels but holds the GIL, and imagecodecs has no such option. Markers are those of ITU-T T.800.
"""

import struct

_START, _START_OF_TILE, _START_OF_DATA = b"\xff\x4f", b"\xff\x90", b"\xff\x93"
_SIZE, _CODING, _STEPS, _COMMENT = b"\xff\x51", b"\xff\x52", b"\xff\x5c", b"\xff\x64"
_LAYERS_FIRST, _RESOLUTION_FIRST = 0, (1, 2)
_BYTES_PER_BAND = {0: 1, 1: 0, 2: 2}
"""By style of quantisation: none, derived from the first band, or stated for each."""


def reduced(stream: bytes, halvings: int, width_px: int, height_px: int) -> bytes | None:
    """None unless `stream` is a plain tile of this size, with the finest levels last."""
    try:
        header, end = _main_header(stream)
        size, coding, steps = (bytearray(header.pop(key)) for key in (_SIZE, _CODING, _STEPS))
        extent = struct.unpack_from(">8I", size, 2)
        has_precincts, order, layers, _, levels = struct.unpack_from(">BBHBB", coding)
        step_bytes = 3 * halvings * _BYTES_PER_BAND[steps[0] & 31]
    except LookupError, struct.error:
        return None
    if not (
        header.keys() <= {_COMMENT}
        and stream[end + 12 : end + 14] == _START_OF_DATA
        and extent == (width_px, height_px, 0, 0) * 2
        and (order in _RESOLUTION_FIRST or (order == _LAYERS_FIRST and layers == 1))
        and halvings <= levels
    ):
        return None
    struct.pack_into(">8I", size, 2, *(-(-n >> halvings) for n in extent))
    coding[5] = levels - halvings
    del coding[len(coding) - halvings * (has_precincts & 1) :]
    del steps[len(steps) - step_bytes :]
    segments = (
        key + struct.pack(">H", len(body) + 2) + body
        for key, body in ((_SIZE, size), (_CODING, coding), (_STEPS, steps))
    )
    return b"".join((_START, *segments, stream[end:]))


def _main_header(stream: bytes) -> tuple[dict[bytes, bytes], int]:
    """Its segments by marker, and where the first tile starts."""
    header, at = {}, len(_START)
    while stream.startswith(_START) and stream[at : at + 2] != _START_OF_TILE:
        marker, length = struct.unpack_from(">2sH", stream, at)
        header[marker] = stream[at + 4 : at + 2 + length]
        at += 2 + length
    return header, at
