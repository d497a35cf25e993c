"""The palette."""

import colorsys
import zlib

from ipmviz.logs.calls import KINDS, plain_form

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
_OTHER_CALLS = {call: place for place, call in enumerate(c for c in KINDS if c[4:] not in _COMMON_CALLS)}


def call_colour(call: str) -> str:
    """The same on every page."""
    call = plain_form(call)
    if common := _COMMON_CALLS.get(call.removeprefix("MPI_")):
        return common
    place = _OTHER_CALLS.get(call, len(_OTHER_CALLS) + zlib.crc32(call.encode()) % 997)
    # Steps of the golden ratio keep calls that are neighbours in the table far apart in hue.
    channels = colorsys.hls_to_rgb(place * 0.618034 % 1, (0.36, 0.52, 0.68)[place % 3], 0.45)
    return "#" + bytes(round(255 * channel) for channel in channels).hex()
