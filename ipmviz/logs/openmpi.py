"""Read Open MPI's monitoring files: one per rank, together one run."""

import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath

import numpy as np

from ipmviz.errors import InputError
from ipmviz.logs import limits
from ipmviz.logs.content import Content
from ipmviz.logs.pairs import entries_of_pairs
from ipmviz.logs.reader import OpenLog, Reader
from ipmviz.logs.run import Capability, Facts, LogWarning, Run, WarningKind, table

MIXED = "These counts include the messages inside collectives; record with pml_monitoring_enable 2 to leave them out."
_TRAFFIC = re.compile(rb"([EICSR])\s+(\d{1,9})\s+(\d{1,9})\s+(\d{1,18}) bytes\s+(\d{1,15}) msgs sent")
_OWN_RANK = re.compile(rb"(?:O2A|A2O|A2A)\s+(\d{1,9})\s")
_RANK_AND_AFTER = re.compile(r"\d+\D*$")
_WORLD = re.compile(rb"D\s+MPI_COMM_WORLD\s+procs:")


@dataclass
class _File:
    rank: int | None = None
    ranks: int = 0
    sends: list[tuple[int, ...]] = field(default_factory=list)
    kinds: set[bytes] = field(default_factory=set)
    whole: bool = False


def recognises(content: Content) -> bool:
    return content.head.lstrip().startswith(b"# POINT TO POINT")


def run_of(name: PurePosixPath) -> tuple[PurePosixPath, str]:
    return name.parent, _RANK_AND_AFTER.sub("", name.name.removesuffix(".bz2")).strip(".")


def read(opened: OpenLog) -> Run:
    files: dict[int, _File] = {}
    broken = 0
    for file in map(_read_file, opened.contents()):
        if file.rank is None or not file.whole:
            broken += 1
        elif files.setdefault(file.rank, file) is not file:
            raise InputError(f"Two monitoring files are of rank {file.rank}; put each run in a folder of its own.")
    if not files:
        raise InputError("Every monitoring file is cut off or damaged; copy them again or rerun the job.")
    sends = np.array([row for file in files.values() for row in file.sends], np.int64).reshape(-1, 4)
    sender, receiver, volume, messages = sends.T
    stated = max(file.ranks for file in files.values())
    ranks = limits.check_ranks(max(stated, max(files) + 1, int(receiver.max(initial=0)) + 1))
    kinds = set().union(*(file.kinds for file in files.values()))
    warnings = []
    if len(files) < ranks or broken:
        warnings.append(
            LogWarning(
                WarningKind.TRUNCATED if broken else WarningKind.PARTIAL,
                f"There are whole monitoring files for {len(files)} of {ranks} ranks, so the other rows are "
                "unknown; supply the folder with every rank's .prof file.",
            )
        )
    return Run(
        Facts(
            "Open MPI monitoring",
            ranks,
            frozenset({Capability.MESSAGES, Capability.BYTES, Capability.EXACT_SIZES}),
            caption=MIXED if b"C" in kinds and b"I" not in kinds else "",
        ),
        entries_of_pairs(sender, receiver, messages, volume, np.nan),
        table("tasks", {"rank": sorted(files), "detailed": True}),
        warnings=tuple(warnings),
    )


def _read_file(content: Content) -> _File:
    """`E` lines are the program's own messages; `I` and `C` lines count those of collectives."""
    file = _File()
    for line in map(bytes.strip, content.lines()):
        if traffic := _TRAFFIC.match(line):
            numbers = tuple(map(int, traffic.groups()[1:]))
            if file.rank not in (None, numbers[0]):
                return _File()
            file.rank = numbers[0]
            if numbers[3]:
                file.kinds.add(traffic[1])
                if traffic[1] == b"E":
                    file.sends.append(numbers)
        elif line.startswith(b"# COLLECTIVES"):
            file.whole = True
        elif _WORLD.match(line):
            file.ranks = line.count(b",") + 1
        elif own := _OWN_RANK.match(line):
            file.rank = int(own[1]) if file.rank is None else file.rank
        elif line and not line.startswith(b"#") and not file.whole:
            return _File()
    return file


READER = Reader("openmpi", recognises, read, run_of=run_of)
