"""A run's picture as a small PNG, for galleries of thousands. Writing one takes less code than an imaging library."""

import struct
import zlib

import numpy as np

from ipmviz.figures.colours import SCALES, UNKNOWN

CELLS = 128
_LEVELS = 64


def thumbnail(values: np.ndarray, unknown: np.ndarray) -> bytes:
    """A pixel a cell, on a log scale of three decades. NaN is white, and the rows marked `unknown` are grey."""
    filled = ~np.isnan(values)
    top = values[filled].max(initial=0)
    level = 1 + np.log10((values[filled] / top).clip(1e-3)) / 3 if top > 0 else 0
    pixels = np.zeros((values.shape[0], values.shape[1] + 1), np.uint8)  # each row starts with its filter type
    pixels[:, 1:][filled] = 2 + np.rint(level * (_LEVELS - 1))
    pixels[unknown, 1:] = 1
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in SCALES["paper"]])
    ramp = [np.interp(np.linspace(0, len(stops) - 1, _LEVELS), range(len(stops)), channel) for channel in stops.T]
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", values.shape[1], values.shape[0], 8, 3, 0, 0, 0),
        b"PLTE": bytes.fromhex("ffffff" + UNKNOWN[1:]) + np.column_stack(ramp).astype(np.uint8).tobytes(),
        b"IDAT": zlib.compress(pixels.tobytes()),
        b"IEND": b"",
    }
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
        for name, data in chunks.items()
    )
