"""How well the fingerprint identifies the samples."""

from collections.abc import Iterator

import numpy as np

from benchmarks.changes import CHANGES
from benchmarks.material import Material
from benchmarks.measure import Line
from ipmviz.classify.calibration import FALSE_ALARMS
from ipmviz.classify.evaluation import run_folds, score_runs
from ipmviz.classify.methods import METHODS
from ipmviz.classify.open_set import calibrate
from ipmviz.classify.results import TARGETS, EvaluationSettings
from ipmviz.classify.summary import summarise
from ipmviz.parallel import Pool
from ipmviz.units import percent
from ipmviz.workspace import evaluating, selection

METHOD = "fingerprint"


def identification(material: Material) -> Iterator[Line]:
    workspace = material.samples
    chosen = selection.from_library(workspace)
    for target in TARGETS:
        f1 = evaluating.evaluate(chosen, EvaluationSettings((METHOD,), target=target), Pool()).f1(METHOD)
        yield Line(f"Held-out macro F1 by {target}", f"{f1:.3f}", "0.98", f1 >= 0.98)

    runs, load = chosen.runs.merge(workspace.runs()[["id", "ranks"]]), chosen.loader(False)
    calibration = calibrate(METHOD, runs, load, Pool())
    labels, codes, large = calibration.labels, sorted(runs["code"].unique()), runs["ranks"].to_numpy() >= 48
    right = score_runs(METHOD, load, labels, large, 0).scores.argmax(axis=1) == labels[large]
    yield Line(
        "Trained under 48 ranks, larger runs named", f"{right.sum()} of {len(right)}", "98%", right.mean() >= 0.98
    )

    alarms, caught = calibration.measured(FALSE_ALARMS)
    measured = f"{percent(caught)}, at {percent(alarms)} false alarms"
    yield Line("Runs of a left-out code flagged as unknown", measured, "95%", caught >= 0.95)
    slipped = calibration.by_code(FALSE_ALARMS).query("caught < runs").to_numpy()
    slips = [f"{codes[code]} as {codes[other]} ({all_ - seen} of {all_})" for code, all_, seen, _, _, other in slipped]
    yield Line("Codes that slip through", ", ".join(slips) or "none")

    folds, _ = run_folds(runs, EvaluationSettings())
    models = [
        METHODS[METHOD].fit([load()[i] for i in np.flatnonzero(folds != f)], labels[folds != f]) for f in range(5)
    ]
    scores = np.zeros((len(CHANGES), len(runs), len(codes)))
    for row, (run_id, fold) in enumerate(zip(runs["id"], folds, strict=True)):
        run = chosen.library.load(run_id)
        scores[:, row] = models[fold].score([summarise(change(run)) for change in CHANGES.values()])
    for name, changed in zip(CHANGES, scores, strict=True):
        named, flagged = changed.argmax(axis=1) == labels, changed.max(axis=1) < calibration.threshold(FALSE_ALARMS)
        yield Line(
            f"Held-out runs, changed: {name}", f"{percent(named.mean())} named, {percent(flagged.mean())} flagged"
        )
