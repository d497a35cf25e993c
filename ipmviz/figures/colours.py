"""The palette."""

import functools
import itertools
import zlib
from collections.abc import Sequence

import numpy as np

from ipmviz.model.calls import KINDS, plain_form

ACCENT = "#1f5fbf"
INK = "#1c2430"
MUTED = "#5b6675"
LINE = "#c9d0da"
UNKNOWN = "#d5d9e0"

# White is kept for no communication, so no scale comes near it.
SCALES = {
    "paper": ["#1b2f8a", "#2a78d0", "#3fbfc4", "#e8cf3a", "#ee8428", "#c41e1e"],
    "colour-blind": ["#440154", "#414487", "#2a788e", "#22a884", "#7ad151", "#ecd81c"],
}
# The ends of a scale would make equal traffic look extreme, so that gets only this many of its first colours.
CALM = 2
# Where time goes.
PARTS = {
    "computing": "#a9c1e3",
    "idle threads": "#e8cf3a",
    "file I/O": "#8558c0",
    "waiting": "#e08214",
    "transfer": "#1f5fbf",
    "outside MPI": "#a9c1e3",
    "in MPI": "#4a5a72",
}
DIVERGING = ["#1f5fbf", "#8fb4e3", "#e4e1dc", "#eda47e", "#c2401c"]
ONLY_FIRST, ONLY_SECOND = ["#9ad8bd", "#075c48"], ["#d3b0e6", "#5e1a7e"]
SEQUENTIAL = ["#dbe7f8", "#6f9fdf", "#1f5fbf", "#102f63"]
CATEGORIES = [
    "#1f5fbf",
    "#e08214",
    "#1a9c77",
    "#c2401c",
    "#8558c0",
    "#4fb3d9",
    "#8c6d31",
    "#d45fa0",
    "#6b7685",
    "#9aa81f",
]
SYMBOLS = ["circle", "square", "diamond", "triangle-up", "x", "cross", "star"]

# The calls that most programs make have colours that are easy to tell apart.
_COMMON_CALLS = {
    "Isend": "#1f5fbf", "Send": "#4fb3d9", "Sendrecv": "#14307a", "Issend": "#a9d3f0", "Ssend": "#0d7f99",
    "Irecv": "#1a9c77", "Recv": "#8fd175", "Probe": "#0b5633", "Iprobe": "#c6e8b5", "Wait": "#8558c0",
    "Waitall": "#d45fa0", "Waitany": "#4d1f78", "Waitsome": "#c9b3ea", "Test": "#f5bfdc", "Allreduce": "#e08214",
    "Bcast": "#c2401c", "Reduce": "#f5cf3d", "Barrier": "#8c6d31", "Alltoall": "#7a1020", "Alltoallv": "#f59a8a",
    "Allgather": "#9aa81f", "Allgatherv": "#5c6612", "Gather": "#e3c594", "Gatherv": "#4a3212",
    "Comm_rank": "#3d4654", "Comm_size": "#7fe0d8",
}  # fmt: skip
_SPARE_COLOURS = 24  # for calls that are not in the table


def call_colour(call: str) -> str:
    """The same on every page."""
    call = plain_form(call)
    if common := _COMMON_CALLS.get(call.removeprefix("MPI_")):
        return common
    others = [other for other in KINDS if other.removeprefix("MPI_") not in _COMMON_CALLS]
    place = others.index(call) if call in others else len(others) + zlib.crc32(call.encode()) % _SPARE_COLOURS
    return _further_colours(len(others) + _SPARE_COLOURS)[place]


def oklab(colours: Sequence[str]) -> np.ndarray:
    """Coordinates in which the distance between two colours is how different they look."""
    rgb = np.array([list(bytes.fromhex(colour[1:])) for colour in colours]) / 255
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    cones = linear @ np.array([[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.6300]]).T
    return (
        np.cbrt(cones) @ np.array([[0.2105, 0.7936, -0.0041], [1.9780, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]]).T
    )


def ink_on(colour: str) -> str:
    return INK if oklab([colour])[0, 0] > 0.64 else "white"


@functools.cache
def _further_colours(count: int) -> list[str]:
    """Each is the one that looks least like those of the common calls, those before it, white and black."""
    candidates = ["#" + bytes(rgb).hex() for rgb in itertools.product(range(16, 241, 16), repeat=3)]
    places, chosen = oklab(candidates), []
    taken = oklab([*_COMMON_CALLS.values(), UNKNOWN, "#ffffff", "#000000"])
    gaps = np.linalg.norm(places[:, None] - taken, axis=2).min(axis=1)
    for _ in range(count):
        chosen.append(candidates[best := int(gaps.argmax())])
        gaps = np.minimum(gaps, np.linalg.norm(places - places[best], axis=1))
    return chosen
