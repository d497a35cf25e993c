"""What can be said of a change in bytes when a log rounds its sizes down."""

import numpy as np
import pandas as pd

from ipmviz.analysis.learning.features import rounded
from ipmviz.model.calls import MOVING, of_kind
from ipmviz.model.run import Run

MOST_LOST = 1.25  # the true size over the logged one
_BLOCK, _WRAP = 2**23, 2**26  # IPM 2 logs a size from 64 to 128 MiB as its multiple of 8 MiB, less 64 MiB


def logged_sizes(run: Run) -> pd.DataFrame:
    """For a log that rounds. Columns: call, sent (whether it is in the matrix), low, high, count.

    The true size of each of `count` calls is from `low` to `high`.
    """
    entries = run.entries.assign(sent=of_kind(run.entries["call"], *MOVING) & (run.entries["peer"] >= 0))
    table = entries.groupby(["call", "sent", "bytes"], observed=True)["count"].sum().reset_index()
    low = table.pop("bytes").to_numpy()
    high = low + np.maximum(np.ldexp(1.0, np.frexp(low)[1] - 3) - 1, 0) * (rounded(low) == low)
    wrapped = (low % _BLOCK == 0) & (low > 0) & (low < _WRAP)
    return table.assign(low=low, high=np.where(wrapped, low + _WRAP + _BLOCK, high)).astype({"call": "str"})


def one_amount(value: float, rounds: bool = False) -> pd.DataFrame:
    """In the form of `logged_sizes`, where the single sizes are not needed or not known."""
    return pd.DataFrame({"low": [value], "high": [value * MOST_LOST if rounds else value], "count": [1]})


def excess(old: pd.DataFrame, new: pd.DataFrame, factor: float) -> tuple[float, float]:
    """The least and the most that the new total can exceed `factor` times the old one.

    A size that both logs round to one value is taken to be the same in both. Without that, no log could be shown
    to be within 10% of itself.
    """
    counts = pd.concat([new, old.assign(count=-factor * old["count"])]).groupby(["low", "high"])["count"].sum()
    ends = [counts.index.get_level_values(end).to_numpy() * counts.to_numpy() for end in ("low", "high")]
    return float(np.minimum(*ends).sum()), float(np.maximum(*ends).sum())
