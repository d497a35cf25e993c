"""Library: add logs, and browse the runs as a gallery, a table or a map."""

from typing import Any

import pandas as pd
from dash import ClientsideFunction, Dash, Input, Output, State, html, set_props

from ipmviz.dashboard import cards, controls, dropzone, editing, glossary, jobs, outcome
from ipmviz.dashboard.controls import Watcher, data
from ipmviz.dashboard.defaults import worth_seeing
from ipmviz.dashboard.offers import FACETS, with_facet
from ipmviz.dashboard.settings import Settings, link
from ipmviz.errors import MENDABLE, explain
from ipmviz.figures.library import map_figure
from ipmviz.units import listing, plural
from ipmviz.views.panels import PLAIN, Panel, Table
from ipmviz.workspace import adding, exploring
from ipmviz.workspace.naming import told_apart
from ipmviz.workspace.workspace import SAMPLES_HIDDEN, Workspace

TITLE = "Library"
VIEWS = ("gallery", "table", "map")
GROUPS = {"none": "nothing", **{name: label.lower() for name, label in FACETS.items()}}
PAGE_SIZE = 72
WATCHER = Watcher("library", follows="library jobs")
FOR_SAMPLES = Watcher("library-samples", only="none", follows="library")
TABLE = cards.LiveTable("runs-table", rows=18)


def layout(workspace: Workspace, settings: Settings) -> html.Div:
    sidebar = [
        dropzone.layout(),
        controls.typed(settings, "search", "Search", hint="name, label or command", clears="page"),
        *(
            controls.several_of(workspace, settings, name, label, f"facet {name}", clears="page")
            for name, label in FACETS.items()
        ),
        controls.menu(settings, "group", "Group by", GROUPS, clears="page"),
        html.Button(id="write-samples", title="Hidden samples are left out of training too"),
        html.Button(id="library-restore", hidden=True, **data(restore="")),
        glossary.words("run", "rank", "code", "input", "dwarf"),
    ]
    heading = html.Div([html.H1(TITLE), controls.switch(settings, "view", VIEWS, clears="page")], className="heading")
    watchers = [WATCHER.layout(settings), FOR_SAMPLES.layout(settings)]
    return cards.page(sidebar, [heading, html.Div(id="runs-list"), editing.layout(), *watchers])


def wire(app: Dash, workspace: Workspace) -> None:
    editing.wire(app, workspace)
    app.clientside_callback(
        ClientsideFunction("ipmviz", "rowsTicked"), Input(TABLE.name, "selectedRows"), prevent_initial_call=True
    )

    @app.callback(Output("runs-list", "children"), WATCHER.input, State(editing.TICKED, "data"), TABLE.on_screen)
    def show(query: Any, ticked: Any, table_on_screen: Any) -> Any:
        try:
            content, ids = listed(
                workspace, Settings(query), set(editing.ticked_ids(workspace, ticked)), table_on_screen
            )
        except MENDABLE as error:
            content, ids = cards.problem(error), []
        set_props(editing.LISTED, {"data": ids})
        return content

    @app.callback(
        Output("write-samples", "children"),
        Output("write-samples", "value"),
        Output("library-restore", "children"),
        Output("library-restore", "hidden"),
        FOR_SAMPLES.input,
    )
    def offer_samples(_: Any) -> tuple[str, str, str, bool]:
        hidden, missing = workspace.library.setting(SAMPLES_HIDDEN), adding.missing_samples(workspace)
        toggle = ("Show the samples", "show") if hidden else ("Hide the samples", "hide")
        return *toggle, f"Restore {plural(missing, 'deleted sample')}", hidden or not missing

    @app.callback(Input("write-samples", "n_clicks"), State("write-samples", "value"), prevent_initial_call=True)
    def toggle_samples(_: int, wanted: Any) -> None:
        try:
            workspace.library.set(SAMPLES_HIDDEN, wanted == "hide")
        except MENDABLE as error:
            outcome.tell(explain(error), failed=True)


def filtered(runs: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    for name in FACETS:
        runs = with_facet(runs, name, settings.many(name))
    for word in settings.text("search").split()[:10]:
        hits = [
            runs[name].str.contains(word, case=False, regex=False)
            for name in ("name", "code", "dwarf", "input", "command")
        ]
        runs = runs[pd.concat(hits, axis=1).any(axis=1) | (runs["id"] == word)]
    return runs


def listed(workspace: Workspace, settings: Settings, ticked: set[str], table_on_screen: Any) -> tuple[Any, list[str]]:
    """What to show, and the runs that can be ticked in it."""
    everything = workspace.runs()
    shared = everything["name"].duplicated(keep=False)
    if shared.any():
        everything = everything.assign(name=told_apart(everything["name"].tolist(), everything["id"].tolist()))
    runs, view, group = filtered(everything, settings), settings.choice("view", VIEWS), settings.choice("group", GROUPS)
    if runs.empty:
        text = "No run passes these filters." if len(everything) else "The library is empty; drop some logs here."
        return html.P(text, className="empty"), []
    if view == "map":
        return _map(workspace, settings, runs, "code" if group == "none" else group), []
    runs = worth_seeing(runs) if group == "none" else runs.sort_values(group, kind="stable")
    if view == "table":
        return _table(runs, ticked, table_on_screen), runs["id"].tolist()
    pages = -(-len(runs) // PAGE_SIZE)
    page = min(settings.whole("page", "page number", 1, 1, 10**6), pages)
    shown = runs.iloc[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
    turns = [
        controls.action(label, page=to)
        for label, to in (("Previous", page - 1), ("Next", page + 1))
        if 1 <= to <= pages
    ]
    count = html.Span(plural(len(runs), "run") + (f", page {page} of {pages}" if pages > 1 else ""), className="facts")
    series = {name: settings.many(name) for name in ("code", "input")}
    scaling = html.A("Scaling", href=link("scaling", **series), className="button", title="Against the rank count")
    top = html.Div([count, *turns, scaling, html.Button("Tick this page", **data(tickall=""))], className="row")
    return [top, *_gallery(shown, group, ticked), html.Div(turns, className="row")], shown["id"].tolist()


def _gallery(runs: pd.DataFrame, group: str, ticked: set[str]) -> list[Any]:
    sections: list[Any] = []
    for value, rows in [(None, runs)] if group == "none" else runs.groupby(group, sort=False):
        if value is not None:
            title = f"{value} ranks" if group == "ranks" else value or f"no {GROUPS[group]}"
            is_series = group == "code" and value and rows.groupby("input")["ranks"].nunique().max() > 1
            scaling = html.A("Scaling", href=link("scaling", code=value)) if is_series else None
            sections.append(html.H2([title, scaling], className="group"))
        sections.append(
            html.Div([_card(run, run["id"] in ticked) for run in rows.to_dict("records")], className="gallery")
        )
    return sections


def _card(run: dict[str, Any], ticked: bool) -> html.Div:
    aria: dict[str, Any] = {"aria-checked": str(ticked).lower(), "aria-label": f"Tick {run['name']}"}
    tick = html.Button(className="tick", role="checkbox", **aria, **data(tick=run["id"]))
    parts = [plural(run["ranks"], "rank"), run["code"], run["input"]]
    return cards.run_card(run, " · ".join(part for part in parts if part), tick)


def _table(runs: pd.DataFrame, ticked: set[str], on_screen: Any) -> Any:
    table = Table(
        runs[["id", "name", "code", "dwarf", "input", "ranks", "entries", "format", "warnings"]], {"ranks": PLAIN}
    )
    caption = f"{plural(len(runs), 'run')}. Click a heading to sort. An entry is one line of a log."
    selection = {"rowSelection": {"mode": "multiRow"}}
    return TABLE.show(
        Panel("Runs", table, caption), on_screen, selectedRows={"ids": sorted(ticked)}, dashGridOptions=selection
    )


def _map(workspace: Workspace, settings: Settings, runs: pd.DataFrame, colour_by: str) -> Any:
    places = jobs.answer(workspace, exploring.library_map(workspace), "Map of the library", f"./?{settings.query}")
    if places is None:
        return cards.working("The map is being laid out.")
    points, unplaced = places.merge(runs, on="id"), runs["name"][~runs["id"].isin(places["id"])]
    left_out = None
    if len(unplaced):
        left_out = cards.notice(
            f"The map leaves out {plural(len(unplaced), 'run')} without a fingerprint, which needs the names and sizes "
            f"of calls: {listing(unplaced)}."
        )
    caption = (
        "Runs that communicate alike lie close, and long distances mean little. The places are a t-SNE of the runs' "
        "fingerprints: their calls, small sizes and shape of traffic. Click a run to open it. Group by sets the "
        "colours."
    )
    filters = tuple(f"{name}: {', '.join(settings.many(name))}" for name in (*FACETS, "search") if settings.many(name))
    body = map_figure(points, colour_by) if len(points) else "None of these runs is on the map."
    panel = Panel(
        f"Runs by {GROUPS[colour_by]}", body, caption, subject=(plural(len(points), "run"),), settings=filters
    )
    return [left_out, cards.card(panel, click="run", fill=True)]
