"""The Timeline tab: ranks against time, the phases, and a few steps call by call."""

from typing import Any

from dash import Dash, html

from ipmviz.dashboard.components import cards, controls
from ipmviz.dashboard.components.controls import Watcher
from ipmviz.dashboard.sections import code, matrices, viewing
from ipmviz.dashboard.sections.viewing import Part
from ipmviz.dashboard.settings import Settings
from ipmviz.figures.course.timeline import NAMES
from ipmviz.views.course import timeline
from ipmviz.views.panels import Panel
from ipmviz.workspace.open_run import OpenRun
from ipmviz.workspace.workspace import Workspace

KEYS = "Use the arrow keys to move, Enter to see the calls, and the square brackets to begin and end a span."
TIMELINE = cards.LiveFigure("run-timeline", "Timeline", click="moment", keys=KEYS)
FOR_TIMELINE = Watcher("run-timeline", only="span part")


def _calls(workspace: Workspace, run: OpenRun, settings: Settings) -> html.Section:
    at = settings.numbers("at")
    picked = (at[0], int(at[1])) if len(at) == 2 else None
    return cards.card(timeline.calls_panel(run, viewing.focus(run, settings).span, picked))


CALLS = Part("run-steps", _calls, "span at")
PHASES = Part("run-phases", lambda workspace, run, settings: cards.card(timeline.phases_panel(run), click="span"))


def figure(run: OpenRun, settings: Settings) -> html.Div:
    parts = controls.switch(settings, "part", {part: NAMES[part] for part in timeline.parts_by_interest(run)})
    return html.Div([TIMELINE.layout([parts]), FOR_TIMELINE.layout(settings)])


def layout(run: OpenRun, settings: Settings) -> list[Any]:
    details = html.Div([CALLS.layout(settings), code.SITES.layout(settings)], className="stack")
    below = html.Div([details, matrices.small(run, settings)], className="split wider")
    if settings.text("first") == "Call by call":
        return [below, figure(run, settings), PHASES.layout(settings)]
    return [figure(run, settings), below, PHASES.layout(settings)]


def wire(app: Dash, workspace: Workspace) -> None:
    for part in (CALLS, PHASES):
        part.wire(app, workspace)

    @app.callback(*TIMELINE.outputs, FOR_TIMELINE.input)
    def draw(query: Any) -> tuple[Any, ...]:
        def panel() -> Panel:
            run = viewing.opened(workspace, settings := Settings(query))
            part = settings.choice("part", timeline.parts_by_interest(run))
            return timeline.timeline_panel(run, part, viewing.focus(run, settings).span)

        return TIMELINE.update(panel)
