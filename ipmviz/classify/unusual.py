"""Runs that are unlike the earlier runs of their own code and input."""

import numpy as np
import pandas as pd
from scipy import sparse

from ipmviz import units

FEWEST, MOST = 2, 10  # earlier runs to compare with
FACTOR = 1.5  # beyond the range of the earlier runs
# Of the samples, 99% are nearer than 0.3 to another run of their input, and 99.9% of the pairs of different codes
# are further apart than 0.44.
FAR = 0.4


def in_traffic(runs: pd.DataFrame, prints: sparse.csr_array) -> pd.Series:
    """A sentence for each such run. `runs` has code and input, is in order of time, and has a fingerprint each."""
    place, totals = pd.Series(np.arange(len(runs))), prints.sum(axis=1)
    groups = place.groupby([runs["code"].to_numpy(), runs["input"].to_numpy()])
    nearest = np.full(len(runs), np.inf)
    for back in range(1, MOST + 1):
        earlier = groups.shift(back).dropna().astype(int)
        later, earlier = earlier.index.to_numpy(), earlier.to_numpy()
        shared = prints[later].minimum(prints[earlier]).sum(axis=1)
        nearest[later] = np.minimum(nearest[later], 1 - shared / (totals[later] + totals[earlier] - shared))
    far = (groups.cumcount() >= FEWEST).to_numpy() & (nearest > FAR)
    sentences = [f"Its calls are at most {units.percent(1 - one)} like those of earlier runs." for one in nearest[far]]
    return pd.Series(sentences, runs.index[far], "str")


def in_amount(runs: pd.DataFrame, column: str, verb: str, unit: str) -> pd.Series:
    """Likewise, against the earlier runs with as many ranks."""
    runs = runs.dropna(subset=column)
    groups = runs.groupby(["code", "input", "ranks"])[column]
    earlier = pd.concat([groups.shift(back) for back in range(1, MOST + 1)], axis="columns")
    low, high, value, text = earlier.min(axis="columns"), earlier.max(axis="columns"), runs[column], units.FORMATS[unit]
    far = (groups.cumcount() >= FEWEST) & ((value > FACTOR * high) | (value * FACTOR < low))
    sentences = [
        f"It {verb} {text(own)}, against {' to '.join(dict.fromkeys(map(text, usual)))} in earlier runs of this size."
        for own, *usual in zip(value[far], low[far], high[far], strict=True)
    ]
    return pd.Series(sentences, runs.index[far], "str")
