"""One job's log, in columns. docs/python.md says what each column means."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ipmviz.model.conventions import NO_PEER as NO_PEER
from ipmviz.model.conventions import NO_REGION as NO_REGION


class Column(NamedTuple):
    """`default` stands where a reader, or a run that an earlier release stored, has no such column."""

    dtype: str
    default: Any


_RANK, _PEER, _COUNT = Column("int32", 0), Column("int32", NO_PEER), Column("int64", 1)
_NUMBER, _SHORT_NUMBER = Column("float64", np.nan), Column("float32", np.nan)
_TEXT, _NAME, _REGION = Column("str", ""), Column("category", ""), Column("category", NO_REGION)

COLUMNS: dict[str, dict[str, Column]] = {
    # All of a rank's calls with one name, size, peer and region. `bytes` is the size of one call; it is a
    # mean where the format has only totals. `peer` is NO_PEER unless the call names another rank.
    "entries": {
        "rank": _RANK,
        "call": _NAME,
        "bytes": _NUMBER,
        "peer": _PEER,
        "region": _REGION,
        "count": _COUNT,
        "seconds": _NUMBER,
        "fastest": _SHORT_NUMBER,
        "slowest": _SHORT_NUMBER,
    },
    # Messages that are not one per call, such as those of MPI_Startall and MPI_Alltoallv. `count` counts messages,
    # and `direction` is a Direction.
    "transfers": {
        "rank": _RANK,
        "call": _NAME,
        "bytes": _NUMBER,
        "peer": _PEER,
        "region": _REGION,
        "count": _COUNT,
        "direction": _NAME,
    },
    # One row per rank that the log has. `detailed` is whether its entries were logged.
    "tasks": {
        "rank": _RANK,
        "detailed": Column("bool", True),
        "host": _TEXT,
        "wall": _NUMBER,
        "user": _NUMBER,
        "system": _NUMBER,
        "mpi": _NUMBER,
        "gflop": _NUMBER,
        "memory": _NUMBER,
        "switch_sent": _NUMBER,
        "switch_received": _NUMBER,
        "gflop_rate": _NUMBER,
        "runnable": _NUMBER,  # the seconds for which the rank was ready to run but waited for a core
    },
    # IPM's own totals per call, kept for the ranks that have no timed entries to add up. A region's totals leave
    # out those of the regions inside it. An empty `region` stands for the whole run.
    "totals": {"rank": _RANK, "call": _NAME, "region": _NAME, "count": _COUNT, "bytes": _NUMBER, "seconds": _NUMBER},
    # `region` and `parent` are paths. The times include those of the regions inside.
    "regions": {"rank": _RANK, "region": _TEXT, "label": _TEXT, "parent": _TEXT, "wall": _NUMBER, "mpi": _NUMBER},
    "counters": {"rank": _RANK, "region": _TEXT, "counter": _TEXT, "value": _NUMBER},
}


def table(name: str, columns: Mapping[str, Any] | None = None) -> pd.DataFrame:
    """The table `name` with its proper types. A column that is not given has its default."""
    columns = columns or {}
    rows = len(columns.get("rank", ()))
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


# What a format needs for all the pages and methods.
ENTRIES = frozenset({Capability.CALLS, Capability.SIZES, Capability.MESSAGES, Capability.BYTES, Capability.SECONDS})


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
    DAMAGED = "damaged"  # of the library's copy, not of the log
    LABELS_DAMAGED = "labels-damaged"


@dataclass(frozen=True)
class LogWarning:
    kind: WarningKind
    message: str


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

    @property
    def known(self) -> np.ndarray:
        """For each rank, whether its entries were logged. The others are unknown, not silent."""
        known = np.zeros(self.facts.ranks, bool)
        known[self.tasks["rank"].to_numpy()[self.tasks["detailed"].to_numpy()]] = True
        return known
