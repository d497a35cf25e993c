"""What every check is given, and what it gives back."""

import math
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

import numpy as np
import pandas as pd

from ipmviz import units
from ipmviz.analysis.course.course import Course
from ipmviz.analysis.course.places import Places
from ipmviz.analysis.profile import calls
from ipmviz.analysis.reasons import Reason
from ipmviz.analysis.traffic.coverage import Coverage
from ipmviz.analysis.traffic.matrix import Matrix
from ipmviz.analysis.traffic.pattern import Pattern
from ipmviz.model import calls as names
from ipmviz.model.run import Run

WORTH_SAVING = 0.05  # of the wall time
LARGE_SHARE = 0.1  # of the wall time, for a kind of call
TINY = 1024  # bytes
NEARLY_ALL = 0.95
MOST_RANGES = 6


class Kind(StrEnum):
    STUCK = "stuck"
    BINDING = "binding"
    SHARED_CORES = "shared-cores"
    HOT_RANK = "hot-rank"
    SLOW_HOSTS = "slow-hosts"
    LOAD_IMBALANCE = "load-imbalance"
    SERIALISATION = "serialisation"
    IO = "io"
    IDLE_THREADS = "idle-threads"
    WAITING = "waiting"
    SMALL_COLLECTIVES = "small-collectives"
    SMALL_MESSAGES = "small-messages"
    PLACEMENT = "placement"
    REPLACEABLE = "replaceable"


@dataclass(frozen=True)
class Finding:
    """`seconds` is the wall time that a fix would save, or NaN if the log cannot say.

    Without sites, and for what is replaceable, it is a bound. `sites` are places such as `solver.c:41`. `start` and
    `end` are NaN if it holds throughout.
    """

    kind: Kind
    summary: str
    advice: str
    seconds: float
    ranks: tuple[int, ...] = ()
    hosts: tuple[str, ...] = ()
    calls: tuple[str, ...] = ()
    sites: tuple[str, ...] = ()
    start: float = math.nan
    end: float = math.nan


@dataclass(frozen=True)
class Unchecked:
    """`why` completes the words "not checked, because"."""

    why: str


Outcome = Finding | Unchecked | None


@dataclass(frozen=True, eq=False)
class Case:
    """`times` are those of `efficiency.useful_times`. `found` has the earlier checks' first findings."""

    run: Run
    matrix: Matrix
    pattern: Pattern
    covered: Coverage
    times: pd.DataFrame
    course: Course | Reason
    found: dict[Kind, Finding] = field(default_factory=dict)

    @cached_property
    def wall(self) -> float:
        return float(self.times["wall"].max())

    @cached_property
    def places(self) -> Places:
        return Places(self.run)

    @cached_property
    def useful(self) -> np.ndarray:
        return self.times["useful"].to_numpy()

    @cached_property
    def calls(self) -> pd.DataFrame | Unchecked:
        """The table of `RankCalls`, without the start and the end of MPI."""
        by_rank = calls.rank_calls(self.run)
        if not by_rank.covered.all() or by_rank.table.empty or by_rank.table["seconds"].isna().any():
            return Unchecked("the log lacks the times of some calls")
        return calls.within_wall_time(by_rank.table)

    def sized(self, *kinds: names.Kind) -> pd.DataFrame:
        """The entries of these kinds. Where a rank has only totals, those stand in, with their mean size.

        The ranks with entries lend their sizes where the totals have none, and where nearly all the time of a
        collective is in tiny calls, which a few large ones would hide in the mean.
        """
        entries, totals = (rows[names.of_kind(rows["call"], *kinds)] for rows in (self.run.entries, self.run.totals))
        if self.run.totals.empty:
            return entries
        own = entries[~entries["rank"].isin(self.run.totals["rank"])]
        call, tiny = totals["call"].astype(str), entries[entries["bytes"] <= TINY]
        size = (totals["bytes"] / totals["count"]).fillna(call.map(_mean_sizes(entries)))
        share = call.map(_by_call(tiny, tiny["seconds"]) / _by_call(entries, entries["seconds"]))
        hidden = (share >= NEARLY_ALL) & (size > TINY) & names.of_kind(totals["call"], *names.COLLECTIVES)
        size = size.mask(hidden, call.map(_mean_sizes(tiny)))
        return pd.concat([own, totals.assign(bytes=size)]).astype({"call": "category"})

    def per_rank(self, rows: pd.DataFrame, column: str) -> np.ndarray:
        return np.bincount(rows["rank"], rows[column].fillna(0), len(self.useful))

    def without_waiting(self, rows: pd.DataFrame) -> float:
        """The time in these calls that is neither a wait for busier ranks nor one long call, such as the first.

        It is taken on the busiest tenth of the ranks, since those decide the wall time. The busiest rank waits for
        nobody busier, so its time counts for the others too: they may have waited for it in another call.
        """
        slowest = self.per_rank(rows.groupby("rank")["slowest"].max().reset_index(), "slowest")
        seconds = self.per_rank(rows, "seconds")
        busiest = np.argsort(-self.useful, kind="stable")[: max(1, len(self.useful) // 10)]
        waited = np.minimum(self.useful.max() - self.useful, seconds - (seconds - slowest)[busiest[0]])
        return float(np.median((seconds - np.maximum(waited, slowest)).clip(0)[busiest]))

    def time_and_share(self, seconds: float) -> str:
        return f"{units.duration(seconds)} ({units.percent(seconds / self.wall)} of the wall time)"


def _by_call(rows: pd.DataFrame, values: pd.Series) -> pd.Series:
    return values.groupby(rows["call"]).sum().rename(str).astype(float)


def _mean_sizes(rows: pd.DataFrame) -> pd.Series:
    return _by_call(rows, rows["bytes"] * rows["count"]) / _by_call(rows, rows["count"])


def ranks_in(mask: np.ndarray) -> tuple[int, ...]:
    return tuple(np.flatnonzero(mask).tolist())


def several(ranks: tuple[int, ...]) -> str:
    """Such as `rank 2` or `ranks 0–3 and 8`."""
    starts = np.flatnonzero(np.diff(ranks) > 1) + 1
    if len(starts) < MOST_RANGES:
        return f"rank{'s' if len(ranks) > 1 else ''} {units.rank_ranges(ranks)}"
    return f"{len(ranks):,} ranks, starting with {units.rank_ranges(ranks[: starts[2]])},"
