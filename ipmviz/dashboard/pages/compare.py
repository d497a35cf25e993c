"""Compare: two runs side by side."""

from typing import Any

from dash import Dash, Output, html

from ipmviz.analysis.comparing.distributions import ALPHA, THRESHOLD
from ipmviz.analysis.reasons import Reason
from ipmviz.dashboard import defaults
from ipmviz.dashboard.components import cards, controls, glossary
from ipmviz.dashboard.components.controls import Watcher
from ipmviz.dashboard.settings import Settings, link
from ipmviz.errors import RECOVERABLE
from ipmviz.views.comparing import compare
from ipmviz.views.run import collectives, job, motifs
from ipmviz.views.run.traffic import MatrixView
from ipmviz.workspace.comparing import savings
from ipmviz.workspace.comparing.changes import Unknown
from ipmviz.workspace.open_run import OpenRun
from ipmviz.workspace.workspace import Workspace

TITLE, RUN_SETTING = "Compare", "a"
TABS = {
    "sites": "Time by site",
    "traffic": "Traffic",
    "collectives": "Collectives",
    "ks": "Test of the call mix",
    "motifs": "Motifs",
}
CHANGES = ("difference", "ratio")
OF_ONE_PAIR = f"{controls.FILTERS} zoom"  # the settings that lose their meaning when another run is picked
ROWS = 14  # so that "What changed" never scrolls
MATRICES = cards.LiveFigure("compare-matrices", "Matrices")
FOR_MATRICES = Watcher("compare-matrices")
FOR_COLLECTIVES = Watcher("compare-collectives")
FOR_PANELS = Watcher("compare-panels", ignored="zoom scale colours measure change")


def layout(workspace: Workspace, settings: Settings) -> html.Div:
    runs = workspace.runs()
    settings.pin("a", [settings.text("a") or defaults.first_run(runs)])
    settings.pin("b", [defaults.partner(runs, settings.text("a"))])
    sidebar: list[Any] = [
        *(controls.one_run(workspace, settings, side, f"Run {side.upper()}", clears=OF_ONE_PAIR) for side in "ab"),
        controls.action("Swap A and B", reloads=True, a=settings.text("b"), b=settings.text("a")),
    ]
    try:
        pair = _open(workspace, settings)
    except RECOVERABLE as error:
        return cards.page(sidebar, [cards.dead_end(error)])
    tab, both = _tab(pair, settings), list(pair.runs.values())
    content: list[Any] = []
    for (side, run), title in zip(pair.runs.items(), pair.titles, strict=True):
        name = html.B(html.A(title, href=link("run", id=run.id)))
        content.append(html.P([name, f" {job.headline(run)}. {job.pattern_sentence(run)}"], className="facts"))
        content += cards.warnings(run.warnings, f"{side}: ")
    topics = [part for topic, text in pair.highlights().items() for part in (html.Dt(topic), html.Dd(text))]
    if tab in ("traffic", "collectives"):  # those with filters
        topics.append(html.Dd(compare.WHOLE_RUNS, className="scope"))
    content.append(html.Dl(topics, id="compare-summary", className="notice topics"))
    content.append(controls.switch(Settings(f"tab={tab}"), "tab", _tabs(pair), reloads=True, look="tabs"))
    if tab in ("traffic", "collectives"):
        sidebar += controls.picture(settings, _measures(pair, tab))
        if tab == "traffic":
            sidebar.append(controls.choice(settings, "change", "Third panel", CHANGES))
            matrices = MATRICES.layout([controls.action("Reset zoom", zoom="")])
            content += [html.Div(matrices, className="triple"), FOR_MATRICES.layout(settings)]
        else:
            content += [html.Div(id="compare-collectives"), FOR_COLLECTIVES.layout(settings)]
        calls = {
            call for run in both for call in (*run.overview().matrix_calls, *run.rank_calls().table["call"].unique())
        }
        sidebar += controls.filters(settings, both, calls)
    elif tab == "ks":
        sidebar.append(controls.typed(settings, "alpha", "Significance level", ALPHA))
        sidebar.append(controls.typed(settings, "threshold", "Share of ranks that must match", THRESHOLD))
        sidebar.append(glossary.words("rank", "call"))
    return cards.page(sidebar, [*content, html.Div(id="compare-panels"), FOR_PANELS.layout(settings)])


def wire(app: Dash, workspace: Workspace) -> None:
    @app.callback(*MATRICES.outputs, FOR_MATRICES.input)
    def draw(query: Any) -> tuple[Any, ...]:
        settings = Settings(query)
        ratio = settings.choice("change", CHANGES) == "ratio"
        return MATRICES.update(
            lambda: compare.matrices_panel(pair := _open(workspace, settings), _view(pair, settings), ratio)
        )

    @app.callback(Output("compare-collectives", "children"), FOR_COLLECTIVES.input)
    @cards.explaining
    def draw_collectives(query: Any) -> html.Section:
        pair = _open(workspace, settings := Settings(query))
        return cards.card(collectives.compared_panel(pair.runs, _view(pair, settings)))

    @app.callback(Output("compare-panels", "children"), FOR_PANELS.input)
    @cards.explaining
    def show(query: Any) -> Any:
        pair = _open(workspace, settings := Settings(query))
        tab = _tab(pair, settings)
        if tab == "sites":
            return cards.panels(compare.sites_panels(pair))
        if tab == "motifs":
            return cards.panels(motifs.compared_panels(pair.runs))
        if tab != "ks":
            panels = compare.changes_panels(pair, _view(pair, settings).filter)
            return html.Div([cards.card(panel, rows=ROWS) for panel in panels], className="panels")
        alpha = settings.share("alpha", "significance level", ALPHA)
        threshold = settings.share("threshold", "share of ranks that must match", THRESHOLD)
        tests, verdict = pair.rank_tests(), None
        if not isinstance(tests, Reason):
            verdict = html.H1(compare.mix_sentence(pair, tests, alpha, threshold), className="verdict-line")
        return [verdict, cards.panels(compare.rank_tests_panels(pair, alpha, threshold))]


def _open(workspace: Workspace, settings: Settings) -> compare.Pair:
    return compare.Pair(*(OpenRun.from_library(workspace, settings.text(side)) for side in "ab"))


def _tabs(pair: compare.Pair) -> dict[str, str]:
    by_site = not isinstance(savings.by_site(pair.a, pair.b), Unknown)
    return {name: title for name, title in TABS.items() if by_site or name != "sites"}


def _tab(pair: compare.Pair, settings: Settings) -> str:
    """Until the user picks one, it is the one that has a picture of these runs."""
    tabs, no_matrix = _tabs(pair), all(run.overview().collectives_only for run in pair.runs.values())
    if not settings.many("tab") and no_matrix and "sites" not in tabs:
        return "collectives"
    return settings.choice("tab", tabs)


def _measures(pair: compare.Pair, tab: str) -> list[str]:
    return [one for one in pair.measures() if tab != "collectives" or one in collectives.MEASURES]


def _view(pair: compare.Pair, settings: Settings) -> MatrixView:
    return settings.matrix_view(_measures(pair, _tab(pair, settings)))
