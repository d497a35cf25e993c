"""The first tab: the matrix, where the time went, and the findings."""

from dataclasses import replace
from typing import Any

from dash import Dash, html

from ipmviz.dashboard.components import cards, findings
from ipmviz.dashboard.sections import matrices, timeline, viewing
from ipmviz.dashboard.sections.viewing import CHOICE, PICTURE, Part
from ipmviz.dashboard.settings import Settings
from ipmviz.model.run import Capability
from ipmviz.views.panels import about
from ipmviz.views.run import balance, collectives, summary, traffic
from ipmviz.views.run.findings import efficiency_panel
from ipmviz.workspace.courses import has_course
from ipmviz.workspace.open_run import OpenRun
from ipmviz.workspace.workspace import Workspace

# With entries for a smaller share of the ranks than this, the matrix is nearly all grey.
FEW_RANKS = 0.25


def _split(workspace: Workspace, run: OpenRun, settings: Settings) -> html.Section:
    return cards.card(summary.split_panel(run, viewing.focus(run, settings).span))


def _pairs(workspace: Workspace, run: OpenRun, settings: Settings) -> html.Section:
    return cards.card(traffic.pairs_panel(run, viewing.view(run, settings)), rows=6, click="pair")


def _stand_in(workspace: Workspace, run: OpenRun, settings: Settings) -> html.Section:
    """The picture that says most about a run whose matrix says little."""
    view = viewing.view(run, settings)
    if run.overview().collectives_only:
        measure = view.measure if view.measure in collectives.MEASURES else ""
        return cards.card(collectives.collectives_panels(run, replace(view, measure=measure))[0])
    return cards.card(about([balance.load_panel(run, view.filter)], run.name, filter=view.filter)[0])


SPLIT = Part("run-split", _split, "span")
PAIRS = Part("run-pairs", _pairs, f"{CHOICE} measure")
STAND_IN = Part("run-stand-in", _stand_in, PICTURE)
EFFICIENCY = Part("run-efficiency", lambda workspace, run, settings: cards.card(efficiency_panel(run)))


def layout(run: OpenRun, settings: Settings) -> list[Any]:
    sparse = run.overview().ranks_with_entries < FEW_RANKS * run.facts.ranks or not matrices.has_pairs(run)
    stand_in = timeline.figure(run, settings) if has_course(run) else STAND_IN.layout(settings)
    pictures = [
        stand_in if sparse and Capability.CALLS in run.facts.records else None,
        matrices.layout(run, settings),
        PAIRS.layout(settings) if matrices.has_pairs(run) else None,
    ]
    found = findings.panel(run, in_full=viewing.section(run, settings) == "findings")
    answer = [SPLIT.layout(settings), found, matrices.CELL.layout(settings)]
    columns = [html.Div(column, className="stack") for column in (pictures, answer)]
    return [html.Div(columns, className="split square"), EFFICIENCY.layout(settings)]


def wire(app: Dash, workspace: Workspace) -> None:
    for part in (SPLIT, PAIRS, STAND_IN, EFFICIENCY):
        part.wire(app, workspace)
