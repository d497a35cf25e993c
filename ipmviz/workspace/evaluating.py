"""Evaluations: computed once a method, and kept for reopening."""

import time
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ipmviz.classify.results import Evaluation, EvaluationSettings
from ipmviz.parallel import Pool
from ipmviz.storage.cache import key_of
from ipmviz.units import plural
from ipmviz.workspace.home import Workspace
from ipmviz.workspace.selection import Selection, dwarfs_by_code

MOST_REMEMBERED = 40


@dataclass(frozen=True)
class Earlier:
    key: str
    made: float
    title: str
    settings: EvaluationSettings


def evaluation_key(selection: Selection, settings: EvaluationSettings) -> str:
    return key_of("evaluation", selection.key("name"), selection.notes, settings)


def stored_evaluation(workspace: Workspace, key: str) -> Evaluation | None:
    found = workspace.cache.get(key)
    return found if isinstance(found, Evaluation) else None


def history(workspace: Workspace) -> list[Earlier]:
    """Newest first."""
    return list(workspace.cache.get(key_of("history")) or [])


def evaluate(workspace: Workspace, selection: Selection, settings: EvaluationSettings, pool: Pool) -> Evaluation:
    key = evaluation_key(selection, settings)
    if found := stored_evaluation(workspace, key):
        return found
    evaluation = _evaluate(workspace, selection, settings, pool)
    workspace.cache.set(key, evaluation)
    runs = plural(len(evaluation.runs), "run")
    title = f"{', '.join(settings.methods)}; {settings.protocol}, by {settings.target}, {runs}"
    others = [earlier for earlier in history(workspace) if earlier.key != key]
    workspace.cache.set(key_of("history"), [Earlier(key, time.time(), title, settings), *others][:MOST_REMEMBERED])
    return evaluation


def _evaluate(workspace: Workspace, selection: Selection, settings: EvaluationSettings, pool: Pool) -> Evaluation:
    from ipmviz.classify.evaluation import cross_validate, run_folds  # scikit-learn is slow to import

    with_motifs = "motifs" in settings.methods
    named = selection.runs[settings.target] != ""
    notes = [f"Left out without a dwarf: {plural(int((~named).sum()), 'run')}."] * (not named.all())
    selection = Selection(selection.library, selection.runs[named], (*selection.notes, *notes)).usable(
        pool, with_motifs
    )
    runs = selection.runs
    folds, fold_notes = run_folds(runs, settings)
    names, labels = np.unique(runs[settings.target].to_numpy(), return_inverse=True)

    keys = {
        method: key_of("method", selection.key(), replace(settings, methods=(method,))) for method in settings.methods
    }
    results = {method: workspace.cache.get(key) for method, key in keys.items()}
    if missing := tuple(method for method, result in results.items() if result is None):
        codes = pd.factorize(runs["code"], sort=True)[0]
        results |= cross_validate(
            selection.loader(with_motifs), labels, codes, folds, replace(settings, methods=missing), pool
        )
        for method in missing:
            workspace.cache.set(keys[method], results[method])
    dwarfs = dwarfs_by_code(runs) if settings.target == "code" else dict(zip(names, names, strict=True))
    classes = pd.DataFrame({"name": names, "dwarf": [dwarfs[name] for name in names]}, dtype="str")
    return Evaluation(settings, runs, classes, results, (*selection.notes, *fold_notes))
