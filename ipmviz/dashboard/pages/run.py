"""Run: one run's matrix, and all else that its log says."""

from collections.abc import Callable
from typing import Any

from dash import Dash, Output, html

from ipmviz.dashboard import cards, controls, defaults
from ipmviz.dashboard.controls import Watcher
from ipmviz.dashboard.settings import Settings, link
from ipmviz.units import percent
from ipmviz.views import profile, traffic
from ipmviz.views.panels import Panel
from ipmviz.workspace import exploring
from ipmviz.workspace.home import Workspace
from ipmviz.workspace.opened import OpenRun

TABS = {
    "matrix": "Matrix",
    "collectives": "Collectives",
    "calls": "Calls and sizes",
    "balance": "Balance",
    "hosts": "Hosts",
    "motifs": "Motifs",
    "job": "Job",
    "similar": "Similar runs",
}
PANELS: dict[str, Callable[[OpenRun, traffic.MatrixView], list[Panel]]] = {
    "collectives": traffic.collectives_panels,
    "calls": lambda run, view: profile.calls_panels(run, view.only),
    "balance": lambda run, view: [*profile.balance_panels(run, view.only), profile.groups_panel(run)],
    "hosts": traffic.hosts_panels,
    "motifs": lambda run, view: [profile.motifs_panel(run)],
    "job": lambda run, view: profile.job_panels(run),
}
MATRIX = cards.LiveFigure("run-matrix", "Matrix", click="pair")
FOR_MATRIX = Watcher("run-matrix")
FOR_PAIRS = Watcher("run-pairs", ignored="cell zoom scale colours")
FOR_CELL = Watcher("run-cell", ignored="zoom scale colours measure")
FOR_TAB = Watcher("run-tab")


def layout(workspace: Workspace, settings: Settings) -> html.Div:
    runs = workspace.runs()
    settings.pin("id", [settings.text("id") or defaults.first_run(runs)])
    run = _open(workspace, settings)
    seen = run.overview()
    settings.pin("tab", ["calls"] if run.why_no_matrix() else ["collectives"] if seen.collectives_only else [])
    tab = settings.choice("tab", TABS)

    sidebar: list[Any] = [
        controls.menu(
            settings,
            "id",
            "Run",
            controls.run_options(runs, [run]),
            clears="zoom cell call region measure",
            reloads=True,
        )
    ]
    if tab in ("matrix", "hosts", "collectives"):
        measures = [m for m in seen.measures if tab != "collectives" or m in ("bytes", "messages", "seconds")]
        sidebar += controls.picture(settings, measures)
    if tab not in ("motifs", "job", "similar"):
        calls = seen.send_calls if tab in ("matrix", "hosts") else run.rank_calls()["call"].cat.categories
        sidebar += controls.filters(settings, [run], calls)

    elsewhere = {
        "Compare": link("compare", a=run.id),
        "SOM": link("som", id=run.id),
        "Identify": link("identify", id=run.id),
    }
    chips = [
        html.Span(label, className="chip") for label in (run.labels.code, run.labels.dwarf, run.labels.input) if label
    ]
    links = html.Div(
        [html.A(title, href=href, className="button") for title, href in elsewhere.items()], className="row"
    )
    heading = [
        html.Div([html.H1(run.name), *chips, links], className="heading"),
        html.P(
            [
                profile.headline(run),
                ". ",
                html.B(profile.pattern_sentence(run), id="run-pattern"),
                " ",
                profile.groups_sentence(run),
            ],
            className="facts",
        ),
        *cards.warnings(run.warnings),
        controls.switch(settings, "tab", TABS, reloads=True, look="tabs"),
    ]
    if tab == "matrix" and run.why_no_matrix():
        return cards.page(sidebar[:1], [*heading, cards.card(Panel("Matrix", "A terse log has no matrix."))])
    if tab != "matrix":
        return cards.page(sidebar, [*heading, html.Div(id="run-tab"), FOR_TAB.layout(settings)])
    beside = html.Div([html.Div(id="run-pairs"), html.Div(id="run-cell")], className="stack")
    matrix = html.Div([MATRIX.layout([controls.action("Reset zoom", zoom="")]), beside], className="split square")
    return cards.page(
        sidebar, [*heading, matrix, *(watcher.layout(settings) for watcher in (FOR_MATRIX, FOR_PAIRS, FOR_CELL))]
    )


def wire(app: Dash, workspace: Workspace) -> None:
    @app.callback(*MATRIX.outputs, FOR_MATRIX.input)
    def draw(query: Any) -> tuple[Any, str, str]:
        return MATRIX.update(lambda: _matrix(_open(workspace, Settings(query)), Settings(query)))

    @app.callback(Output("run-pairs", "children"), FOR_PAIRS.input)
    @cards.explaining
    def list_pairs(query: Any) -> html.Section:
        settings = Settings(query)
        return cards.card(traffic.pairs_panel(_open(workspace, settings), settings.matrix_view()), rows=6, click="pair")

    @app.callback(Output("run-cell", "children"), FOR_CELL.input)
    @cards.explaining
    def show_cell(query: Any) -> html.Section:
        return _cell(_open(workspace, Settings(query)), Settings(query))

    @app.callback(Output("run-tab", "children"), FOR_TAB.input)
    @cards.explaining
    def show_tab(query: Any) -> html.Div:
        settings = Settings(query)
        run, tab = _open(workspace, settings), settings.choice("tab", TABS)
        return cards.panels(PANELS[tab](run, settings.matrix_view())) if tab in PANELS else _similar(workspace, run)


def _open(workspace: Workspace, settings: Settings) -> OpenRun:
    return OpenRun.from_library(workspace, settings.text("id"))


def _picked(run: OpenRun, settings: Settings) -> tuple[range, range] | None:
    """The cell is given by its first and last sender and its first and last receiver."""
    cell = settings.indexes("cell", [run.facts.ranks] * 4)
    if cell is None or cell[0] > cell[1] or cell[2] > cell[3]:
        return None
    return range(cell[0], cell[1] + 1), range(cell[2], cell[3] + 1)


def _matrix(run: OpenRun, settings: Settings) -> Panel:
    return traffic.matrix_panel(run, settings.matrix_view(), _picked(run, settings))


def _cell(run: OpenRun, settings: Settings) -> html.Section:
    if cell := _picked(run, settings):
        return cards.card(traffic.cell_panel(run, *cell, settings.matrix_view().only), rows=6)
    hint = "Click a cell or a pair to see its calls. Drag over the matrix to zoom."
    return cards.card(Panel("Calls between two ranks", hint))


def _similar(workspace: Workspace, run: OpenRun) -> html.Div:
    rows = exploring.similar_runs(workspace, run.id).to_dict("records")
    shown = [
        cards.run_card(
            row,
            f"{percent(row['similarity'])} alike · {row['code'] or 'unlabelled'}",
            cards.compare_link(run.id, row["id"]),
        )
        for row in rows
    ]
    caption = (
        "The runs whose fingerprints are nearest: calls, small sizes and the shape of the traffic."
        if rows
        else "There is no other run to compare with."
    )
    return html.Div([html.P(caption, className="facts"), html.Div(shown, className="gallery")])
