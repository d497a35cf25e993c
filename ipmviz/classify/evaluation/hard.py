"""The hard evaluation: what to expect of identification on kinds of input, and on codes, that it has not seen."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ipmviz.classify.evaluation.cross_validation import Loader, method_result
from ipmviz.classify.evaluation.results import EvaluationSettings, MethodResult, Unseen
from ipmviz.classify.identification import dwarfs
from ipmviz.classify.identification.calibration import FALSE_ALARMS
from ipmviz.classify.identification.open_set import experiment
from ipmviz.parallel import Pool


def evaluate(method: str, load: Loader, runs: pd.DataFrame, settings: EvaluationSettings, pool: Pool) -> MethodResult:
    """Each code is judged against a threshold that was set without it."""
    calibration, folds = experiment(method, runs, load, pool, settings.folds, settings.seed)
    total = calibration.by_code(FALSE_ALARMS).sum()
    record = dwarfs.track_record([dwarfs.likely_dwarf(summary.blocks) for summary in load()], runs)
    with_dwarf = int((runs["dwarf"] != "").sum())
    unseen = Unseen(
        float(total["named"] / total["tested"]),
        float(total["accepted"] / total["tested"]),
        float(total["caught"] / total["runs"]),
        record,
        float(record["runs"].sum() / with_dwarf) if with_dwarf else np.nan,
    )
    return replace(method_result("runs", calibration.labels, np.arange(len(runs)), folds), unseen=unseen)
