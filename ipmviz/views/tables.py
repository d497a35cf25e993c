"""A run and the library as plain tables, for programs. docs/python.md says what each column means."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd

from ipmviz.analysis.traffic.matrix import VALUES
from ipmviz.analysis.traffic.volumes import unlogged_receives
from ipmviz.model.run import NO_PEER, Capability
from ipmviz.views.panels import PLAIN, Table
from ipmviz.workspace.open_run import OpenRun

_RANKS = {"detailed": "has_entries", "wall": "wall_seconds", "mpi": "mpi_seconds", "user": "user_seconds",
          "system": "system_seconds", "memory": "memory_bytes"}  # fmt: skip
_LIBRARY = ["id", "name", "code", "dwarf", "input", "collection", "ranks", "entries", "format", "command", "warnings"]
_USAGE = ["user", "wall", "core_hours", "mpi_share", "efficiency"]
OF_JOB = ["core_hours_from", "job", "account", "partition", "state", "executable"]


@dataclass(frozen=True, eq=False)
class RunTables:
    """One job's log. Each warning has a `kind` and a `message`."""

    name: str
    facts: dict[str, Any]
    warnings: list[dict[str, str]]
    entries: pd.DataFrame = field(repr=False)
    transfers: pd.DataFrame = field(repr=False)
    ranks: pd.DataFrame = field(repr=False)
    regions: pd.DataFrame = field(repr=False)
    counters: pd.DataFrame = field(repr=False)
    _opened: OpenRun = field(repr=False)


def run_tables(opened: OpenRun) -> RunTables:
    run, facts = opened.run, opened.facts
    stated = {
        name: getattr(facts, name) or None
        for name in ("format", "ranks", "command", "user", "job", "machine", "ending")
    }
    started = datetime.fromtimestamp(facts.started, UTC) if facts.started else None
    # Where a format lacks a column, the reader fills it with what keeps the sums right.
    blank = {{"messages": "count"}.get(column, column): float("nan") for column in opened.matrix().blank}
    if Capability.VALUES in facts.records:
        blank[VALUES] = run.entries["bytes"]
    entries = run.entries.assign(bytes=run.entries["bytes"].mask(unlogged_receives(run, run.entries)))
    ranks = run.tasks.rename(columns=_RANKS)[["rank", "host", *_RANKS.values()]]
    return RunTables(
        opened.name,
        stated | {"started": started, "records": sorted(map(str, facts.records))},
        [{"kind": str(warning.kind), "message": warning.message} for warning in opened.warnings],
        _with_peers(entries).assign(**blank),
        _with_peers(run.transfers),
        ranks,
        run.regions.rename(columns=_RANKS),
        run.counters.copy(deep=False),
        opened,
    )


def _with_peers(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(peer=rows["peer"].astype("Int32").where(rows["peer"] != NO_PEER))


def library_table(runs: pd.DataFrame) -> pd.DataFrame:
    labels = {name: runs[name].where(runs[name] != "") for name in ("code", "dwarf", "input")}
    added = pd.to_datetime(runs["added"].where(runs["added"] > 0), unit="s", utc=True)
    started = pd.to_datetime(runs["started"], unit="s", utc=True, errors="coerce")
    table = runs[_LIBRARY].assign(**labels, added=added, started=started, **runs[_USAGE + OF_JOB])
    return table.replace({name: {"": None} for name in ("user", *OF_JOB)})


def runs_table(runs: pd.DataFrame, before: list[str], after: list[str]) -> Table:
    """For people: each run's name, the columns `before`, who ran it when and at what cost, and the columns `after`."""
    days = pd.to_datetime(runs["started"], unit="s", errors="coerce").to_numpy().astype("datetime64[D]")
    dates = pd.Series(np.datetime_as_string(days), runs.index, "str").replace("NaT", None)
    rows = runs.assign(name=runs["title"], date=dates)
    columns = ["id", "name", *before, "user", "date", "ranks", "wall", "core_hours", "mpi_share", "efficiency", *after]
    units = {"ranks": PLAIN, "wall": "seconds", "mpi_share": "share", "efficiency": "share"}
    return Table(rows[columns], units, {"wall": "wall time", "core_hours": "core-hours", "mpi_share": "MPI share"})
