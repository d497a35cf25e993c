"""A run's picture as a small PNG, for galleries of thousands. Writing one takes less code than an imaging library."""

import struct
import zlib

import numpy as np

from ipmviz.analysis.traffic.sketch import LEVELS, LOWEST, Sketch
from ipmviz.figures.colours import CALM, SCALES, UNKNOWN

UNIFORM = LEVELS // 10  # levels, which is a factor of two


def thumbnail(sketch: Sketch) -> bytes:
    height, width = sketch.pixels.shape
    pixels = np.pad(sketch.pixels, ((0, 0), (1, 0)))  # each row starts with its filter type
    levels = sketch.pixels[sketch.pixels >= LOWEST]
    alike = np.ptp(sketch.pixels, axis=0).max() <= UNIFORM  # as ranks that make the same calls are
    scale = SCALES["paper"][:CALM] if alike or not len(levels) or np.ptp(levels) <= UNIFORM else SCALES["paper"]
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in scale])
    ramp = [np.interp(np.linspace(0, len(stops) - 1, LEVELS), range(len(stops)), channel) for channel in stops.T]
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", width, height, 8, 3, 0, 0, 0),
        b"PLTE": bytes.fromhex("ffffff" + UNKNOWN[1:]) + np.column_stack(ramp).astype(np.uint8).tobytes(),
        b"IDAT": zlib.compress(pixels.tobytes()),
        b"IEND": b"",
    }
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
        for name, data in chunks.items()
    )
