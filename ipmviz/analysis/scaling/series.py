"""Runs of one code at several rank counts: the law of each measure, and the call that grows fastest."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ipmviz.analysis.measures import BALANCE, EFFICIENCIES, MEAN_SIZE, MPI, PARALLEL, PARTNERS, TIMED, WALL, Measures
from ipmviz.analysis.scaling import steps
from ipmviz.analysis.scaling.laws import CLOSE_FIT, POOR_FIT, Law, exponent, fit
from ipmviz.analysis.traffic.pattern import Pattern, Topology
from ipmviz.model.calls import COLLECTIVES, COMMUNICATION, MOVING, has_blocks, is_mpi, kind_of

TIME_NOISE = 0.05
# A call with less of the largest run's time, calls or bytes is not named, however fast it grows.
LEAST_SHARE = 0.01
LEAST_GROWTH = 0.05  # as an exponent
ONE_CALL = "seconds per call"
_CARRYING = (*MOVING, *COLLECTIVES)
_WHATEVER_THE_STEPS = (PARTNERS, MEAN_SIZE, *EFFICIENCIES)


@dataclass(frozen=True)
class Growth:
    """`by` is seconds, calls or bytes per rank, and `share` the call's part of those."""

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

    def in_law(self, measure: str) -> np.ndarray:
        law = self.laws[measure]
        return self.counted(measure) & (self.ranks >= (law.ranks.min() if law and law.regime else 0))

    def always_zero(self, measure: str) -> bool:
        return not self.values(measure).any()

    @cached_property
    def pattern(self) -> Pattern | None:
        """That of the largest run, if it accounts for that run's partners. A grid with a short axis has fewer."""
        pattern, actual = self.runs[-1].pattern, self.values(PARTNERS)[-1]
        expected = pattern.partners(self.ranks[-1:].astype(float))[0] if pattern else math.nan
        return pattern if expected / 2 < actual < expected * POOR_FIT else None

    def predicted(self, measure: str, ranks: np.ndarray) -> np.ndarray:
        """Three rows: the values, and the low and the high end of their interval.

        They are NaN without a law, with one that fits poorly, and below the regime for which it holds.
        """
        ranks, law = ranks.astype(float), self.laws[measure]
        if measure == PARTNERS and law and self.pattern:
            return self._partners(law, self.pattern, ranks)
        if law is None or law.poor:
            return np.full((3, len(ranks)), 0 if self.always_zero(measure) else np.nan)
        with np.errstate(invalid="ignore"):  # far below the runs, a constant plus a term can be negative
            low, high = law.interval(ranks, TIME_NOISE if measure in TIMED else 0)
        if measure == PARTNERS:  # they may stop growing, at a number that small runs have not reached
            low = np.minimum(low, law.values[-1])
        most = ranks - 1 if measure == PARTNERS else 1 if measure in EFFICIENCIES else math.inf
        values = np.minimum([law.at(ranks), low, high], most)
        if measure == WALL and self.laws.get(MPI):  # a falling wall time turns where it meets the MPI time
            mpi = self.predicted(MPI, ranks)
            overtaken = (mpi[0] > values[0]) & (ranks > law.ranks.max())
            values[::2] = np.where(overtaken, np.maximum(values, mpi), values)[::2]
        if measure in EFFICIENCIES and measure != BALANCE:
            allowed = self._allowed_by_times(measure, ranks)
            contradicted = (values[0] > POOR_FIT * allowed) & (ranks > law.ranks.max())
            values[:2] = np.where(contradicted, values * allowed / values[0], values)[:2]
        return np.where((values[0] > 0) & (ranks >= law.regime * law.ranks.min()), values, np.nan)

    def _allowed_by_times(self, measure: str, ranks: np.ndarray) -> np.ndarray:
        """The efficiency that the predicted wall and MPI times leave room for, or NaN without them."""
        parallel = 1 - self.predicted(MPI, ranks)[0] / self.predicted(WALL, ranks)[0]
        return parallel if measure == PARALLEL else parallel / self.predicted(BALANCE, ranks)[0]

    def _partners(self, law: Law, pattern: Pattern, ranks: np.ndarray) -> np.ndarray:
        """The interval reaches from the largest run's partners to what a grid has once all its axes are long."""
        value = ample = pattern.partners(ranks)
        if pattern.kind is Topology.GRID:
            # Small runs may not use all of a problem's three axes, nor show that they wrap around.
            axes = len(pattern.shape) if law.flat else max(len(pattern.shape), 3)
            reach = axes if pattern.reach == len(pattern.shape) > 1 else pattern.reach
            ample = replace(pattern, shape=(3,) * axes, reach=reach, periodic=True).partners(ranks)
        low, high = np.minimum(value, law.values[-1]) / CLOSE_FIT, np.maximum(value, ample) * CLOSE_FIT
        return np.minimum([value, low, high], ranks - 1)

    def by_call(self, by: str) -> pd.DataFrame:
        """A row per run and a column per MPI call. A run that does not know its calls has NaN."""
        columns = {place: _of_calls(run.calls, by) for place, run in enumerate(self.runs) if run.calls is not None}
        calls = sorted({call for column in columns.values() for call in column.index if is_mpi(call)})
        absent = math.nan if by == ONE_CALL else 0
        rows = {place: column.reindex(calls, fill_value=absent) for place, column in columns.items()}
        return pd.DataFrame(rows, index=calls, dtype=float).T.reindex(range(len(self.runs)))

    def call_exponent(self, values: pd.Series) -> float:
        return exponent(self.ranks, np.where(self.lengths == 1, values, np.nan))

    def fastest(self, times_hold: bool) -> Growth | None:
        """By time if that means something. If not, by the calls or bytes of sends and collectives."""
        if times_hold and (growths := self._growths("seconds", None)):
            return max(growths, key=lambda growth: growth.exponent)
        growths = [*self._growths("calls", COMMUNICATION), *self._growths("bytes", _CARRYING)]
        # A receive only mirrors its send.
        own = [growth for growth in growths if kind_of(growth.call) in _CARRYING]
        return max(own or growths, key=lambda growth: round(growth.exponent, 6), default=None)

    def dominant(self, times_hold: bool, ranks: int) -> Growth | None:
        """The call with the largest share at so many ranks, if each call follows its power law.

        That is by time if it means something. If not, it is by the sizes that were logged, or else by calls.
        """
        for by in ("seconds", "logged", "calls")[0 if times_hold else 1 :]:
            table = self._of_kinds(by, None if by == "seconds" else _CARRYING)
            exponents = pd.Series({call: self.call_exponent(table[call]) for call in table}, dtype=float).fillna(0)
            amounts = table.iloc[self.largest] * (ranks / self.ranks[self.largest]) ** exponents.clip(-3, 3)
            # A call that is next to nothing today has no law to speak of.
            amounts = amounts.where(table.iloc[self.largest] >= LEAST_SHARE * table.iloc[self.largest].sum(), 0)
            if amounts.sum() > 0:
                call = amounts.idxmax()
                share = amounts[call] / amounts.sum()
                return Growth(call, "bytes" if by == "logged" else by, float(exponents[call]), float(share))
        return None

    def of_unknown_volume(self, besides: str) -> list[str]:
        """The all-to-all calls of which the largest run has only one block, but that could outweigh another call."""
        volumes, logged = (self.by_call(by).iloc[self.largest] for by in ("bytes", "logged"))
        rivals = volumes.isna() & (logged * self.ranks[self.largest] > logged[besides])
        return [call for call in volumes.index[rivals] if call != besides and has_blocks(call)]

    def _of_kinds(self, by: str, kinds: tuple | None) -> pd.DataFrame:
        table = self.by_call(by)
        return table[[call for call in table if kinds is None or kind_of(call) in kinds]]

    def _growths(self, by: str, kinds: tuple | None) -> list[Growth]:
        table = self._of_kinds(by, kinds)
        shares = table.iloc[self.largest] / table.iloc[self.largest].sum()
        exponents = {call: self.call_exponent(table[call]) for call in shares.index[shares >= LEAST_SHARE]}
        return [Growth(call, by, one, float(shares[call])) for call, one in exponents.items() if not math.isnan(one)]


def _of_calls(calls: pd.DataFrame, by: str) -> pd.Series:
    calls = calls.set_index("call")
    return calls["seconds"] / calls["calls"] if by == ONE_CALL else calls[by]
