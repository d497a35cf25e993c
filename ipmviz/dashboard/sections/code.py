"""The Code tab: sites, stretches, the loop, and the lines of the source."""

import json
from typing import Any

from dash import Dash, html
from flask import Response, request

from ipmviz.dashboard.components import cards
from ipmviz.dashboard.components.controls import data
from ipmviz.dashboard.sections import matrices, viewing
from ipmviz.dashboard.sections.viewing import Part
from ipmviz.dashboard.settings import Settings
from ipmviz.model.conventions import NO_SITE
from ipmviz.views.course import code
from ipmviz.views.course.source import source_panel
from ipmviz.views.panels import Table
from ipmviz.workspace import sources
from ipmviz.workspace.open_run import OpenRun
from ipmviz.workspace.workspace import Workspace

_HOW = "Choose the program's files or their folder, or start the server with --sources. Only files with sites are sent."


def _sites(workspace: Workspace, run: OpenRun, settings: Settings) -> html.Section:
    return cards.card(code.sites_panel(run, viewing.focus(run, settings).span), rows=5, click="site")


def _stretches(workspace: Workspace, run: OpenRun, settings: Settings) -> html.Section:
    return cards.card(code.stretches_panel(run, viewing.focus(run, settings).span), rows=5, click="stretch")


def _source(workspace: Workspace, run: OpenRun, settings: Settings) -> html.Section:
    ends = [int(end) for end in settings.numbers("stretch") if NO_SITE <= end < len(run.run.sites)]
    stretch = (ends[0], ends[1]) if len(ends) == 2 else None
    panel = source_panel(run, sources.listed_once(workspace.source_folders), viewing.focus(run, settings).site, stretch)
    wanted = sources.wanted(run)
    buttons = {"files": "Add files", "folder": "Add a folder"} if wanted else {}
    buttons |= {"remove": "Remove"} if sources.uploaded(run) else {}
    tools = html.Div([html.Button(label, **data(sources=name)) for name, label in buttons.items()], className="tools")
    body: list[Any] = [html.P(f"{panel.body} {_HOW if wanted else ''}", className="empty")]
    if isinstance(panel.body, Table):
        body = [*_listing(panel.body), html.P(panel.caption, className="caption")]
    about = data(panel=panel.key, run=run.id, wanted=json.dumps(wanted))
    return html.Section([html.Header([html.H2(panel.title), tools]), *body], className="panel", **about)


def _listing(table: Table) -> list[Any]:
    blocks: list[Any] = []
    for (file, _), rows in table.rows.groupby(["file", (table.rows["line"].diff() != 1).cumsum()], sort=False):
        lines = [
            html.Div([html.Span(row.line), row.text], className="marked" if row.marked else "")
            for row in rows.itertuples()
        ]
        blocks += [html.H3(file, className="file"), html.Pre(lines, className="source")]
    return blocks


SITES = Part("run-sites", _sites, "span")
STRETCHES = Part("run-stretches", _stretches, "span")
SOURCE = Part("run-source", _source, "site stretch")
LOOP = Part("run-loop", lambda workspace, run, settings: cards.card(code.loop_panel(run), click="site"))


def layout(run: OpenRun, settings: Settings) -> list[Any]:
    tables = html.Div([SITES.layout(settings), STRETCHES.layout(settings)], className="stack")
    beside = html.Div([matrices.small(run, settings), SOURCE.layout(settings)], className="stack")
    positions = [cards.card(panel, rows=5) for panel in code.positions_panels(run)]
    return [*positions, html.Div([tables, beside], className="split wider"), LOOP.layout(settings)]


def wire(app: Dash, workspace: Workspace) -> None:
    for part in (SITES, STRETCHES, SOURCE, LOOP):
        part.wire(app, workspace)

    @app.server.put("/_sources/<run_id>")
    def keep_source(run_id: str) -> Response:
        run = OpenRun.from_library(workspace, run_id)
        sources.keep(run, request.args.get("name", ""), request.get_data())
        return Response(status=204)

    @app.server.delete("/_sources/<run_id>")
    def forget_sources(run_id: str) -> Response:
        sources.forget(OpenRun.from_library(workspace, run_id))
        return Response(status=204)
