"""Add up one rank's OTF2 events as they stream past, so that memory follows the number of distinct entries."""

import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import _otf2

from ipmviz.logs.otf2.definitions import NO_RANK, Definitions, Group
from ipmviz.model.calls import COMMUNICATION, START_AND_END, Kind, kind_of, plain_form

_STARTS_REQUESTS = re.compile(r"mpi_start", re.I)
_OF_NEIGHBOURS = re.compile(r"mpi_i?neighbor_(?!.*_init)", re.I)
_SENDS_TOO = re.compile(r"mpi_i?sendrecv", re.I)
# Score-P multiplies the buffer of these by the communicator's size, or by one less with MPI_IN_PLACE.
_FOR_EACH_MEMBER = ("ALLREDUCE", "ALLTOALL", "ALLGATHER", "ALLGATHERV", "REDUCE_SCATTER_BLOCK")
_FROM_ROOT = ("BCAST", "SCATTER", "SCATTERV")
# Score-P also records the making and freeing of a communicator as a collective.
_MANAGEMENT = ("CREATE_HANDLE", "DESTROY_HANDLE", "ALLOCATE", "DEALLOCATE")
# The blocks of an all-to-all take a row per pair of ranks. In a larger job they are left unknown.
MOST_RANKS_WITH_BLOCKS = 1024


@dataclass
class _Call:
    """A call that is under way, or whose size and peer are known only when its request completes."""

    name: str
    start: int
    ticks: float = math.nan
    size: float = 0
    peer: int = NO_RANK
    described: bool = False
    request: int | None = None


@dataclass(frozen=True)
class _Thread:
    """Its times are ticks between MPI_Init and MPI_Finalize."""

    is_main: bool
    communicates: bool
    wall: int
    mpi: int
    flushing: int


class Tally:
    """The handlers have the arguments of OTF2's callbacks after the time."""

    def __init__(self, definitions: Definitions, calls: dict[int, str], rank: int, score_p: bool) -> None:
        self._definitions, self._calls, self._rank, self._score_p = definitions, calls, rank, score_p
        self.entries: dict[tuple[str, float, int], list[float]] = {}  # count, and total, least and most ticks
        self.transfers: Counter[tuple[str, float, int, str]] = Counter()
        self.strays = 0  # messages whose peer is not a rank of the job
        self.paused = self.derived_sizes = False
        self.command = ""
        self._threads: list[_Thread] = []
        self._all_to_alls: Counter[tuple[str, float, int]] = Counter()  # by call, size of a block and communicator
        self._groups: dict[int, Group | None] = {}
        self._requests: dict[int, _Call] = {}
        self._probed: dict[int, int] = {}
        self._matched: dict[int, int] = {}
        self.begin_thread()

    def begin_thread(self, is_master: bool = False) -> None:
        self._open: list[_Call] = []
        self._times: dict[str, int] = {}
        self._is_master, self._communicates = is_master, False
        self._in_mpi = self._while_paused = self._flushing = 0
        self._flushed_before = self._flush_start = self._flush_ticks = 0

    def end_thread(self) -> None:
        """Like IPM's, a thread's times leave out MPI_Init and MPI_Finalize."""
        times = self._times
        if times:
            end = min(times.get("finalize", times["last"]), times.get("off", times["last"]))
            span = end - times.get("init", times["first"]) - self._while_paused
            thread = _Thread("init" in times or self._is_master, self._communicates, span, self._in_mpi, self._flushing)
            self._threads.insert(0 if "init" in times else len(self._threads), thread)
        for call in self._open:
            self._count(call)

    def end(self) -> None:
        for call in self._requests.values():
            self._count(call)
        for (name, size, communicator), count in self._all_to_alls.items():
            group = self._group(communicator)
            for peer in group.members if group else ():
                if peer < len(self._definitions.world):
                    self.transfers[name, size, peer, "sent"] += count

    def times(self) -> tuple[float, float, float]:
        """The main thread's ticks in all, in MPI, and in writing the trace. Another thread may wait while it computes.

        If it leaves all communication to other threads, the trace does not show whether it waits for them.
        """
        main = next((thread for thread in self._threads if thread.is_main), None)
        if main is None or main.wall <= 0:
            return math.nan, math.nan, 0
        delegates = not main.communicates and any(thread.communicates for thread in self._threads)
        return main.wall, math.nan if delegates else main.mpi, main.flushing

    def open_size(self) -> float:
        """Of the call that is under way, or 0 if that is not known."""
        return self._open[-1].size if self._open and self._open[-1].size >= 0 else 0

    def clock(self, time: int) -> int:
        """An event's time on a clock that stands still while the tracer writes its buffer to disk."""
        return time - self._flushed_before - min(max(time - self._flush_start, 0), self._flush_ticks)

    def flush(self, start: int, stop: int) -> None:
        """Unlike the handlers, this takes the trace's own times."""
        self._flushed_before += self._flush_ticks
        self._flush_start, self._flush_ticks = start, max(stop - start, 0)
        if "finalize" not in self._times and not (self._open and self._open[0].name in START_AND_END):
            self._flushing += self._flush_ticks

    def handlers(self) -> dict[str, Callable[..., object]]:
        contexts = self._definitions.contexts
        return {
            "Enter": self._enter,
            "Leave": self._leave,
            "CallingContextEnter": lambda time, context, _: self._enter(time, contexts.get(context, -1)),
            "CallingContextLeave": lambda time, context: self._leave(time, contexts.get(context, -1)),
            "MpiSend": lambda _, peer, comm, tag, size: self._send("MPI_Send", size, self.peer(comm, peer)),
            "MpiIsend": lambda _, peer, comm, tag, size, request: self._send("MPI_Isend", size, self.peer(comm, peer)),
            "MpiRecv": lambda _, peer, comm, tag, size: self._receive(size, self.peer(comm, peer)),
            "MpiIrecvRequest": lambda _, request: self._post(request),
            "MpiIrecv": lambda _, peer, comm, tag, size, request: self._arrive(request, size, self.peer(comm, peer)),
            "MpiProbe": self._probe,
            "MpiMrecv": lambda _, message, size: self._receive(size, self._probed.pop(message, NO_RANK)),
            "MpiImrecvRequest": self._post_matched,
            "MpiImrecv": lambda _, request, size: self._arrive(request, size, self._matched.pop(request, NO_RANK)),
            "MpiRequestCancelled": lambda _, request: self._settle(request),
            "MpiCollectiveEnd": self._collective,
            "NonBlockingCollectiveRequest": lambda _, request: self._post(request),
            "NonBlockingCollectiveComplete": self._collective,
            "RmaPut": lambda _, window, peer, size, match: self._one_sided("MPI_Put", window, peer, size, 0),
            "RmaGet": lambda _, window, peer, size, match: self._one_sided("MPI_Get", window, peer, size, 0),
            "RmaAtomic": lambda _, window, peer, kind, sent, fetched, match: self._one_sided(
                "MPI_Accumulate", window, peer, sent, fetched
            ),
            "MeasurementOnOff": self._switch,
            "ProgramBegin": self._program,
        }

    def _enter(self, time: int, region: int) -> None:
        self._times.setdefault("first", time)
        self._times["last"] = time
        if name := self._calls.get(region):
            self._open.append(_Call(name, time, size=math.nan if _OF_NEIGHBOURS.match(name) else 0))

    def _leave(self, time: int, region: int) -> None:
        self._times.setdefault("first", time)
        self._times["last"] = time
        if not self._open or self._open[-1].name != self._calls.get(region):
            return
        call = self._open.pop()
        call.ticks = time - call.start
        if call.name not in START_AND_END:
            self._in_mpi += 0 if self._open else time - call.start
            self._communicates = self._communicates or kind_of(call.name) in (*COMMUNICATION, Kind.WAIT)
        elif call.name != "MPI_Finalize":
            self._times["init"], self._in_mpi, self._flushing = time, 0, 0
        else:
            self._times["finalize"] = call.start
        if call.request is None:
            self._count(call)
        else:
            self._settle(call.request)  # the number is being used again, and its earlier request never completed
            self._requests[call.request] = call

    def _count(self, call: _Call) -> None:
        entry = self.entries.setdefault((call.name, call.size, call.peer), [0, 0, call.ticks, call.ticks])
        entry[:] = entry[0] + 1, entry[1] + call.ticks, min(entry[2], call.ticks), max(entry[3], call.ticks)

    def _describe(self, unnamed: str, size: float, peer: int) -> None:
        """Give the open call its size and peer. An event that lies in no call, or in a full one, is its own entry."""
        if self._open and not self._open[-1].described:
            self._open[-1].size, self._open[-1].peer, self._open[-1].described = size, peer, True
        else:
            self._count(_Call(unnamed, 0, size=size, peer=peer))

    def _inside(self, pattern: re.Pattern) -> bool:
        return bool(self._open and pattern.match(self._open[-1].name))

    def _transfer(self, call: str, size: int, peer: int, direction: str) -> None:
        if peer != NO_RANK:
            self.transfers[call, size, peer, direction] += 1

    def _send(self, unnamed: str, size: int, peer: int) -> None:
        self.strays += peer == NO_RANK
        if self._open and "send" not in self._open[-1].name.lower():  # as in MPI_Startall
            self._transfer(self._open[-1].name, size, peer, "sent")
        else:
            self._describe(unnamed, size, peer)

    def _receive(self, size: int, peer: int) -> None:
        if self._inside(_SENDS_TOO):
            self._transfer(self._open[-1].name, size, peer, "received")
        else:
            self._describe("MPI_Recv", size, peer)

    def _post(self, request: int) -> None:
        if self._open and not self._inside(_STARTS_REQUESTS) and not self._inside(_SENDS_TOO):
            self._open[-1].request = request

    def _settle(self, request: int, size: float = 0, peer: int = NO_RANK) -> bool:
        """Count the call that posted the request. False if it is not known."""
        call = self._requests.pop(request, None)
        if call:
            call.size, call.peer = size, peer
            self._count(call)
        return call is not None

    def _arrive(self, request: int, size: int, peer: int) -> None:
        if not self._settle(request, size, peer):
            self._transfer(self._open[-1].name if self._open else "MPI_Wait", size, peer, "received")

    def _probe(self, time: int, peer: int, communicator: int, tag: int, message: int) -> None:
        self._probed[message] = self.peer(communicator, peer)

    def _post_matched(self, time: int, message: int, request: int) -> None:
        self._matched[request] = self._probed.pop(message, NO_RANK)
        self._post(request)

    def _one_sided(self, unnamed: str, window: int, remote: int, size: int, fetched: int) -> None:
        communicator = self._definitions.windows.get(window, -1)
        if self._group(communicator) is None:  # such as a copy to a GPU
            return
        peer = self.peer(communicator, remote)
        self.strays += peer == NO_RANK
        name = self._open[-1].name if self._open else unnamed
        if unnamed == "MPI_Get" and "accumulate" in name.lower():
            size, fetched = 0, size
        else:
            self._describe(unnamed, size, peer)
        if fetched:
            self._transfer(name, fetched, peer, "fetched")

    def _collective(
        self, time: int, kind: Any, communicator: int, root: int, sent: int, received: int, request: int | None = None
    ) -> None:
        operation = str(kind).rpartition(".")[2]
        if operation.startswith(_MANAGEMENT):
            return
        call = self._requests.get(request) if request is not None else self._open[-1] if self._open else None
        name = call.name if call else ""
        size: float
        if _OF_NEIGHBOURS.match(name):
            # The trace has the sum of the blocks, but not the number of neighbours.
            size = sent if self._score_p and operation in ("ALLTOALLV", "ALLTOALLW") else math.nan
        else:
            size = self._buffer(operation, communicator, sent, received)
            with_blocks = self._score_p and len(self._definitions.world) <= MOST_RANKS_WITH_BLOCKS
            if with_blocks and size and plain_form(name) in ("MPI_Alltoall", "MPI_Ialltoall"):
                self._all_to_alls[name, size, communicator] += 1
        peer = self._rank if root == _otf2.COLLECTIVE_ROOT_SELF.value else self.peer(communicator, root)
        if request is None:
            self._describe(f"MPI_{operation.capitalize()}", size, peer)
        elif not self._settle(request, size, peer):
            self._count(_Call(f"MPI_I{operation.lower()}", 0, size=size, peer=peer))

    def _buffer(self, operation: str, communicator: int, sent: int, received: int) -> int:
        """The size of the rank's buffer or of one block, as `ipmviz record` and IPM log it."""
        group = self._group(communicator)
        members = len(group.members) if group else 0
        if not self._score_p or members < 2:
            return sent or received
        if operation in _FROM_ROOT:  # only a root that scatters in place receives nothing
            return received or (sent // (members - 1) if operation == "SCATTER" else 0)
        if operation in ("REDUCE", "GATHER"):  # only a root that works in place sends nothing
            return sent or received // (members - 1)
        if operation == "EXSCAN":
            return (sent + received) // (members - 1)
        if operation not in (*_FOR_EACH_MEMBER, "SCAN"):
            return sent
        self.derived_sizes = True
        total, usual = (sent + received, members + 1) if operation == "SCAN" else (sent, members)
        # A buffer of whole 4-byte words is likelier than any other.
        fitting = [parts for word in (4, 1) for parts in (usual, members - 1) if total % (parts * word) == 0]
        return total // (fitting[0] if fitting else usual)

    def _group(self, communicator: int) -> Group | None:
        if communicator not in self._groups:
            self._groups[communicator] = self._definitions.peers(communicator, self._rank)
        return self._groups[communicator]

    def peer(self, communicator: int, local: int) -> int:
        group = self._group(communicator)
        if group is None or not (group.direct or local < len(group.members)):
            return NO_RANK
        peer = local if group.direct else group.members[local]
        return peer if peer < len(self._definitions.world) else NO_RANK

    def _switch(self, time: int, mode: Any) -> None:
        self._times.setdefault("first", time)
        self._times["last"] = time
        if mode == _otf2.MEASUREMENT_OFF:
            self.paused = True
            self._times.setdefault("off", time)
        else:
            self._while_paused += time - self._times.pop("off", time)

    def _program(self, time: int, name: int, arguments: list[int]) -> None:
        self.command = " ".join(self._definitions.strings.get(word, "") for word in (name, *arguments))
