"""Compare: two runs side by side."""

from typing import Any

from dash import Dash, Output, html

from ipmviz.analysis.distributions import ALPHA, THRESHOLD
from ipmviz.dashboard import cards, controls, defaults
from ipmviz.dashboard.controls import Watcher
from ipmviz.dashboard.settings import Settings, link
from ipmviz.views import compare, profile
from ipmviz.workspace.home import Workspace
from ipmviz.workspace.opened import OpenRun

TABS = {"traffic": "Traffic", "ks": "KS test", "motifs": "Motifs"}
CHANGES = ("difference", "ratio")
MATRICES = cards.LiveFigure("compare-matrices", "Matrices")
FOR_MATRICES = Watcher("compare-matrices")
FOR_PANELS = Watcher("compare-panels", ignored="zoom scale colours measure change")


def layout(workspace: Workspace, settings: Settings) -> html.Div:
    runs = workspace.runs()
    settings.pin("a", [settings.text("a") or defaults.first_run(runs)])
    settings.pin("b", [defaults.partner(runs, settings.text("a"))])
    pair, tab = _open(workspace, settings), settings.choice("tab", TABS)
    both = list(pair.runs.values())
    options = controls.run_options(runs, both)
    sidebar: list[Any] = [
        controls.menu(settings, side, f"Run {side.upper()}", options, clears="zoom", reloads=True) for side in "ab"
    ]
    content: list[Any] = []
    for side, run in pair.runs.items():
        name = html.A(run.name, href=link("run", id=run.id))
        content.append(
            html.P(
                [html.B([f"{side}: ", name]), f" {profile.headline(run)}. {profile.pattern_sentence(run)}"],
                className="facts",
            )
        )
        content += cards.warnings(run.warnings, f"{side}: ")
    content.append(controls.switch(settings, "tab", TABS, reloads=True, look="tabs"))
    if tab == "traffic":
        sidebar += controls.picture(settings, pair.measures())
        sidebar.append(controls.choice(settings, "change", "Third panel", CHANGES))
        sidebar += controls.filters(settings, both, {call for run in both for call in run.overview().send_calls})
        content += [
            html.Div(MATRICES.layout([controls.action("Reset zoom", zoom="")]), className="triple"),
            FOR_MATRICES.layout(settings),
        ]
    elif tab == "ks":
        sidebar.append(controls.typed(settings, "alpha", "Alpha", ALPHA))
        sidebar.append(controls.typed(settings, "threshold", "Share of ranks that must match", THRESHOLD))
    return cards.page(sidebar, [*content, html.Div(id="compare-panels"), FOR_PANELS.layout(settings)])


def wire(app: Dash, workspace: Workspace) -> None:
    @app.callback(*MATRICES.outputs, FOR_MATRICES.input)
    def draw(query: Any) -> tuple[Any, str, str]:
        settings = Settings(query)
        ratio = settings.choice("change", CHANGES) == "ratio"
        return MATRICES.update(
            lambda: compare.matrices_panel(_open(workspace, settings), settings.matrix_view(), ratio)
        )

    @app.callback(Output("compare-panels", "children"), FOR_PANELS.input)
    @cards.explaining
    def show(query: Any) -> Any:
        settings = Settings(query)
        pair, tab = _open(workspace, settings), settings.choice("tab", TABS)
        if tab == "traffic":
            return cards.panels(compare.changes_panels(pair, settings.matrix_view().only))
        if tab == "motifs":
            return cards.panels(compare.motif_panels(pair))
        alpha, threshold = (settings.number("alpha", ALPHA, 0, 1), settings.number("threshold", THRESHOLD, 0, 1))
        tests = pair.rank_tests()
        verdict = (
            None
            if isinstance(tests, str)
            else html.H1(f"Verdict: {tests.verdict(alpha, threshold)}", className="verdict-line")
        )
        return [verdict, cards.panels(compare.rank_tests_panels(pair, alpha, threshold))]


def _open(workspace: Workspace, settings: Settings) -> compare.Pair:
    return compare.Pair(*(OpenRun.from_library(workspace, settings.text(side)) for side in "ab"))
