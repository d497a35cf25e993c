"""The poster's test: do corresponding ranks of two runs draw their calls from one distribution?"""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd

from ipmviz.analysis.learning.features import evenly
from ipmviz.analysis.reasons import Reason, Why
from ipmviz.model import calls
from ipmviz.model.run import Run

ALPHA = 0.05
THRESHOLD = 0.5
MOST_RANKS = 1024
# Past this effective sample size the exact distribution is slow, and its limit agrees to three digits.
_LARGE_SAMPLE = 100_000


class CallMix(StrEnum):
    SAME = "same"
    DIFFERENT = "different"


@dataclass(frozen=True, eq=False)
class RankTests:
    """`table` has rank A, rank B, D and p-value, with one row per pair of corresponding ranks."""

    table: pd.DataFrame

    def matching(self, alpha: float) -> float:
        return float((self.table["p-value"] >= alpha).mean())

    def verdict(self, alpha: float, threshold: float) -> CallMix:
        return CallMix.SAME if self.matching(alpha) >= threshold else CallMix.DIFFERENT


def call_counts(run: Run, ranks: np.ndarray) -> np.ndarray:
    """How often each of `ranks` made each call, in the order of `calls.ORDER`. The order changes D."""
    unique, place = np.unique(ranks, return_inverse=True)
    row_of = np.full(run.facts.ranks, -1)
    row_of[unique] = np.arange(len(unique))
    row = row_of[run.entries["rank"].to_numpy()]
    keep = (row >= 0) & calls.mpi_only(run.entries["call"])
    cell = row[keep] * len(calls.ORDER) + calls.numbers(run.entries["call"])[keep]
    counts = np.bincount(cell, run.entries["count"].to_numpy()[keep], len(unique) * len(calls.ORDER))
    return counts.reshape(len(unique), -1)[place]


def cumulative(counts: np.ndarray) -> np.ndarray:
    return counts.cumsum(axis=-1) / counts.sum(axis=-1, keepdims=True).clip(1)


def compare_ranks(first: Run, second: Run) -> RankTests | Reason:
    """Ranks correspond in proportion when the counts differ. Only ranks with calls in both runs are tested."""
    from scipy import stats  # slow to import, and not needed to read a log

    most = max(first.facts.ranks, second.facts.ranks)
    a, b = (np.arange(most) * run.facts.ranks // most for run in (first, second))
    chosen = evenly(np.flatnonzero(first.known[a] & second.known[b]), MOST_RANKS)
    if len(chosen) == 0:
        return Reason(Why.NO_SHARED_RANKS)
    a, b = a[chosen], b[chosen]
    counts_a, counts_b = call_counts(first, a), call_counts(second, b)
    m, n = counts_a.sum(axis=1), counts_b.sum(axis=1)
    distance = np.abs(cumulative(counts_a) - cumulative(counts_b)).max(axis=1)
    effective = (m * n / (m + n).clip(1)).round().clip(1)
    p = stats.kstwobign.sf(distance * np.sqrt(effective))
    exact = (effective <= _LARGE_SAMPLE) & (p > 1e-12)
    p[exact] = stats.kstwo.sf(distance[exact], effective[exact])
    table = pd.DataFrame({"rank A": a, "rank B": b, "D": distance, "p-value": p})
    table = table[(m > 0) & (n > 0)].reset_index(drop=True)
    return RankTests(table) if len(table) else Reason(Why.NO_SHARED_RANKS)
