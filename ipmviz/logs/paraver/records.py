"""Add up the records of a Paraver trace as they stream past. They are in the order of time, for all ranks together."""

import heapq
import math
from collections import Counter
from dataclasses import dataclass, field

from ipmviz.logs.paraver import names
from ipmviz.logs.tracks.track import ASKING, NO_PEER, Link, Sites, Track
from ipmviz.model.calls import Kind, kind_of, standard_name

# Extrae's types of event.
CALLS = range(50000001, 50000006)
SENT, RECEIVED, ROOT, COMMUNICATOR = range(50100001, 50100005)
FLUSH = 40000003
_WANTED = {
    *CALLS,
    *(SENT, RECEIVED, ROOT, COMMUNICATOR, FLUSH),
    *(kind + level for kind in (names.CALLERS, names.CALLER_LINES) for level in range(1, names.MOST_CALLERS + 1)),
}
# For other collectives, Extrae's sizes are not those of one buffer.
_WITH_BUFFER = ("bcast", "reduce", "scan", "barrier")


@dataclass
class _Call:
    name: str
    start: float
    end: float = math.nan
    events: dict[int, int] = field(default_factory=dict)
    links: list[Link] = field(default_factory=list)


@dataclass
class Thread:
    """Its last `call` stays until the next begins, since a message's record may follow the call's end."""

    track: Track
    call: _Call | None = None
    arriving: list[tuple[float, int, Link]] = field(default_factory=list)  # a heap, by the time of arrival
    collectives: Counter[int] = field(default_factory=Counter)
    io: float = 0
    mpi: float = 0
    flushing: float = 0
    flush_start: float = math.nan
    last: float = 0


class Records:
    """Each method takes a record's numbers. A thread is known by its rank and its number, where 1 is the main."""

    def __init__(self, ranks: int, tick: float, values: names.Values) -> None:
        self._ranks, self._tick, self._values = ranks, tick, values
        self.sites, self._site_of = Sites(), dict[tuple, int]()
        self.threads: dict[tuple[int, int], Thread] = {}
        self.members: dict[int, int] = {}  # of each communicator
        self._messages = 0

    def events(self, task: int, number: int, time: int, *pairs: int) -> None:
        thread = self._thread(task, number, moment := time * self._tick)
        thread.last = moment
        for kind, value in zip(pairs[::2], pairs[1::2], strict=True):
            if kind not in _WANTED:
                continue
            if kind in CALLS and value:
                self._settle(thread)
                thread.call = _Call(standard_name(self._values.get(kind, {}).get(value, f"call {value}")), moment)
            elif kind == FLUSH:
                counts = not value and thread.flush_start >= 0 and not self._has_ended(thread)
                thread.flushing += moment - thread.flush_start if counts else 0
                thread.flush_start = moment if value else math.nan
            elif thread.call and kind in CALLS:
                thread.call.end = moment
            elif thread.call and value:
                thread.call.events.setdefault(kind, value)

    def file_state(self, task: int, number: int, start: int, end: int) -> None:
        thread = self._thread(task, number, start * self._tick)
        if thread.call is None or thread.call.end >= 0:  # or else it is one of MPI's own file calls
            self._settle(thread)
            thread.io += (end - start) * self._tick

    def message(self, sender: tuple[int, int, int], receiver: tuple[int, int, int], size: int, tag: int) -> None:
        """Each end is a task, a thread, and the time at which the message was sent or had arrived."""
        self._messages += 1
        source, target = (self._thread(task, number, time * self._tick) for task, number, time in (sender, receiver))
        known = tag % 2**31, 0, self._messages % 2**31, size
        if source.call:
            source.call.links.append(Link("send", "whole", target.track.rank, *known))
        else:
            source.track.count(self.sites["MPI_Send", ()], "sent", target.track.rank, size)
        arrival = Link("receive", "whole", source.track.rank, *known)
        heapq.heappush(target.arriving, (receiver[2] * self._tick, self._messages, arrival))

    def end(self) -> None:
        for thread in self.threads.values():
            self._settle(thread)
            if not thread.track.finished:
                thread.track.call(-1, thread.last, thread.last, [], thread.io)

    def _has_ended(self, thread: Thread) -> bool:
        return thread.track.finished or (thread.call is not None and thread.call.name == "MPI_Finalize")

    def _thread(self, task: int, number: int, moment: float) -> Thread:
        if (key := (task - 1, number)) not in self.threads:
            if not 0 < task <= self._ranks:
                raise ValueError
            self.threads[key] = Thread(Track(task - 1, self._ranks, moment), last=moment)
        return self.threads[key]

    def _settle(self, thread: Thread) -> None:
        call, thread.call = thread.call, None
        if call is None or thread.track.finished:
            return
        end = call.end if call.end >= call.start else call.start
        callers = call.name, *(item for item in call.events.items() if item[0] > names.CALLERS)
        if callers not in self._site_of:
            self._site_of[callers] = self.sites[call.name, names.stack(self._values, call.events)]
        site = self._site_of[callers]
        if call.name in ("MPI_Init", "MPI_Init_thread"):
            thread.track, thread.mpi, thread.flushing = Track(thread.track.rank, self._ranks, end, site), 0, 0
        elif call.name == "MPI_Finalize":
            thread.track.call(site, call.start, call.start, [], thread.io)
            thread.track.finished = True
        else:
            self._link(thread, call, end)
            thread.track.count_links(site, call.name, end - call.start, call.links)
            thread.mpi += end - call.start
            if ASKING.match(call.name):
                return
            thread.track.call(site, call.start, end, call.links, thread.io)
        thread.io = 0

    def _link(self, thread: Thread, call: _Call, end: float) -> None:
        kind, name = kind_of(call.name), call.name.lower()
        returns_at_once = name.startswith(("mpi_i", "mpi_start"))
        for link in call.links:
            link.stage = "begin" if returns_at_once else "whole"
        while thread.arriving and thread.arriving[0][0] <= end and kind not in (Kind.ROOTED, Kind.COLLECTIVE):
            call.links.append(link := heapq.heappop(thread.arriving)[2])
            link.stage = "whole" if "recv" in name else "end"
        if COMMUNICATOR in call.events:
            known = call.events[COMMUNICATOR]
            known = 0 if self.members.get(known) == self._ranks else known
            thread.collectives[known] += 1
            size = (
                max(call.events.get(SENT, 0), call.events.get(RECEIVED, 0)) if name.endswith(_WITH_BUFFER) else math.nan
            )
            root = thread.track.rank if call.events.get(ROOT) else NO_PEER
            stage = "begin" if returns_at_once else "whole"
            call.links.append(Link("collective", stage, root, -1, known, thread.collectives[known] % 2**31, size))
