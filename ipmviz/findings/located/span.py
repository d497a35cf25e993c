"""When in a run something holds."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ipmviz.units import duration

THROUGHOUT = 0.85  # of the run
# A slice with less than this share of the mean is one without the fault.
FAINT = 0.25


@dataclass(frozen=True)
class Span:
    """Some of the run's slices. `start` and `end` are NaN if that is all of the run."""

    slices: range
    start: float = math.nan
    end: float = math.nan
    to_the_end: bool = True

    def opening(self, sentence: str) -> str:
        """The sentence, after words such as `From 12 s on`."""
        if math.isnan(self.start):
            return sentence[0].upper() + sentence[1:]
        if self.to_the_end:
            return f"From {duration(self.start)} on, {sentence}"
        if not self.slices.start:
            return f"In the first {duration(self.end)}, {sentence}"
        return f"From {duration(self.start)} to {duration(self.end)}, {sentence}"


def span_of(slices: pd.DataFrame, rows: pd.DataFrame) -> Span:
    """The run of slices that stands out most in the `seconds` of these rows, each of which is in a `slice`."""
    seconds = np.bincount(rows["slice"], rows["seconds"], len(slices))
    sums = np.append(0, np.cumsum(seconds - FAINT * seconds.mean()))
    stop = int(np.argmax(sums - np.minimum.accumulate(sums)))
    first = int(np.argmin(sums[: max(stop, 1)]))
    # Something that comes again and again holds for as long before and after as it pauses in between.
    marked = np.flatnonzero(seconds[first:stop] > FAINT * seconds.mean())
    pause = int(np.diff(marked).max(initial=1)) - 1
    margin = max(pause + 1, (1 - THROUGHOUT) / 2 * len(slices))
    to_the_end = len(slices) - stop <= margin
    if stop <= first or (first <= margin and to_the_end):
        return Span(range(len(slices)))
    return Span(range(first, stop), float(slices["start"].iloc[first]), float(slices["end"].iloc[stop - 1]), to_the_end)
