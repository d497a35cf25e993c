"""The frame around the pages, and the callbacks that keep URL and page in step."""

import threading
from typing import Any

from dash import ALL, ClientsideFunction, Dash, Input, Output, dcc, html

from ipmviz.dashboard import cards
from ipmviz.dashboard.pages import classifiers, compare, identify, run, runs, som
from ipmviz.dashboard.settings import Settings, link
from ipmviz.errors import MENDABLE, InputError, explain
from ipmviz.parallel import Pool
from ipmviz.workspace.adding import load_samples
from ipmviz.workspace.home import Workspace

# Each page has `layout(workspace, settings)` and `wire(app, workspace)`.
PAGES = {
    "": ("Runs", runs),
    "run": ("Run", run),
    "compare": ("Compare", compare),
    "som": ("SOM", som),
    "classifiers": ("Classifiers", classifiers),
    "identify": ("Identify", identify),
}
_RUN_SETTINGS = {"run": "id", "compare": "a", "som": "id"}
_LOADING = threading.Lock()


def install(app: Dash, workspace: Workspace) -> None:
    brand = html.A([html.Img(src=app.get_asset_url("icon.svg"), alt=""), "ipmviz"], href="./", className="brand")
    app.layout = html.Div(
        [
            html.Header([brand, html.Nav(id="navigation")], className="top"),
            html.Div(html.P("Loading", className="empty"), id="page"),
            dcc.Store("address"),
            dcc.Store("root", data=app.get_relative_path("/")),
            dcc.Store("pinned"),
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
                load_samples(workspace, Pool())
            content = PAGES[name][1].layout(workspace, settings)
        except MENDABLE as error:
            content = html.Main(cards.notice(explain(error), "error"), className="alone")
        # A new key, so that nothing of the last page's state survives into this one.
        return html.Div(content, key=str(address.get("at"))), links, {"page": name, "query": settings.query}

    for function, source in (
        ("start", Input("root", "data")),
        ("pin", Input("pinned", "data")),
        ("controlChanged", Input({"setting": ALL, "clears": ALL, "reloads": ALL}, "value")),
        ("zoomed", Input({"figure": ALL, "click": ALL, "zooms": True}, "relayoutData")),
        ("clicked", Input({"figure": ALL, "click": ALL, "zooms": True}, "clickData")),
        ("clicked", Input({"figure": ALL, "click": ALL}, "clickData")),
        ("hovered", Input({"figure": ALL, "click": "unit"}, "hoverData")),
    ):
        app.clientside_callback(
            ClientsideFunction("ipmviz", function), source, prevent_initial_call=function != "start"
        )
    for _, page in PAGES.values():
        page.wire(app, workspace)


def _navigation(current: str, run_id: str) -> list[html.A]:
    """The run that the user chose comes along to the other pages that show one."""
    chosen = {path: link(path, **{name: run_id}) for path, name in _RUN_SETTINGS.items() if run_id}
    return [
        html.A(title, href=chosen.get(path, path or "./"), className="current" * (path == current))
        for path, (title, _) in PAGES.items()
    ]
