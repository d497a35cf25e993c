"""Entries as the papers' five numbers."""

import numpy as np
import pandas as pd

from ipmviz.model import calls
from ipmviz.model.run import Run

FEATURES = ("source", "destination", "call", "bytes", "count")
SOURCE, DESTINATION, CALL, BYTES, COUNT = range(5)
SAMPLE_ROWS = 20_000


def feature_rows(entries: pd.DataFrame) -> np.ndarray:
    """One row per entry. The call is its place in `calls.ORDER`; the destination is -1 without a peer."""
    columns = (entries["rank"], entries["peer"], calls.numbers(entries["call"]), entries["bytes"], entries["count"])
    return np.column_stack(columns).astype(np.int64)


def sample(run: Run, most: int = SAMPLE_ROWS) -> np.ndarray:
    """Feature rows of up to `most` MPI entries, in random order, the same each time."""
    rows = np.flatnonzero(calls.mpi_only(run.entries["call"]))
    chosen = np.random.default_rng(0).choice(len(rows), min(most, len(rows)), replace=False)
    return feature_rows(run.entries.iloc[rows[chosen]])


def rounded(sizes: np.ndarray) -> np.ndarray:
    """Sizes as IPM 2 logs them, so that a classifier cannot learn the profiler's version.

    IPM keeps the top three bits, but between 64 and 128 MiB bits 23 to 25. Rounding twice changes nothing.
    """
    fraction, exponent = np.frexp(np.asarray(sizes, float))
    kept = np.floor(np.ldexp(np.floor(fraction * 8) / 8, exponent)).astype(np.int64)
    return np.where(kept >> 26 == 1, np.asarray(sizes, np.int64) & 0b111 << 23, kept)


def evenly(items: np.ndarray, most: int) -> np.ndarray:
    """All of the items, or `most` of them evenly spaced from the first to the last."""
    return items if len(items) <= most else items[np.linspace(0, len(items) - 1, most).round().astype(int)]
