"""Calls by rank, by name and by size."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ipmviz.analysis.filters import EVERYTHING, Filter
from ipmviz.analysis.matrix import movements
from ipmviz.logs.calls import COLLECTIVES, MOVING, OWN_BLOCK, START_AND_END, Kind, of_kind
from ipmviz.logs.run import Capability, Run

# Sizes of waits and probes repeat other entries' traffic, and setting up a persistent request moves nothing.
_SIZED = (*MOVING, *COLLECTIVES, Kind.RECEIVE, Kind.OTHER)


@dataclass(frozen=True, eq=False)
class RankCalls:
    """`table` has rank, call, count, bytes, seconds, fastest and slowest.

    `covered` marks the ranks that it speaks for. A covered rank with no row made no such call; the others are unknown.
    """

    table: pd.DataFrame
    covered: np.ndarray


def rank_calls(run: Run, filter: Filter = EVERYTHING) -> RankCalls:
    """IPM's totals stand in for the ranks without timed entries, unless the filter asks what totals do not say."""
    entries, totals, covered = run.entries, run.totals, run.known
    if filter.by_size or (filter.regions and "" in totals["region"].cat.categories):
        totals = totals.iloc[:0]
    elif len(totals):
        entries = entries[~entries["rank"].isin(totals["rank"])]
        covered[totals["rank"].to_numpy()] = True
    if filter != EVERYTHING:
        entries, totals = (rows[filter.within(run).mask(rows)] for rows in (entries, totals))
    parts = []
    for rows in (
        entries.assign(bytes=entries["bytes"] * entries["count"]),
        totals.assign(fastest=np.nan, slowest=np.nan),
    ):
        rows = rows.assign(bytes=rows["bytes"].where(_has_volume(run, rows["call"])))
        parts.append(summed(rows, ["rank", "call"]).astype({"call": "str"}))
    return RankCalls(pd.concat(parts, ignore_index=True).astype({"call": "category"}), covered)


def _has_volume(run: Run, calls: pd.Series) -> np.ndarray:
    own_block = calls.isin(OWN_BLOCK).to_numpy() & (Capability.VECTOR_SIZES not in run.facts.records)
    return of_kind(calls, *_SIZED) & ~own_block & (Capability.BYTES in run.facts.records)


def summed(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """A sum is unknown if any of its parts is."""
    groups = rows.groupby(keys, observed=True)
    columns = [
        groups[["count", "bytes", "seconds"]].sum(skipna=False),
        groups["fastest"].min(skipna=False),
        groups["slowest"].max(skipna=False),
    ]
    return pd.concat(columns, axis=1).reset_index()


def within_wall_time(rows: pd.DataFrame) -> pd.DataFrame:
    """Wall time runs from the end of MPI_Init to the start of MPI_Finalize. A trace times those two all the same."""
    return rows[~(rows["call"].isin(START_AND_END) & (rows["seconds"] != 0))]


def call_table(run: Run, chosen: RankCalls, everything: RankCalls) -> pd.DataFrame:
    """Columns: call, calls, bytes, seconds, share of MPI time, share of wall time, fastest, slowest.

    The shares are of all the time of the ranks that `chosen` covers, whatever its filter. MPI_Init and
    MPI_Finalize lie outside that time.
    """
    table = summed(chosen.table, ["call"]).rename(columns={"count": "calls"}).astype({"call": "str"})
    same_ranks = within_wall_time(everything.table[chosen.covered[everything.table["rank"]]])
    mpi = same_ranks["seconds"][same_ranks["call"].astype("str").str.startswith("MPI_")].sum(skipna=False)
    wall = run.tasks["wall"][chosen.covered[run.tasks["rank"]]].sum(skipna=False)
    seconds = within_wall_time(table)["seconds"]
    table.insert(4, "share of MPI time", seconds.where(table["call"].str.startswith("MPI_")) / (mpi or np.nan))
    table.insert(5, "share of wall time", seconds / (wall or np.nan))
    return table.sort_values(["seconds", "calls"], ascending=False, ignore_index=True)


def sizes(run: Run, filter: Filter = EVERYTHING) -> pd.DataFrame:
    """Messages and collectives by size, of the ranks with entries. Columns: call, size, calls, bytes, seconds.

    `size` is a power of two, or 0, and stands for the sizes from it to below the next. Receives are left out:
    they repeat the sends, and IPM logs their buffers, not what arrived.
    """
    moves, moving = movements(run, *MOVING)
    collective = of_kind(run.entries["call"], *COLLECTIVES) & _has_volume(run, run.entries["call"])
    parts = []
    for rows, wanted in ((moves, moving & ~of_kind(moves["call"], *COLLECTIVES)), (run.entries, collective)):
        rows = rows[wanted & filter.within(run).mask(rows)]
        exact = rows["bytes"].to_numpy()
        rows = rows.assign(size=np.ldexp((exact >= 1) / 2, np.frexp(exact)[1]), bytes=exact * rows["count"])
        parts.append(summed(rows, ["call", "size"]).astype({"call": "str"}))
    table = pd.concat(parts).rename(columns={"count": "calls"}).sort_values(["call", "size"], ignore_index=True)
    return table[["call", "size", "calls", "bytes", "seconds"]]


@dataclass(frozen=True)
class Sent:
    """`from_totals` is whether IPM's totals stood in for some ranks. Those count sends to MPI_PROC_NULL too."""

    amount: float
    ranks: int
    from_totals: bool


def sent(run: Run, in_matrix: float, column: str) -> Sent:
    """The matrix's total of `count` or `bytes`, with the sends of the ranks that have only totals if they say it."""
    known = run.known
    others = run.totals[~known[run.totals["rank"]]]
    rest = others[column][of_kind(others["call"], *MOVING)].sum(skipna=False)
    if others.empty or np.isnan(rest):
        return Sent(in_matrix, int(known.sum()), False)
    return Sent(float(rest + (in_matrix if known.any() else 0)), int(known.sum()) + others["rank"].nunique(), True)
