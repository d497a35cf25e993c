"""The experiment behind a calibration: leave out each kind of input, then each code."""

from functools import partial

import numpy as np
import pandas as pd

from ipmviz.classify.evaluation.cross_validation import LIGHT_RUNS, Loader, Tested, score_runs
from ipmviz.classify.folds import NEVER_TESTED, deal, input_groups, kinds_of_input
from ipmviz.classify.identification.calibration import Calibration, fit_slope
from ipmviz.classify.methods.table import METHODS
from ipmviz.errors import InputError
from ipmviz.parallel import Pool

FOLDS = 5
# Codes are left out in this many rounds. The more there are, the more often a left-out code meets its relatives.
QUICK_ROUNDS, SLOW_ROUNDS = 10, 5


def calibrate(method: str, runs: pd.DataFrame, load: Loader, pool: Pool) -> Calibration:
    return experiment(method, runs, load, pool)[0]


def experiment(
    method: str, runs: pd.DataFrame, load: Loader, pool: Pool, fold_count: int = FOLDS, seed: int = 0
) -> tuple[Calibration, dict[int, Tested]]:
    """The calibration, and what each fold gave."""
    codes, labels = np.unique(runs["code"].to_numpy(), return_inverse=True)
    inputs = input_groups(runs)
    kinds = kinds_of_input(np.array([summary.fingerprint for summary in load()]), labels, inputs, fold_count)
    folds = deal(labels, kinds, fold_count, seed)
    if (folds == NEVER_TESTED).all():  # with one input per code, other rank counts are all there is
        folds = deal(labels, np.arange(len(runs)), fold_count, seed)
    if len(codes) < 2 or (folds == NEVER_TESTED).all():
        raise InputError(
            "The reference is too small to set a threshold; label runs of at least two codes, and two runs of one."
        )
    quick = METHODS[method].quick
    rounds = labels % (QUICK_ROUNDS if quick else SLOW_ROUNDS)
    tests = np.unique(folds[folds != NEVER_TESTED]).tolist()
    masks = [*(folds == fold for fold in tests), *(rounds == one for one in np.unique(rounds))]
    work = partial(score_runs, method, load, labels, inputs, seed=seed)
    tested = pool.map("Measuring false alarms", work, masks, light=quick or len(runs) < LIGHT_RUNS)
    held_out, left_out = np.full((2, len(runs), len(codes)), np.nan)
    for index, part in enumerate(tested):
        (held_out if index < len(tests) else left_out)[part.rows] = part.scores
    held_out_inputs = len(np.unique(inputs[folds != NEVER_TESTED]))
    calibration = Calibration(labels, held_out, left_out, fit_slope(labels, held_out, left_out), held_out_inputs)
    return calibration, dict(zip(tests, tested, strict=False))
