"""The matrix and the calls behind a cell, which several tabs show."""

from typing import Any

import numpy as np
from dash import Dash, html

from ipmviz.dashboard.components import cards, controls
from ipmviz.dashboard.components.controls import Watcher
from ipmviz.dashboard.sections import viewing
from ipmviz.dashboard.sections.viewing import CHOICE, PICTURE, Part
from ipmviz.dashboard.settings import Settings
from ipmviz.views.panels import Panel
from ipmviz.views.run import traffic
from ipmviz.workspace.open_run import OpenRun
from ipmviz.workspace.workspace import Workspace

MATRIX = cards.LiveFigure("run-matrix", "Matrix", click="pair")
FOR_MATRIX = Watcher("run-matrix", only=f"{PICTURE} zoom cell")


def _cell(workspace: Workspace, run: OpenRun, settings: Settings) -> html.Section | None:
    if cell := _picked(run, settings):
        return cards.card(traffic.cell_panel(run, *cell, viewing.view(run, settings).filter), rows=6)
    hint = "Click a cell or a pair to see its calls. Drag over the matrix to zoom."
    return cards.card(Panel("Calls between two ranks", hint)) if has_pairs(run) else None


CELL = Part("run-cell", _cell, f"{CHOICE} cell")


def layout(run: OpenRun, settings: Settings) -> html.Div:
    return html.Div([MATRIX.layout(_zoom_tools(run)), FOR_MATRIX.layout(settings)], className="stack")


def small(run: OpenRun, settings: Settings) -> html.Div:
    """For the side of another tab."""
    return html.Div([layout(run, settings), CELL.layout(settings)], className="stack beside")


def wire(app: Dash, workspace: Workspace) -> None:
    CELL.wire(app, workspace)

    @app.callback(*MATRIX.outputs, FOR_MATRIX.input)
    def draw(query: Any) -> tuple[Any, ...]:
        def panel() -> Panel:
            run = viewing.opened(workspace, settings := Settings(query))
            return traffic.matrix_panel(run, viewing.view(run, settings), _picked(run, settings))

        return MATRIX.update(panel)


def has_pairs(run: OpenRun) -> bool:
    return not run.matrix(measure=run.overview().measures[0]).pairs.empty


def _zoom_tools(run: OpenRun) -> list[html.Button]:
    tools = [controls.action("Reset zoom", zoom="")]
    known, ranks = np.flatnonzero(run.matrix().known), run.facts.ranks
    if len(known) and known[-1] - known[0] + 1 < ranks / 2:
        span = f"{known[0] / ranks:.9f},{(known[-1] + 1) / ranks:.9f}"
        tools.insert(0, controls.action("Zoom to the ranks with data", zoom=f"{span},{span}"))
    return tools


def _picked(run: OpenRun, settings: Settings) -> tuple[range, range] | None:
    """The cell is given by its first and last sender and its first and last receiver."""
    cell = settings.indexes("cell", [run.facts.ranks] * 4)
    if cell is None or cell[0] > cell[1] or cell[2] > cell[3]:
        return None
    return range(cell[0], cell[1] + 1), range(cell[2], cell[3] + 1)
