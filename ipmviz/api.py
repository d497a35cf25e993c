"""The Python interface: the dashboard's tables and figures, for notebooks and scripts.

A `log` is a path, or a run's name or id in the library. IPMVIZ_WORKSPACE says where that library is. Bad input raises
`InputError`, and what an incomplete log is missing is reported through `warnings`.
"""

import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from ipmviz.analysis.filters import Filter
from ipmviz.analysis.matrix import MEASURES
from ipmviz.analysis.som import SomSettings
from ipmviz.classify.calibration import FALSE_ALARMS
from ipmviz.classify.methods import DEFAULT_METHODS, IDENTIFYING_METHOD, check_method
from ipmviz.classify.reference import Policy
from ipmviz.classify.results import EvaluationSettings
from ipmviz.errors import InputError
from ipmviz.figures.heatmap import Look
from ipmviz.logs.reader import Options
from ipmviz.parallel import Pool
from ipmviz.units import listing
from ipmviz.views import evaluation as evaluation_views
from ipmviz.views import findings, job, laws, report, times, traffic
from ipmviz.views import identification as identification_views
from ipmviz.views import scaling as scaling_views
from ipmviz.views import som as som_views
from ipmviz.views.checks import checked_matrix
from ipmviz.views.compare import Pair
from ipmviz.views.panels import as_objects
from ipmviz.views.placement import Order, order_of
from ipmviz.views.released import Key
from ipmviz.views.tables import RunTables, library_table, run_tables
from ipmviz.workspace import evaluating, exploring, identifying, selection
from ipmviz.workspace.open_run import AS_IT_SAYS, OpenRun
from ipmviz.workspace.series import Member
from ipmviz.workspace.workspace import Workspace

Log = str | os.PathLike[str] | RunTables
Folder = str | os.PathLike[str]
Names = str | Sequence[str]
# Panels by key. One that has nothing to show is the sentence that says why.
Panels = dict[str, go.Figure | pd.DataFrame | str]


def read(log: str | os.PathLike[str], *, unit: str = "", columns: Mapping[str, str] | None = None) -> RunTables:
    """The run's facts, warnings and tables. The other functions take it in place of a log, but for `identify`.

    `unit` says what a square matrix holds, and `columns` which column of a table has which role.
    """
    return run_tables(_open(log, Options(unit, tuple((columns or {}).items()))))


def runs() -> pd.DataFrame:
    """The library, with one row per run."""
    return library_table(Workspace.at().runs())


def matrix(log: Log, *, call: Names = (), region: Names = ()) -> pd.DataFrame:
    """Columns: sender, receiver, messages, bytes, seconds."""
    return checked_matrix(_open(log), Filter(_names(call), _names(region))).table()


def heatmap(log: Log, *, measure: str = "", log_scale: bool = False, call: Names = (), region: Names = ()) -> go.Figure:
    """The sender-by-receiver heatmap of bytes, messages, seconds, mean size or persistent requests.

    By default it shows the measure that suits the run best, which is bytes for most.
    """
    if measure and measure not in MEASURES:
        raise InputError(f"There is no measure {measure!r}; choose from {listing(MEASURES)}.")
    run, filter = _open(log), Filter(_names(call), _names(region))
    checked_matrix(run, filter)
    body = traffic.matrix_panel(run, traffic.MatrixView(measure, filter, look=Look(log_scale))).body
    if isinstance(body, str):
        raise InputError(body)
    return body


def inspect(log: Log) -> Panels:
    """Everything on the Inspect page."""
    run = _open(log)
    panels = [*report.run_panels(run, traffic.MatrixView()), times.ranks_panel(run)]
    return {str(Key.PATTERN): job.pattern_sentence(run)} | as_objects(panels)


def diagnose(log: Log) -> dict[str, Any]:
    """What `ipmviz diagnose --json` prints: the run's efficiency, its findings, its regions and what is unchecked."""
    return findings.as_data(_open(log))


def place(log: Log, *, ranks_per_node: int | None = None) -> Order:
    """An order of the ranks that keeps more bytes inside the nodes. By default, the nodes are those of the log."""
    return order_of(_open(log), ranks_per_node)


def compare(a: Log, b: Log) -> Panels:
    """Everything on the Compare page."""
    return as_objects(report.pair_panels(Pair(_open(a), _open(b)), traffic.MatrixView()))


def scaling(*logs: Log, predict: int | None = None) -> Panels:
    """The Scaling page's plots and tables for the runs of one code. `predict` is a rank count to extrapolate to."""
    study = laws.Study.of((Member.of(_open(log)) for log in logs), predict)
    _warn(laws.notes(study))
    panels = as_objects([*scaling_views.plots(study), *scaling_views.tables(study)])
    return {str(Key.SUMMARY): laws.summary(study)} | panels


def som(*logs: Log, grid: int = SomSettings.grid, steps: int = SomSettings.steps, seed: int = 0) -> Panels:
    """One self-organizing map of the runs' entries, and where each run's entries lie on it."""
    opened = [_open(log) for log in logs]
    names = som_views.checked_names(opened)
    trained = exploring.som(opened, SomSettings(grid, steps, seed), Pool())
    return as_objects([som_views.map_panel(trained, names), som_views.hits_panel(trained, names)])


def evaluate(
    folder: Folder | None = None,
    *,
    method: Names = DEFAULT_METHODS,
    protocol: str = "held-out",
    target: str = "code",
    seed: int = 0,
) -> Panels:
    """Cross-validate on a labelled folder, or on the library: everything on the Classifiers page."""
    settings = EvaluationSettings(_names(method), protocol, target, seed=seed)
    evaluation = evaluating.evaluate(selection.to_evaluate(Workspace.at(), folder, Pool()), settings, Pool())
    _warn(evaluation.notes)
    panels = [evaluation_views.methods_panel(evaluation), *evaluation_views.unseen_panels(evaluation)]
    for name in evaluation.results:
        panels += [
            evaluation_views.confusion_panel(evaluation, name),
            *evaluation_views.detail_panels(evaluation, name),
        ]
    return as_objects(panels)


def identify(
    *logs: str | os.PathLike[str],
    reference: Folder | None = None,
    method: str = IDENTIFYING_METHOD,
    authorised: Names = (),
    false_alarms: float = FALSE_ALARMS,
) -> pd.DataFrame:
    """One row per run.

    Columns: file, code, unknown, verdict, dwarf, confidence, runners_up, warnings, reason, family, likely_dwarf.
    """
    policy = Policy(false_alarms, _names(authorised))
    identification = identifying.identify_logs(Workspace.at(), logs, reference, check_method(method), policy, Pool())
    _warn(identification_views.notes(identification))
    return identification_views.verdict_rows(identification)


def _open(log: Log, options: Options = AS_IT_SAYS) -> OpenRun:
    if isinstance(log, RunTables):
        return log._opened
    run = OpenRun.from_argument(Workspace.at(), log, options)
    _warn([f"{run.name}: {warning.message}" for warning in run.warnings])
    return run


def _warn(messages: Sequence[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=3)


def _names(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(names))
