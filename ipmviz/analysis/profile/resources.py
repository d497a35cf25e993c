"""What each rank used: time, by region too, memory and hardware counters."""

import numpy as np
import pandas as pd

from ipmviz.analysis.filters import EVERYTHING, Filter
from ipmviz.analysis.profile.efficiency import useful_times
from ipmviz.analysis.traffic.matrix import Matrix
from ipmviz.model.run import Capability, Run, WarningKind

_QUANTITIES = {
    "wall": ("wall time", "seconds"),
    "mpi": ("MPI time", "seconds"),
    "user": ("user time", "seconds"),
    "system": ("system time", "seconds"),
    "runnable": ("time waiting for a core", "seconds"),
    "memory": ("memory", "bytes"),
    "gflop": ("Gflop", "number"),
    "gflop_rate": ("Gflop per second", "number"),
    "switch_sent": ("sent to the switch", "bytes"),
    "switch_received": ("received from the switch", "bytes"),
}
_OF_WRITER = ("memory", "gflop_rate")


def rank_times(run: Run, filter: Filter = EVERYTHING) -> pd.DataFrame:
    """Columns wall and mpi, indexed by rank: in the filter's regions, or else of the whole run.

    They are NaN if the log has no times for one of those regions.
    """
    times = run.tasks.set_index("rank")[["wall", "mpi"]]
    if not filter.regions:
        return times
    paths = filter.within(run).regions
    # A region's times include those of the regions inside it.
    outermost = run.regions[run.regions["region"].isin(paths) & ~run.regions["parent"].isin(paths)]
    untimed = (set(paths) & set(run.entries["region"].cat.categories)) - set(run.regions["region"])
    if outermost.empty or untimed:
        return times * np.nan
    return outermost.groupby("rank")[["wall", "mpi"]].sum(skipna=False).reindex(times.index, fill_value=0)


def spread_over_ranks(run: Run, filter: Filter = EVERYTHING) -> pd.DataFrame:
    """Columns: quantity, unit, total, mean, least, most, imbalance (the most over the mean), writing rank.

    The last is filled instead of the others where the log has only the figure of the rank that wrote it. A total is
    unknown unless the log has every rank. A region has only wall and MPI time.
    """
    values = rank_times(run, filter) if filter.regions else run.tasks
    rows = []
    for column, quantity in _QUANTITIES.items():
        if column not in values or not (known := values[column].dropna()).mean() > 0:
            continue
        if column in _OF_WRITER and Capability.RANK_MEMORY not in run.facts.records:
            rows.append((*quantity, *[np.nan] * 5, known.iloc[0]))
        else:
            total = known.sum() if len(known) == run.facts.ranks else np.nan
            rows.append((*quantity, total, known.mean(), known.min(), known.max(), known.max() / known.mean(), np.nan))
    columns = ["quantity", "unit", "total", "mean", "least", "most", "imbalance", "writing rank"]
    return pd.DataFrame(rows, columns=columns)


def rank_table(run: Run, matrix: Matrix) -> pd.DataFrame:
    """One row for each rank that the log has, without the columns that it has for none."""
    tasks, times, pairs = run.tasks.set_index("rank").sort_index(), useful_times(run), matrix.pairs
    amounts = {"messages": pairs["messages"], "bytes": pairs["bytes"], "": pairs["sender"] != pairs["receiver"]}
    # Without the volume of persistent requests, these sums would be too low.
    whole = matrix.known & all(warning.kind is not WarningKind.PERSISTENT for warning in run.warnings)
    sent = {
        name: pd.Series(np.bincount(pairs["sender"], amount, matrix.ranks)).where(whole & (name not in matrix.blank))
        for name, amount in amounts.items()
    }
    cpu = tasks["user"] + tasks["system"]
    columns = {
        "host": tasks["host"].where(tasks["host"] != ""),
        "wall time": tasks["wall"],
        "useful time": times["useful"] if isinstance(times, pd.DataFrame) else np.nan,
        "MPI time": tasks["mpi"],
        "MPI share": tasks["mpi"] / tasks["wall"].where(tasks["wall"] > 0),
        "CPU time": cpu if cpu.any() else np.nan,
        "waiting for a core": tasks["runnable"],
        "messages sent": sent["messages"],
        "bytes sent": sent["bytes"],
        "partners": sent[""],
        "memory": tasks["memory"].where(tasks["memory"] > 0) if Capability.RANK_MEMORY in run.facts.records else np.nan,
    }
    return pd.DataFrame(columns, tasks.index).dropna(axis="columns", how="all").reset_index()


def region_table(run: Run) -> pd.DataFrame:
    """Columns: region, inside, ranks, wall time, MPI time. The wall time is the longest, and the MPI time the mean,
    of the ranks that entered the region.
    """
    groups = run.regions.groupby(["label", "parent"], sort=False)
    table = groups.agg(**{"ranks": ("rank", "nunique"), "wall time": ("wall", "max"), "MPI time": ("mpi", "mean")})
    return table.reset_index().rename(columns={"label": "region", "parent": "inside"})


def counter_table(run: Run) -> pd.DataFrame:
    """Columns: counter, region, total, mean, least, most. A total is unknown unless the log has every rank."""
    groups = run.counters.groupby(["counter", "region"], sort=False)["value"]
    table = groups.agg(total="sum", mean="mean", least="min", most="max").reset_index()
    return table if len(run.tasks) == run.facts.ranks else table.assign(total=np.nan)
