"""Draw every tab of a workspace's only run as the dashboard does, and print the largest sizes in bytes."""

import sys
from typing import NamedTuple

from plotly.io.json import to_json_plotly

from ipmviz.dashboard.components import cards
from ipmviz.dashboard.pages import run as page
from ipmviz.dashboard.sections import stacked
from ipmviz.dashboard.settings import Settings
from ipmviz.views.files import report
from ipmviz.views.run.tabs import TABS
from ipmviz.views.run.traffic import MatrixView
from ipmviz.workspace.open_run import OpenRun
from ipmviz.workspace.workspace import Workspace


class Sizes(NamedTuple):
    panel: int
    report: int

    @classmethod
    def parse(cls, text: str) -> "Sizes":
        return cls(*map(int, text.split()))


def sizes(workspace: Workspace, run: OpenRun) -> Sizes:
    """A panel is measured as the card that the browser gets."""
    settings, panels = Settings(f"id={run.id}"), report.panels_of([run], MatrixView())
    sent = [page.layout(workspace, Settings(f"id={run.id}&tab={tab}")) for tab in TABS]
    sent += [*map(cards.card, panels), stacked.ranks(workspace, run, settings)]
    return Sizes(max(len(to_json_plotly(one)) for one in sent), len(report.report_html([run], panels).encode()))


if __name__ == "__main__":
    opened = Workspace.at(sys.argv[1])
    print(*sizes(opened, OpenRun.from_library(opened, opened.runs()["id"].item())))
