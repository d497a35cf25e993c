"""Inspect: one run's matrix, and all else that its log says."""

from typing import Any
from urllib.parse import urlencode

from dash import ClientsideFunction, Dash, Input, Output, State, dcc, html, no_update, set_props

from ipmviz.dashboard import defaults
from ipmviz.dashboard.components import cards, controls, findings, glossary, outcome, placement
from ipmviz.dashboard.components.controls import Watcher
from ipmviz.dashboard.sections import code, matrices, overview, stacked, timeline, viewing
from ipmviz.dashboard.settings import Settings, link
from ipmviz.errors import RECOVERABLE, InputError, explain
from ipmviz.logs.tables.square import UNITS
from ipmviz.model.run import WarningKind
from ipmviz.units import capital
from ipmviz.views import wording
from ipmviz.views.run import job
from ipmviz.views.run.tabs import NEED_SITES, SECTIONS, TABS, sections_of
from ipmviz.workspace.library import editing
from ipmviz.workspace.open_run import OpenRun
from ipmviz.workspace.workspace import Workspace

TITLE, RUN_SETTING = "Inspect", "id"
# The settings that lose their meaning when another run is picked.
OF_ONE_RUN = f"{viewing.CHOICE} zoom cell measure tab first part at stretch sort page {placement.SETTING}"
FOR_LABELS = Watcher("run-labels", only="none", follows="library")
_LAYOUTS = {"matrix": overview.layout, "timeline": timeline.layout, "code": code.layout}


def layout(workspace: Workspace, settings: Settings) -> html.Div:
    settings.pin("id", [settings.text("id") or defaults.first_run(workspace.runs())])
    picker = controls.one_run(workspace, settings, "id", "Run", clears=OF_ONE_RUN)
    try:
        run = viewing.opened(workspace, settings)
        tab, matrix_calls = SECTIONS[viewing.section(run, settings)].tab, run.overview().matrix_calls
    except RECOVERABLE as error:
        return cards.page([picker], [cards.dead_end(error)])
    sidebar: list[Any] = [picker, *_unit_control(run)]
    if SECTIONS[tab].filtered:
        of_all_calls = tab in ("calls", "balance") or not matrix_calls
        others = run.rank_calls().table["call"].unique() if of_all_calls else []
        sidebar += controls.picture(settings, viewing.measures(run, tab))
        sidebar += controls.filters(settings, [run], {*matrix_calls, *others})
    sidebar.append(glossary.words("rank", *(("site", "stretch") if tab in NEED_SITES else ("call", "region"))))
    pattern = html.B(job.pattern_sentence(run), id="run-pattern")
    titles = {name: title for name, title in TABS.items() if name in sections_of(run)}
    tabs = controls.switch(Settings(f"tab={tab}"), "tab", titles, clears="first", reloads=True, look="tabs")
    content = [
        html.Div(_heading(run), id="run-heading", className="heading"),
        html.P([job.headline(run), ". ", pattern, " ", job.groups_sentence(run)], className="facts"),
        *cards.warnings(run.warnings),
        html.Div([tabs, FOCUS.layout(settings) if SECTIONS[tab].filtered else None], className="tab-row"),
        findings.summary(run) if tab != "matrix" and run.diagnosis().findings else None,
        html.Div(_LAYOUTS.get(tab, stacked.layout)(run, settings), id="run-tab"),
        FOR_LABELS.layout(settings),
    ]
    return cards.page(sidebar, content)


def wire(app: Dash, workspace: Workspace) -> None:
    for part in (FOCUS, overview, matrices, timeline, code, stacked):
        part.wire(app, workspace)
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
        run = viewing.opened(workspace, Settings(query))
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
        run = viewing.opened(workspace, Settings(query))
        if run.facts.unit and (unit := _stated_unit(run)) != unit_shown:  # it was set elsewhere
            set_props("run-reread", {"data": unit})
        return _heading(run)


def _chips(workspace: Workspace, run: OpenRun, settings: Settings) -> list[html.Button]:
    """The span and the site, each as a button that clears it. One that does not fit the run can be cleared too."""
    chips = []
    for name, clears in (("span", "at"), ("site", "stretch")):
        if settings.text(name):
            try:
                words = wording.filter_parts(viewing.focus(run, Settings(urlencode({name: settings.text(name)}))))
            except InputError:
                words = [f"no such {name}"]
            chips += [controls.action(f"{capital(text)} ✕", reloads=False, **{name: "", clears: ""}) for text in words]
    return chips


FOCUS = viewing.Part("run-focus", _chips, "span site")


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
