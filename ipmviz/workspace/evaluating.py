"""Evaluations: computed once per method, and kept for reopening."""

import time
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ipmviz.classify.methods import METHODS
from ipmviz.classify.reference import dwarfs_by_code
from ipmviz.classify.results import Evaluation, EvaluationSettings, MethodResult
from ipmviz.parallel import Pool
from ipmviz.units import plural
from ipmviz.versions import code_version
from ipmviz.workspace.results import Keep, Request, recall, stored, stored_each
from ipmviz.workspace.selection import Selection
from ipmviz.workspace.workspace import Workspace

MOST_REMEMBERED = 40


@dataclass(frozen=True)
class Earlier:
    """`collection` and `codes` are how its runs were chosen."""

    token: str
    made: float
    runs: int
    settings: EvaluationSettings
    collection: str
    codes: tuple[str, ...]


def history(workspace: Workspace) -> list[Earlier]:
    """Newest first."""
    return list(workspace.store.read(_history_name()) or [])


def reopen(workspace: Workspace, token: str) -> Evaluation | None:
    return recall(workspace.store, token, Evaluation)


@stored(Keep.CACHE)
def evaluate(selection: Selection, settings: EvaluationSettings, pool: Pool) -> Evaluation:
    evaluation = _evaluate(selection, settings, pool)
    token = Request(evaluate, (selection, settings)).token
    this = Earlier(token, time.time(), len(evaluation.runs), settings, selection.collection, selection.codes)
    others = [earlier for earlier in history(selection.workspace) if earlier.token != token]
    selection.store.write(_history_name(), [this, *others][:MOST_REMEMBERED])
    return evaluation


def _history_name() -> str:
    return f"evaluations-{code_version(__name__)}"


def _evaluate(selection: Selection, settings: EvaluationSettings, pool: Pool) -> Evaluation:
    from ipmviz.classify.evaluation import run_folds  # scikit-learn is slow to import

    named = selection.runs[settings.target] != ""
    if not named.all():
        note = f"Left out for lack of a dwarf: {plural(int((~named).sum()), 'run')}."
        selection = replace(selection, runs=selection.runs[named], notes=(*selection.notes, note))
    selection = selection.usable(pool, any(METHODS[method].needs_motifs for method in settings.methods))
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
    load = selection.loader(any(METHODS[method].needs_motifs for method in settings.methods))
    if (settings.protocol, settings.target) == ("hard", "code"):
        return [hard.evaluate(method, load, runs, settings, pool) for method in settings.methods]
    return list(cross_validate(load, runs, settings, pool).values())
