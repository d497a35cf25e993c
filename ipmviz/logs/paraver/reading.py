"""Read a Paraver trace of Extrae: the records in a .prv file, their names in a .pcf, and the hosts in a .row."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from ipmviz.errors import InputError
from ipmviz.logs import checks, limits
from ipmviz.logs.files.content import Content, open_content
from ipmviz.logs.paraver import names
from ipmviz.logs.paraver.records import Records
from ipmviz.logs.reader import OpenLog, Reader
from ipmviz.logs.tracks.tables import flush_warnings, with_course
from ipmviz.model import calls
from ipmviz.model.evidence import Role
from ipmviz.model.run import ENTRIES, Capability, Facts, LogWarning, Run, WarningKind, table

_STARTS = {"prv": rb"#Paraver \(", "pcf": rb"\s*DEFAULT_OPTIONS\s", "row": rb"LEVEL (?:CPU|NODE|TASK|THREAD) SIZE"}
_NAME = re.compile(r"(.+)\.(?:prv|pcf|row)(?:\.(?:gz|bz2|xz|zst))?")
_HEADER = re.compile(rb"#Paraver \(.*?\):(\d{1,19})(_ns|_us|_ms)?:[\d(),]+:(\d+):(\d{1,9})\(([\d:,]*)\)")
_TICKS = {b"_ns": 1e-9, b"_us": 1e-6, None: 1e-6, b"_ms": 1e-3}
_FILE_STATE = b":12"
_RECORDS = ENTRIES | {Capability.EXACT_SIZES, Capability.PERSISTENT_VOLUME, Capability.WHOLE_HOST_NAMES}
_THREADS = "The efficiencies are those of the ranks' main threads."
_CUT = LogWarning(WarningKind.TRUNCATED, "The trace is cut off, so it covers only the start of the run; copy it again.")


def recognises(content: Content) -> bool:
    return bool(_part(content))


def _part(content: Content) -> str:
    return next((part for part, start in _STARTS.items() if re.match(start, content.head)), "")


def run_of(name: PurePosixPath) -> tuple[PurePosixPath, str]:
    return name.parent, found[1] if (found := _NAME.fullmatch(name.name)) else name.name


def companions(path: Path) -> list[Path]:
    found = _NAME.fullmatch(path.name) if ".prv" in path.suffixes else None
    return [path.with_name(f"{found[1]}.{part}") for part in ("pcf", "row")] if found else []


def read(opened: OpenLog) -> Run:
    values, hosts = _names(opened)
    contents = opened.contents()  # a file is open only as long as this is
    content = next((content for content in contents if _part(content) == "prv"), None)
    if content is None or values is None:
        raise InputError(
            f"This is part of a Paraver trace whose .{'pcf' if content else 'prv'} file is missing; supply the .prv, "
            "the .pcf and the .row together."
        )
    lines = content.lines()
    if not (header := _HEADER.match(next(lines))) or header[3] != b"1":
        raise InputError("The trace's first line is damaged, or it has several applications; trace one MPI program.")
    ranks, tick = limits.check_ranks(int(header[4])), _TICKS[header[2]]
    records = Records(ranks, tick, values)
    whole = _feed(records, lines) and not content.cut
    records.end()
    if not any(thread.track.entries for thread in records.threads.values()):
        raise InputError("The trace has no MPI calls; trace with Extrae's MPI library, and not in burst mode.")
    # Extrae's last record is at the end that the first line states. A trace that was cut to a few steps states theirs.
    reached = max(thread.last for thread in records.threads.values()) >= 0.99 * int(header[1]) * tick
    nodes = [int(node or 0) for _, _, node in (task.partition(b":") for task in header[5].split(b","))]
    return _run(
        records, ranks, [hosts[node - 1] if 0 < node <= len(hosts) else "" for node in nodes], whole and reached
    )


def _names(opened: OpenLog) -> tuple[names.Values | None, list[str]]:
    """They are needed first, wherever they stand among the files."""
    values, hosts = None, []
    for path in opened.log.paths if len(opened.log.paths) > 1 else ():
        with open_content(path) as content:
            if _part(content) == "pcf":
                values = names.event_values(content.lines())
            elif _part(content) == "row":
                hosts = names.hosts(content.lines())
    return values, hosts


def _feed(records: Records, lines: Iterator[bytes]) -> bool:
    """Whether the last line is whole."""
    for number, line in enumerate(lines, 2):
        if not line.endswith((b"\n", b"\r")):
            return False
        try:
            if line.startswith(b"2:"):
                records.events(*map(int, line.split(b":")[3:]))
            elif line.startswith(b"3:"):
                *_, task, thread, sent, _, _, _, peer, its_thread, _, arrived, size, tag = map(int, line.split(b":"))
                if not 0 <= size <= limits.VALUE:
                    raise ValueError
                records.message((task, thread, sent), (peer, its_thread, arrived), size, tag)
            elif line.startswith(b"1:") and line.rstrip().endswith(_FILE_STATE):
                records.file_state(*map(int, line.split(b":")[3:7]))
            elif line.startswith(b"c:"):
                communicator, members = map(int, line.split(b":")[2:4])
                records.members[communicator] = members
            elif line.strip() and not line.startswith((b"1:", b"#", b"i:")):
                raise ValueError
        except (ValueError, TypeError, OverflowError):
            raise InputError(f"Line {number:,} of the trace is damaged; copy the .prv file again.") from None
    return True


def _run(records: Records, ranks: int, hosts: list[str], whole: bool) -> Run:
    mains = {rank: thread for (rank, number), thread in sorted(records.threads.items()) if number == 1}
    call = {site: name for (name, _), site in records.sites.items()}
    rows = pd.DataFrame(
        [
            (rank, call[key[0]], *key[1:], *times)
            for (rank, _), one in records.threads.items()
            for key, times in one.track.entries.items()
        ],
        columns=["rank", "call", "role", "peer", "bytes", "count", "seconds", "fastest", "slowest"],
    )
    sums = {"count": "sum", "seconds": "sum", "fastest": "min", "slowest": "max"}
    rows = rows.groupby(["role", "rank", "call", "bytes", "peer"], dropna=False, as_index=False).agg(sums)
    entries, moved = rows[rows["role"] == Role.CALL], rows[rows["role"] != Role.CALL]
    # The trace ties a message to the wait that completed it, and not to the receive that was posted for it.
    entries = entries.assign(bytes=entries["bytes"].mask((entries["call"] == "MPI_Irecv") & (entries["peer"] < 0)))
    moved = moved.assign(direction=np.where(moved["role"] == Role.SENT, "sent", "received"))
    wall = {rank: thread.track.end - thread.track.start for rank, thread in mains.items()}
    tasks = {"rank": list(mains), "wall": list(wall.values()), "mpi": [thread.mpi for thread in mains.values()]}
    tasks["host"] = [hosts[rank] if rank < len(hosts) else "" for rank in mains]
    entries = table("entries", dict(entries.reset_index(drop=True)))
    silent = entries["call"][calls.of_kind(entries["call"], calls.Kind.PUT, calls.Kind.GET) & (entries["peer"] < 0)]
    warnings = (
        *(() if whole else (_CUT,)),
        *checks.unknown_calls(silent.astype("str").value_counts().to_dict()),
        *flush_warnings({rank: thread.flushing for rank, thread in mains.items()}, wall, "<buffer> in extrae.xml"),
    )
    facts = Facts("Paraver", ranks, _RECORDS, caption=_THREADS if len(records.threads) > len(mains) else "")
    transfers = table("transfers", dict(moved.reset_index(drop=True)))
    run = Run(facts, entries, table("tasks", tasks), transfers=transfers, warnings=warnings)
    return with_course(run, records.sites, [thread.track for thread in mains.values()])


READER = Reader("paraver", recognises, read, run_of, companions=companions, named_by_stem=True)
