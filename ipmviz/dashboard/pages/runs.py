"""Runs: add logs, and browse the library as a gallery, a table or a map."""

from typing import Any

import pandas as pd
from dash import ClientsideFunction, Dash, Input, Output, State, html, set_props

from ipmviz.dashboard import cards, controls, dropzone, editing
from ipmviz.dashboard.controls import Watcher, data
from ipmviz.dashboard.defaults import worth_seeing
from ipmviz.dashboard.jobs import Job
from ipmviz.dashboard.settings import Settings
from ipmviz.figures.library import map_figure
from ipmviz.parallel import Pool
from ipmviz.units import plural
from ipmviz.views.panels import PLAIN, Panel, Table
from ipmviz.workspace import exploring
from ipmviz.workspace.home import SAMPLES_HIDDEN, Workspace

VIEWS = ("gallery", "table", "map")
FACETS = {"code": "Code", "dwarf": "Dwarf", "input": "Input", "ranks": "Ranks", "warnings": "Warning"}
GROUPS = {"none": "nothing", **{name: label.lower() for name, label in FACETS.items()}}
NONE = "(none)"
PAGE_SIZE = 72


def _draw_map(workspace: Workspace, request: Any, pool: Pool) -> None:
    pool.progress("Laying out the map", 0, 1)
    exploring.library_map(workspace)


WATCHER = Watcher("runs")
UPLOAD = dropzone.Dropzone("runs-upload", labelled=True)
MAP = Job("runs-map", _draw_map)


def layout(workspace: Workspace, settings: Settings) -> html.Div:
    hidden = workspace.library.setting(SAMPLES_HIDDEN)
    sidebar = [
        UPLOAD.layout(),
        controls.typed(settings, "search", "Search", hint="name, label or command", clears="page"),
        html.Div(_facets(workspace.runs(), settings), id="runs-facets", className="contents"),
        controls.menu(settings, "group", "Group by", GROUPS, clears="page"),
        html.Button(
            "Show the samples" if hidden else "Hide the samples",
            id="runs-samples",
            title="Hidden samples are left out of training too",
        ),
    ]
    heading = html.Div([html.H1("Runs"), controls.switch(settings, "view", VIEWS, clears="page")], className="heading")
    messages = [html.Div(id="runs-added"), UPLOAD.job.layout(), MAP.layout()]
    return cards.page(
        sidebar, [heading, *messages, html.Div(id="runs-list"), editing.layout(workspace), WATCHER.layout(settings)]
    )


def wire(app: Dash, workspace: Workspace) -> None:
    UPLOAD.job.wire(app)
    MAP.wire(app)
    editing.wire(app, workspace)
    changed = Input(editing.EDITED, "data"), UPLOAD.job.ended
    app.clientside_callback(
        ClientsideFunction("ipmviz", "rowsTicked"), Input("runs-table", "selectedRows"), prevent_initial_call=True
    )

    @app.callback(Output("runs-list", "children"), WATCHER.input, MAP.ended, *changed, State(editing.TICKED, "data"))
    @cards.explaining
    def show(query: Any, ended: Any, edited: Any, added: Any, ticked: Any) -> Any:
        return listed(workspace, Settings(query), set(editing.ticked_ids(workspace, ticked)), ended)

    @app.callback(Output("runs-facets", "children"), *changed, State(WATCHER.id, "data"), prevent_initial_call=True)
    def refresh_facets(edited: Any, added: Any, query: Any) -> list[html.Div]:
        return _facets(workspace.runs(), Settings(query))

    @app.callback(Output("runs-added", "children"), UPLOAD.job.ended, prevent_initial_call=True)
    @cards.explaining
    def report(ended: Any) -> html.Details:
        return dropzone.results(UPLOAD.report(workspace, ended))

    @app.callback(
        Output("runs-samples", "children"),
        Input("runs-samples", "n_clicks"),
        State("runs-samples", "children"),
        prevent_initial_call=True,
    )
    def toggle_samples(clicks: int, label: Any) -> str:
        hide = str(label).startswith("Hide")
        workspace.library.set(SAMPLES_HIDDEN, hide)
        set_props(editing.EDITED, {"data": clicks})
        return "Show the samples" if hide else "Hide the samples"


def _facets(runs: pd.DataFrame, settings: Settings) -> list[html.Div]:
    fields = []
    for name, label in FACETS.items():
        values = [str(value) for value in sorted(runs[name].unique())]
        if name == "warnings":
            values = sorted({kind for kinds in values for kind in kinds.split() or [""]})
        fields.append(controls.several(settings, name, label, [value or NONE for value in values], clears="page"))
    return fields


def filtered(runs: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    for name in FACETS:
        if chosen := {"" if value == NONE else value for value in settings.many(name)}:
            values = runs[name].unique()
            parts = (str(value).split() or [""] if name == "warnings" else [str(value)] for value in values)
            runs = runs[runs[name].isin([value for value, own in zip(values, parts, strict=True) if chosen & set(own)])]
    for word in settings.text("search").split()[:10]:
        hits = [
            runs[name].str.contains(word, case=False, regex=False)
            for name in ("name", "code", "dwarf", "input", "command")
        ]
        runs = runs[pd.concat(hits, axis=1).any(axis=1) | (runs["id"] == word)]
    return runs


def listed(workspace: Workspace, settings: Settings, ticked: set[str], ended: Any) -> Any:
    everything = workspace.runs()
    runs, view, group = (
        filtered(everything, settings),
        settings.choice("view", VIEWS),
        settings.choice("group", GROUPS),
    )
    if runs.empty:
        return html.P(
            "No run passes these filters." if len(everything) else "The library is empty; drop some logs here.",
            className="empty",
        )
    if view == "map":
        points = MAP.result(workspace, exploring.library_map_key(workspace), "", ended)
        return None if points is None else _map(points.merge(runs, on="id"), "dwarf" if group == "dwarf" else "code")
    runs = worth_seeing(runs) if group == "none" else runs.sort_values(group, kind="stable")
    return _table(runs, ticked) if view == "table" else _gallery(runs, settings, group, ticked)


def _gallery(runs: pd.DataFrame, settings: Settings, group: str, ticked: set[str]) -> list[Any]:
    pages = -(-len(runs) // PAGE_SIZE)
    page = min(settings.whole("page", 1, 1, 10**6), pages)
    shown = runs.iloc[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
    sections: list[Any] = []
    for value, rows in [(None, shown)] if group == "none" else shown.groupby(group, sort=False):
        if value is not None:
            sections.append(
                html.H2(f"{value} ranks" if group == "ranks" else value or f"no {GROUPS[group]}", className="group")
            )
        sections.append(
            html.Div([_card(run, run["id"] in ticked) for run in rows.to_dict("records")], className="gallery")
        )
    turns = [
        controls.action(label, page=to)
        for label, to in (("Previous", page - 1), ("Next", page + 1))
        if 1 <= to <= pages
    ]
    count = html.Span(plural(len(runs), "run") + f", page {page} of {pages}" * (pages > 1), className="facts")
    top = html.Div([count, *turns, html.Button("Tick this page", **data(tickall=""))], className="row")
    return [top, *sections, html.Div(turns, className="row")]


def _card(run: dict[str, Any], ticked: bool) -> html.Div:
    aria: dict[str, Any] = {"aria-checked": str(ticked).lower(), "aria-label": f"Tick {run['name']}"}
    tick = html.Button(className="tick", role="checkbox", **aria, **data(tick=run["id"]))
    return cards.run_card(
        run, " · ".join(filter(None, [plural(run["ranks"], "rank"), run["code"], run["input"]])), tick
    )


def _table(runs: pd.DataFrame, ticked: set[str]) -> html.Section:
    table = Table(
        runs[["id", "name", "code", "dwarf", "input", "ranks", "entries", "format", "warnings"]], {"ranks": PLAIN}
    )
    selection = {"rowSelection": {"mode": "multiRow"}}
    options = {
        "id": "runs-table",
        "getRowId": "params.data.id",
        "selectedRows": {"ids": sorted(ticked)},
        "dashGridOptions": selection,
    }
    return cards.card(Panel(plural(len(runs), "run"), table, "Click a heading to sort."), rows=18, grid_options=options)


def _map(points: pd.DataFrame, colour_by: str) -> html.Section:
    caption = (
        "Runs that communicate alike lie close; long distances mean little (t-SNE of their fingerprints). Click a "
        "run to open it. Group by dwarf to colour by dwarf."
    )
    return cards.card(Panel(f"Runs by {colour_by}", map_figure(points, colour_by), caption), click="run", fill=True)
