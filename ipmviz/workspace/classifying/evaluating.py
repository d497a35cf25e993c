"""Evaluations: computed once per method, and kept in the library for reopening."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ipmviz.classify.evaluation.results import Evaluation, EvaluationSettings, MethodResult
from ipmviz.classify.identification.reference import dwarfs_by_code
from ipmviz.classify.methods.table import METHODS
from ipmviz.parallel import Pool
from ipmviz.storage import evaluations
from ipmviz.storage.evaluations import Earlier
from ipmviz.units import plural
from ipmviz.versions import release
from ipmviz.workspace.classifying.selection import Detail, Selection
from ipmviz.workspace.results import Keep, Request, each_keys, recall, stored, stored_each
from ipmviz.workspace.workspace import Workspace

_SHIPPED = "This result came with the program, so its times are from another machine."


def version() -> str:
    return release(f"{__name__}.evaluate", *(method.module for method in METHODS.values()))


def history(workspace: Workspace) -> list[Earlier]:
    """Newest first."""
    return evaluations.listed(workspace.library)


def damaged(workspace: Workspace) -> list[Path]:
    return evaluations.damaged(workspace.library)


def reopen(workspace: Workspace, token: str) -> Evaluation | None:
    return recall(workspace.store, token, Evaluation) or evaluations.read(workspace.library, token)


@stored(Keep.CACHE)
def evaluate(selection: Selection, settings: EvaluationSettings, pool: Pool) -> Evaluation:
    evaluation = assemble(selection, settings, pool)
    if selection.library == selection.workspace.library:
        token, runs = Request(evaluate, (selection, settings)).token, len(evaluation.runs)
        earlier = Earlier(token, time.time(), version(), runs, settings, selection.collection, selection.codes)
        evaluations.write(selection.library, earlier, evaluation)
    return evaluation


def method_keys(selection: Selection, settings: EvaluationSettings) -> list[str]:
    """Of each method's result in the store, for a selection whose runs can all be evaluated."""
    return each_keys(_test, (selection.nameless(),), _one_by_one(settings))


def _one_by_one(settings: EvaluationSettings) -> list[EvaluationSettings]:
    return [replace(settings, methods=(method,)) for method in settings.methods]


def assemble(selection: Selection, settings: EvaluationSettings, pool: Pool) -> Evaluation:
    """From the result of each method, which is computed if it is not stored."""
    from ipmviz.classify.evaluation.cross_validation import run_folds  # scikit-learn is slow to import

    named = selection.runs[settings.target] != ""
    if not named.all():
        note = f"Left out for lack of a dwarf: {plural(int((~named).sum()), 'run')}."
        selection = replace(selection, runs=selection.runs[named], notes=(*selection.notes, note))
    selection = selection.usable(pool, Detail.FINGERPRINT)
    runs = selection.runs.drop(columns="options").reset_index(drop=True)
    _, fold_notes = run_folds(runs, settings)
    tested = stored_each(_test, (selection.nameless(),), _one_by_one(settings), pool)
    results = dict(zip(settings.methods, tested, strict=True))
    names = np.unique(runs[settings.target].to_numpy())
    dwarfs = dwarfs_by_code(runs) if settings.target == "code" else dict(zip(names, names, strict=True))
    classes = pd.DataFrame({"name": names, "dwarf": [dwarfs[name] for name in names]}, dtype="str")
    shipped = [_SHIPPED] if any(result.shipped for result in tested) else []
    return Evaluation(settings, runs, classes, results, (*selection.notes, *fold_notes, *shipped))


def _test(selection: Selection, each: list[EvaluationSettings], pool: Pool) -> list[MethodResult]:
    from ipmviz.classify.evaluation import hard
    from ipmviz.classify.evaluation.cross_validation import cross_validate

    settings, runs = replace(each[0], methods=tuple(one.methods[0] for one in each)), selection.runs
    detail = Detail.of(*settings.methods)
    load = selection.usable(pool, detail).loader(detail)
    if (settings.protocol, settings.target) == ("hard", "code"):
        return [hard.evaluate(method, load, runs, settings, pool) for method in settings.methods]
    return list(cross_validate(load, runs, settings, pool).values())
