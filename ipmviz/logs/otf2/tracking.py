"""Follow the main thread of one rank through its OTF2 events, for its track."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import _otf2

from ipmviz.logs.otf2.definitions import Definitions
from ipmviz.logs.otf2.events import Tally
from ipmviz.logs.tracks.track import ASKING, Frame, Link, Sites, Track

DEEPEST = 16
# Messages are numbered for this many kinds of tag, so that a tag for each step takes no more and more memory.
TAGS = 1024


class Tracker:
    """The handlers come after those of the `tally`, and take seconds. `sites` are shared by all ranks."""

    def __init__(self, definitions: Definitions, calls: dict[int, str], sites: Sites, rank: int, tally: Tally) -> None:
        self._definitions, self._calls, self._sites, self._rank, self._tally = definitions, calls, sites, rank, tally
        self.track: Track | None = None
        self._stack: list[int] = []
        self._call: tuple[int, float, list[Link]] | None = None  # its region, its start and its links
        self._since = self._io = 0.0
        self._inside: dict[Frame, float] = defaultdict(float)
        self._requests: dict[int, Link] = {}
        self._numbers: Counter[tuple] = Counter()

    def handlers(self) -> dict[str, Callable[..., object]]:
        contexts = self._definitions.contexts
        return {
            "Enter": self._enter,
            "Leave": self._leave,
            "CallingContextEnter": lambda time, context, _: self._enter(time, contexts.get(context, -1)),
            "CallingContextLeave": lambda time, context: self._leave(time, contexts.get(context, -1)),
            "MpiSend": lambda _, *message: self._add(self._message("send", "whole", *message)),
            "MpiRecv": lambda _, *message: self._add(self._message("receive", "whole", *message)),
            "MpiIsend": lambda _, *message: self._post(message[-1], self._message("send", "begin", *message[:-1])),
            "MpiIsendComplete": lambda _, request: self._complete(request, self._requests.get(request)),
            "MpiIrecvRequest": lambda _, request: self._post(request, Link("receive", "begin")),
            "MpiIrecv": lambda _, *message: self._complete(message[-1], self._message("receive", "end", *message[:-1])),
            "MpiRequestCancelled": lambda _, request: self._requests.pop(request, None),
            "MpiCollectiveEnd": lambda _, kind, comm, root, *sizes: self._add(self._collective("whole", comm, root)),
            "NonBlockingCollectiveRequest": lambda _, request: self._post(request, Link("collective", "begin")),
            "NonBlockingCollectiveComplete": lambda _, kind, comm, root, sent, received, request: self._complete(
                request, self._collective("end", comm, root)
            ),
            "MeasurementOnOff": self._switch,
        }

    def _pass_time(self, time: float) -> None:
        if self.track is None:
            self.track, self._since = Track(self._rank, len(self._definitions.world), time), time
        if self._stack and self._call is None:
            region = self._stack[-1]
            self._io += time - self._since if region in self._definitions.file_regions else 0
            self._inside[self._definitions.frames.get(region, Frame(""))] += time - self._since
        self._since = time

    def _enter(self, time: float, region: int) -> None:
        self._pass_time(time)
        if self._call is None and (name := self._calls.get(region)) and not ASKING.match(name):
            self._call = region, time, []
        elif self._call is None and region not in self._calls:
            self._stack.append(region)

    def _leave(self, time: float, region: int) -> None:
        self._pass_time(time)
        if self._call and self._call[0] == region:
            self._end_call(self._calls[region], self._call[1], time, self._call[2])
            self._call, self._io, self._inside = None, 0, defaultdict(float)
        elif self._call is None and self._stack and self._stack[-1] == region:
            self._stack.pop()

    def _end_call(self, name: str, start: float, end: float, links: list[Link]) -> None:
        assert self.track is not None
        frames = self._definitions.frames
        site = self._sites[name, tuple(frames[one] for one in self._stack[: -DEEPEST - 1 : -1] if one in frames)]
        if name in ("MPI_Init", "MPI_Init_thread"):
            self.track = Track(self._rank, len(self._definitions.world), end, site)
        elif name == "MPI_Finalize":
            self.track.call(site, start, start, [], self._io, self._inside)
            self.track.finished = True
        elif not self.track.finished:
            self.track.call(site, start, end, links, self._io, self._inside)
            self.track.count_links(site, name, end - start, links)

    def _add(self, link: Link) -> None:
        if self._call:
            self._call[2].append(link)

    def _post(self, request: int, link: Link) -> None:
        self._requests[request] = link
        self._add(link)

    def _complete(self, request: int, link: Link | None) -> None:
        """Only now is it known what a receive or a collective was posted for."""
        posted = self._requests.pop(request, None)
        if link:
            self._add(replace(link, stage="end"))
            if posted:
                vars(posted).update(vars(link), stage="begin")

    def _message(self, kind: str, stage: str, local: int, communicator: int, tag: int, size: int) -> Link:
        peer, known = self._tally.peer(communicator, local), self._definitions.identity(communicator)
        return Link(kind, stage, peer, tag % 2**31, known, self._next(kind, peer, known, tag % TAGS), size)

    def _collective(self, stage: str, communicator: int, root: int) -> Link:
        known = self._definitions.identity(communicator)
        peer = self._rank if root == _otf2.COLLECTIVE_ROOT_SELF.value else self._tally.peer(communicator, root)
        # A nonblocking one is numbered when it completes, and so apart from the others.
        number = 2 * self._next(stage, known) + (stage == "end")
        return Link("collective", stage, peer, -1, known, number % 2**31, self._tally.open_size())

    def _next(self, *key: Any) -> int:
        self._numbers[key] += 1
        return self._numbers[key] % 2**30

    def _switch(self, time: float, mode: Any) -> None:
        if self.track and mode != _otf2.MEASUREMENT_OFF:
            self.track.skip_to(time)
            self._since, self._io, self._inside = time, 0, defaultdict(float)
