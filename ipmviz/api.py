"""The Python interface: the dashboard's tables and figures, for notebooks and scripts.

A `log` is a path, or a run's name or id in the library, which IPMVIZ_WORKSPACE places. Bad input raises
`InputError`, and what an incomplete log is missing is reported through `warnings`.
"""

import os
import warnings
from collections.abc import Sequence

import pandas as pd
import plotly.graph_objects as go

from ipmviz.analysis.matrix import MEASURES, Filter
from ipmviz.analysis.som import SomSettings
from ipmviz.classify.calibration import FALSE_ALARMS
from ipmviz.classify.methods import DEFAULT_METHODS, IDENTIFYING_METHOD
from ipmviz.classify.results import EvaluationSettings
from ipmviz.errors import InputError
from ipmviz.figures.heatmap import Look
from ipmviz.parallel import Pool
from ipmviz.units import listing
from ipmviz.views import evaluation, identification, profile, report, traffic
from ipmviz.views import som as som_views
from ipmviz.views.compare import Pair
from ipmviz.views.panels import as_objects
from ipmviz.workspace import evaluating, exploring, identifying, selection
from ipmviz.workspace.home import Workspace
from ipmviz.workspace.opened import OpenRun

Log = str | os.PathLike[str]
Names = str | Sequence[str]
# Panels by title. One that has nothing to show is the sentence that says why.
Panels = dict[str, go.Figure | pd.DataFrame | str]


def matrix(log: Log, *, call: Names = (), region: Names = ()) -> pd.DataFrame:
    """Columns: sender, receiver, messages, bytes, seconds."""
    return _open(log).checked_matrix(Filter(_names(call), _names(region))).table()


def heatmap(
    log: Log, *, measure: str = "bytes", log_scale: bool = False, call: Names = (), region: Names = ()
) -> go.Figure:
    """The sender-by-receiver heatmap of bytes, messages, seconds, mean size or persistent requests."""
    if measure not in MEASURES:
        raise InputError(f"There is no measure {measure!r}; choose from {listing(MEASURES)}.")
    run, only = _open(log), Filter(_names(call), _names(region))
    run.checked_matrix(only)
    body = traffic.matrix_panel(run, traffic.MatrixView(measure, only, look=Look(log_scale))).body
    if isinstance(body, str):
        raise InputError(body)
    return body


def inspect(log: Log) -> Panels:
    """Everything on the Run page."""
    run = _open(log)
    return {"Pattern": profile.pattern_sentence(run)} | as_objects(report.run_panels(run, traffic.MatrixView()))


def compare(a: Log, b: Log) -> Panels:
    """Everything on the Compare page."""
    return as_objects(report.pair_panels(Pair(_open(a), _open(b)), traffic.MatrixView()))


def som(*logs: Log, grid: int = SomSettings.grid, steps: int = SomSettings.steps, seed: int = 0) -> Panels:
    """One self-organizing map of the runs' entries, and each run's hits."""
    runs = [_open(log) for log in logs]
    found = exploring.som(Workspace.at(), runs, SomSettings(grid, steps, seed))
    return as_objects([som_views.map_panel(found), som_views.hits_panel(found, [run.name for run in runs])])


def evaluate(
    folder: Log | None = None,
    *,
    method: Names = DEFAULT_METHODS,
    protocol: str = "held-out",
    target: str = "code",
    seed: int = 0,
) -> Panels:
    """Cross-validate on a labelled folder, or on the library: everything on the Classifiers page."""
    workspace, settings = Workspace.at(), EvaluationSettings(_names(method), protocol, target, seed=seed)
    found = evaluating.evaluate(workspace, selection.to_evaluate(workspace, folder, Pool()), settings, Pool())
    _warn(found.notes)
    panels = [evaluation.methods_panel(found)]
    for name in found.results:
        panels += [evaluation.confusion_panel(found, name), *evaluation.detail_panels(found, name)]
    return as_objects(panels)


def identify(
    *logs: Log,
    reference: Log | None = None,
    method: str = IDENTIFYING_METHOD,
    authorised: Names = (),
    false_alarms: float = FALSE_ALARMS,
) -> pd.DataFrame:
    """A row a run. Columns: file, code, unknown, verdict, dwarf, confidence, runners_up, warnings, reason."""
    settings = identifying.IdentifySettings(method, false_alarms, _names(authorised))
    found = identifying.identify_logs(Workspace.at(), logs, reference, settings, Pool())
    _warn(found.notes)
    return identification.verdict_rows(found)


def _open(log: Log) -> OpenRun:
    run = OpenRun.from_argument(Workspace.at(), log)
    _warn([f"{run.name}: {warning.message}" for warning in run.warnings])
    return run


def _warn(messages: Sequence[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=3)


def _names(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(names))
