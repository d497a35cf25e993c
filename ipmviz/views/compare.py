"""Two runs side by side."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from ipmviz import units
from ipmviz.analysis import comparison, distributions
from ipmviz.analysis.matrix import EVERYTHING, MEASURES, Filter
from ipmviz.figures.graphs import motif_profiles_figure
from ipmviz.figures.heatmap import comparison_figure
from ipmviz.figures.profile import mix_figure, rank_tests_figure, sizes_figure
from ipmviz.views.panels import BY_ROW, Panel, Table
from ipmviz.views.profile import motifs_panel
from ipmviz.views.traffic import MEANINGS, MatrixView, why_empty, why_lacking
from ipmviz.workspace.opened import OpenRun


@dataclass(frozen=True)
class Pair:
    a: OpenRun
    b: OpenRun

    @property
    def runs(self) -> dict[str, OpenRun]:
        return {"A": self.a, "B": self.b}

    @property
    def relative(self) -> bool:
        return self.a.facts.ranks != self.b.facts.ranks

    def measures(self) -> list[str]:
        """Those that both runs can show."""
        return [one for one in self.a.overview().measures if one in self.b.overview().measures] or ["bytes"]

    def changes(self, only: Filter = EVERYTHING) -> pd.DataFrame:
        return comparison.changes((self.a.run, self.b.run), (self.a.matrix(only), self.b.matrix(only)))

    def call_changes(self, only: Filter = EVERYTHING) -> pd.DataFrame | str:
        return self._why_unnamed() or comparison.call_changes(
            self.a.rank_calls(only), self.b.rank_calls(only), self.relative
        )

    def rank_tests(self) -> distributions.RankTests | str:
        if reason := self._why_unnamed() or self.a.why_no_matrix() or self.b.why_no_matrix():
            return reason
        tests = self.a.remember(
            ("ks", self.b.id or id(self.b)),
            lambda: distributions.compare_ranks(self.a.run, self.b.run),
            on_disk=bool(self.b.id),
        )
        return tests if len(tests.table) else "No corresponding ranks have MPI entries in both runs."

    def _why_unnamed(self) -> str:
        unnamed = [run for run in self.runs.values() if "calls" in run.facts.lacks]
        return f"{unnamed[0].name} ({unnamed[0].facts.format}) does not name calls." if unnamed else ""

    def as_json(self) -> dict[str, Any]:
        calls, tests = self.call_changes(), self.rank_tests()
        alpha, threshold = distributions.ALPHA, distributions.THRESHOLD
        return {
            **{
                side.lower(): {"name": run.name, "ranks": run.facts.ranks, "warnings": [vars(w) for w in run.warnings]}
                for side, run in self.runs.items()
            },
            "changes": self.changes().to_dict("records"),
            "calls_per_rank": self.relative,
            "calls": None if isinstance(calls, str) else calls.to_dict("records"),
            "ks": None
            if isinstance(tests, str)
            else {"matching": tests.matching(alpha), "verdict": tests.verdict(alpha, threshold)},
        }


def matrices_panel(pair: Pair, view: MatrixView, ratio: bool = False) -> Panel:
    measure = view.measure or pair.measures()[0]
    if lacking := why_lacking(pair.a, measure, view.only) or why_lacking(pair.b, measure, view.only):
        return Panel("Matrices", lacking, wide=True)
    empty = {side: why for side, run in pair.runs.items() if (why := why_empty(run, measure, view.only))}
    reasons = " ".join(f"{side}: {why}" for side, why in empty.items())
    if len(empty) == 2:
        return Panel("Matrices", reasons, wide=True)
    first, second = (run.matrix(view.only, measure) for run in pair.runs.values())
    titles = [f"{side}: {run.name[:36]}" for side, run in pair.runs.items()]
    titles.append("B / A" if ratio else "B − A")
    grids, change = comparison.side_by_side(first, second, measure, view.window)
    binned = any(grid.rows[1] - grid.rows[0] > 1 for grid in grids)
    per_sender = pair.relative and measure != "mean size"
    picture = comparison_figure(
        grids,
        titles,
        change,
        ratio,
        MEASURES[measure][0],
        view.window,
        view.look,
    )
    caption = [
        f"{MEANINGS[measure]}, on one scale. In the third panel green pairs are in A only and purple ones in B only.",
        "The rank counts differ, so ranks are placed in proportion and compared on the smaller run's." * pair.relative,
        "Where a cell holds several senders, it shows their mean." * per_sender
        or "A cell holds several ranks; zoom in for single pairs." * binned,
        "Only one of the logs rounds its sizes, by up to 20%."
        * (("IPM 2" in pair.a.facts.format) != ("IPM 2" in pair.b.facts.format)),
        reasons,
    ]
    return Panel("Matrices", picture, " ".join(filter(None, caption)), wide=True)


def changes_panels(pair: Pair, only: Filter = EVERYTHING) -> list[Panel]:
    changes = Table(pair.changes(only), {"A": BY_ROW, "B": BY_ROW})
    panels = [Panel("What changed", changes, "Point-to-point traffic; partners are the ranks that a rank sends to.")]
    calls = pair.call_changes(only)
    if isinstance(calls, str) or calls.empty:
        return [*panels, Panel("Call mix", calls if isinstance(calls, str) else "No call passes these filters.")]
    counts = calls.set_index("call")
    panels.append(
        Panel(
            "Call mix",
            mix_figure({side: counts[f"calls {side}"] for side in "AB"}),
            "Each call's share of a run's calls.",
        )
    )
    formats = {f"{name} {side}": name for name in ("bytes", "seconds") for side in "AB"}
    caption = "Means a rank, since the rank counts differ." if pair.relative else "Totals over all ranks."
    panels.append(Panel("Calls", Table(calls, formats), caption, wide=True))
    sizes = pd.DataFrame({side: run.sizes(only).groupby("size")["calls"].sum() for side, run in pair.runs.items()})
    body = sizes_figure(sizes / sizes.sum(), "share", stacked=False) if len(sizes) else "Neither log has message sizes."
    return [*panels, Panel("Message sizes", body, "Each size's share of a run's sends and collectives.", wide=True)]


def rank_tests_panels(
    pair: Pair, alpha: float = distributions.ALPHA, threshold: float = distributions.THRESHOLD
) -> list[Panel]:
    tests = pair.rank_tests()
    if isinstance(tests, str):
        return [Panel("KS test", tests, wide=True)]
    caption = (
        f"Verdict: {tests.verdict(alpha, threshold)}, since {units.percent(tests.matching(alpha))} of "
        f"{units.plural(len(tests.table), 'pair')} of corresponding ranks match at alpha {alpha:g}, and "
        f"{units.percent(threshold)} must. D is the largest gap between two ranks' cumulative shares of calls; "
        "with many calls even a small D is significant, and with few even a large one is not."
    )
    table = Table(tests.table, {"rank A": "plain", "rank B": "plain", "D": "score"})
    return [
        Panel("KS test", rank_tests_figure(tests.table, alpha), caption),
        Panel("KS test by rank", table, "A pair matches if its p-value reaches alpha."),
    ]


def motif_panels(pair: Pair) -> list[Panel]:
    profiles = {side: run.motifs() for side, run in pair.runs.items()}
    deviating = any(profile["z"].any() for profile in profiles.values())
    body = motif_profiles_figure(profiles) if deviating else "No subgraph of either run deviates from chance."
    return [
        Panel(
            "Motif profiles",
            body,
            "The subgraphs that deviate most from chance in either run; hover for their edges.",
            wide=True,
        ),
        *(motifs_panel(run, f"Motifs of {side}", each=1, columns=3) for side, run in pair.runs.items()),
    ]
