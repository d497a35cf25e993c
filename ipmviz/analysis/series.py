"""Runs of one code at several rank counts: the law of each measure, and the call that grows fastest."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ipmviz.analysis import steps
from ipmviz.analysis.laws import Law, fit
from ipmviz.analysis.measures import EFFICIENCIES, MEAN_SIZE, MPI, PARTNERS, WALL, Measures
from ipmviz.logs.calls import COLLECTIVES, COMMUNICATION, MOVING, is_mpi, kind_of

TIME_NOISE = 0.05
# A call with less of the largest run's time, calls or bytes is not named, however fast it grows.
LEAST_SHARE = 0.01
LEAST_GROWTH = 0.05  # as an exponent
ONE_CALL = "seconds per call"
_WHATEVER_THE_STEPS = (PARTNERS, MEAN_SIZE, *EFFICIENCIES)


@dataclass(frozen=True)
class Growth:
    """`by` is seconds, calls or bytes per rank, and `share` the call's part of those in the largest run."""

    call: str
    by: str
    exponent: float
    share: float


@dataclass(frozen=True, eq=False)
class Series:
    """`runs` are sorted by rank count."""

    runs: Sequence[Measures]

    @cached_property
    def ranks(self) -> np.ndarray:
        return np.array([run.ranks for run in self.runs])

    @cached_property
    def lengths(self) -> np.ndarray:
        return steps.lengths(self.runs)

    @cached_property
    def largest(self) -> int:
        """The place of the last run of the usual length that knows its calls, if any does."""
        usable = [place for place, run in enumerate(self.runs) if run.calls is not None and self.lengths[place] == 1]
        return usable[-1] if usable else -1

    def values(self, measure: str) -> np.ndarray:
        return np.array([run.values[measure] for run in self.runs])

    def counted(self, measure: str) -> np.ndarray:
        """The runs that its law may use."""
        return (self.lengths == 1) | (measure in _WHATEVER_THE_STEPS)

    @cached_property
    def laws(self) -> dict[str, Law | None]:
        return {
            name: fit(self.ranks, np.where(self.counted(name), self.values(name), np.nan))
            for name in self.runs[0].values
        }

    def always_zero(self, measure: str) -> bool:
        return not self.values(measure).any()

    def predicted(self, measure: str, ranks: np.ndarray) -> np.ndarray:
        """Three rows: the law's values, and the low and the high end of its interval. NaN without a law."""
        ranks = ranks.astype(float)
        if (law := self.laws[measure]) is None:
            return np.full((3, len(ranks)), 0 if self.always_zero(measure) else np.nan)
        low, high = law.interval(ranks, TIME_NOISE if measure in (WALL, MPI) else 0)
        if measure == PARTNERS:  # on a grid they stop growing, at a number that small runs have not reached
            low = np.minimum(low, law.values[-1])
        most = ranks - 1 if measure == PARTNERS else 1 if measure in EFFICIENCIES else math.inf
        values = np.minimum([law.at(ranks), low, high], most)
        if measure == WALL and self.laws.get(MPI):  # a falling wall time turns where it meets the MPI time
            mpi = self.predicted(MPI, ranks)
            overtaken = (mpi[0] > values[0]) & (ranks > law.ranks.max())
            values[::2] = np.where(overtaken, np.maximum(values, mpi), values)[::2]
        return values

    def by_call(self, by: str) -> pd.DataFrame:
        """A row per run and a column per MPI call. A run that does not know its calls has NaN."""
        columns = {place: _of_calls(run.calls, by) for place, run in enumerate(self.runs) if run.calls is not None}
        calls = sorted({call for column in columns.values() for call in column.index if is_mpi(call)})
        absent = math.nan if by == ONE_CALL else 0
        rows = {place: column.reindex(calls, fill_value=absent) for place, column in columns.items()}
        return pd.DataFrame(rows, index=calls, dtype=float).T.reindex(range(len(self.runs)))

    def call_law(self, values: pd.Series) -> Law | None:
        return fit(self.ranks, np.where(self.lengths == 1, values, np.nan))

    def fastest(self, times_hold: bool) -> Growth | None:
        """By time if that means something. If not, by the calls or bytes of sends and collectives."""
        if times_hold and (growths := self._growths("seconds", None)):
            return max(growths, key=lambda growth: growth.exponent)
        growths = [*self._growths("calls", COMMUNICATION), *self._growths("bytes", (*MOVING, *COLLECTIVES))]
        # A receive only mirrors its send.
        own = [growth for growth in growths if kind_of(growth.call) in (*MOVING, *COLLECTIVES)]
        return max(own or growths, key=lambda growth: round(growth.exponent, 6), default=None)

    def _growths(self, by: str, kinds: tuple | None) -> list[Growth]:
        table = self.by_call(by)
        table = table[[call for call in table if kinds is None or kind_of(call) in kinds]]
        shares = table.iloc[self.largest] / table.iloc[self.largest].sum()
        laws = {call: self.call_law(table[call]) for call in shares.index[shares >= LEAST_SHARE]}
        return [Growth(call, by, law.exponent, float(shares[call])) for call, law in laws.items() if law]


def _of_calls(calls: pd.DataFrame, by: str) -> pd.Series:
    calls = calls.set_index("call")
    return calls["seconds"] / calls["calls"] if by == ONE_CALL else calls[by]
