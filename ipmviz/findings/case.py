"""What every check is given, and what it gives back."""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

import numpy as np
import pandas as pd

from ipmviz import units
from ipmviz.analysis import calls
from ipmviz.analysis.matrix import Matrix
from ipmviz.analysis.pattern import Pattern
from ipmviz.logs import calls as names
from ipmviz.logs.run import Run

WORTH_SAVING = 0.05  # of the wall time
LARGE_SHARE = 0.1  # of the wall time, for a kind of call
TINY = 1024  # bytes


class Kind(StrEnum):
    SHARED_CORES = "shared-cores"
    HOT_RANK = "hot-rank"
    SLOW_HOSTS = "slow-hosts"
    LOAD_IMBALANCE = "load-imbalance"
    WAITING = "waiting"
    SMALL_COLLECTIVES = "small-collectives"
    SMALL_MESSAGES = "small-messages"
    PLACEMENT = "placement"


@dataclass(frozen=True)
class Finding:
    """`seconds` is the most wall time that a remedy could save, or NaN if the log cannot say."""

    kind: Kind
    summary: str
    advice: str
    seconds: float
    ranks: tuple[int, ...] = ()
    hosts: tuple[str, ...] = ()
    calls: tuple[str, ...] = ()


@dataclass(frozen=True)
class Unchecked:
    """`why` completes the words "not checked, because"."""

    why: str


Outcome = Finding | Unchecked | None


@dataclass(frozen=True, eq=False)
class Case:
    """`times` are those of `efficiency.useful_times`. `found` has what the earlier checks found."""

    run: Run
    matrix: Matrix
    pattern: Pattern
    times: pd.DataFrame
    found: dict[Kind, Finding] = field(default_factory=dict)

    @cached_property
    def wall(self) -> float:
        return float(self.times["wall"].max())

    @cached_property
    def useful(self) -> np.ndarray:
        return self.times["useful"].to_numpy()

    @cached_property
    def calls(self) -> pd.DataFrame | Unchecked:
        """Columns: rank, call, count, bytes, seconds, slowest."""
        by_rank = calls.rank_calls(self.run)
        if not by_rank.covered.all() or by_rank.table.empty or by_rank.table["seconds"].isna().any():
            return Unchecked("the log lacks the times of some calls")
        return calls.within_wall_time(by_rank.table)

    def sized(self, *kinds: names.Kind) -> pd.DataFrame:
        """The entries of these kinds. Where a rank has only totals, those stand in, with their mean size."""
        entries, totals = (rows[names.of_kind(rows["call"], *kinds)] for rows in (self.run.entries, self.run.totals))
        if self.run.totals.empty:
            return entries
        own = entries[~entries["rank"].isin(self.run.totals["rank"])]
        return pd.concat([own, totals.assign(bytes=totals["bytes"] / totals["count"])]).astype({"call": "category"})

    def per_rank(self, rows: pd.DataFrame, column: str) -> np.ndarray:
        return np.bincount(rows["rank"], rows[column].fillna(0), len(self.useful))

    def without_waiting(self, rows: pd.DataFrame) -> float:
        """The time in these calls that is neither a wait for busier ranks nor one long call, such as the first.

        It is taken on the busiest tenth of the ranks, since those decide the wall time.
        """
        slowest = rows.groupby("rank")["slowest"].max().reset_index()
        beyond = np.maximum(self.useful.max() - self.useful, self.per_rank(slowest, "slowest"))
        busiest = np.argsort(-self.useful, kind="stable")[: max(1, len(self.useful) // 10)]
        return float(np.median((self.per_rank(rows, "seconds") - beyond).clip(0)[busiest]))

    def time_and_share(self, seconds: float) -> str:
        return f"{units.duration(seconds)} ({units.percent(seconds / self.wall)} of the wall time)"


def ranks_in(mask: np.ndarray) -> tuple[int, ...]:
    return tuple(np.flatnonzero(mask).tolist())
