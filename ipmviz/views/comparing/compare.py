"""Two runs side by side."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from ipmviz import units
from ipmviz.analysis import measures
from ipmviz.analysis.comparing import comparison, differences
from ipmviz.analysis.comparing.comparison import HEAVIEST_PAIR, Basis
from ipmviz.analysis.comparing.distributions import ALPHA, THRESHOLD, CallMix, RankTests
from ipmviz.analysis.filters import EVERYTHING, Filter
from ipmviz.analysis.measures import QUANTITIES
from ipmviz.analysis.profile.resources import rank_times
from ipmviz.analysis.reasons import Reason, terse, unrecorded
from ipmviz.analysis.traffic.matrix import MEAN_SIZE, MEASURES, Matrix
from ipmviz.figures.comparison import comparison_figure
from ipmviz.figures.profile import mix_figure, rank_tests_figure, sizes_figure
from ipmviz.model.run import Capability, WarningKind
from ipmviz.views import wording
from ipmviz.views.comparing import highlights, sites
from ipmviz.views.keys import Key
from ipmviz.views.panels import BY_ROW, PLAIN, Panel, Table, about, empty
from ipmviz.views.run.calls import sizes_of
from ipmviz.views.run.traffic import MEANINGS, SENDER_ONLY, MatrixView, matrix_of
from ipmviz.workspace.comparing.changes import Side, on_shared_cores
from ipmviz.workspace.naming import told_apart
from ipmviz.workspace.open_run import OpenRun

WHOLE_RUNS = "From A to B, over the whole runs. The filters do not apply here."


@dataclass(frozen=True)
class Pair:
    a: OpenRun
    b: OpenRun

    @property
    def runs(self) -> dict[str, OpenRun]:
        return {"A": self.a, "B": self.b}

    @cached_property
    def sides(self) -> tuple[Side, Side]:
        return Side("A", self.a), Side("B", self.b)

    @property
    def titles(self) -> list[str]:
        names = told_apart([self.a.name, self.b.name], [self.a.id, self.b.id])
        return [f"{side}: {name}" for side, name in zip(self.runs, names, strict=True)]

    @property
    def relative(self) -> bool:
        return self.a.facts.ranks != self.b.facts.ranks

    @property
    def without_persistent(self) -> list[str]:
        """The sides whose logs lack the volume of the persistent requests that they made."""
        return [side for side, run in self.runs.items() if any(w.kind is WarningKind.PERSISTENT for w in run.warnings)]

    @property
    def without_blocks(self) -> str:
        """The side whose log lacks the blocks of all-to-all calls, if the other has its own."""
        a, b = self.sides
        sides = (one for one, other in ((a, b), (b, a)) if one.lacks_blocks and other.has_blocks)
        return "".join(side.letter for side in sides)

    def measures(self) -> list[str]:
        """Those that both runs can show."""
        return [one for one in self.a.overview().measures if one in self.b.overview().measures] or ["bytes"]

    def lacking(self, *needs: Capability) -> Reason | None:
        return unrecorded(self.a.facts, *needs) or unrecorded(self.b.facts, *needs)

    def coverage(self, covered: list[int]) -> str:
        """Names the runs whose figures lack some ranks."""
        return "; ".join(
            f"{side} has {units.ranks_of(count, run.facts.ranks)}" if count else f"{side} has totals only"
            for (side, run), count in zip(self.runs.items(), covered, strict=True)
            if count < run.facts.ranks
        )

    def changes(self, filter: Filter = EVERYTHING) -> pd.DataFrame:
        """Columns: quantity, unit, A, B, B/A, note."""
        matrices = self.a.matrix(filter), self.b.matrix(filter)
        times = rank_times(self.a.run, filter), rank_times(self.b.run, filter)
        lost = self.without_persistent
        table = comparison.changes(matrices, times, count_alike=len(lost) != 1 and not self.without_blocks)
        besides = f"{units.listing(lost)} without persistent requests" if lost else ""
        besides = besides or (self.without_blocks and f"{self.without_blocks} without all-to-all blocks")
        senders = self.coverage([matrix.known.sum() for matrix in matrices])
        notes = {
            Basis.JOB: [],
            Basis.MATRIX: [senders, besides],
            Basis.SHARED_SENDERS: ["among the senders that both logs have" if senders else "", besides],
            Basis.TIMES: [self.coverage([len(own) for own in times]), "of all calls" if filter.needs else ""],
        }
        extra = {HEAVIEST_PAIR: _heaviest_pairs(matrices)}
        table["note"] = [
            "; ".join(note for note in (extra.get(row.quantity, ""), *notes[row.basis]) if note)
            for row in table.itertuples()
        ]
        table = table.drop(columns="basis")
        if filter == EVERYTHING and (rows := self._of_whole_runs()):
            table = pd.concat([table, pd.DataFrame(rows, columns=table.columns)], ignore_index=True)
        return table

    def _of_whole_runs(self) -> list[tuple]:
        """Rows for the collectives, the efficiencies and the calls that changed most."""
        rows, shared = [], "on shared cores" if on_shared_cores(*self.sides) else ""
        for measure in (measures.COLLECTIVE_CALLS, *measures.EFFICIENCIES):
            quantity, (old, new) = QUANTITIES[measure], (side.measured.values[measure] for side in self.sides)
            lacks = [one.why for side in self.sides if (one := side.missing(measure))]
            if len(lacks) < 2:
                note = lacks[0] if lacks else shared if measure in measures.TIMED else ""
                rows.append((quantity.name, quantity.unit, old, new, note))
        rows += [(one.name, one.unit, one.old, one.new, "") for one in highlights.changed_calls(*self.sides)]
        return [(name, unit, old, new, new / (old or math.nan), note) for name, unit, old, new, note in rows]

    def highlights(self) -> dict[str, str]:
        return highlights.highlights(*self.sides)

    def call_changes(self, filter: Filter = EVERYTHING) -> pd.DataFrame | Reason:
        if reason := self.lacking(Capability.CALLS, *filter.needs):
            return reason
        return comparison.call_changes(self.a.rank_calls(filter), self.b.rank_calls(filter), self.relative)

    def rank_tests(self) -> RankTests | Reason:
        reason = self.lacking(Capability.CALLS) or terse([*self.a.warnings, *self.b.warnings])
        return reason or self.a.rank_tests(self.b)

    def as_json(self) -> dict[str, Any]:
        calls, tests = self.call_changes(), self.rank_tests()
        return {
            **{
                side.lower(): {"name": run.name, "ranks": run.facts.ranks, "warnings": [vars(w) for w in run.warnings]}
                for side, run in self.runs.items()
            },
            "summary": list(self.highlights().values()),
            "findings": highlights.findings_changed(*self.sides),
            **sites.as_data(self.a, self.b),
            "changes": self.changes().to_dict("records"),
            "calls_per_rank": self.relative,
            "calls": None if isinstance(calls, Reason) else calls.to_dict("records"),
            "ks": None
            if isinstance(tests, Reason)
            else {
                "matching": tests.matching(ALPHA),
                "verdict": tests.verdict(ALPHA, THRESHOLD),
                "summary": mix_sentence(self, tests, ALPHA, THRESHOLD),
            },
        }


def _heaviest_pairs(matrices: tuple[Matrix, Matrix]) -> str:
    tops = {
        side: m.pairs.iloc[m.pairs["bytes"].argmax()]
        for side, m in zip("AB", matrices, strict=True)
        if m.pairs["bytes"].any()
    }
    return "; ".join(f"{side}: {top['sender']:.0f} → {top['receiver']:.0f}" for side, top in tops.items())


def _caveats(pair: Pair, filter: Filter) -> str:
    """Where the two logs count differently, and what their matrices leave out."""
    exact = [Capability.EXACT_SIZES in run.facts.records for run in pair.runs.values()]
    one_rounds = exact[0] != exact[1] and not pair.lacking(Capability.BYTES)
    return units.sentences(
        f"Only {'B' if exact[0] else 'A'} rounds its sizes down, by up to 20%." if one_rounds else "",
        *(wording.left_out(run.coverage(filter), f"{side}'s matrix") for side, run in pair.runs.items()),
    )


def summary_panel(pair: Pair) -> Panel:
    rows = pd.DataFrame(pair.highlights().items(), columns=["topic", "change"])
    partial = pair.coverage([run.overview().ranks_with_entries for run in pair.runs.values()])
    caption = units.sentences(WHOLE_RUNS, partial and f"{partial}.")
    return about([Panel("Summary", Table(rows), caption, wide=True, key=Key.SUMMARY)], *pair.titles)[0]


def sites_panels(pair: Pair) -> list[Panel]:
    return about(sites.sites_panels(pair.a, pair.b), *pair.titles)


def matrices_panel(pair: Pair, view: MatrixView, ratio: bool = False) -> Panel:
    measure = view.measure or pair.measures()[0]
    outcomes = {side: matrix_of(run, measure, view.filter) for side, run in pair.runs.items()}
    reasons = {side: outcome for side, outcome in outcomes.items() if isinstance(outcome, Reason)}
    explained = units.sentences(*(f"{side}: {wording.sentence(reason)}" for side, reason in reasons.items()))
    unanswerable = pair.lacking(*MEASURES[measure].needs, *view.filter.needs) or terse(
        [*pair.a.warnings, *pair.b.warnings]
    )
    if unanswerable or len(reasons) == 2:
        return Panel("Matrices", explained, wide=True, key=Key.MATRICES)
    first, second = (run.matrix(view.filter, measure) for run in pair.runs.values())
    grids, change = differences.side_by_side(first, second, measure, view.window)
    titles = [*pair.titles, "B / A" if ratio else "B − A"]
    picture = comparison_figure(grids, titles, change, ratio, MEASURES[measure].unit, view.window, view.look)
    caption = [
        f"{MEANINGS[measure]}, on one scale. In the third panel, green pairs are in A only and purple in B only."
    ]
    if pair.relative:
        caption.append("The rank counts differ, so ranks are placed in proportion, and compared on the smaller run's.")
    if pair.relative and measure != MEAN_SIZE:
        caption.append("A cell with several senders shows their mean.")
    elif any(grid.rows[1] - grid.rows[0] > 1 for grid in grids):
        caption.append("A cell holds several ranks; zoom in for single pairs.")
    if senders := pair.coverage([first.known.sum(), second.known.sum()]):
        caption.append(f"{senders}; grey is not in the log.")
    elif measure == "seconds" and any(matrix.pairs["seconds"].isna().any() for matrix in (first, second)):
        caption.append("A grey pair has no time in the log.")
    if measure == "seconds":
        caption.append(SENDER_ONLY)
    text = units.sentences(*caption, _caveats(pair, view.filter), explained)
    panel = Panel("Matrices", picture, text, wide=True, key=Key.MATRICES, settings=(MEANINGS[measure].lower(),))
    return about([panel], *pair.titles, filter=view.filter)[0]


def changes_panels(pair: Pair, filter: Filter = EVERYTHING) -> list[Panel]:
    if reason := pair.lacking(*filter.needs):
        return [empty(Key.CHANGES, "What changed", reason)]
    caption = units.sentences(
        "Pairs, messages and bytes are those of the matrix. The wall time is the longest of any rank.",
        "A rank's partners are the ranks that it sends to.",
        "The times are those of the chosen regions." if filter.regions else "",
        _caveats(pair, filter),
    )
    changes = Panel("What changed", Table(pair.changes(filter), {"A": BY_ROW, "B": BY_ROW}), caption, key=Key.CHANGES)
    return about([changes, *_calls_panels(pair, filter)], *pair.titles, filter=filter)


def _calls_panels(pair: Pair, filter: Filter) -> list[Panel]:
    calls = pair.call_changes(filter)
    if isinstance(calls, Reason):
        return [empty(Key.CALL_MIX, "Call mix", calls, wide=False)]
    partial = pair.coverage([run.rank_calls(filter).covered.sum() for run in pair.runs.values()])
    if calls.empty:
        text = units.sentences("No call in the logs passes the filters.", partial and f"{partial}.")
        return [Panel("Call mix", text, key=Key.CALL_MIX)]
    counts = calls.set_index("call")
    mix = mix_figure({side: counts[f"calls {side}"] for side in "AB"})
    whose = "a run's calls" if filter == EVERYTHING else "the calls that pass the filters"
    formats = {f"{name} {side}": name for name in ("bytes", "seconds") for side in "AB"}
    caption = "Means per rank, since the rank counts differ." if pair.relative else "Totals over all ranks."
    if partial:
        caption = f"{'Means per rank' if pair.relative else 'Totals'}. There are no ratios, because {partial}."
    return [
        Panel(
            "Call mix",
            mix,
            units.sentences(f"Each call's share of {whose}.", partial and f"{partial}."),
            key=Key.CALL_MIX,
        ),
        Panel("Calls", Table(calls, formats), caption, wide=True, key=Key.CALLS),
        _sizes_panel(pair, filter),
    ]


def _sizes_panel(pair: Pair, filter: Filter) -> Panel:
    counts, notes = {}, []
    for side, run in pair.runs.items():
        if isinstance(sizes := sizes_of(run, filter), Reason):
            notes.append(f"{side}: {wording.sentence(sizes)}")
            continue
        counts[side] = sizes.groupby("size")["calls"].sum()
        if shortfall := wording.shortfall(run.overview().ranks_with_entries, run.facts.ranks):
            notes.append(f"{side}: {shortfall}")
    if not counts:
        return Panel("Message sizes", units.sentences(*notes), wide=True, key=Key.SIZES)
    table = pd.DataFrame(counts)
    whose = (
        "a run's sends and collectives" if filter == EVERYTHING else "the sends and collectives that pass the filters"
    )
    caption = units.sentences(f"Each size's share of {whose}.", *notes)
    return Panel("Message sizes", sizes_figure(table / table.sum(), "share", stacked=False), caption, True, Key.SIZES)


def mix_sentence(pair: Pair, tests: RankTests, alpha: float, threshold: float) -> str:
    if tests.verdict(alpha, threshold) is CallMix.DIFFERENT:
        return "The mix of calls is different"
    others = highlights.differing(*pair.sides)
    return "The mix of calls is the same" + (f", but the runs differ in {units.listing(others)}" if others else "")


def rank_tests_panels(pair: Pair, alpha: float = ALPHA, threshold: float = THRESHOLD) -> list[Panel]:
    tests, title = pair.rank_tests(), "Kolmogorov-Smirnov test"
    if isinstance(tests, Reason):
        return [empty(Key.KS, title, tests)]
    partial = pair.coverage([run.overview().ranks_with_entries for run in pair.runs.values()])
    caption = units.sentences(
        f"{mix_sentence(pair, tests, alpha, threshold)}. The mix is each MPI function's share of a rank's calls. "
        f"{units.percent(tests.matching(alpha))} of {units.plural(len(tests.table), 'pair')} of corresponding ranks "
        f"match at a significance level of {alpha:g}, and {units.percent(threshold)} must. D is the largest gap "
        "between two ranks' cumulative shares of calls. With many calls even a small D is significant, and with few "
        "even a large one is not. The test says nothing about the number of calls, sizes, partners or times.",
        partial and f"{partial}.",
    )
    table = Table(tests.table, {"rank A": PLAIN, "rank B": PLAIN, "D": "score"})
    below = units.sentences(
        "Two ranks match if their p-value reaches the significance level.", partial and f"{partial}."
    )
    panels = [
        Panel(title, rank_tests_figure(tests.table, alpha), caption, key=Key.KS),
        Panel("The test by rank", table, below, key=Key.KS_BY_RANK),
    ]
    return about(panels, *pair.titles)
