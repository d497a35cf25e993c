"""One job's log, in columns. docs/python.md says what each column means."""

import functools
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd

from ipmviz.model import evidence
from ipmviz.model.columns import COUNT, NAME, NUMBER, PEER, RANK, REGION, SHORT_NUMBER, SITE, TEXT, Column
from ipmviz.model.conventions import NO_PEER as NO_PEER
from ipmviz.model.conventions import NO_REGION as NO_REGION

COLUMNS: dict[str, dict[str, Column]] = {
    # All of a rank's calls with one name, size, peer and region. `bytes` is the size of one call; it is a
    # mean where the format has only totals. `peer` is NO_PEER unless the call names another rank.
    "entries": {
        "rank": RANK,
        "call": NAME,
        "bytes": NUMBER,
        "peer": PEER,
        "region": REGION,
        "count": COUNT,
        "seconds": NUMBER,
        "fastest": SHORT_NUMBER,
        "slowest": SHORT_NUMBER,
    },
    # Messages that are not one per call, such as those of MPI_Startall and MPI_Alltoallv. `count` counts messages,
    # and `direction` is a Direction.
    "transfers": {
        "rank": RANK,
        "call": NAME,
        "bytes": NUMBER,
        "peer": PEER,
        "region": REGION,
        "count": COUNT,
        "direction": NAME,
    },
    # One row per rank that the log has. `detailed` is whether its entries were logged.
    "tasks": {
        "rank": RANK,
        "detailed": Column("bool", True),
        "host": TEXT,
        "wall": NUMBER,
        "user": NUMBER,
        "system": NUMBER,
        "mpi": NUMBER,
        "gflop": NUMBER,
        "memory": NUMBER,
        "switch_sent": NUMBER,
        "switch_received": NUMBER,
        "gflop_rate": NUMBER,
        "runnable": NUMBER,  # the seconds for which the rank was ready to run but waited for a core
        # The rest is known only with `evidence`. `start` and `end` are on the job's clock. They are further apart than
        # `wall` if the program switched recording off for a while.
        "start": NUMBER,
        "end": NUMBER,
        "ending": NAME,  # the rank's own Ending
        "code": Column("int32", 0),  # the signal of a crash, or the code of an abort
        "site": SITE,  # where it crashed or called MPI_Abort
        "io": NUMBER,  # the main thread's seconds in file I/O other than MPI's, which are part of `wall` less `mpi`
        "bytes_read": NUMBER,  # by all threads, likewise without MPI_File_*
        "bytes_written": NUMBER,
        "host_cores": Column("int32", 0),  # that the job may use on the rank's host, or 0 if that is unknown
    },
    # IPM's own totals per call, kept for the ranks that have no timed entries to add up. A region's totals leave
    # out those of the regions inside it. An empty `region` stands for the whole run.
    "totals": {"rank": RANK, "call": NAME, "region": NAME, "count": COUNT, "bytes": NUMBER, "seconds": NUMBER},
    # `region` and `parent` are paths. The times include those of the regions inside.
    "regions": {"rank": RANK, "region": TEXT, "label": TEXT, "parent": TEXT, "wall": NUMBER, "mpi": NUMBER},
    "counters": {"rank": RANK, "region": TEXT, "counter": TEXT, "value": NUMBER},
    **evidence.COLUMNS,
}


def table(name: str, columns: Mapping[str, Any] | None = None) -> pd.DataFrame:
    """The table `name` with its proper types. A column that is not given has its default."""
    columns = columns or {}
    rows = len(columns.get(next(iter(COLUMNS[name])), ()))
    return _typed(name, columns, rows) if rows else _empty(name).copy(deep=False)


@functools.cache
def _empty(name: str) -> pd.DataFrame:
    """Making a table takes longer than reading a small log, and most of a run's tables are empty."""
    return _typed(name, {}, 0)


def _typed(name: str, columns: Mapping[str, Any], rows: int) -> pd.DataFrame:
    typed = {}
    for column, (dtype, default) in COLUMNS[name].items():
        values = columns.get(column, default if rows else [])
        if np.isscalar(values) and dtype != "str":
            values = _repeated(values, dtype, rows)
        typed[column] = pd.Series(values, index=pd.RangeIndex(rows), dtype=dtype, copy=False)
    return pd.DataFrame(typed, copy=False)


def _repeated(value: Any, dtype: str, rows: int) -> Any:
    """A column of one value, in next to no memory."""
    if dtype == "category":
        return pd.Categorical.from_codes(np.zeros(rows, np.int8), pd.Index([value], dtype="str"))
    return np.broadcast_to(np.array(value, dtype), rows)


def table_of_rows(name: str, rows: Iterable[tuple]) -> pd.DataFrame:
    """Rows may stop short of the last columns."""
    return table(name, dict(zip(COLUMNS[name], zip(*rows, strict=True), strict=False)))


class Direction(StrEnum):
    SENT = "sent"
    FETCHED = "fetched"  # from the peer, which makes no call for it
    RECEIVED = "received"  # the peer logs the same message as sent


class Capability(StrEnum):
    """Something that a format records."""

    CALLS = "calls"  # their names
    SIZES = "sizes"  # of single calls, not only a pair's total
    MESSAGES = "messages"
    BYTES = "bytes"
    SECONDS = "seconds"
    VALUES = "values"  # one number per pair, of no stated unit; the entries hold it as `bytes`
    EXACT_SIZES = "exact sizes"
    RECEIVED_SIZES = "received sizes"  # what arrived, not the buffer that was posted
    VECTOR_SIZES = "vector sizes"  # all that a rank gives to MPI_Alltoallv and its kin, not only its own block
    PERSISTENT_VOLUME = "persistent volume"
    RANK_MEMORY = "memory per rank"
    WHOLE_HOST_NAMES = "whole host names"
    SITES = "sites"  # and with them the other tables of `evidence`
    HELPER_THREADS = "helper threads"  # a rank's MPI time leaves out what they wait for while it works


# What a format needs for all the pages and methods.
ENTRIES = frozenset({Capability.CALLS, Capability.SIZES, Capability.MESSAGES, Capability.BYTES, Capability.SECONDS})


class Ending(StrEnum):
    """Of a job or of one rank. A job has that of the first rank that failed."""

    FINISHED = "finished"  # it has reached MPI_Finalize
    RUNNING = "running"
    ABORTED = "aborted"  # by MPI_Abort, or by an exit without MPI_Finalize
    CRASHED = "crashed"  # by a signal such as SIGSEGV
    KILLED = "killed"  # from outside


class WarningKind(StrEnum):
    TRUNCATED = "truncated"
    TERSE = "terse"
    PARTIAL = "partial"
    NO_MPI = "no-mpi"
    TRAILING_DATA = "trailing-data"
    PERSISTENT = "persistent"
    LOCAL_RANKS = "local-ranks"
    TABLE_FULL = "table-full"
    UNIT_ASSUMED = "unit-assumed"
    ROWS_SKIPPED = "rows-skipped"
    UNKNOWN_CALL = "unknown-call"
    INTERCOMMUNICATOR = "intercommunicator"
    FLUSHED = "flushed"
    RUNNING = "running"  # this and the next three go with the Ending of the same name
    ABORTED = "aborted"
    CRASHED = "crashed"
    KILLED = "killed"
    OUTDATED = "outdated"  # of the library's copy
    DAMAGED = "damaged"  # of the library's copy, not of the log
    LABELS_DAMAGED = "labels-damaged"


@dataclass(frozen=True)
class LogWarning:
    kind: WarningKind
    message: str


INTERPRETERS = re.compile(r"(python|pypy|julia|java|perl|ruby|octave|Rscript|R|tclsh)[\d.]*")


@dataclass(frozen=True)
class Facts:
    """`format` and `caption` are for people. Code asks what the format `records`, or which `reader` read it."""

    format: str
    ranks: int
    records: frozenset[Capability]
    command: str = ""
    user: str = ""
    job: str = ""
    machine: str = ""
    started: float | None = None
    caption: str = ""
    reader: str = ""
    unit: str = ""  # bytes, messages, seconds or values, and only where the file does not say what its numbers count
    ending: str = ""  # an Ending, or empty if the log does not say
    key: str = ""  # the same in all states of one job's log
    step: str = ""  # of the scheduler's job
    array_task: str = ""  # such as 17_3, for a task of Slurm's job array 17
    executable: str = ""  # its path
    build: str = ""  # its build id or hash
    libraries: str = ""  # the file names of its main libraries, with commas between them
    mpi: str = ""  # the MPI library's name and version

    @property
    def program(self) -> str:
        """The executable's file name. That of an interpreter is followed by its script's."""
        first, *words = self.command.split() or [""]
        name = (self.executable or first).rpartition("/")[2]
        scripts = [word.rpartition("/")[2] for word in words if word[0] != "-" and word != "mpi4py"]
        return " ".join([name, *scripts[:1]]) if INTERPRETERS.fullmatch(name) else name

    @property
    def unfinished(self) -> bool:
        return self.ending not in ("", Ending.FINISHED)


@dataclass(frozen=True, eq=False)
class Run:
    facts: Facts
    entries: pd.DataFrame
    tasks: pd.DataFrame
    totals: pd.DataFrame = field(default_factory=lambda: table("totals"))
    regions: pd.DataFrame = field(default_factory=lambda: table("regions"))
    counters: pd.DataFrame = field(default_factory=lambda: table("counters"))
    transfers: pd.DataFrame = field(default_factory=lambda: table("transfers"))
    warnings: tuple[LogWarning, ...] = ()
    sites: pd.DataFrame = field(default_factory=lambda: table("sites"))
    frames: pd.DataFrame = field(default_factory=lambda: table("frames"))
    functions: pd.DataFrame = field(default_factory=lambda: table("functions"))
    site_entries: pd.DataFrame = field(default_factory=lambda: table("site_entries"))
    flow: pd.DataFrame = field(default_factory=lambda: table("flow"))
    slices: pd.DataFrame = field(default_factory=lambda: table("slices"))
    timeline: pd.DataFrame = field(default_factory=lambda: table("timeline"))
    events: pd.DataFrame = field(default_factory=lambda: table("events"))
    links: pd.DataFrame = field(default_factory=lambda: table("links"))
    threads: pd.DataFrame = field(default_factory=lambda: table("threads"))
    positions: pd.DataFrame = field(default_factory=lambda: table("positions"))
    channels: pd.DataFrame = field(default_factory=lambda: table("channels"))
    communicators: pd.DataFrame = field(default_factory=lambda: table("communicators"))

    @property
    def known(self) -> np.ndarray:
        """For each rank, whether its entries were logged. The others are unknown, not silent."""
        known = np.zeros(self.facts.ranks, bool)
        known[self.tasks["rank"].to_numpy()[self.tasks["detailed"].to_numpy()]] = True
        return known
