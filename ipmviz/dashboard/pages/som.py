"""SOM: a self-organizing map of the entries of one or more runs."""

from typing import Any

from dash import Dash, Output, html

from ipmviz.analysis.som import GRID_LIMITS, MOST_RUNS, STEP_LIMITS, SomSettings
from ipmviz.dashboard import cards, controls, defaults
from ipmviz.dashboard.controls import Watcher
from ipmviz.dashboard.jobs import Job
from ipmviz.dashboard.settings import Settings
from ipmviz.errors import InputError
from ipmviz.figures.colours import SCALES
from ipmviz.parallel import Pool
from ipmviz.views import som as views
from ipmviz.views.panels import Panel
from ipmviz.workspace import exploring
from ipmviz.workspace.home import Workspace
from ipmviz.workspace.opened import OpenRun


def _train(workspace: Workspace, query: Any, pool: Pool) -> None:
    pool.progress("Training the map", 0, 1)
    exploring.som(workspace, *_chosen(workspace, Settings(query)))


TRAINING = Job("som-training", _train)
FOR_MAP = Watcher("som-map", ignored="unit")
FOR_UNIT = Watcher("som-unit")


def layout(workspace: Workspace, settings: Settings) -> html.Div:
    runs = workspace.runs()
    settings.pin("id", [settings.text("id") or defaults.first_run(runs)])
    named = [OpenRun.from_library(workspace, run_id) for run_id in settings.many("id")[:MOST_RUNS]]
    sidebar = [
        controls.several(
            settings, "id", "Runs on the map", controls.run_options(runs, named), none="choose runs", clears="unit"
        ),
        controls.typed(settings, "grid", "Units a side", SomSettings.grid, clears="unit"),
        controls.typed(settings, "steps", "Training steps", SomSettings.steps, clears="unit"),
        controls.typed(settings, "seed", "Seed", SomSettings.seed, clears="unit"),
        controls.colours(settings),
    ]
    content = [TRAINING.layout(), html.Div(id="som-map"), html.Div(id="som-unit")]
    return cards.page(sidebar, [*content, FOR_MAP.layout(settings), FOR_UNIT.layout(settings)])


def wire(app: Dash, workspace: Workspace) -> None:
    TRAINING.wire(app)

    @app.callback(Output("som-map", "children"), FOR_MAP.input, TRAINING.ended)
    @cards.explaining
    def draw(query: Any, ended: Any) -> list[Any]:
        settings = Settings(query)
        runs, chosen = _chosen(workspace, settings)
        som = TRAINING.result(workspace, exploring.som_key(runs, chosen), settings.query, ended)
        if som is None:
            return []
        notices = [notice for run in runs for notice in cards.warnings(run.warnings, f"{run.name}: ")]
        return [*notices, cards.card(views.map_panel(som, settings.choice("colours", SCALES)), click="unit", fill=True)]

    @app.callback(Output("som-unit", "children"), FOR_UNIT.input, TRAINING.ended)
    def list_entries(query: Any, ended: Any) -> Any:
        return _below(workspace, Settings(query))


def _chosen(workspace: Workspace, settings: Settings) -> tuple[list[OpenRun], SomSettings]:
    chosen = SomSettings(
        settings.whole("grid", SomSettings.grid, *GRID_LIMITS),
        settings.whole("steps", SomSettings.steps, *STEP_LIMITS),
        settings.whole("seed", SomSettings.seed, 0, 2**32 - 1),
    )
    return [OpenRun.from_library(workspace, run_id) for run_id in settings.many("id")], chosen


def _below(workspace: Workspace, settings: Settings) -> list[Any]:
    try:
        runs, chosen = _chosen(workspace, settings)
        som = workspace.cache.get(exploring.som_key(runs, chosen))
    except InputError:  # the map's own callback says what is wrong
        return []
    if som is None:
        return []
    names, unit = [run.name for run in runs], settings.indexes("unit", [chosen.grid] * 2)
    entries = (
        views.unit_panel(som, names, *unit) if unit else Panel("Entries of a unit", "Click a unit to list its entries.")
    )
    return [cards.card(entries, rows=7), cards.card(views.hits_panel(som, names))]
