"""The tabs that are a stack of sections: the calls, the ranks and hosts, and the job."""

from functools import partial
from typing import Any

from dash import Dash, html

from ipmviz.analysis.reasons import Reason
from ipmviz.dashboard.components import cards, placement
from ipmviz.dashboard.components.paged import PagedTable
from ipmviz.dashboard.sections import viewing
from ipmviz.dashboard.sections.viewing import PICTURE, Part
from ipmviz.dashboard.settings import Settings
from ipmviz.units import percent
from ipmviz.views import wording
from ipmviz.views.panels import Table
from ipmviz.views.run import times
from ipmviz.views.run.tabs import SECTIONS
from ipmviz.views.run.traffic import MatrixView
from ipmviz.workspace import exploring
from ipmviz.workspace.open_run import OpenRun
from ipmviz.workspace.workspace import Workspace

# A longer table of ranks is sorted and paged on the server.
MOST_RANKS = 2048
RANKS = PagedTable("ranks-table", rows=16, noun="rank", key="rank")


def _plain(name: str, workspace: Workspace, run: OpenRun, settings: Settings) -> html.Div:
    view = viewing.view(run, settings) if SECTIONS[name].filtered else MatrixView()
    first = settings.text("first")  # a finding's link puts its evidence on top
    return cards.panels(sorted(SECTIONS[name].plain(run, view), key=lambda panel: first not in panel.title))


def ranks(workspace: Workspace, run: OpenRun, settings: Settings) -> Any:
    panel = times.ranks_panel(run)
    return RANKS.show_page(panel, settings, None) if run.facts.ranks > MOST_RANKS else cards.card(panel, rows=16)


def _all_ranks(workspace: Workspace, settings: Settings) -> Table:
    table = times.ranks_panel(viewing.opened(workspace, settings)).body
    assert isinstance(table, Table)
    return table


def _similar(workspace: Workspace, run: OpenRun, settings: Settings) -> Any:
    similar = exploring.similar_runs(workspace, run)
    if isinstance(similar, Reason):
        return html.P(wording.sentence(similar), className="empty")
    shown = [
        cards.run_card(
            row,
            f"{percent(row['similarity'])} alike · {row['code'] or 'unlabelled'}",
            cards.compare_link(run.id, row["id"]),
        )
        for row in similar.to_dict("records")
    ]
    caption = (
        "The runs with the nearest fingerprints. A fingerprint holds a run's calls, small sizes and shape of traffic."
        if shown
        else "There is no other run to compare with."
    )
    return html.Div([html.P(caption, className="facts"), html.Div(shown, className="gallery")])


_OWN = {
    "ranks": Part("run-ranks", ranks, "sort page"),
    "similar": Part("run-similar", _similar),
}
PARTS = {
    name: _OWN.get(name) or Part(f"run-{name}", partial(_plain, name), PICTURE if section.filtered else "none")
    for name, section in SECTIONS.items()
    if section.tab in ("calls", "balance", "job")
}


def layout(run: OpenRun, settings: Settings) -> list[Any]:
    first = viewing.section(run, settings)
    tab = SECTIONS[first].tab
    content: list[Any] = []
    for name in dict.fromkeys([first, *(name for name in PARTS if SECTIONS[name].tab == tab)]):
        section = SECTIONS[name]
        whole = "" if section.filtered or not SECTIONS[tab].filtered else ", without the filters"
        content += [
            html.H3(section.title + whole, className="section") if content else None,
            PARTS[name].layout(settings),
        ]
        if name == "hosts":
            content.append(placement.layout(run, settings))
    return content


def wire(app: Dash, workspace: Workspace) -> None:
    placement.wire(app, workspace)
    RANKS.wire(app, PARTS["ranks"].watcher, partial(_all_ranks, workspace))
    for part in PARTS.values():
        part.wire(app, workspace)
