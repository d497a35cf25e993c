"""Calls by rank, by name and by size."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ipmviz.analysis.filters import EVERYTHING, Filter
from ipmviz.analysis.once import once_for_each
from ipmviz.analysis.traffic.matrix import movements
from ipmviz.analysis.traffic.volumes import volumes, with_true_sizes
from ipmviz.model.calls import COLLECTIVES, EQUAL_BLOCKS, MOVING, START_AND_END, named, of_kind
from ipmviz.model.run import Run


@dataclass(frozen=True, eq=False)
class RankCalls:
    """`table` has rank, call, count, bytes, logged, seconds, fastest and slowest.

    `bytes` is the volume, and NaN where that is unknown. `logged` is what the log has of it, so it is the least
    that an unknown volume can be. `covered` marks the ranks that the table speaks for. A covered rank with no
    row made no such call; the others are unknown.
    """

    table: pd.DataFrame
    covered: np.ndarray


def rank_calls(run: Run, filter: Filter = EVERYTHING) -> RankCalls:
    """IPM's totals stand in for the ranks without timed entries, unless the filter asks what totals do not say."""
    return _all_calls(run) if filter == EVERYTHING else _rank_calls(run, filter)


@once_for_each
def _all_calls(run: Run) -> RankCalls:
    return _rank_calls(run, EVERYTHING)


def _rank_calls(run: Run, filter: Filter) -> RankCalls:
    entries, totals, covered, filter = run.entries, run.totals, run.known, filter.within(run)
    if filter.by_size or (filter.regions and "" in totals["region"].cat.categories):
        totals = totals.iloc[:0]
    elif len(totals):
        entries = entries[~entries["rank"].isin(totals["rank"])]
        covered[totals["rank"].to_numpy()] = True
    keys, amounts = ["rank", "call"], ("count", "bytes", "logged", "seconds")
    table = summed(_with_volumes(run, entries, entries["count"], filter), keys, amounts)
    if len(totals):
        totals = _with_volumes(run, totals.assign(fastest=np.nan, slowest=np.nan), 1, filter)
        table = pd.concat([rows.astype({"call": "str"}) for rows in (table, summed(totals, keys, amounts))])
    if len(run.transfers) and len(blocks := _equal_blocks(run, filter)):
        table = table.astype({"call": "str"}).set_index(keys)
        # A persistent collective has blocks, but no calls of that name.
        table = table.reindex(table.index.union(blocks.index), fill_value=0)
        blocks = blocks.reindex(table.index, fill_value=0)
        table = table.assign(bytes=table["bytes"] + blocks, logged=np.maximum(table["logged"], blocks)).reset_index()
    call = table["call"].astype("category")
    used = call.cat.categories[np.bincount(call.cat.codes, minlength=len(call.cat.categories)) > 0]
    return RankCalls(table.assign(call=call.cat.set_categories(used.sort_values())).reset_index(drop=True), covered)


def _with_volumes(run: Run, rows: pd.DataFrame, times: pd.Series | int, filter: Filter) -> pd.DataFrame:
    """The rows that pass the filter. Each stands for `times` its `bytes`."""
    sized = with_true_sizes(run, rows)
    rows = rows.assign(bytes=volumes(run, rows, sized["bytes"] * times), logged=rows["bytes"] * times)
    return rows if filter == EVERYTHING else rows[filter.mask(sized)]


def _equal_blocks(run: Run, filter: Filter) -> pd.Series:
    """Their bytes, by rank and call."""
    rows = run.transfers[named(run.transfers["call"], EQUAL_BLOCKS) & filter.mask(run.transfers)]
    return (rows["bytes"] * rows["count"]).groupby([rows["rank"], rows["call"].astype("str")]).sum()


def summed(
    rows: pd.DataFrame, keys: list[str], amounts: tuple[str, ...] = ("count", "bytes", "seconds")
) -> pd.DataFrame:
    """A sum is unknown if any of its parts is."""
    groups = rows.groupby(keys, observed=True)
    columns = [
        groups[list(amounts)].sum(skipna=False),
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
    collectives = with_true_sizes(run, run.entries[of_kind(run.entries["call"], *COLLECTIVES)])
    filter, parts = filter.within(run), []
    for rows in (moves[moving & ~of_kind(moves["call"], *COLLECTIVES)], collectives.dropna(subset="bytes")):
        rows = _in_size_classes(rows[filter.mask(rows)])
        rows = rows.assign(bytes=volumes(run, rows, rows["bytes"]))
        parts.append(summed(rows, ["call", "size"]).astype({"call": "str"}))
    blocks = _in_size_classes(run.transfers[named(run.transfers["call"], EQUAL_BLOCKS) & filter.mask(run.transfers)])
    in_blocks = blocks.groupby([blocks["call"].astype("str"), "size"])["bytes"].sum()
    parts[1]["bytes"] += in_blocks.reindex(
        pd.MultiIndex.from_frame(parts[1][["call", "size"]]), fill_value=0
    ).to_numpy()
    table = pd.concat(parts).rename(columns={"count": "calls"}).sort_values(["call", "size"], ignore_index=True)
    return table[["call", "size", "calls", "bytes", "seconds"]]


def _in_size_classes(rows: pd.DataFrame) -> pd.DataFrame:
    exact = rows["bytes"].to_numpy()
    return rows.assign(size=np.ldexp((exact >= 1) / 2, np.frexp(exact)[1]), bytes=exact * rows["count"])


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
