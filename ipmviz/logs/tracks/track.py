"""One rank's course, added up call by call.

A trace does not say beforehand how long it is. So the slices and the windows lie on a grid of powers of two, and
neighbours are merged when there are too many. It needs no pandas, so that a worker starts quickly.
"""

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

NO_SITE = NO_PEER = UNKNOWN = -1
MOST_SLICES, SLICES_PER_WINDOW = 64, 8
NAMED_STEPS = 10  # in each slice
# The windows of all ranks hold about this many calls, and none is shorter or longer than these.
JOB_CALLS, FEWEST_CALLS, MOST_CALLS = 180_000, 48, 8192
# These end no stretch.
ASKING = re.compile(r"MPI_(?:Comm_(?:rank|size)|Wti|Get_(?:count|address|proc)|Type_|Cart_(?:rank|coords|shift))")

Step = tuple[int, int]


class Frame(NamedTuple):
    function: str
    file: str = ""
    line: int = 0
    exact: bool = True


@dataclass
class Link:
    """As in the table `links`. A receive's is filled in when its message arrives."""

    kind: str
    stage: str
    peer: int = NO_PEER
    tag: int = UNKNOWN
    communicator: int = UNKNOWN
    number: int = UNKNOWN
    bytes: float = 0


@dataclass
class Window:
    calls: list[tuple[int, float, float, list[Link]]] = field(default_factory=list)
    closed: bool = False  # since a call did not fit


class Sites(dict[tuple[str, tuple[Frame, ...]], int]):
    """Each call with its stack, numbered as it comes."""

    def __missing__(self, site: tuple[str, tuple[Frame, ...]]) -> int:
        self[site] = len(self)
        return self[site]


def _times() -> list[float]:
    return [0, 0, 0, 0]  # count, work, io and mpi


class Track:
    """Its moments are seconds on a clock that all ranks share."""

    def __init__(self, rank: int, ranks: int, start: float, site: int = NO_SITE) -> None:
        self.rank, self.start, self.end, self.finished = rank, start, start, False
        self.width = 2.0**-20  # of a slice
        self.flow: dict[Step, list[float]] = defaultdict(_times)
        self.slices: dict[int, dict[Step, list[float]]] = {}
        self.windows: dict[int, Window] = {}
        self.entries: dict[tuple[int, str, int, float], list[float]] = {}  # count, and total, least and most seconds
        self.inside: dict[Step, Counter[Frame]] = defaultdict(Counter)
        self._site = site
        room = JOB_CALLS * SLICES_PER_WINDOW // MOST_SLICES // ranks
        self._room = min(max(room, FEWEST_CALLS), MOST_CALLS) if 6 * room >= FEWEST_CALLS else 0

    def call(
        self,
        site: int,
        start: float,
        end: float,
        links: list[Link],
        io: float = 0,
        inside: dict[Frame, float] | None = None,
    ) -> None:
        """`io` and the functions that it was `inside` are of the stretch before the call."""
        start = max(start, self.end)
        step, end, worked = (self._site, site), max(end, start), start - self.end
        while math.floor(end / self.width) - math.floor(self.start / self.width) >= MOST_SLICES:
            self.widen()
        io = min(io, worked)
        _add(self.flow[step], (1, worked, io, end - start))
        self._spread(step, self.end, start, (0, 1, io / worked if worked else 0, 0))
        self._spread(step, start, end, (0, 0, 0, 1))
        self._cell(math.floor(start / self.width), step)[0] += 1
        if inside:
            self.inside[step].update(inside)
        window = self.windows.setdefault(math.floor(end / self.width / SLICES_PER_WINDOW), Window())
        window.closed = window.closed or len(window.calls) >= self._room
        if not window.closed:
            window.calls.append((site, start, end, links))
        self._site, self.end = site, end

    def count(self, site: int, role: str, peer: int, size: float, seconds: float = math.nan) -> None:
        entry = self.entries.setdefault((site, role, peer, size), [0, 0, seconds, seconds])
        entry[:] = entry[0] + 1, entry[1] + seconds, min(entry[2], seconds), max(entry[3], seconds)

    def count_links(self, site: int, call: str, seconds: float, links: list[Link]) -> None:
        """The call, which has the peer and size of its own message if it has one, and its further messages."""
        kind = "send" if "send" in call.lower() else "receive" if "recv" in call.lower() else "collective"
        own = next((link for link in links if link.kind == kind and link.stage != "end"), None)
        self.count(site, "call", own.peer if own else NO_PEER, own.bytes if own else 0, seconds)
        for link in links:
            if link is not own and link.kind in ("send", "receive") and link.peer >= 0:
                moved = {"send": "sent", "receive": "received"}[link.kind]
                self.count(site, f"wait-{link.kind}" if link.stage == "end" else moved, link.peer, link.bytes)

    def skip_to(self, moment: float) -> None:
        """Recording was off until then."""
        self.end = max(self.end, moment)
        for window in self.windows.values():
            window.closed = True

    def widen(self) -> None:
        self.width *= 2
        slices, self.slices = self.slices, {}
        for number, cells in slices.items():
            for step, times in cells.items():
                _add(self._cell(number // 2, step), times)
        windows, self.windows = self.windows, {}
        for number, window in sorted(windows.items()):
            if (merged := self.windows.setdefault(number // 2, window)) is not window and not merged.closed:
                calls = merged.calls + window.calls
                merged.calls, merged.closed = calls[: self._room], window.closed or len(calls) > self._room

    def trim(self) -> None:
        """Keep the largest steps of each slice, and the main functions of each stretch."""
        for number, cells in self.slices.items():
            for step in sorted(cells, key=lambda step: -cells[step][1] - cells[step][3])[NAMED_STEPS:]:
                if step != (NO_SITE, NO_SITE):
                    _add(self._cell(number, (NO_SITE, NO_SITE)), cells.pop(step))
        self.inside = {step: Counter(dict(seconds.most_common(4))) for step, seconds in self.inside.items()}

    def _cell(self, number: int, step: Step) -> list[float]:
        cells = self.slices.setdefault(number, {})
        return cells.get(step) or cells.setdefault(step, _times())

    def _spread(self, step: Step, start: float, end: float, shares: tuple[float, ...]) -> None:
        for number in range(math.floor(start / self.width), math.floor(end / self.width) + 1):
            seconds = min(end, (number + 1) * self.width) - max(start, number * self.width)
            _add(self._cell(number, step), [share * seconds for share in shares])


def _add(times: list[float], more: tuple[float, ...] | list[float]) -> None:
    for place, value in enumerate(more):
        times[place] += value
