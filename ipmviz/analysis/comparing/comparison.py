"""What changed between two runs. A ratio is given only between figures that cover all the ranks of both."""

import math
from enum import Enum, auto

import numpy as np
import pandas as pd

from ipmviz.analysis.profile.calls import RankCalls
from ipmviz.analysis.traffic.matrix import Matrix

HEAVIEST_PAIR = "heaviest pair"


class Basis(Enum):
    """What a figure is worked out from, and so which ranks and filters it covers."""

    JOB = auto()
    MATRIX = auto()
    SHARED_SENDERS = auto()  # the ranks that have entries in both runs
    TIMES = auto()


def changes(
    matrices: tuple[Matrix, Matrix], times: tuple[pd.DataFrame, pd.DataFrame], count_alike: bool = True
) -> pd.DataFrame:
    """From each run's matrix and `rank_times`. Columns: quantity, unit, A, B, B/A, basis.

    Unless both matrices `count_alike`, one lacks a kind of traffic, and their figures are not set against each other.
    """
    first, second = (_figures(matrix, own) for matrix, own in zip(matrices, times, strict=True))
    rows = [(*name, first[name], second[name]) for name in first]
    if count_alike and (unshared := _unshared_pairs(*matrices)):
        rows.insert(2, ("pairs in this run only", "number", Basis.SHARED_SENDERS, *unshared))
    table = pd.DataFrame(rows, columns=["quantity", "unit", "basis", "A", "B"]).astype({"A": float, "B": float})
    whole = {
        Basis.JOB: True,
        Basis.MATRIX: count_alike and all(matrix.known.all() for matrix in matrices),
        Basis.SHARED_SENDERS: False,
        Basis.TIMES: all(len(own) == matrix.ranks for matrix, own in zip(matrices, times, strict=True)),
    }
    table["B/A"] = _ratio(table["A"], table["B"]).where([whole[basis] for basis in table["basis"]])
    table = table[["quantity", "unit", "A", "B", "B/A", "basis"]]
    return table.dropna(subset=["A", "B"], how="all").reset_index(drop=True)


def _figures(matrix: Matrix, times: pd.DataFrame) -> dict[tuple[str, str, Basis], float]:
    pairs = matrix.table()
    senders = matrix.known.sum() or math.nan
    messages, volume = matrix.total("messages"), matrix.total("bytes")
    return {
        ("ranks", "number", Basis.JOB): matrix.ranks,
        ("pairs", "number", Basis.MATRIX): len(pairs) if matrix.known.any() else math.nan,
        ("partners per rank", "number", Basis.MATRIX): (pairs["sender"] != pairs["receiver"]).sum() / senders,
        ("messages", "number", Basis.MATRIX): messages,
        ("messages per rank", "number", Basis.MATRIX): messages / senders,
        ("bytes", "bytes", Basis.MATRIX): volume,
        ("bytes per rank", "bytes", Basis.MATRIX): volume / senders,
        ("mean size", "bytes", Basis.MATRIX): volume / messages if messages else math.nan,
        (HEAVIEST_PAIR, "bytes", Basis.MATRIX): pairs["bytes"].max(),
        ("wall time", "seconds", Basis.TIMES): times["wall"].max(),
        ("MPI time per rank", "seconds", Basis.TIMES): times["mpi"].mean(),
    }


def _unshared_pairs(first: Matrix, second: Matrix) -> tuple[int, int] | None:
    if first.ranks != second.ranks or not (both := first.known & second.known).any():
        return None
    a, b = (
        (pairs["sender"].to_numpy(np.int64) * len(both) + pairs["receiver"].to_numpy())[both[pairs["sender"]]]
        for pairs in (first.pairs, second.pairs)
    )
    shared = len(np.intersect1d(a, b, assume_unique=True))
    return len(a) - shared, len(b) - shared


def call_changes(first: RankCalls, second: RankCalls, per_rank: bool) -> pd.DataFrame:
    """Columns: call, then calls, bytes and seconds, each as A, B and B/A. Means count every covered rank."""
    calls = pd.Index(sorted({*first.table["call"].unique(), *second.table["call"].unique()}), dtype="str")
    a, b = (_by_call(by_rank, calls, per_rank) for by_rank in (first, second))
    whole = first.covered.all() and second.covered.all()
    columns: dict[str, pd.Series | float] = {}
    for name in a:
        ratio = _ratio(a[name], b[name]) if whole else math.nan
        columns |= {f"{name} A": a[name], f"{name} B": b[name], f"{name} B/A": ratio}
    order = a["calls"].add(b["calls"], fill_value=0).sort_values(ascending=False, kind="stable").index
    return pd.DataFrame(columns).loc[order].rename_axis("call").reset_index()


def _by_call(by_rank: RankCalls, calls: pd.Index, per_rank: bool) -> pd.DataFrame:
    groups = by_rank.table.astype({"call": "str"}).groupby("call")[["count", "bytes", "seconds"]]
    sums = groups.sum(skipna=False).rename(columns={"count": "calls"})
    covered = by_rank.covered.sum()
    sums = sums.reindex(calls, fill_value=0 if covered else math.nan)
    return sums / (covered if per_rank and covered else 1)


def _ratio(first: pd.Series, second: pd.Series) -> pd.Series:
    return second / first.where(first != 0)
