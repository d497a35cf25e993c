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
from ipmviz.analysis.learning.som import SomSettings
from ipmviz.analysis.traffic.matrix import MEASURES
from ipmviz.classify.evaluation.results import EvaluationSettings
from ipmviz.classify.identification.calibration import FALSE_ALARMS
from ipmviz.classify.identification.reference import Policy
from ipmviz.classify.methods.table import DEFAULT_METHODS, IDENTIFYING_METHOD, check_method
from ipmviz.errors import InputError
from ipmviz.figures.heatmap import Look
from ipmviz.logs.reader import Options
from ipmviz.parallel import Pool
from ipmviz.units import listing
from ipmviz.views.centre import whole
from ipmviz.views.checks import checked_matrix
from ipmviz.views.classifying import evaluation as evaluation_views
from ipmviz.views.classifying import identification as identification_views
from ipmviz.views.classifying import som as som_views
from ipmviz.views.comparing.compare import Pair
from ipmviz.views.course.focus import focused
from ipmviz.views.course.source import source_panel
from ipmviz.views.files import report
from ipmviz.views.keys import Key
from ipmviz.views.panels import as_objects
from ipmviz.views.run import findings, job, tabs, traffic
from ipmviz.views.run.placement import Order, order_of
from ipmviz.views.scaling import laws
from ipmviz.views.scaling import plots as scaling_views
from ipmviz.views.tables import RunTables, library_table, run_tables
from ipmviz.workspace import courses, exploring
from ipmviz.workspace import sources as source_files
from ipmviz.workspace import workload as workloads
from ipmviz.workspace.classifying import evaluating, identifying, selection
from ipmviz.workspace.comparing.series import Member
from ipmviz.workspace.open_run import AS_IT_SAYS, OpenRun
from ipmviz.workspace.workspace import Workspace

Log = str | os.PathLike[str] | RunTables
Folder = str | os.PathLike[str]
Names = str | Sequence[str]
# Panels by key. One that has nothing to show is the sentence that says why.
Panels = dict[str, go.Figure | pd.DataFrame | str]


def read(log: str | os.PathLike[str], *, unit: str = "", columns: Mapping[str, str] | None = None) -> RunTables:
    """Read a log once, for its tables or to pass it to the other functions.

    Args:
        log: A path, or a run's name or id in the library.
        unit: What the numbers of a square matrix count: `bytes`, `messages` or `seconds`.
        columns: For a CSV table, the column that has each role, as in `{"bytes": "size"}`.

    Returns:
        The run. It has `name`, `facts` and `warnings`, and the tables `entries`, `transfers`, `ranks`, `regions`
        and `counters`. All functions but `identify` take it in place of a log.

    Raises:
        InputError: There is no such log, or it cannot be read.
    """
    return run_tables(_open(log, Options(unit, tuple((columns or {}).items()))))


def runs() -> pd.DataFrame:
    """List the library.

    Returns:
        One row per run, with its id, name, labels, size, times and warnings. Hidden samples are left out.

    Raises:
        InputError: The library is of a newer format than this ipmviz knows.
    """
    return library_table(Workspace.at().runs())


def workload(where: Names = ()) -> dict[str, Any]:
    """Sum up what ran on the machine, what was wasted, and what to fix first.

    Args:
        where: Only the jobs that meet this condition, or these conditions, as in "user=ann".

    Returns:
        What `ipmviz workload --json` prints.

    Raises:
        InputError: A condition cannot be read.
    """
    return whole.as_data(workloads.under(Workspace.at(), ", ".join(_names(where)), Pool()))


def matrix(log: Log, *, call: Names = (), region: Names = ()) -> pd.DataFrame:
    """Give the traffic between each pair of ranks.

    Args:
        log: A path, a run's name or id in the library, or the result of `read`.
        call: Count only this call, or these calls.
        region: Count only this region, or these regions.

    Returns:
        One row per pair that communicates: sender, receiver, messages, bytes and seconds. What the log does not
        record is NaN.

    Raises:
        InputError: The log cannot be read, is terse, or has no such call or region.
    """
    return checked_matrix(_open(log), Filter(_names(call), _names(region))).table()


def heatmap(log: Log, *, measure: str = "", log_scale: bool = False, call: Names = (), region: Names = ()) -> go.Figure:
    """Draw the sender-by-receiver heatmap.

    Args:
        log: A path, a run's name or id in the library, or the result of `read`.
        measure: `bytes`, `messages`, `seconds`, `mean size`, `persistent requests` or `bytes inside collectives`.
            The default is the one that shows the run best, which is bytes for most.
        log_scale: Colour the cells on a logarithmic scale.
        call: Count only this call, or these calls.
        region: Count only this region, or these regions.

    Returns:
        A Plotly figure.

    Raises:
        InputError: The log cannot be read, or has nothing to draw for this measure and these filters.
    """
    if measure and measure not in MEASURES:
        raise InputError(f"There is no measure {measure!r}; choose from {listing(MEASURES)}.")
    run, filter = _open(log), Filter(_names(call), _names(region))
    checked_matrix(run, filter)
    body = traffic.matrix_panel(run, traffic.MatrixView(measure, filter, look=Look(log_scale))).body
    if isinstance(body, str):
        raise InputError(body)
    return body


def inspect(
    log: Log, *, span: tuple[float, float] | None = None, site: int | None = None, sources: Folder | None = None
) -> Panels:
    """Give everything on the Inspect page.

    Args:
        log: A path, a run's name or id in the library, or the result of `read`.
        span: Count only the time between these two seconds, as brushing the timeline does.
        site: Count only the calls of this site. It is an `id` of the table `Sites`.
        sources: A folder with the program's source files, for the panel `Source`.

    Returns:
        Figures and tables by key, such as `Matrix` and `Calls`. A panel with nothing to show is a sentence. Only a
        log with call sites has `Timeline`, `Phases`, `Call by call`, `Sites`, `Stretches`, `Loop` and `Source`.

    Raises:
        InputError: The log cannot be read or has no such span or site, or the folder is not there.
    """
    run, folders = _open(log), source_files.checked_folders([] if sources is None else [sources])
    filter = focused(run, Filter(), site, span)
    panels = tabs.panels(run, traffic.MatrixView(filter=filter))
    if courses.has_course(run):
        panels.append(source_panel(run, source_files.listed(folders), filter.site))
    return {str(Key.PATTERN): job.pattern_sentence(run)} | as_objects(panels)


def diagnose(log: Log) -> dict[str, Any]:
    """Say what is wrong with a run.

    Args:
        log: A path, a run's name or id in the library, or the result of `read`.

    Returns:
        What `ipmviz diagnose --json` prints: `efficiency`, `findings`, `regions`, `remarks` and `unchecked`.

    Raises:
        InputError: The log cannot be read.
    """
    return findings.as_data(_open(log))


def place(log: Log, *, ranks_per_node: int | None = None) -> Order:
    """Find an order of the ranks that keeps more bytes inside the nodes.

    Args:
        log: A path, a run's name or id in the library, or the result of `read`.
        ranks_per_node: The most ranks on a node. The default is the most that a host of the log has.

    Returns:
        The order, with `before`, `after`, `node`, `ranks_per_node` and `summary`. Its `file("rankfile")` is the text
        that a launcher reads.

    Raises:
        InputError: The log cannot be read, or has too little of the traffic to support an order.
    """
    return order_of(_open(log), ranks_per_node)


def compare(a: Log, b: Log) -> Panels:
    """Give everything on the Compare page.

    Args:
        a: The old run: a path, a name or id in the library, or the result of `read`.
        b: The new run.

    Returns:
        Figures and tables by key, such as `Summary`, `Time by site` and `What changed`. A panel with nothing to show
        is a sentence. `Prediction` is there if A has a finding with a predicted saving.

    Raises:
        InputError: A log cannot be read.
    """
    return as_objects(report.pair_panels(Pair(_open(a), _open(b)), traffic.MatrixView()))


def scaling(*logs: Log, predict: int | None = None) -> Panels:
    """Fit laws to the runs of one code, and predict a larger run.

    Args:
        *logs: Runs at two rank counts or more.
        predict: The rank count to predict.

    Returns:
        The Scaling page's figures and tables by key, such as `Summary`, `Laws` and `Bytes per rank`.

    Raises:
        InputError: A log cannot be read, all have one rank count, or `predict` is not a rank count.
    """
    study = laws.Study.of((Member.of(_open(log)) for log in logs), predict)
    _warn(laws.notes(study))
    panels = as_objects([*scaling_views.plots(study), *scaling_views.tables(study)])
    return {str(Key.SUMMARY): laws.summary(study)} | panels


def som(*logs: Log, grid: int = SomSettings.grid, steps: int = SomSettings.steps, seed: int = 0) -> Panels:
    """Train one self-organizing map on the entries of some runs.

    Args:
        *logs: The runs.
        grid: The number of units along each side.
        steps: The number of training steps.
        seed: The seed of the random numbers.

    Returns:
        The figures `Map` and `Hits`. The second shows where each run's entries lie.

    Raises:
        InputError: A log cannot be read or has no entries, or a setting is out of range.
    """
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
    """Cross-validate classifiers.

    Args:
        folder: A folder of labelled logs. The default is the library.
        method: A method's name, or several.
        protocol: `held-out`, `hard` or `paper`.
        target: What to predict: `code` or `dwarf`.
        seed: The seed of the folds and the methods.

    Returns:
        The Classifiers page's figures and tables by key, such as `Methods`.

    Raises:
        InputError: A setting is not known, or there are too few labelled runs.
    """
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
    """Say which code each run was, or that it is none of the known ones.

    Args:
        *logs: Paths of logs or of folders, or names or ids in the library.
        reference: A folder of labelled logs to compare with. The default is the library.
        method: The classifier's name.
        authorised: The codes that may run. The default is the library's list.
        false_alarms: The share of the runs of known codes that may be called unknown.

    Returns:
        One row per run: file, code, unknown, verdict, dwarf, confidence, runners_up, warnings, reason, family,
        likely_dwarf, like and witness. A log that cannot be judged has the verdict `declined`, and its `reason`.

    Raises:
        InputError: A setting is not known, or the reference is too small or lacks an authorised code.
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
