"""What the address says that the Inspect page is to show."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from dash import Dash, Output, html

from ipmviz.analysis.filters import EVERYTHING, Filter
from ipmviz.dashboard.components import cards
from ipmviz.dashboard.components.controls import FILTERS, Watcher
from ipmviz.dashboard.settings import Settings
from ipmviz.views.course.focus import focused
from ipmviz.views.run import collectives
from ipmviz.views.run.tabs import SECTIONS, sections_of
from ipmviz.views.run.traffic import MatrixView
from ipmviz.workspace.open_run import OpenRun
from ipmviz.workspace.workspace import Workspace

# The settings that choose which calls count, and those that also choose how they are drawn.
CHOICE = f"{FILTERS} site span"
PICTURE = f"{CHOICE} measure scale colours"


def opened(workspace: Workspace, settings: Settings) -> OpenRun:
    return OpenRun.from_library(workspace, settings.text("id"))


def section(run: OpenRun, settings: Settings) -> str:
    return settings.choice("tab", ["matrix", *sections_of(run)])


def measures(run: OpenRun, tab: str) -> list[str]:
    return [one for one in run.overview().measures if tab != "calls" or one in collectives.MEASURES]


def focus(run: OpenRun, settings: Settings, filter: Filter = EVERYTHING) -> Filter:
    site = settings.text("site")
    number = int(site) if site.isdecimal() else site or None
    return focused(run, filter, number, settings.numbers("span") if settings.text("span") else None)


def view(run: OpenRun, settings: Settings) -> MatrixView:
    plain = settings.matrix_view(measures(run, SECTIONS[section(run, settings)].tab))
    return replace(plain, filter=focus(run, settings, plain.filter))


class Part:
    """A place on the page, which `show` fills when the page opens and whenever one of the settings changes."""

    def __init__(self, name: str, show: Callable[[Workspace, OpenRun, Settings], Any], settings: str = "none") -> None:
        self._name, self._show, self.watcher = name, show, Watcher(name, only=settings)

    def layout(self, settings: Settings) -> html.Div:
        return html.Div([html.Div(id=self._name), self.watcher.layout(settings)], className="stack")

    def wire(self, app: Dash, workspace: Workspace) -> None:
        @app.callback(Output(self._name, "children"), self.watcher.input)
        @cards.explaining
        def show(query: Any) -> Any:
            return self._show(workspace, opened(workspace, Settings(query)), Settings(query))
