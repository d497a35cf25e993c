"""The frame around the pages, and the callbacks that keep URL and page in step."""

import importlib
import threading
from typing import Any

from dash import ALL, ClientsideFunction, Dash, Input, Output, State, ctx, dcc, html, no_update

from ipmviz.dashboard.components import cards, controls, dropzone, history, offers, outcome
from ipmviz.dashboard.settings import Settings, link
from ipmviz.errors import RECOVERABLE, InputError
from ipmviz.logs import limits
from ipmviz.storage.labels import CLASSES
from ipmviz.workspace.library.samples import load_samples
from ipmviz.workspace.workspace import Workspace

# By address. Each module has `TITLE`, `layout(workspace, settings)` and `wire(app, workspace)`. One that shows a
# single run names that setting in `RUN_SETTING`, and the run then comes along from other pages.
_MODULES = {
    "": "library",
    "workload": "workload",
    "run": "run",
    "compare": "compare",
    "scaling": "scaling",
    "som": "som",
    "classifiers": "classifiers",
    "identify": "identify",
}
# The top bar's groups: all the runs, a few runs, and which code ran.
_GROUP_STARTS = ("run", "classifiers")
PAGES = {address: importlib.import_module(f"ipmviz.dashboard.pages.{name}") for address, name in _MODULES.items()}
FOR_OFFERS = controls.Watcher("offers", only="code", follows="library")
_LOADING = threading.Lock()


def install(app: Dash, workspace: Workspace) -> None:
    brand = html.A([html.Img(src=app.get_asset_url("icon.svg"), alt=""), "ipmviz"], href="./", className="brand")
    skip = html.Button("Skip to the content", className="skip", **controls.data(skip=""))
    app.layout = html.Div(
        [
            html.Header([skip, brand, html.Nav(id="navigation"), history.button()], className="top"),
            history.layout(),
            html.Div(id="connection", role="alert"),
            dropzone.results_layout(),
            html.Div(html.P("Loading", className="empty"), id="page"),
            html.Div([html.Div(id="jobs", **controls.data(limit=limits.UPLOAD_BYTES)), outcome.layout()], id="tray"),
            *(html.Datalist(id=f"known-{column}") for column in CLASSES),
            FOR_OFFERS.layout(Settings("")),
            dcc.Store("root", data=app.get_relative_path("/")),
            *map(dcc.Store, ("address", "pinned")),
        ]
    )

    @app.callback(
        Output("page", "children"),
        Output("navigation", "children"),
        Output("pinned", "data"),
        Input("address", "data"),
        prevent_initial_call=True,
    )
    def route(address: Any) -> tuple[Any, list[html.A], dict[str, str]]:
        name, settings = str(address.get("page")), Settings(address.get("query"))
        links = _navigation(name, settings.text("id") or settings.text("a"))
        try:
            if name not in PAGES:
                raise InputError("There is no such page; choose one above.")
            with _LOADING:  # `ipmviz serve` has done this already; another WSGI server has not
                load_samples(workspace)
            content = PAGES[name].layout(workspace, settings)
        except RECOVERABLE as error:
            content = html.Main(cards.dead_end(error), className="alone")
        pinned = {"page": name, "query": settings.query, "title": PAGES[name].TITLE if name in PAGES else ""}
        # A new key, so that nothing of the last page's state survives into this one.
        return html.Div(content, key=str(address.get("at"))), links, pinned

    @app.callback(
        Output(controls.ANY, "options"),
        FOR_OFFERS.input,
        Input(controls.ANY, "search_value"),
        State(controls.ANY, "id"),
        State(controls.ANY, "value"),
        prevent_initial_call=True,
    )
    def offer(query: Any, typed: list[Any], ids: list[Any], values: list[Any]) -> list[Any]:
        """A call replaces one that is under way, so a menu that is being searched is answered whatever the cause."""

        def options(own_id: Any, value: Any, words: Any) -> Any:
            causes = list(ctx.triggered_prop_ids.values())
            if own_id["offers"] not in offers.OFFERS or not (words or FOR_OFFERS.id in causes or own_id in causes):
                return no_update
            chosen = value if isinstance(value, list) else [value] if value else []
            return offers.offered(workspace, own_id["offers"], Settings(query), [*map(str, chosen)], str(words or ""))

        return [options(*control) for control in zip(ids, values, typed, strict=True)]

    @app.callback([Output(f"known-{column}", "children") for column in CLASSES], FOR_OFFERS.input)
    def suggest(_: Any) -> list[list[html.Option]]:
        return [[html.Option(value=label) for label in offers.suggestions(workspace, column)] for column in CLASSES]

    for function, source in (
        ("start", Input("root", "data")),
        ("pin", Input("pinned", "data")),
        ("controlChanged", Input(controls.ANY, "value")),
        ("zoomed", Input({"figure": ALL, "click": ALL, "zooms": True}, "relayoutData")),
        ("clicked", Input({"figure": ALL, "click": ALL, "zooms": True}, "clickData")),
        ("clicked", Input({"figure": ALL, "click": ALL}, "clickData")),
        ("hovered", Input({"figure": ALL, "click": "unit"}, "hoverData")),
    ):
        app.clientside_callback(
            ClientsideFunction("ipmviz", function), source, prevent_initial_call=function != "start"
        )
    dropzone.wire(app, workspace)
    history.wire(app, workspace)
    for page in PAGES.values():
        page.wire(app, workspace)


def _navigation(current: str, run_id: str) -> list[html.A]:
    links = []
    for address, page in PAGES.items():
        setting = getattr(page, "RUN_SETTING", "")
        href = link(address, **{setting: run_id}) if setting and run_id else address or "./"
        looks = {"current": address == current, "group-start": address in _GROUP_STARTS}
        links.append(html.A(page.TITLE, href=href, className=" ".join(look for look in looks if looks[look])))
    return links
