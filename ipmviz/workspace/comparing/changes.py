"""One figure of two runs, or why their logs cannot set it side by side."""

import math
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from ipmviz import units
from ipmviz.analysis import measures
from ipmviz.analysis.comparing import rounding
from ipmviz.analysis.learning.comparable import logged_by_ipm
from ipmviz.analysis.measures import QUANTITIES
from ipmviz.findings.diagnosis import Diagnosis
from ipmviz.model.calls import COLLECTIVES, Kind, has_blocks, kind_of
from ipmviz.model.run import Capability, WarningKind
from ipmviz.workspace.open_run import OpenRun

CALL_FIGURES = {"calls": "number", "bytes": "bytes", "seconds": "seconds"}
OF_MATRIX = (measures.BYTES, measures.MESSAGES, measures.PARTNERS)
_LOST = {
    WarningKind.TERSE: "is terse, with totals per call but no peers",
    WarningKind.NO_MPI: "holds no MPI calls",
    WarningKind.TABLE_FULL: "lost calls when IPM's table filled up",
    WarningKind.ROWS_SKIPPED: "has rows that could not be read",
    WarningKind.PERSISTENT: "lacks the messages of persistent requests",
    WarningKind.PARTIAL: "lacks some messages",
    WarningKind.LOCAL_RANKS: "may name the wrong peers",
    WarningKind.INTERCOMMUNICATOR: "may name the wrong peers",
}


@dataclass(frozen=True)
class Unknown:
    """`why` completes the word "because"."""

    why: str


@dataclass(frozen=True, eq=False)
class Change:
    """`parts` are the old and the new value in the form of `rounding.logged_sizes`."""

    name: str
    unit: str
    old: float
    new: float
    parts: tuple[pd.DataFrame, pd.DataFrame]

    @property
    def share(self) -> float:
        """Infinite for something new."""
        return self.new / self.old - 1 if self.old else math.inf if self.new else 0

    def sides(self, share: float) -> set[int]:
        """Whether the true change is over (1), at (0) or under (-1) `share`. Rounding can leave several open."""
        if not self.old and not self.new:
            return {(share < 0) - (share > 0)}
        least, most = rounding.excess(*self.parts, 1 + share)
        slack = 1e-9 * max(self.old, self.new)
        return {(end > slack) - (end < -slack) for end in (least, most)}

    def trend(self) -> str:
        if not self.old or not self.new:
            return "rose from 0" if self.new else "fell to 0"
        if self.share >= 1:
            return f"rose {units.number(1 + self.share)}-fold"
        return f"{'rose' if self.share > 0 else 'fell'} by {units.percent(abs(self.share))}"

    def words(self) -> str:
        """Such as `rose by 12%, from 1 s to 1.12 s`."""
        old, new = map(units.FORMATS[self.unit], (self.old, self.new))
        if math.isclose(self.old, self.new):
            return f"stayed at {old}"
        if not self.old or not self.new:
            return f"{'rose' if self.new else 'fell'} from {old} to {new}"
        return f"{self.trend()}, from {old} to {new}"


@dataclass(frozen=True, eq=False)
class Side:
    """One run of a comparison. It reads each stored result once, since a comparison asks for dozens of figures."""

    letter: str
    run: OpenRun

    @cached_property
    def measured(self) -> measures.Measures:
        return self.run.measures()

    @cached_property
    def diagnosis(self) -> Diagnosis:
        return self.run.diagnosis()

    @cached_property
    def calls(self) -> dict[str, dict[str, float]]:
        return {} if self.measured.calls is None else self.measured.calls.set_index("call").to_dict("index")

    @property
    def rounds(self) -> bool:
        records = self.run.facts.records
        return Capability.BYTES in records and Capability.EXACT_SIZES not in records

    @property
    def has_blocks(self) -> bool:
        return not self.lacks_blocks and any(map(has_blocks, self.run.overview().matrix_calls))

    @property
    def lacks_blocks(self) -> bool:
        return self.measured.covered.lacks_blocks

    def missing(self, measure: str) -> Unknown | None:
        return self.lacks(_lack(self.run, measure)) if math.isnan(self.measured.values[measure]) else None

    def lacks(self, what: str) -> Unknown:
        return Unknown(f"the log of {self.letter} {what}")


def of_measure(a: Side, b: Side, measure: str, total: bool = False) -> Change | Unknown:
    """Per rank, unless the `total` over all ranks is wanted."""
    quantity, values, parts = QUANTITIES[measure], [], []
    for side, other in ((a, b), (b, a)):
        if unknown := side.missing(measure):
            return unknown
        facts, one_sided = side.run.facts, any(kind_of(call) in (Kind.PUT, Kind.GET) for call in other.calls)
        if measure in OF_MATRIX and one_sided and facts.reader == "ipm":
            return side.lacks("is IPM's, which does not record one-sided calls")
        if measure in OF_MATRIX and side.lacks_blocks and other.has_blocks:
            return side.lacks("lacks the blocks of its all-to-all calls, which the other log has")
        scale = facts.ranks if total else 1
        values.append(side.measured.values[measure] * scale)
        if measure == measures.BYTES and side.rounds:
            sizes = side.run.logged_sizes()
            parts.append(_scaled(sizes[sizes["sent"]], scale / facts.ranks))
        else:
            parts.append(rounding.one_amount(values[-1]))
    name = f"total {quantity.name.removesuffix(' per rank')}" if total else quantity.name
    return Change(name, quantity.unit, values[0], values[1], (parts[0], parts[1]))


def of_call(a: Side, b: Side, call: str, figure: str, total: bool = False) -> Change | Unknown:
    values, parts = [], []
    for side in (a, b):
        run, facts = side.run, side.run.facts
        if side.measured.calls is None:
            return side.lacks(_lack(run, measures.COLLECTIVE_CALLS))
        if call not in side.calls and not _would_show(run, call, a.run.facts.format == b.run.facts.format):
            return side.lacks(f"({facts.format}) may not record {call}")
        scale = facts.ranks if total else 1
        if math.isnan(value := side.calls[call][figure] * scale if call in side.calls else 0):
            return side.lacks(f"does not have the {figure} of {call}")
        values.append(value)
        rounds = figure == "bytes" and side.rounds
        if rounds and run.overview().ranks_with_entries == facts.ranks:
            sizes = run.logged_sizes()
            parts.append(_scaled(sizes[sizes["call"] == call], scale / facts.ranks))
        else:
            parts.append(rounding.one_amount(value, rounds))
    received = {Capability.RECEIVED_SIZES in side.run.facts.records for side in (a, b)}
    if figure == "bytes" and kind_of(call) is Kind.RECEIVE and len(received) > 1:
        return Unknown("one log has the bytes that arrived, and the other those of the buffers")
    name = f"{call}'s {'time' if figure == 'seconds' else figure}{'' if total else ' per rank'}"
    return Change(name, CALL_FIGURES[figure], values[0], values[1], (parts[0], parts[1]))


def calls_of(a: Side, b: Side) -> list[str]:
    return sorted({*a.calls, *b.calls})


def on_shared_cores(a: Side, b: Side) -> str:
    """`A`, `B`, `A and B`, or nothing."""
    return units.listing(side.letter for side in (a, b) if side.diagnosis.shared_cores)


def _scaled(sizes: pd.DataFrame, factor: float) -> pd.DataFrame:
    return sizes.assign(count=sizes["count"] * factor)


def _would_show(run: OpenRun, call: str, same_format: bool) -> bool:
    """Whether a call that is not in the log was not made. All tools log the plain sends and blocking collectives."""
    if run.facts.reader == "ipm" and not logged_by_ipm(call):
        return False
    blocking = kind_of(call) in COLLECTIVES and not call.startswith("MPI_I")
    return same_format or blocking or kind_of(call) in (Kind.SEND, Kind.RECEIVE)


def _lack(run: OpenRun, measure: str) -> str:
    glance, ranks = run.overview(), run.facts.ranks
    if run.facts.unfinished:
        return "is of a job that has not finished"
    if glance.ranks_in_log < ranks:
        return f"has {units.ranks_of(glance.ranks_in_log, ranks)}"
    if measure in measures.EFFICIENCIES:
        return "lacks usable wall and MPI times"
    if measure in (measures.BYTES, measures.MESSAGES) and Capability.VALUES in run.facts.records:
        return "does not say what its numbers count"
    lost: tuple[WarningKind, ...] = (WarningKind.NO_MPI,) if measure in measures.TIMED else measures.CALLS_LOST
    if measure in OF_MATRIX:
        if 0 < glance.ranks_with_entries < ranks:
            return f"has the messages of {units.ranks_of(glance.ranks_with_entries, ranks)}"
        lost = (WarningKind.TERSE, *(measures.PEERS_LOST if measure == measures.PARTNERS else measures.MESSAGES_LOST))
        lost = (*lost, WarningKind.PARTIAL)
    causes = (_LOST[warning.kind] for warning in run.warnings if warning.kind in lost)
    return next(causes, f"({run.facts.format}) does not have that for all its ranks")
