"""A run's picture as a small PNG, for galleries of thousands. Writing one takes less code than an imaging library."""

import struct
import zlib

import numpy as np

from ipmviz.analysis.traffic.sketch import LEVELS, LOWEST, Sketch
from ipmviz.figures.colours import SCALES, UNKNOWN

BLUE = LEVELS // 5  # the level of the scale's second colour


def thumbnail(sketch: Sketch) -> bytes:
    height, width = sketch.pixels.shape
    pixels = np.pad(sketch.pixels, ((0, 0), (1, 0)))  # each row starts with its filter type
    # The least traffic is blue and the rest rises from there, so only what is far above it is red.
    least = int(sketch.pixels.min(where=sketch.pixels >= LOWEST, initial=LOWEST + LEVELS - 1)) - LOWEST
    alike = (sketch.pixels == sketch.pixels[0]).all() and height > 1  # as ranks that make the same calls are
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in SCALES["paper"]])
    rise = (np.arange(LEVELS) - max(least - BLUE, 0) - BLUE) / (LEVELS - 1) * (len(stops) - 1)
    places = np.minimum(1 + rise, 2 if alike else np.inf)
    ramp = [np.interp(places, range(len(stops)), channel) for channel in stops.T]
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
