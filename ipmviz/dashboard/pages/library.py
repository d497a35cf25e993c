"""Library: add logs, and browse the runs as a gallery, a table or a map."""

from typing import Any

import pandas as pd
from dash import ClientsideFunction, Dash, Input, Output, State, html, set_props

from ipmviz.dashboard.components import cards, controls, dropzone, editing, glossary, outcome
from ipmviz.dashboard.components.controls import Watcher, data
from ipmviz.dashboard.components.library_map import library_map
from ipmviz.dashboard.components.offers import FACETS, NONE, with_facet
from ipmviz.dashboard.components.paged import PAGE_ROWS, PagedTable, in_order, page_of
from ipmviz.dashboard.defaults import worth_seeing
from ipmviz.dashboard.settings import Settings, link
from ipmviz.errors import RECOVERABLE
from ipmviz.units import duration, plural
from ipmviz.views.panels import Panel, Table
from ipmviz.views.tables import runs_table
from ipmviz.workspace import workload
from ipmviz.workspace.comparing.series import latest, series_in
from ipmviz.workspace.conditions import meeting
from ipmviz.workspace.library.editing import hide_samples
from ipmviz.workspace.library.samples import missing_samples
from ipmviz.workspace.open_run import OpenRun
from ipmviz.workspace.results import Request
from ipmviz.workspace.workspace import SAMPLES_HIDDEN, Workspace

TITLE = "Library"
VIEWS = ("gallery", "table", "map")
GROUPS = {"none": "nothing", **{name: label.lower() for name, label in FACETS.items()}}
PAGE_SIZE = 72
WATCHER = Watcher("library", follows="library jobs")
FOR_SAMPLES = Watcher("library-samples", only="none", follows="library")
TABLE = PagedTable("runs-table", rows=18)
_TABLE_CAPTION = (
    "Click a heading to sort. Wall time is that of the longest rank, and dates are in UTC. The efficiency is POP's "
    "parallel efficiency, which means little if the ranks shared cores, as in nearly all the samples."
)


def layout(workspace: Workspace, settings: Settings) -> html.Div:
    sidebar = [
        dropzone.layout(),
        controls.typed(settings, "search", "Search", hint="name, label or command", clears="page"),
        *(
            controls.several_of(workspace, settings, name, label, f"facet {name}", clears="page")
            for name, label in FACETS.items()
        ),
        controls.conditions(settings),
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
    TABLE.wire(app, WATCHER, lambda settings: _table(_chosen(workspace, settings)))
    app.clientside_callback(
        ClientsideFunction("ipmviz", "rowsTicked"), Input(TABLE.name, "selectedRows"), prevent_initial_call=True
    )

    @app.callback(Output("runs-list", "children"), WATCHER.input, State(editing.TICKED, "data"), TABLE.on_screen)
    def show(query: Any, ticked: Any, table_on_screen: Any) -> Any:
        try:
            content, ids = listed(
                workspace, Settings(query), set(editing.ticked_ids(workspace, ticked)), table_on_screen
            )
        except RECOVERABLE as error:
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
        hidden, missing = workspace.library.setting(SAMPLES_HIDDEN), missing_samples(workspace)
        toggle = ("Show the samples", "show") if hidden else ("Hide the samples", "hide")
        return *toggle, f"Restore {plural(missing, 'deleted sample')}", hidden or not missing

    @app.callback(Input("write-samples", "n_clicks"), State("write-samples", "value"), prevent_initial_call=True)
    def toggle_samples(_: int, wanted: Any) -> None:
        outcome.attempt(lambda: hide_samples(workspace, wanted == "hide"))


def filtered(runs: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    for name in FACETS:
        runs = with_facet(runs, name, settings.many(name))
    for word in settings.text("search").split()[:10]:
        hits = [
            runs[name].str.contains(word, case=False, regex=False)
            for name in ("name", "code", "dwarf", "input", "command", "executable", "job")
        ]
        runs = runs[pd.concat(hits, axis=1).any(axis=1) | (runs["id"] == word)]
    return meeting(runs, settings.text("where"))


def _chosen(workspace: Workspace, settings: Settings) -> pd.DataFrame:
    everything, group = workspace.runs(), settings.choice("group", GROUPS)
    runs = filtered(everything, settings)
    if settings.many("code") or settings.text("search"):
        # A run that Workload counts under a code is found by that code, though it has no label.
        others = everything[(everything["code"] == "") & ~everything.index.isin(runs.index)]
        others = others.assign(code=others["id"].map(workload.verdict_codes(workspace)).astype("str"))
        others = filtered(others.dropna(subset="code"), settings)
        runs = pd.concat([runs, others.assign(code=others["code"] + " (verdict)")])
    return worth_seeing(runs) if group == "none" else runs.sort_values(group, kind="stable")


def listed(workspace: Workspace, settings: Settings, ticked: set[str], table_on_screen: Any) -> tuple[Any, list[str]]:
    """What to show, and the runs that can be ticked in it."""
    runs, view, group = _chosen(workspace, settings), settings.choice("view", VIEWS), settings.choice("group", GROUPS)
    if runs.empty:
        text = "No run passes these filters." if len(workspace.runs()) else "The library is empty; drop some logs here."
        return html.P(text, className="empty"), []
    if view == "map":
        return library_map(workspace, settings, runs, "code" if group == "none" else group), []
    if view == "table":
        table, selection = _table(runs), {"rowSelection": {"mode": "multiRow"}}
        options = {"selectedRows": {"ids": sorted(ticked)}, "dashGridOptions": selection}
        content = TABLE.show_page(Panel("Runs", table, _TABLE_CAPTION), settings, table_on_screen, **options)
        return content, page_of(in_order(table, settings), settings, PAGE_ROWS)[0]["id"].tolist()
    shown, where, turns = page_of(runs, settings, PAGE_SIZE)
    count = html.Span(where, className="facts")
    top = html.Div(
        [count, *turns, _scaling_link(runs, "button"), html.Button("Tick this page", **data(tickall=""))],
        className="row",
    )
    return [top, *_gallery(workspace, shown, runs, group, ticked), html.Div(turns, className="row")], shown[
        "id"
    ].tolist()


def _scaling_link(runs: pd.DataFrame, look: str = "") -> html.A | None:
    """To the first series among these runs, if they hold one."""
    if (series := series_in(runs)).empty:
        return None
    code, input = series.iloc[0]
    members = latest(runs[(runs["code"] == code) & (runs["input"] == input)])
    href = link("scaling", code=code, input=input or NONE, id=members["id"].tolist())
    return html.A("Scaling", href=href, className=look, title=f"{code} {input}".strip() + " against the rank count")


def _gallery(workspace: Workspace, shown: pd.DataFrame, runs: pd.DataFrame, group: str, ticked: set[str]) -> list[Any]:
    """`shown` is one page of the `runs`."""
    sections: list[Any] = []
    for value, rows in [(None, shown)] if group == "none" else shown.groupby(group, sort=False):
        if value is not None:
            title = f"{value} ranks" if group == "ranks" else value or f"no {GROUPS[group]}"
            scaling = _scaling_link(runs[runs["code"] == value]) if group == "code" else None
            sections.append(html.H2([title, scaling], className="group"))
        sections.append(
            html.Div(
                [_card(workspace, run, run["id"] in ticked) for run in rows.to_dict("records")], className="gallery"
            )
        )
    return sections


def _card(workspace: Workspace, run: dict[str, Any], ticked: bool) -> html.Div:
    aria: dict[str, Any] = {"aria-checked": str(ticked).lower(), "aria-label": f"Tick {run['title']}"}
    tick = html.Button(className="tick", role="checkbox", **aria, **data(tick=run["id"]))
    parts = [plural(run["ranks"], "rank"), run["code"], run["input"]]
    return cards.run_card(run, " · ".join(part for part in parts if part), tick, _outcome(workspace, run))


def _outcome(workspace: Workspace, run: dict[str, Any]) -> str:
    """The time, the efficiency and the ending. A diagnosis that is not stored is not made for a card."""
    opened = OpenRun.if_current(workspace, run["id"], workspace.library)
    digest = opened and Request(OpenRun.digest, (opened,)).stored()
    efficiency = f"{run['efficiency']:.0%} efficient" if run["efficiency"] >= 0 else ""
    parts = [
        duration(run["wall"]) if run["wall"] > 0 else "",
        "shared cores" if digest and digest.shared_cores else efficiency,
        opened.facts.ending if opened else "",
    ]
    return " · ".join(filter(None, parts)) or "no times"


def _table(runs: pd.DataFrame) -> Table:
    return runs_table(runs, ["code", "input"], ["warnings", "job", "state", "dwarf", "entries", "format"])
