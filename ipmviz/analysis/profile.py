"""What IPM's own report gives: calls, message sizes, load balance, regions and counters."""

import numpy as np
import pandas as pd

from ipmviz.analysis.matrix import EVERYTHING, Filter
from ipmviz.logs.calls import COLLECTIVES, COMMUNICATION, Kind, of_kind
from ipmviz.logs.run import Run


def rank_calls(run: Run, only: Filter = EVERYTHING) -> pd.DataFrame:
    """Columns: rank, call, count, bytes, seconds, fastest, slowest.

    IPM's totals stand in for the ranks without timed entries, unless a filter asks for what totals do not say.
    """
    entries, totals = run.entries, run.totals
    if only != EVERYTHING:
        entries, totals = entries[only.within(run).mask(entries)], totals.iloc[:0]
    elif len(totals):
        entries = entries[~entries["rank"].isin(totals["rank"])]
    entries = entries.assign(bytes=entries["bytes"] * entries["count"])
    parts = []
    for rows in (entries, totals.assign(fastest=np.nan, slowest=np.nan)):
        # The sizes of waits and probes repeat other entries' traffic.
        rows = rows.assign(bytes=rows["bytes"].where(of_kind(rows["call"], *COMMUNICATION, Kind.OTHER)))
        parts.append(_summed(rows, ["rank", "call"]).astype({"call": "str"}))
    return pd.concat(parts, ignore_index=True).astype({"call": "category"})


def _summed(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    groups = rows.groupby(keys, observed=True)
    sums = groups[["bytes", "seconds"]].sum(min_count=1)
    return pd.concat(
        [groups["count"].sum(), sums, groups["fastest"].min(), groups["slowest"].max()], axis=1
    ).reset_index()


def call_table(run: Run, by_rank: pd.DataFrame) -> pd.DataFrame:
    """Columns: call, calls, bytes, seconds, share of MPI time, share of wall time, fastest, slowest."""
    table = _summed(by_rank, ["call"]).rename(columns={"count": "calls"}).astype({"call": "str"})
    mpi = table["seconds"].where(table["call"].str.startswith("MPI_"))
    table.insert(4, "share of MPI time", mpi / (mpi.sum() or np.nan))
    table.insert(5, "share of wall time", table["seconds"] / (run.tasks["wall"].sum() or np.nan))
    table = table.assign(
        **{column: np.nan for lack, column in (("messages", "calls"), ("bytes", "bytes")) if lack in run.facts.lacks}
    )
    return table.sort_values(["seconds", "calls"], ascending=False, ignore_index=True)


def sizes(run: Run, only: Filter = EVERYTHING) -> pd.DataFrame:
    """Sends and collectives by size. Columns: call, size, calls, bytes, seconds.

    `size` is a power of two, or 0, and stands for the sizes from it to below the next. Receives are left out:
    IPM logs their buffers, not what arrived.
    """
    entries = run.entries
    wanted = of_kind(entries["call"], *COLLECTIVES) | (of_kind(entries["call"], Kind.SEND) & (entries["peer"] >= 0))
    entries = entries[wanted & only.within(run).mask(entries) & ("sizes" not in run.facts.lacks)]
    exact = entries["bytes"].to_numpy()
    entries = entries.assign(size=np.ldexp((exact >= 1) / 2, np.frexp(exact)[1]), bytes=exact * entries["count"])
    table = _summed(entries, ["call", "size"]).rename(columns={"count": "calls"}).astype({"call": "str"})
    return table[["call", "size", "calls", "bytes", "seconds"]]


def spread_over_ranks(run: Run) -> pd.DataFrame:
    """Columns: quantity, unit, total, mean, least, most, imbalance (the most over the mean)."""
    quantities = {
        "wall": ("wall time", "seconds"),
        "mpi": ("MPI time", "seconds"),
        "user": ("user time", "seconds"),
        "system": ("system time", "seconds"),
        "memory": ("memory", "bytes"),
        "gflop": ("Gflop", "number"),
        "switch_sent": ("sent to the switch", "bytes"),
        "switch_received": ("received from the switch", "bytes"),
    }
    rows = [
        (*quantities[column], values.sum(), values.mean(), values.min(), values.max(), values.max() / values.mean())
        for column in quantities
        if (values := run.tasks[column].dropna()).mean() > 0
    ]
    return pd.DataFrame(rows, columns=["quantity", "unit", "total", "mean", "least", "most", "imbalance"])


def region_table(run: Run) -> pd.DataFrame:
    """Columns: region, inside, ranks, wall time, MPI time. Times are means over ranks and include nested regions."""
    groups = run.regions.groupby(["region", "parent"], sort=False)
    table = groups.agg(**{"ranks": ("rank", "nunique"), "wall time": ("wall", "mean"), "MPI time": ("mpi", "mean")})
    return table.reset_index().rename(columns={"parent": "inside"})


def counter_table(run: Run) -> pd.DataFrame:
    """Columns: counter, region, total, mean, least, most."""
    groups = run.counters.groupby(["counter", "region"], sort=False)["value"]
    return groups.agg(total="sum", mean="mean", least="min", most="max").reset_index()
