"""What the numbers in an OTF2 trace's events stand for: calls, ranks, communicators and hosts."""

from dataclasses import dataclass, field
from typing import Any

import _otf2

from ipmviz.logs.tracks.track import Frame
from ipmviz.model.calls import standard_name

NO_RANK = -1
_OF_EZTRACE = ("Working", "EZTrace finalize")


@dataclass(frozen=True)
class Group:
    """The world ranks of a communicator's group. In a `direct` group the events name world ranks themselves."""

    members: list[int]
    direct: bool = False
    is_self: bool = False


@dataclass
class Definitions:
    """Each dictionary is keyed by the trace's own reference numbers. A location is one thread."""

    ticks_per_second: int = 0
    started: float | None = None
    strings: dict[int, str] = field(default_factory=dict)
    regions: dict[int, tuple[int, bool]] = field(default_factory=dict)  # the name, and whether it is marked as MPI
    frames: dict[int, Frame] = field(default_factory=dict)  # the regions that are the program's functions
    file_regions: set[int] = field(default_factory=set)
    contexts: dict[int, int] = field(default_factory=dict)  # the region
    nodes: dict[int, tuple[int, int, int]] = field(default_factory=dict)  # the name, the class and the parent
    processes: dict[int, int] = field(default_factory=dict)  # the node
    locations: dict[int, tuple[int, int]] = field(default_factory=dict)  # the process, and the number of events
    world: list[int] = field(default_factory=list)  # one location of each rank
    groups: dict[int, Group] = field(default_factory=dict)
    communicators: dict[int, tuple[int, ...]] = field(default_factory=dict)  # one group, or an intercommunicator's two
    windows: dict[int, int] = field(default_factory=dict)  # the communicator
    zero: int = 0  # in ticks
    _identities: dict[int, int] = field(default_factory=dict)

    def identity(self, communicator: int) -> int:
        """A number that follows from its members, since a tracer may give each rank its own reference."""
        if communicator not in self._identities:
            groups = [self.groups[ref] for ref in self.communicators.get(communicator, ()) if ref in self.groups]
            members = sorted({member for group in groups for member in group.members})
            self._identities[communicator] = 0 if len(members) == len(self.world) else hash(tuple(members)) % 2**62 + 1
        return self._identities[communicator]

    def calls(self) -> dict[int, str]:
        """The regions that are MPI calls. EZTrace marks none of its regions as MPI, so there the name decides.

        TAU puts brackets after a name.
        """
        marked = any(is_mpi for _, is_mpi in self.regions.values())
        names = {ref: self.strings.get(name, "") for ref, (name, is_mpi) in self.regions.items() if is_mpi == marked}
        bare = {ref: name.partition("(")[0].strip() for ref, name in names.items()}
        return {ref: standard_name(name) for ref, name in bare.items() if name.lower().startswith("mpi_")}

    def threads(self) -> list[list[int]]:
        """The locations of each rank."""
        by_process: dict[int, list[int]] = {}
        for location, (process, _) in self.locations.items():
            by_process.setdefault(process, []).append(location)
        processes = [self.locations[location][0] for location in self.world]
        if len(set(processes)) < len(processes):  # the ranks are threads themselves
            return [[location] for location in self.world]
        return [by_process[process] for process in processes]

    def host(self, rank: int) -> str:
        node = self.processes.get(self.locations[self.world[rank]][0])
        names: list[str] = []
        while node in self.nodes and len(names) < len(self.nodes):
            name, kind, node = self.nodes[node]
            if self.strings.get(kind) == "node":
                return self.strings.get(name, "")
            names.append("" if name == kind else self.strings.get(name, ""))  # EZTrace has the program's name in both
        return names[0] if names else ""

    def peers(self, communicator: int, rank: int) -> Group | None:
        """The group in which `rank` names its peers. On an intercommunicator that is the other one."""
        groups = [self.groups[ref] for ref in self.communicators.get(communicator, ()) if ref in self.groups]
        if len(groups) == 2:
            own_first = rank in groups[0].members or (groups[0].is_self and rank not in groups[1].members)
            return groups[1] if own_first else groups[0]
        if len(groups) != 1 or len(self.communicators[communicator]) != 1:
            return None
        return Group([rank]) if groups[0].is_self else groups[0]


def read(reader: Any) -> Definitions:
    known = Definitions()

    def clock(_: Any, ticks: int, offset: int, length: int, nanoseconds: int) -> None:
        known.ticks_per_second, known.zero = ticks, offset
        known.started = nanoseconds / 1e9 if 0 < nanoseconds < 2**63 else None

    def string(_: Any, ref: int, text: str) -> None:
        known.strings[ref] = text

    def region(_: Any, ref: int, name: int, canonical: int, about: int, role: Any, paradigm: Any, *rest: Any) -> None:
        known.regions[ref] = name, paradigm == _otf2.PARADIGM_MPI
        _, file, line = rest[:3]
        if role in (_otf2.REGION_ROLE_FILE_IO, _otf2.REGION_ROLE_FILE_IO_METADATA):
            known.file_regions.add(ref)
        # The tracers' own regions, such as one for a whole thread, are no functions.
        if role != _otf2.REGION_ROLE_ARTIFICIAL and (function := known.strings.get(name, "")) not in _OF_EZTRACE:
            known.frames[ref] = Frame(function, known.strings.get(file, ""), line % 2**31, exact=False)

    def context(_: Any, ref: int, region: int, *rest: Any) -> None:
        known.contexts[ref] = region

    def node(_: Any, ref: int, name: int, kind: int, parent: int) -> None:
        known.nodes[ref] = name, kind, parent

    def process(_: Any, ref: int, name: int, kind: Any, node: int, *rest: Any) -> None:
        known.processes[ref] = node

    def location(_: Any, ref: int, name: int, kind: Any, events: int, process: int) -> None:
        if kind not in (_otf2.LOCATION_TYPE_ACCELERATOR_STREAM, _otf2.LOCATION_TYPE_METRIC):
            known.locations[ref] = process, events

    def group(_: Any, ref: int, name: int, kind: Any, paradigm: Any, flags: Any, members: list[int]) -> None:
        if paradigm != _otf2.PARADIGM_MPI:
            return
        if kind == _otf2.GROUP_TYPE_COMM_LOCATIONS:
            known.world = members
            known.groups[ref] = Group(list(range(len(members))))
        else:
            direct = bool(flags.value & _otf2.GROUP_FLAG_GLOBAL_MEMBERS.value)
            known.groups[ref] = Group(members, direct, kind == _otf2.GROUP_TYPE_COMM_SELF)

    def communicator(_: Any, ref: int, name: int, group: int, *rest: Any) -> None:
        known.communicators[ref] = (group,)

    def intercommunicator(_: Any, ref: int, name: int, first: int, second: int, *rest: Any) -> None:
        known.communicators[ref] = first, second

    def window(_: Any, ref: int, name: int, communicator: int, *rest: Any) -> None:
        known.windows[ref] = communicator

    handlers = {
        "ClockProperties": clock,
        "String": string,
        "Region": region,
        "CallingContext": context,
        "SystemTreeNode": node,
        "LocationGroup": process,
        "Location": location,
        "Group": group,
        "Comm": communicator,
        "InterComm": intercommunicator,
        "RmaWin": window,
    }
    definitions, callbacks = _otf2.Reader_GetGlobalDefReader(reader), _otf2.GlobalDefReaderCallbacks_New()
    for record, handler in handlers.items():
        getattr(_otf2, f"GlobalDefReaderCallbacks_Set{record}Callback")(callbacks, handler)
    _otf2.Reader_RegisterGlobalDefCallbacks(reader, definitions, callbacks, None)
    _otf2.GlobalDefReaderCallbacks_Delete(callbacks)
    count = _otf2.Reader_ReadAllGlobalDefinitions(reader, definitions)
    _otf2.Reader_CloseGlobalDefReader(reader, definitions)
    if count < _otf2.Reader_GetNumberOfGlobalDefinitions(reader) or not known.ticks_per_second:
        raise EOFError
    return known
