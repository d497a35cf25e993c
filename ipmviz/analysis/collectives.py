"""Collectives, which have no single receiver and so stay out of the matrix."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ipmviz.analysis.binning import CELLS, edges
from ipmviz.analysis.matrix import EVERYTHING, Filter
from ipmviz.logs.calls import COLLECTIVES, of_kind
from ipmviz.logs.run import Run
from ipmviz.units import rank_ranges


@dataclass(frozen=True, eq=False)
class Collectives:
    """`values[measure][call, bin]` is the mean over a bin's ranks, NaN where none of them makes the call.

    `table` has call, ranks, calls, bytes, seconds, root count and roots.
    """

    calls: list[str]
    edges: np.ndarray
    values: dict[str, np.ndarray]
    roots: np.ndarray  # whether a bin holds a root of the call
    unknown: np.ndarray
    table: pd.DataFrame


def collectives(run: Run, only: Filter = EVERYTHING, cells: int = CELLS) -> Collectives:
    entries = run.entries[of_kind(run.entries["call"], *COLLECTIVES)]
    entries = entries[only.within(run).mask(entries)]
    entries = entries.assign(
        bytes=entries["bytes"] * entries["count"], call=entries["call"].cat.remove_unused_categories()
    )
    calls = list(entries["call"].cat.categories)
    bounds = edges(run.facts.ranks, cells=cells)
    shape = len(calls), len(bounds) - 1
    row = entries["call"].cat.codes.to_numpy().astype(int) * shape[1]
    known = np.add.reduceat(run.known.astype(int), bounds[:-1])

    def total(ranks: np.ndarray, weights: np.ndarray) -> np.ndarray:
        cell = row + np.searchsorted(bounds, ranks.clip(0), "right") - 1
        return np.bincount(cell, weights, shape[0] * shape[1]).reshape(shape)

    rank, root = entries["rank"].to_numpy(), entries["peer"].to_numpy()
    made = total(rank, entries["count"].to_numpy()) > 0
    values = {
        measure: np.where(made, total(rank, np.nan_to_num(entries[column].to_numpy())) / known.clip(1), np.nan)
        for measure, column in (("calls", "count"), ("bytes", "bytes"), ("seconds", "seconds"))
    }
    rows = []
    for call, group in entries.groupby("call", observed=True):
        roots = np.unique(group["peer"][group["peer"] >= 0]).tolist()
        sums = group["count"].sum(), group["bytes"].sum(), group["seconds"].sum(min_count=1)
        rows.append((call, group["rank"].nunique(), *sums, len(roots), rank_ranges(roots)))
    table = pd.DataFrame(rows, columns=["call", "ranks", "calls", "bytes", "seconds", "root count", "roots"])
    return Collectives(calls, bounds, values, total(root, root >= 0) > 0, known == 0, table)
