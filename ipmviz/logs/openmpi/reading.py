"""Read Open MPI's monitoring: one file per rank, those files joined, or their lines inside a job's output."""

import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from ipmviz.errors import InputError
from ipmviz.logs import limits
from ipmviz.logs.files.content import Content
from ipmviz.logs.pairs import entries_of_pairs
from ipmviz.logs.reader import OpenLog, Reader
from ipmviz.model import calls
from ipmviz.model.run import Capability, Direction, Facts, LogWarning, Run, WarningKind, table
from ipmviz.units import plural, sentences

MIXED = (
    "These counts include messages inside collectives, which Open MPI did not keep apart from the program's own "
    "in this run."
)
GETS = (
    "Open MPI also counts each get as an empty put. Those are taken off, so the messages of a pair are too few if "
    "it mixes puts with atomic fetches."
)
EMPTY = "Open MPI's monitoring does not record persistent requests, so the program may still have sent messages."
START, LAST_SECTION = b"# POINT TO POINT", b"# COLLECTIVES"

# In a job's output a line may follow a launcher's tag, or the unfinished line of another rank.
_TRAFFIC = re.compile(rb"([EICSR])\s+(\d{1,9})\s+(\d{1,9})\s+(\d{1,18}) bytes\s+(\d{1,15}) msgs sent")
_SUMMARY = re.compile(rb"(?:O2A|A2O|A2A)\s+(\d{1,9})\s+\d+ bytes\s+\d+ msgs sent")
_FRAGMENT = re.compile(rb"\d msgs sent|(?:^|[,:])[EISR]\t\d+\t")
_WORLD = re.compile(rb"D\s+MPI_COMM_WORLD\s+procs: ?((?:\d+,)*\d+)")
_RANK_AND_AFTER = re.compile(r"\d+\D*$")


@dataclass
class _File:
    """Each of `rows` has a line's letter, rank, peer, bytes and messages."""

    rows: list[tuple[int, ...]] = field(default_factory=list)
    ranks: set[int] = field(default_factory=set)
    finished: set[int] = field(default_factory=set)  # the ranks whose last section was reached
    world: int = 0
    starts: int = 0
    ends: int = 0
    garbled: int = 0
    cut: bool = False  # whether its compressed stream ended early


def recognises(content: Content) -> bool:
    return content.head.lstrip().startswith(START) and content.head.count(START) == 1


def run_of(name: PurePosixPath) -> tuple[PurePosixPath, str]:
    return name.parent, _RANK_AND_AFTER.sub("", name.name.removesuffix(".bz2")).strip(".")


def read(opened: OpenLog) -> Run:
    files = [_read_file(content) for content in opened.contents()]
    known: set[int] = set()
    for file in files:
        if twice := known & file.finished:
            raise InputError(f"Two monitoring files are of rank {min(twice)}; put each run in a folder of its own.")
        known |= file.finished
    rows = np.array([row for file in files for row in file.rows if row[1] in file.finished], np.int64).reshape(-1, 5)
    lines = pd.DataFrame(rows, columns=["letter", "rank", "peer", "bytes", "count"])
    if not known:
        raise InputError("The monitoring data of every rank are cut off or damaged; copy them again or rerun the job.")
    stated, started = max(file.world for file in files), max(file.starts for file in files)
    if lines.duplicated(["letter", "rank", "peer"]).any() or 0 < stated < started:
        raise InputError("The file holds the monitoring of more than one run; put each run in a file of its own.")
    ranks = limits.check_ranks(max(stated, started, max(known) + 1, int(rows[:, 2].max(initial=0)) + 1))
    own, inside, logical, puts, gets = (lines[(lines["letter"] == kind) & (lines["count"] > 0)] for kind in b"EICSR")
    caption = sentences(MIXED if _is_mixed(own, inside, logical) else "", GETS if _overlap(puts, gets) else "")
    if own.empty and puts.empty and gets.empty:
        caption = EMPTY
    records = frozenset({Capability.MESSAGES, Capability.BYTES, Capability.EXACT_SIZES})
    return Run(
        Facts("Open MPI monitoring", ranks, records, caption=caption),
        _entries({calls.UNNAMED_SEND: own, calls.UNNAMED_PUT: _without_requests(puts, gets), calls.UNNAMED_GET: gets}),
        table("tasks", {"rank": sorted(known)}),
        transfers=_transfers(inside),
        warnings=_warnings(files, len(known), ranks),
    )


def _read_file(content: Content) -> _File:
    file, stray = _File(), False
    for line in content.lines():
        if b" msgs sent" in line:
            for letter, *numbers in _TRAFFIC.findall(line):
                file.rows.append((letter[0], *map(int, numbers)))
                file.ranks.add(int(numbers[0]))
                if letter == b"C":
                    file.finished.add(int(numbers[0]))
            file.finished.update(map(int, _SUMMARY.findall(line)))
            line = _SUMMARY.sub(b"", _TRAFFIC.sub(b"", line))
        elif file.starts and not file.ends and line.strip() and not line.lstrip().startswith(b"#"):
            stray = True
        file.starts += line.count(START)
        file.ends += line.count(LAST_SECTION)
        file.garbled += _FRAGMENT.search(line) is not None
        if world := _WORLD.search(line):
            file.world = max(file.world, world[1].count(b",") + 1)
    file.cut = content.cut
    if file.ends >= max(file.starts, len(file.ranks), 1):
        file.finished |= file.ranks
    if file.starts == 1 and (stray or file.garbled or len(file.finished) > 1):  # one rank's file, damaged
        return _File(world=file.world, starts=1)
    return file


def _is_mixed(own: pd.DataFrame, inside: pd.DataFrame, logical: pd.DataFrame) -> bool:
    """Whether collectives moved data that the `I` lines lack, and that are therefore in the `E` lines.

    That is so with pml_monitoring_enable 1, and with 2 for the linear MPI_Alltoall and MPI_Alltoallv. `C` lines
    count what a collective has to deliver, and no algorithm sends less than each rank's largest part once.
    """
    if own.empty or logical.empty:
        return False
    return bool(inside.empty or logical.groupby("rank")["bytes"].max().astype(float).sum() > inside["bytes"].sum())


def _requests(puts: pd.DataFrame, gets: pd.DataFrame) -> np.ndarray:
    """For each `S` line, the number of gets between the same two ranks."""
    pairs = puts[["rank", "peer"]].merge(gets, how="left", on=["rank", "peer"])
    return pairs["count"].fillna(0).to_numpy(np.int64)


def _overlap(puts: pd.DataFrame, gets: pd.DataFrame) -> bool:
    return bool(((_requests(puts, gets) > 0) & (puts["bytes"] > 0)).any())


def _without_requests(puts: pd.DataFrame, gets: pd.DataFrame) -> pd.DataFrame:
    """A get is in the `S` line too, with no bytes. An atomic fetch is in both lines, and moves data both ways."""
    remaining = puts["count"] - _requests(puts, gets)
    return puts.assign(count=remaining.where(remaining > 0, puts["count"]))[(remaining > 0) | (puts["bytes"] > 0)]


def _entries(lines_by_call: dict[str, pd.DataFrame]) -> pd.DataFrame:
    lines = pd.concat([lines.assign(call=call) for call, lines in lines_by_call.items()])
    lines = lines.sort_values(["rank", "peer", "call"])
    rank, peer, count, volume = (lines[name].to_numpy() for name in ("rank", "peer", "count", "bytes"))
    call = pd.Categorical(lines["call"].astype("str"))
    return entries_of_pairs(rank, peer, count, volume.astype(float), np.nan).assign(call=call)


def _transfers(inside: pd.DataFrame) -> pd.DataFrame:
    inside = inside.sort_values(["rank", "peer"])
    columns = {name: inside[name].to_numpy() for name in ("rank", "peer", "count")}
    sizes = (inside["bytes"] / inside["count"]).to_numpy()
    fixed = {"call": calls.UNNAMED_COLLECTIVE, "direction": Direction.SENT.value}
    return table("transfers", columns | fixed | {"bytes": sizes})


def _warnings(files: list[_File], known: int, ranks: int) -> tuple[LogWarning, ...]:
    cut = any(file.starts > file.ends or file.ranks - file.finished for file in files)
    garbled = sum(file.garbled for file in files)
    warnings = []
    if known < ranks or cut:
        message = (
            f"The monitoring data are whole for {known} of {ranks} ranks, so the other rows are unknown; supply "
            "every rank's .prof file, or all of the job's output."
        )
        warnings.append(LogWarning(WarningKind.TRUNCATED if cut else WarningKind.PARTIAL, message))
    elif any(file.cut for file in files):
        message = "A compressed file is cut off, so the job may have had more ranks than are shown; copy it again."
        warnings.append(LogWarning(WarningKind.TRUNCATED, message))
    if garbled:
        message = (
            f"The matrix may lack the traffic of {plural(garbled, 'garbled line')}; with "
            "pml_monitoring_enable_output 3 each rank writes a file of its own."
        )
        warnings.append(LogWarning(WarningKind.ROWS_SKIPPED, message))
    return tuple(warnings)


READER = Reader("openmpi", recognises, read, run_of=run_of)
