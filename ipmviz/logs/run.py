"""One job's log, in columns. docs/python.md says what each column means."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd

from ipmviz.logs.conventions import NO_PEER as NO_PEER
from ipmviz.logs.conventions import NO_REGION as NO_REGION

COLUMNS: dict[str, dict[str, str]] = {
    # All of a rank's calls with one name, size, peer and region. `bytes` is the size of one call; it is a
    # mean where the format has only totals. `peer` is NO_PEER unless the call names another rank.
    "entries": {
        "rank": "int32",
        "call": "category",
        "bytes": "float64",
        "peer": "int32",
        "region": "category",
        "count": "int64",
        "seconds": "float64",
        "fastest": "float32",
        "slowest": "float32",
    },
    # Messages that are not one per call, such as those of MPI_Startall and MPI_Alltoallv. `count` counts messages,
    # and `direction` is a Direction.
    "transfers": {
        "rank": "int32",
        "call": "category",
        "bytes": "float64",
        "peer": "int32",
        "region": "category",
        "count": "int64",
        "direction": "category",
    },
    # One row per rank that the log has. `detailed` is whether its entries were logged.
    "tasks": {
        "rank": "int32",
        "detailed": "bool",
        "host": "str",
        "wall": "float64",
        "user": "float64",
        "system": "float64",
        "mpi": "float64",
        "gflop": "float64",
        "memory": "float64",
        "switch_sent": "float64",
        "switch_received": "float64",
        "gflop_rate": "float64",
        "runnable": "float64",  # the seconds for which the rank was ready to run but waited for a core
    },
    # IPM's own totals per call, kept for the ranks that have no timed entries to add up. A region's totals leave
    # out those of the regions inside it. An empty `region` stands for the whole run.
    "totals": {
        "rank": "int32",
        "call": "category",
        "region": "category",
        "count": "int64",
        "bytes": "float64",
        "seconds": "float64",
    },
    # `region` and `parent` are paths. The times include those of the regions inside.
    "regions": {"rank": "int32", "region": "str", "label": "str", "parent": "str", "wall": "float64", "mpi": "float64"},
    "counters": {"rank": "int32", "region": "str", "counter": "str", "value": "float64"},
}


def table(name: str, columns: Mapping[str, Any] | None = None) -> pd.DataFrame:
    """The table `name` with its proper types. Numbers and text that a format lacks are NaN and empty."""
    columns = columns or {}
    rows = len(columns.get("rank", ()))
    return _typed(name, columns, rows) if rows else _empty(name).copy(deep=False)


@functools.cache
def _empty(name: str) -> pd.DataFrame:
    """Making a table takes longer than reading a small log, and most of a run's tables are empty."""
    return _typed(name, {}, 0)


def _typed(name: str, columns: Mapping[str, Any], rows: int) -> pd.DataFrame:
    typed = {}
    for column, dtype in COLUMNS[name].items():
        values = columns.get(column, [] if rows == 0 else "" if dtype in ("str", "category") else np.nan)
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
