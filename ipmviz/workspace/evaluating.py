"""Evaluations: computed once per method, and kept in the library for reopening."""

import time
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ipmviz.classify.reference import dwarfs_by_code
from ipmviz.classify.results import Evaluation, EvaluationSettings, MethodResult
from ipmviz.parallel import Pool
from ipmviz.storage import evaluations, prepared
from ipmviz.storage.evaluations import Earlier
from ipmviz.units import plural
from ipmviz.versions import release
from ipmviz.workspace.results import Keep, Request, recall, stored, stored_each
from ipmviz.workspace.selection import Detail, Selection
from ipmviz.workspace.workspace import Workspace

_AHEAD = "This result came with the program, so its times are from another machine."


@dataclass(frozen=True, eq=False)
class Prepared:
    """`runs` is the identity of the selection that was evaluated, without its names."""

    runs: str
    evaluation: Evaluation


def version() -> str:
    return release(__name__)


def history(workspace: Workspace) -> list[Earlier]:
    """Newest first."""
    return evaluations.listed(workspace.library)


def reopen(workspace: Workspace, token: str) -> Evaluation | None:
    return recall(workspace.store, token, Evaluation) or evaluations.read(workspace.library, token)


@stored(Keep.CACHE)
def evaluate(selection: Selection, settings: EvaluationSettings, pool: Pool) -> Evaluation:
    evaluation = ready(selection, settings) or _evaluate(selection, settings, pool)
    if selection.library == selection.workspace.library:
        token, runs = Request(evaluate, (selection, settings)).token, len(evaluation.runs)
        earlier = Earlier(token, time.time(), version(), runs, settings, selection.collection, selection.codes)
        evaluations.write(selection.library, earlier, evaluation)
    return evaluation


def prepare(selection: Selection, settings: EvaluationSettings, pool: Pool) -> Prepared:
    return Prepared(selection.nameless().identity, _evaluate(selection, settings, pool))


def ready(selection: Selection, settings: EvaluationSettings) -> Evaluation | None:
    """The prepared evaluation, if these are the samples and its settings, or some of its methods."""
    ahead: Prepared = prepared.read(prepared.EVALUATION)
    made = ahead.evaluation
    if (
        ahead.runs != selection.nameless().identity
        or replace(settings, methods=made.settings.methods) != made.settings
        or not set(settings.methods) <= set(made.results)
    ):
        return None
    runs, results = selection.runs[made.runs.columns], {method: made.results[method] for method in settings.methods}
    return Evaluation(settings, runs, made.classes, results, (*selection.notes, *made.notes, _AHEAD))


def _evaluate(selection: Selection, settings: EvaluationSettings, pool: Pool) -> Evaluation:
    from ipmviz.classify.evaluation import run_folds  # scikit-learn is slow to import

    named = selection.runs[settings.target] != ""
    if not named.all():
        note = f"Left out for lack of a dwarf: {plural(int((~named).sum()), 'run')}."
        selection = replace(selection, runs=selection.runs[named], notes=(*selection.notes, note))
    selection = selection.usable(pool, Detail.of(*settings.methods))
    runs = selection.runs.drop(columns="options").reset_index(drop=True)
    _, fold_notes = run_folds(runs, settings)
    each = [replace(settings, methods=(method,)) for method in settings.methods]
    results = dict(zip(settings.methods, stored_each(_test, (selection.nameless(),), each, pool), strict=True))
    names = np.unique(runs[settings.target].to_numpy())
    dwarfs = dwarfs_by_code(runs) if settings.target == "code" else dict(zip(names, names, strict=True))
    classes = pd.DataFrame({"name": names, "dwarf": [dwarfs[name] for name in names]}, dtype="str")
    return Evaluation(settings, runs, classes, results, (*selection.notes, *fold_notes))


def _test(selection: Selection, each: list[EvaluationSettings], pool: Pool) -> list[MethodResult]:
    from ipmviz.classify import hard
    from ipmviz.classify.evaluation import cross_validate

    settings, runs = replace(each[0], methods=tuple(one.methods[0] for one in each)), selection.runs
    load = selection.loader(Detail.of(*settings.methods))
    if (settings.protocol, settings.target) == ("hard", "code"):
        return [hard.evaluate(method, load, runs, settings, pool) for method in settings.methods]
    return list(cross_validate(load, runs, settings, pool).values())
