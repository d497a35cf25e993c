"""Runs of a series that seem to have taken another number of steps.

More ranks trade the number of messages against their size, and do so smoothly. More steps multiply the calls and the
bytes alike, so they show as one jump that all of those share.
"""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ipmviz.analysis.measures import BYTES, COLLECTIVE_CALLS, MESSAGES, PARTNERS, Measures
from ipmviz.model.calls import COLLECTIVES, MOVING, kind_of

LEAST_JUMP = 1.5  # beyond the trend of the series


def lengths(series: Sequence[Measures]) -> np.ndarray:
    """Each run's apparent length, which is exactly 1 for the largest group of runs that are alike.

    The runs are sorted by rank count. A run whose calls and bytes are unknown passes for usual.
    """
    amounts = np.array([_amounts(run) for run in series])
    judged = np.flatnonzero((amounts > 0).any(axis=1))
    result = np.ones(len(series))
    if len(judged) < 2:
        return result
    ranks = np.array([run.ranks for run in series])[judged]
    logs = np.log(np.where(amounts > 0, amounts, np.nan))[judged]
    beyond = np.column_stack([_beyond_trend(np.diff(np.log(ranks)), changes) for changes in np.diff(logs, axis=0).T])
    # Two rank counts have no trend, and work that is shared out among more ranks would pass for fewer steps.
    has_trend = len(set(ranks)) != 2
    levels = [0.0]
    for changes, same_ranks in zip(beyond, np.diff(ranks) == 0, strict=True):
        level = levels[-1] + _jump(changes, has_trend or same_ranks)
        nearest = min(levels, key=lambda earlier: abs(earlier - level))
        levels.append(nearest if abs(nearest - level) < math.log(LEAST_JUMP) else level)
    usual = Counter(reversed(levels)).most_common(1)[0][0]  # a tie goes to the larger runs
    result[judged] = np.exp(np.array(levels) - usual)
    return result


def _amounts(run: Measures) -> list[float]:
    """Per rank: messages, messages per partner, their bytes, collectives and their bytes."""
    values, given = run.values, math.nan
    messages, volume = values[MESSAGES], values[BYTES]
    if run.calls is not None:
        kinds = run.calls["call"].map(kind_of)
        given = run.calls["bytes"][kinds.isin(COLLECTIVES)].sum()
        if math.isnan(messages):  # the totals of a terse or partial log
            messages, volume = run.calls[["calls", "bytes"]][kinds.isin(MOVING)].sum(skipna=False)
    return [messages, messages / (values[PARTNERS] or math.nan), volume, values[COLLECTIVE_CALLS], given]


def _beyond_trend(spans: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """The trend is the median slope. A slope of 0 counts as one more, so that one jump cannot be its own trend."""
    usable = (spans > 0) & np.isfinite(changes)
    slopes = np.sort([0, *(changes[usable] / spans[usable])])
    return changes - spans * min(slopes[(len(slopes) - 1) // 2], slopes[len(slopes) // 2], key=abs)


def _jump(changes: np.ndarray, has_trend: bool) -> float:
    """The logarithm of the factor between two neighbouring runs, or 0."""
    messages, per_partner, volume, collectives, given = changes
    if math.isnan(messages):
        witnesses = [[collectives, given] if math.isnan(volume) else [volume]] if has_trend else []
    else:
        witnesses = [[messages, volume, collectives]]
        if has_trend:  # some programs make no collective call in a step
            witnesses.append([messages, volume, messages if math.isnan(per_partner) else per_partner])
    for together in map(np.array, witnesses):
        if (together >= math.log(LEAST_JUMP)).all() or (together <= -math.log(LEAST_JUMP)).all():
            return float(np.median(together))
    return 0.0
