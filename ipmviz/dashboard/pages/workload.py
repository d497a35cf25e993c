"""Workload: what ran on the machine, what of it is unknown, and what was wasted."""

from dataclasses import replace
from typing import Any

import pandas as pd
from dash import Dash, Output, html

from ipmviz.dashboard.components import cards, controls, glossary, jobs
from ipmviz.dashboard.components.controls import Watcher
from ipmviz.dashboard.components.editing import MOST_LINKED
from ipmviz.dashboard.components.paged import PagedTable
from ipmviz.dashboard.settings import Settings, link
from ipmviz.errors import InputError
from ipmviz.views.centre import bars, lists, status
from ipmviz.views.centre import overview as words
from ipmviz.views.panels import Panel, Table
from ipmviz.views.tables import runs_table
from ipmviz.workspace import workload
from ipmviz.workspace.jobs import jobs_in
from ipmviz.workspace.workload import Source
from ipmviz.workspace.workspace import Workspace

TITLE = "Workload"
JOB = "Summing up the workload"
FOR_ALL = Watcher("workload", ignored="bar page sort", follows="jobs library")
FOR_BAR = Watcher("workload-bar", follows="jobs library")
TABLE = PagedTable("workload-table", rows=9)


def layout(workspace: Workspace, settings: Settings) -> html.Div:
    sidebar = [
        controls.choice(settings, "measure", "Measure", bars.MEASURES.keys(), clears="bar"),
        controls.conditions(settings),
        glossary.words("code", "dwarf", "input", "rank"),
    ]
    watchers = [FOR_ALL.layout(settings), FOR_BAR.layout(settings)]
    return cards.page(sidebar, [html.H1(TITLE), html.Div(id="workload"), html.Div(id="workload-runs"), *watchers])


def wire(app: Dash, workspace: Workspace) -> None:
    @app.callback(Output("workload", "children"), FOR_ALL.input)
    @cards.explaining
    def show(query: Any) -> Any:
        return overview(workspace, Settings(query))

    @app.callback(Output("workload-runs", "children"), FOR_BAR.input)
    @cards.explaining
    def show_bar(query: Any) -> Any:
        if not (chosen := _bar(workspace, settings := Settings(query))):
            return None
        title, runs = chosen
        unlabelled = runs["id"][runs["source"] != Source.LABEL].head(MOST_LINKED // 10).tolist()
        identify = html.A("Identify or label these", href=link("identify", id=unlabelled), className="button")
        panel = Panel(title, _table(runs), "Click a heading to sort.")
        return [TABLE.show_page(panel, settings, None), identify if unlabelled else None]

    def whole_table(settings: Settings) -> Table:
        if not (chosen := _bar(workspace, settings)):
            raise InputError("No bar is chosen; click one.")
        return _table(chosen[1])

    TABLE.wire(app, FOR_BAR, whole_table)


def overview(workspace: Workspace, settings: Settings) -> Any:
    if workspace.runs().empty and workspace.jobs().empty:
        raise InputError("The library has no runs; drop some logs here, or show the samples in the Library.")
    # While logs keep coming in, one job at a time works them in.
    busy = any(job.title == JOB and job.active for job in jobs_in(workspace).listed())
    request = workload.request(workspace)
    current = request.stored() if busy else jobs.answer(workspace, request, JOB, f"workload?{settings.query}")
    if not (result := current or workload.last(workspace)):
        return cards.working("The runs are being identified and summed up.")
    result, measure = result.where(settings.text("where")), settings.choice("measure", bars.MEASURES)
    opening = [
        html.P(words.waste_sentence(result), className="finding", id="workload-waste"),
        html.P(words.headline(result), className="facts", id="workload-headline"),
        None if current else cards.notice("These figures are being worked out again, for the library as it is now."),
    ]
    last = [*lists.unrecorded_panels(result.unrecorded), *status.intake_panels(workspace.library)]
    shown = [cards.card(panel, rows=5) for panel in last]
    if len(runs := result.runs):
        attention = lists.attention_panels(runs, bool(workspace.library.authorised()))
        shown = [
            cards.card(words.fixes_panel(runs), rows=words.MOST_GROUPS),
            *(cards.card(_clickable(panel), rows=5, click="bar") for panel in attention),
            cards.card(status.running_panel(runs), rows=5),
            *(cards.card(bars.bars_panel(runs, by, measure), click="bar") for by in bars.GROUPINGS),
            *(cards.card(panel, rows=7) for panel in lists.run_list_panels(runs)),
            *shown,
        ]
    return [*opening, html.Div(shown, className="panels")]


def _clickable(panel: Panel) -> Panel:
    return replace(panel, caption=f"{panel.caption} Click a row for its runs.")


def _bar(workspace: Workspace, settings: Settings) -> tuple[str, pd.DataFrame] | None:
    if not settings.text("bar") or not (result := workload.request(workspace).stored() or workload.last(workspace)):
        return None
    runs = result.where(settings.text("where")).runs
    return bars.runs_of_bar(runs, settings.text("bar"), settings.choice("measure", bars.MEASURES))


def _table(runs: pd.DataFrame) -> Table:
    return runs_table(
        runs.sort_values("core_hours", ascending=False, kind="stable"),
        ["code"],
        ["finding", "job", "executable", "warnings"],
    )
