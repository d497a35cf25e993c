"""The experiment behind a calibration: leave out each input, then each code."""

from functools import partial

import numpy as np
import pandas as pd

from ipmviz.classify.calibration import Calibration, fit_confidence
from ipmviz.classify.evaluation import LIGHT_RUNS, Loader, score_runs
from ipmviz.classify.folds import NEVER_TESTED, deal, input_groups
from ipmviz.classify.methods import METHODS
from ipmviz.errors import InputError
from ipmviz.parallel import Pool

FOLDS = 5
# A quick method leaves out one code at a time, up to this many. A slow one leaves out a fifth of them at a time.
MOST_ROUNDS = 100


def calibrate(method: str, runs: pd.DataFrame, load: Loader, pool: Pool) -> Calibration:
    codes, labels = np.unique(runs["code"].to_numpy(), return_inverse=True)
    folds = deal(labels, input_groups(runs), FOLDS, 0)
    if (folds == NEVER_TESTED).all():
        folds = deal(
            labels, np.arange(len(runs)), FOLDS, 0
        )  # with one input per code, other rank counts are all there is
    if len(codes) < 2 or (folds == NEVER_TESTED).all():
        raise InputError(
            "The reference is too small to set a threshold; label runs of at least two codes, and two runs of one."
        )
    quick = METHODS[method].quick
    rounds = labels % (MOST_ROUNDS if quick else FOLDS)
    tests = [folds == fold for fold in np.unique(folds[folds != NEVER_TESTED])]
    masks = [*tests, *(rounds == one for one in np.unique(rounds))]
    work = partial(score_runs, method, load, labels, seed=0)
    tested = pool.map("Measuring false alarms", work, masks, light=quick or len(runs) < LIGHT_RUNS)
    held_out, left_out = np.full((2, len(runs), len(codes)), np.nan)
    for index, part in enumerate(tested):
        (held_out if index < len(tests) else left_out)[part.rows] = part.scores
    return Calibration(labels, held_out, left_out, fit_confidence(labels, held_out, left_out))
