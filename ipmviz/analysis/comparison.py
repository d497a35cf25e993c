"""What changed between two runs."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ipmviz.analysis.binning import CELLS, Grid, Window, bin_between, bin_matrix, edges
from ipmviz.analysis.matrix import Matrix
from ipmviz.logs.run import Run


@dataclass(frozen=True, eq=False)
class Difference:
    """Both runs on the same cells. With different rank counts, the cells are the smaller run's ranks and each
    value is per sending rank. Rows that either run does not know are blank in both."""

    first: Grid
    second: Grid

    def values(self, ratio: bool) -> np.ndarray:
        """B over A or B minus A, where both have traffic."""
        with np.errstate(divide="ignore", invalid="ignore"):
            a, b = self.first.values, self.second.values
            return np.where(a == b, 1, b / a) if ratio else b - a

    def only(self) -> np.ndarray:
        """-1 where only A has traffic, 1 where only B has, else 0."""
        return np.isnan(self.first.values).astype(int) - np.isnan(self.second.values)


def side_by_side(first: Matrix, second: Matrix, measure: str, window: Window) -> tuple[list[Grid], Difference]:
    """Each run on its own cells, and both on the same ones. With different rank counts all are per sending rank."""
    own = [bin_matrix(matrix, measure, window) for matrix in (first, second)]
    if first.ranks == second.ranks:
        return own, _difference(own)
    ranks = min(first.ranks, second.ranks)
    rows, columns = edges(ranks, window.senders, CELLS), edges(ranks, window.receivers, CELLS)
    shared = []
    for matrix in (first, second):
        own_rows, own_columns = (-(-bounds * matrix.ranks // ranks) for bounds in (rows, columns))
        grid = _per_sender(bin_between(matrix, measure, own_rows, own_columns), measure)
        shared.append(replace(grid, rows=rows, columns=columns, ranks=ranks))
    return [_per_sender(grid, measure) for grid in own], _difference(shared)


def _per_sender(grid: Grid, measure: str) -> Grid:
    return grid if measure == "mean size" else replace(grid, values=grid.values / np.diff(grid.rows)[:, None])


def _difference(grids: list[Grid]) -> Difference:
    unknown = grids[0].unknown | grids[1].unknown
    return Difference(
        *(replace(grid, values=np.where(unknown[:, None], np.nan, grid.values), unknown=unknown) for grid in grids)
    )


def changes(runs: tuple[Run, Run], matrices: tuple[Matrix, Matrix]) -> pd.DataFrame:
    """Columns: quantity, unit, A, B, B/A, note. Per-rank figures count the ranks that have data."""
    first, second = (_figures(run, matrix) for run, matrix in zip(runs, matrices, strict=True))
    rows = [(*name, first[name], second[name], "") for name in first]
    table = pd.DataFrame(rows, columns=["quantity", "unit", "A", "B", "note"]).astype({"A": float, "B": float})
    table.loc[table["quantity"] == "heaviest pair", "note"] = "; ".join(
        f"{name}: {pairs['sender'].iloc[top]} → {pairs['receiver'].iloc[top]}"
        for name, pairs in zip("AB", (matrix.pairs for matrix in matrices), strict=True)
        if len(pairs) and (top := int(pairs["bytes"].argmax())) >= 0
    )
    table.insert(4, "B/A", _ratio(table["A"], table["B"]))
    if partial := [name for name, matrix in zip("AB", matrices, strict=True) if not matrix.known.all()]:
        totals = table["quantity"].isin(["pairs", "messages", "bytes"])
        table.loc[totals, ["B/A", "note"]] = [math.nan, f"ranks are missing in {' and '.join(partial)}"]
    both = matrices[0].known & matrices[1].known if matrices[0].ranks == matrices[1].ranks else np.zeros(0, bool)
    if both.any():
        a, b = (
            (pairs["sender"].to_numpy(np.int64) * len(both) + pairs["receiver"].to_numpy())[both[pairs["sender"]]]
            for pairs in (matrix.pairs for matrix in matrices)
        )
        shared = len(np.intersect1d(a, b, assume_unique=True))
        table.loc[1.5] = ["pairs in this run only", "number", len(a) - shared, len(b) - shared, math.nan, ""]
    return table.sort_index().dropna(subset=["A", "B"], how="all").reset_index(drop=True)


def _figures(run: Run, matrix: Matrix) -> dict[tuple[str, str], float]:
    pairs = matrix.table()
    known = matrix.known.sum() or math.nan
    logged = 1 if matrix.known.any() else math.nan
    messages, volume = (pairs[name].sum(skipna=False) * logged for name in ("messages", "bytes"))
    return {
        ("ranks", "number"): matrix.ranks,
        ("pairs", "number"): len(pairs) * logged,
        ("partners a rank", "number"): (pairs["sender"] != pairs["receiver"]).sum() / known,
        ("messages", "number"): messages,
        ("messages a rank", "number"): messages / known,
        ("bytes", "bytes"): volume,
        ("bytes a rank", "bytes"): volume / known,
        ("mean size", "bytes"): volume / messages if messages else math.nan,
        ("heaviest pair", "bytes"): pairs["bytes"].max(),
        ("wall time", "seconds"): run.tasks["wall"].mean(),
        ("MPI time a rank", "seconds"): run.tasks["mpi"].mean(),
    }


def call_changes(first: pd.DataFrame, second: pd.DataFrame, per_rank: bool) -> pd.DataFrame:
    """From two `profile.rank_calls`. Columns: call, then calls, bytes and seconds, each as A, B and B/A."""
    sums = []
    for by_rank in (first, second):
        total = by_rank.astype({"call": "str"}).groupby("call")[["count", "bytes", "seconds"]].sum(min_count=1)
        sums.append(total.rename(columns={"count": "calls"}) / (by_rank["rank"].nunique() if per_rank else 1))
    calls = sums[0].index.union(sums[1].index)
    a, b = (total.reindex(calls, fill_value=0) for total in sums)
    columns: dict[str, pd.Series] = {}
    for name in a:
        columns |= {f"{name} A": a[name], f"{name} B": b[name], f"{name} B/A": _ratio(a[name], b[name])}
    order = (a["calls"] + b["calls"]).sort_values(ascending=False, kind="stable").index
    return pd.DataFrame(columns).loc[order].rename_axis("call").reset_index()


def _ratio(first: pd.Series, second: pd.Series) -> pd.Series:
    return second / first.where(first != 0)
