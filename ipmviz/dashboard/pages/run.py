"""Inspect: one run's matrix, and all else that its log says."""

from typing import Any

import numpy as np
from dash import ClientsideFunction, Dash, Input, Output, State, dcc, html, no_update, set_props

from ipmviz.analysis.reasons import Reason, terse
from ipmviz.dashboard import defaults
from ipmviz.dashboard.components import cards, controls, findings, glossary, outcome, placement
from ipmviz.dashboard.components.controls import Watcher
from ipmviz.dashboard.settings import Settings, link
from ipmviz.errors import RECOVERABLE, explain
from ipmviz.logs.tables.square import UNITS
from ipmviz.model.run import Capability, WarningKind
from ipmviz.units import percent
from ipmviz.views import wording
from ipmviz.views.panels import Panel
from ipmviz.views.run import collectives, job, times, traffic
from ipmviz.views.run.tabs import TABS
from ipmviz.workspace import exploring
from ipmviz.workspace.library import editing
from ipmviz.workspace.open_run import OpenRun
from ipmviz.workspace.workspace import Workspace

TITLE, RUN_SETTING = "Inspect", "id"
# The settings that lose their meaning when another run is picked.
OF_ONE_RUN = f"{controls.FILTERS} zoom cell measure tab first {placement.SETTING}"
# With entries for a smaller share of the ranks than this, the matrix is nearly all grey.
FEW_RANKS = 0.25
MATRIX = cards.LiveFigure("run-matrix", "Matrix", click="pair")
FOR_LABELS = Watcher("run-labels", only="none", follows="library")
FOR_MATRIX = Watcher("run-matrix")
FOR_PAIRS = Watcher("run-pairs", ignored="cell zoom scale colours")
FOR_CELL = Watcher("run-cell", ignored="zoom scale colours measure")
FOR_TAB = Watcher("run-tab", ignored=placement.SETTING)


def layout(workspace: Workspace, settings: Settings) -> html.Div:
    settings.pin("id", [settings.text("id") or defaults.first_run(workspace.runs())])
    picker = controls.one_run(workspace, settings, "id", "Run", clears=OF_ONE_RUN)
    try:
        run = _open(workspace, settings)
        settings.pin("tab", _opening_tab(run))
    except RECOVERABLE as error:
        return cards.page([picker], [cards.dead_end(error)])
    tab = settings.choice("tab", TABS)
    sidebar: list[Any] = [picker, *_unit_control(run)]
    if tab in ("matrix", "hosts", "collectives"):
        sidebar += controls.picture(settings, _measures(run, tab))
    if TABS[tab].filtered:
        names = run.overview().matrix_calls if tab in ("matrix", "hosts") else run.rank_calls().table["call"].unique()
        sidebar += controls.filters(settings, [run], names)
    sidebar.append(glossary.words("rank", "call", "region"))
    facts: list[Any] = [
        job.headline(run),
        ". ",
        html.B(job.pattern_sentence(run), id="run-pattern"),
        " ",
        job.groups_sentence(run),
    ]
    heading = [
        html.Div(_heading(run), id="run-heading", className="heading"),
        html.P(facts, className="facts"),
        *cards.warnings(run.warnings),
        findings.summary(run),
        controls.switch(settings, "tab", {name: one.title for name, one in TABS.items()}, reloads=True, look="tabs"),
        FOR_LABELS.layout(settings),
    ]
    if tab == "matrix" and terse(run.warnings):
        return cards.page([picker], [*heading, cards.card(Panel("Matrix", "A terse log has no matrix."))])
    if tab != "matrix":
        below = placement.layout(run, settings) if tab == "hosts" else None
        return cards.page(sidebar, [*heading, html.Div(id="run-tab"), below, FOR_TAB.layout(settings)])
    beside = html.Div([html.Div(id="run-pairs"), html.Div(id="run-cell")], className="stack")
    matrix = html.Div([MATRIX.layout(_zoom_tools(run)), beside], className="split square")
    return cards.page(
        sidebar, [*heading, matrix, *(watcher.layout(settings) for watcher in (FOR_MATRIX, FOR_PAIRS, FOR_CELL))]
    )


def wire(app: Dash, workspace: Workspace) -> None:
    placement.wire(app, workspace)
    app.clientside_callback(
        ClientsideFunction("ipmviz", "show"), Input("run-reread", "data"), prevent_initial_call=True
    )

    @app.callback(
        Output("run-reread", "data"),
        Output("write-unit", "value"),
        Input("write-unit", "value"),
        State(FOR_LABELS.id, "data"),
        prevent_initial_call=True,
    )
    def set_unit(unit: Any, query: Any) -> tuple[Any, Any]:
        run = _open(workspace, Settings(query))
        try:
            editing.set_unit(workspace, run.id, str(unit))
        except RECOVERABLE as error:
            outcome.tell(explain(error), failed=True)
            return no_update, _stated_unit(run)
        return unit, no_update

    @app.callback(
        Output("run-heading", "children"),
        FOR_LABELS.input,
        State("write-unit", "value", allow_optional=True),
        prevent_initial_call=True,
    )
    @cards.explaining
    def follow_library(query: Any, unit_shown: Any) -> list[Any]:
        run = _open(workspace, Settings(query))
        if run.facts.unit and (unit := _stated_unit(run)) != unit_shown:  # it was set elsewhere
            set_props("run-reread", {"data": unit})
        return _heading(run)

    @app.callback(*MATRIX.outputs, FOR_MATRIX.input)
    def draw(query: Any) -> tuple[Any, ...]:
        return MATRIX.update(lambda: _matrix(_open(workspace, Settings(query)), Settings(query)))

    @app.callback(Output("run-pairs", "children"), FOR_PAIRS.input)
    @cards.explaining
    def list_pairs(query: Any) -> html.Section:
        run = _open(workspace, settings := Settings(query))
        return cards.card(traffic.pairs_panel(run, _view(run, settings)), rows=6, click="pair")

    @app.callback(Output("run-cell", "children"), FOR_CELL.input)
    @cards.explaining
    def show_cell(query: Any) -> html.Section:
        return _cell(_open(workspace, Settings(query)), Settings(query))

    @app.callback(Output("run-tab", "children"), FOR_TAB.input)
    @cards.explaining
    def show_tab(query: Any) -> Any:
        settings = Settings(query)
        run, tab = _open(workspace, settings), settings.choice("tab", TABS)
        view = _view(run, settings) if TABS[tab].filtered else traffic.MatrixView()
        if tab == "findings":
            return findings.tab(run)
        if tab == "ranks":
            return cards.card(times.ranks_panel(run), rows=16)
        if tab == "similar":
            return _similar(workspace, run)
        first = settings.text("first")  # a finding's link puts its evidence on top
        return cards.panels(sorted(TABS[tab].plain(run, view), key=lambda panel: first not in panel.title))


def _open(workspace: Workspace, settings: Settings) -> OpenRun:
    return OpenRun.from_library(workspace, settings.text("id"))


def _opening_tab(run: OpenRun) -> list[str]:
    """One that has something to show."""
    glance = run.overview()
    if glance.collectives_only:
        return ["collectives"]
    sparse = (
        glance.ranks_with_entries < FEW_RANKS * run.facts.ranks or run.matrix(measure=glance.measures[0]).pairs.empty
    )
    return ["calls"] if sparse and Capability.CALLS in run.facts.records else []


def _measures(run: OpenRun, tab: str) -> list[str]:
    return [one for one in run.overview().measures if tab != "collectives" or one in collectives.MEASURES]


def _view(run: OpenRun, settings: Settings) -> traffic.MatrixView:
    return settings.matrix_view(_measures(run, settings.choice("tab", TABS)))


def _stated_unit(run: OpenRun) -> str | None:
    return None if any(warning.kind is WarningKind.UNIT_ASSUMED for warning in run.warnings) else run.facts.unit


def _unit_control(run: OpenRun) -> list[Any]:
    if not run.facts.unit:
        return []
    switch = dcc.RadioItems(list(UNITS), _stated_unit(run), id="write-unit", className="switch", inline=True)
    return [controls.field("What the file's numbers count", switch, "unit"), dcc.Store("run-reread")]


def _heading(run: OpenRun) -> list[Any]:
    labels = {"code": run.labels.code, "dwarf": run.labels.dwarf, "input": run.labels.input}
    chips = [
        html.Span(label, className="chip", title=f"{name}: {glossary.TERMS[name]}")
        for name, label in labels.items()
        if label
    ]
    elsewhere = {
        "Compare": link("compare", a=run.id),
        "SOM": link("som", id=run.id),
        "Identify": link("identify", id=run.id),
    }
    links = [html.A(title, href=href, className="button") for title, href in elsewhere.items()]
    return [html.H1(run.name), *chips, html.Div(links, className="row")]


def _zoom_tools(run: OpenRun) -> list[html.Button]:
    tools = [controls.action("Reset zoom", zoom="")]
    known, ranks = np.flatnonzero(run.matrix().known), run.facts.ranks
    if len(known) and known[-1] - known[0] + 1 < ranks / 2:
        span = f"{known[0] / ranks:.9f},{(known[-1] + 1) / ranks:.9f}"
        tools.insert(0, controls.action("Zoom to the ranks with data", zoom=f"{span},{span}"))
    return tools


def _picked(run: OpenRun, settings: Settings) -> tuple[range, range] | None:
    """The cell is given by its first and last sender and its first and last receiver."""
    cell = settings.indexes("cell", [run.facts.ranks] * 4)
    if cell is None or cell[0] > cell[1] or cell[2] > cell[3]:
        return None
    return range(cell[0], cell[1] + 1), range(cell[2], cell[3] + 1)


def _matrix(run: OpenRun, settings: Settings) -> Panel:
    return traffic.matrix_panel(run, _view(run, settings), _picked(run, settings))


def _cell(run: OpenRun, settings: Settings) -> html.Section:
    if cell := _picked(run, settings):
        return cards.card(traffic.cell_panel(run, *cell, _view(run, settings).filter), rows=6)
    hint = "Click a cell or a pair to see its calls. Drag over the matrix to zoom."
    return cards.card(Panel("Calls between two ranks", hint))


def _similar(workspace: Workspace, run: OpenRun) -> Any:
    similar = exploring.similar_runs(workspace, run)
    if isinstance(similar, Reason):
        return html.P(wording.sentence(similar), className="empty")
    shown = [
        cards.run_card(
            row,
            f"{percent(row['similarity'])} alike · {row['code'] or 'unlabelled'}",
            cards.compare_link(run.id, row["id"]),
        )
        for row in similar.to_dict("records")
    ]
    caption = (
        "The runs with the nearest fingerprints. A fingerprint holds a run's calls, small sizes and shape of traffic."
        if shown
        else "There is no other run to compare with."
    )
    return html.Div([html.P(caption, className="facts"), html.Div(shown, className="gallery")])
