"""SOM: a self-organizing map of the entries of one or more runs."""

from typing import Any

from dash import Dash, Output, html

from ipmviz.analysis.learning.som import GRID_LIMITS, STEP_LIMITS, Som, SomSettings
from ipmviz.dashboard import defaults
from ipmviz.dashboard.components import cards, controls, glossary, jobs
from ipmviz.dashboard.components.controls import Watcher
from ipmviz.dashboard.settings import Settings
from ipmviz.errors import RECOVERABLE
from ipmviz.figures.colours import SCALES
from ipmviz.units import listing
from ipmviz.views.classifying import som as views
from ipmviz.views.panels import Panel
from ipmviz.workspace import exploring
from ipmviz.workspace.open_run import OpenRun
from ipmviz.workspace.results import Request
from ipmviz.workspace.workspace import Workspace

TITLE, RUN_SETTING = "SOM", "id"
FOR_MAP = Watcher("som-map", ignored="unit", follows="jobs")
FOR_UNIT = Watcher("som-unit", follows="jobs")


def layout(workspace: Workspace, settings: Settings) -> html.Div:
    settings.pin("id", [settings.text("id") or defaults.first_run(workspace.runs())])
    sidebar = [
        controls.several_of(workspace, settings, "id", "Runs on the map", "runs", none="choose runs", clears="unit"),
        controls.typed(settings, "grid", "Grid size", SomSettings.grid, clears="unit"),
        controls.typed(settings, "steps", "Training steps", f"{SomSettings.steps:,}", clears="unit"),
        controls.typed(settings, "seed", "Seed", SomSettings.seed, clears="unit"),
        controls.colours(settings),
        glossary.words("rank", "call", "entry", "U-matrix"),
    ]
    content = [html.P(views.QUESTION, className="facts"), html.Div(id="som-map"), html.Div(id="som-unit")]
    return cards.page(sidebar, [*content, FOR_MAP.layout(settings), FOR_UNIT.layout(settings)])


def wire(app: Dash, workspace: Workspace) -> None:
    @app.callback(Output("som-map", "children"), FOR_MAP.input)
    @cards.explaining
    def draw(query: Any) -> Any:
        settings = Settings(query)
        runs, names, request = _chosen(workspace, settings)
        som = jobs.answer(workspace, request, f"SOM of {listing(names, 2)}", f"som?{settings.query}")
        if som is None:
            return cards.working("The map is being trained.")
        notices = [
            one for run, name in zip(runs, names, strict=True) for one in cards.warnings(run.warnings, f"{name}: ")
        ]
        panel = views.map_panel(som, names, settings.choice("colours", SCALES))
        return [*notices, cards.card(panel, click="unit", fill=True)]

    @app.callback(Output("som-unit", "children"), FOR_UNIT.input)
    def list_entries(query: Any) -> list[html.Section]:
        settings = Settings(query)
        try:
            _, names, request = _chosen(workspace, settings)
        except RECOVERABLE:  # the map's own callback says what is wrong
            return []
        if (som := request.stored()) is None:
            return []
        entries = Panel("Entries of a unit", "Click a unit to list its entries.")
        if unit := settings.indexes("unit", list(som.distances.shape)):
            entries = views.unit_panel(som, names, *unit)
        return [cards.card(entries, rows=7), cards.card(views.hits_panel(som, names))]


def _chosen(workspace: Workspace, settings: Settings) -> tuple[list[OpenRun], list[str], Request[Som]]:
    chosen = SomSettings(
        settings.whole("grid", "grid size", SomSettings.grid, *GRID_LIMITS),
        settings.whole("steps", "number of training steps", SomSettings.steps, *STEP_LIMITS),
        settings.whole("seed", "seed", SomSettings.seed, 0, 2**32 - 1),
    )
    runs = [OpenRun.from_library(workspace, run_id) for run_id in settings.many("id")]
    return runs, views.checked_names(runs), Request(exploring.som, (runs, chosen))
