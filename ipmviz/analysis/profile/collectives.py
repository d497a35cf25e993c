"""Each rank's part in each collective."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ipmviz.analysis.filters import EVERYTHING, Filter
from ipmviz.analysis.profile.calls import RankCalls, summed
from ipmviz.analysis.traffic.binning import CELLS, edges
from ipmviz.model.calls import COLLECTIVES, Kind, of_kind
from ipmviz.model.run import Run
from ipmviz.units import rank_ranges


@dataclass(frozen=True, eq=False)
class Collectives:
    """`values[measure][call, bin]` is the mean over a bin's ranks, NaN where none of them makes the call.

    It is NaN too where `unknown[measure]` is set. `table` has call, ranks, calls, bytes, seconds, root count and
    roots. Only entries name roots, so those are of the ranks with entries.
    """

    calls: list[str]
    edges: np.ndarray
    values: dict[str, np.ndarray]
    unknown: dict[str, np.ndarray]
    roots: np.ndarray  # whether a bin holds a root of the call
    table: pd.DataFrame
    covered: np.ndarray


def collectives(run: Run, by_rank: RankCalls, filter: Filter = EVERYTHING, cells: int = CELLS) -> Collectives:
    """`by_rank` is of the same filter."""
    rows = by_rank.table[of_kind(by_rank.table["call"], *COLLECTIVES)]
    table = summed(rows, ["call"]).astype({"call": "str"}).rename(columns={"count": "calls"})
    calls = pd.Index(table["call"])
    bounds = edges(run.facts.ranks, cells=cells)
    shape = len(calls), len(bounds) - 1
    covered = np.add.reduceat(by_rank.covered.astype(int), bounds[:-1])

    def binned(rows: pd.DataFrame, rank: str, weights: pd.Series | None = None) -> np.ndarray:
        cell = calls.get_indexer(rows["call"]) * shape[1] + np.searchsorted(bounds, rows[rank], "right") - 1
        return np.bincount(cell, weights, shape[0] * shape[1]).reshape(shape)

    made = binned(rows, "rank") > 0
    values = {
        measure: np.where(made, binned(rows, "rank", rows[column]) / covered.clip(1), np.nan)
        for measure, column in (("calls", "count"), ("bytes", "bytes"), ("seconds", "seconds"))
    }
    unknown = {measure: (covered == 0) | (made & np.isnan(means)) for measure, means in values.items()}

    rooted = run.entries[of_kind(run.entries["call"], Kind.ROOTED) & (run.entries["peer"] >= 0)]
    rooted = rooted[filter.within(run).mask(rooted) & rooted["call"].isin(calls)].drop_duplicates(["call", "peer"])
    roots = [sorted(rooted["peer"][rooted["call"] == call]) for call in calls]
    table = table.assign(
        ranks=rows.groupby("call", observed=True).size().to_numpy(),
        **{"root count": [len(ranks) for ranks in roots], "roots": [rank_ranges(ranks) for ranks in roots]},
    )
    if not run.known.all():  # the ranks without entries may have named other roots
        table["root count"] = table["root count"].where(~of_kind(table["call"].astype("category"), Kind.ROOTED))
    columns = ["call", "ranks", "calls", "bytes", "seconds", "root count", "roots"]
    return Collectives(
        list(calls), bounds, values, unknown, binned(rooted, "peer") > 0, table[columns], by_rank.covered
    )
