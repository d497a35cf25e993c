"""The part of the section on hosts that offers a better order of the ranks."""

from typing import Any

from dash import Dash, Output, html
from flask import Response, request

from ipmviz.dashboard.components import cards, controls
from ipmviz.dashboard.components.controls import Watcher
from ipmviz.dashboard.settings import Settings, link
from ipmviz.errors import InputError
from ipmviz.views.run.placement import MOST_PER_NODE, order_of, placement_panel
from ipmviz.views.run.rank_orders import FORMATS
from ipmviz.workspace.open_run import OpenRun
from ipmviz.workspace.workspace import Workspace

SETTING = "per-node"
WATCHER = Watcher("run-placement", only=f"{SETTING} scale colours")


def layout(run: OpenRun, settings: Settings) -> html.Div:
    hint = "as in the log" if run.overview().hosts > 1 else "such as 8"
    control = controls.typed(settings, SETTING, "Ranks per node", hint=hint)
    question = html.P("Would another order of the ranks keep more bytes inside the nodes?", className="facts")
    return html.Div(
        [html.Div([control, question], className="asking"), html.Div(id="run-placement"), WATCHER.layout(settings)]
    )


def wire(app: Dash, workspace: Workspace) -> None:
    @app.callback(Output("run-placement", "children"), WATCHER.input)
    @cards.explaining
    def show(query: Any) -> list[Any]:
        settings = Settings(query)
        run, per_node = OpenRun.from_library(workspace, settings.text("id")), _per_node(settings)
        panel = placement_panel(run, per_node, settings.look())
        return [cards.card(panel), None if isinstance(panel.body, str) else _downloads(run, per_node)]

    @app.server.get("/_order")
    def download() -> Response:
        settings = Settings(request.query_string.decode(errors="replace"))
        if (name := settings.text("format")) not in FORMATS:
            raise InputError("There is no such format; use the links under Ranks and hosts.")
        order = order_of(OpenRun.from_library(workspace, settings.text("id")), _per_node(settings))
        # As text/plain, a browser would add .txt to a name that the launcher needs as it is.
        attachment = {"Content-Disposition": f"attachment; filename={FORMATS[name].file_name}"}
        return Response(order.file(name), mimetype="application/octet-stream", headers=attachment)


def _per_node(settings: Settings) -> int | None:
    if not settings.text(SETTING).strip():
        return None
    return settings.whole(SETTING, "number of ranks per node", 0, 1, MOST_PER_NODE)


def _downloads(run: OpenRun, per_node: int | None) -> html.Div:
    offers: list[Any] = []
    for name, format in FORMATS.items():
        href = link("_order", id=run.id, format=name, **{SETTING: per_node or ""})
        offers += [
            html.A(format.title, href=href, download=format.file_name, className="button"),
            html.Span(format.use),
        ]
    return html.Div(offers, className="panel offers")
