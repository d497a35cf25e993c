"""One job's log, in columns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

NO_PEER = -1
NO_REGION = "ipm_noregion"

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
    # One row a rank that the log has. `detailed` is whether its entries were logged.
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
    },
    # IPM's own per-call totals, kept for the ranks that have no timed entries to add up.
    "totals": {"rank": "int32", "call": "category", "count": "int64", "bytes": "float64", "seconds": "float64"},
    "regions": {"rank": "int32", "region": "str", "parent": "str", "wall": "float64", "mpi": "float64"},
    "counters": {"rank": "int32", "region": "str", "counter": "str", "value": "float64"},
}


def table(name: str, columns: Mapping[str, Any] | None = None) -> pd.DataFrame:
    """The table `name` with its proper types. Numbers and text that a format lacks are NaN and empty."""
    columns = columns or {}
    rows = len(columns.get("rank", ()))
    typed = {}
    for column, dtype in COLUMNS[name].items():
        values = columns.get(column, [] if rows == 0 else "" if dtype == "str" else np.nan)
        typed[column] = pd.Series(values, index=pd.RangeIndex(rows), dtype=dtype, copy=False)
    return pd.DataFrame(typed, copy=False)


def table_of_rows(name: str, rows: Iterable[tuple]) -> pd.DataFrame:
    return table(name, dict(zip(COLUMNS[name], zip(*rows, strict=True), strict=False)))


@dataclass(frozen=True)
class LogWarning:
    kind: str
    message: str


@dataclass(frozen=True)
class Facts:
    """`lacks` names what the format does not record: calls, sizes, messages, bytes or seconds."""

    format: str
    ranks: int
    command: str = ""
    user: str = ""
    job: str = ""
    machine: str = ""
    started: float | None = None
    lacks: tuple[str, ...] = ()
    caption: str = ""


@dataclass(frozen=True, eq=False)
class Run:
    facts: Facts
    entries: pd.DataFrame
    tasks: pd.DataFrame
    totals: pd.DataFrame = field(default_factory=lambda: table("totals"))
    regions: pd.DataFrame = field(default_factory=lambda: table("regions"))
    counters: pd.DataFrame = field(default_factory=lambda: table("counters"))
    warnings: tuple[LogWarning, ...] = ()

    @property
    def known(self) -> np.ndarray:
        """For each rank, whether its entries were logged. The others are unknown, not silent."""
        known = np.zeros(self.facts.ranks, bool)
        known[self.tasks["rank"].to_numpy()[self.tasks["detailed"].to_numpy()]] = True
        return known
