"""A run's phases, and the steps of its loops."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ipmviz.analysis.course.axis import NO_LOOP, Axis, Timeline
from ipmviz.analysis.course.parts import PARTS
from ipmviz.model.calls import Kind, of_kind
from ipmviz.model.evidence import Doing
from ipmviz.model.run import Run

FEWEST_STEPS = 3
# A stretch stands for the site at its end if it has this share of the site's calls. Exactly half is a call made twice.
USUAL_WAY = 0.55
# A new phase must explain this share of all the change from slice to slice, so what recurs stays within one phase.
STANDS_OUT = 1 / 6
# It must also lower the mean squared deviation of the shares by this, as moving 9% of the time in half the run does.
NOTICEABLE = 1 / 256
SHORTEST = 0.025  # of the run
PACE = 0.4  # the weight of the logarithm of the rate of calls, beside the shares of the time


@dataclass(frozen=True)
class Steps:
    """`count` passes of a `loop`, of `seconds` each. Each has one call at `site`, straight after `before` if given."""

    count: int
    seconds: float
    loop: int
    site: int
    before: int | None


@dataclass(frozen=True)
class Phase:
    """`seconds` has each of PARTS, as a mean over the ranks. `stretch` is the one with the most time outside MPI."""

    start: float
    end: float
    seconds: dict[str, float]
    stretch: tuple[int, int]
    steps: Steps | None


def main_loop(run: Run, axis: Axis) -> Steps | None:
    """Of the loops with steps, the one that takes longest."""
    seconds = axis.stretches.assign(seconds=_seconds(axis).sum(axis=1)).groupby("loop")["seconds"].sum()
    loops = seconds.drop(NO_LOOP, errors="ignore").sort_values(ascending=False).index
    found = (_steps(run, axis, axis.slices(None), (axis.stretches["loop"] == loop).to_numpy()) for loop in loops)
    return next(filter(None, found), None)


def phases_of(run: Run, axis: Axis, timeline: Timeline) -> tuple[Phase, ...]:
    def phase(first: int, stop: int) -> Phase:
        slices = slice(first, stop)
        own = (axis.amounts["computing"] + axis.amounts["io"])[:, slices].sum(axis=1)
        before, after = axis.stretches[["before", "after"]].iloc[own.argmax()].tolist()
        seconds = {part: float(timeline.seconds[part][slices].sum()) for part in PARTS}
        return Phase(*axis.span(slices), seconds, (before, after), _steps(run, axis, slices, np.ones(len(own), bool)))

    cuts = _cuts(_features(run, axis, timeline), np.diff(axis.edges))
    found, shortest = [phase(*ends) for ends in pairwise(cuts)], SHORTEST * (axis.edges[-1] - axis.edges[0])
    # The slice in which two phases meet is unlike both. So is a loop's first step, which comes from another site.
    kept = [0]
    for cut, (ending, following) in zip(cuts[1:-1], pairwise(found), strict=True):
        # Steps that stop, as in a job that hangs, are a phase however soon they do.
        least = max(shortest, 2 * following.steps.seconds) if following.steps else 0 if ending.steps else shortest
        if axis.edges[cut] - axis.edges[kept[-1]] >= least and axis.edges[-1] - axis.edges[cut] >= shortest:
            kept.append(cut)
    return tuple(phase(*ends) for ends in pairwise([*kept, cuts[-1]]))


def _seconds(axis: Axis) -> np.ndarray:
    return np.asarray(np.sum([axis.amounts[part] for part in PARTS], axis=0))


def _polls(run: Run, axis: Axis) -> np.ndarray:
    """By stretch, whether it ends in a test. The number of those says how long a rank waited, and not what it did."""
    return np.append(of_kind(run.sites["call"], Kind.POLL), False)[axis.stretches["after"].to_numpy()]


def _steps(run: Run, axis: Axis, slices: slice, among: np.ndarray) -> Steps | None:
    """A step is one pass of the innermost loop that holds half of the computing `among` these stretches."""
    stretches, seconds = axis.stretches, _seconds(axis)[:, slices].sum(axis=1)
    before, after, loops = (stretches[name].to_numpy() for name in ("before", "after", "loop"))
    count = axis.amounts["count"][:, slices].sum(axis=1)
    passes = count / stretches["ranks"].to_numpy()
    weight = axis.amounts["computing"][:, slices].sum(axis=1) + 1e-3 * seconds
    weight *= among & ~(_polls(run, axis) & (before == after))
    order = np.argsort(-passes, kind="stable")
    middle = order[np.searchsorted(np.cumsum(weight[order]), weight.sum() / 2)]
    if not weight.any() or loops[middle] == NO_LOOP:
        return None

    def calls_at(site: int, counts: np.ndarray = count) -> float:
        return float(counts[after == site].sum() / axis.steps["rank"][axis.steps["after"] == site].nunique())

    own, inside = passes[middle], loops == loops[middle]
    ends = {int(site): calls_at(site) for site in (after[middle], before[middle])}
    if usual := {site: calls for site, calls in ends.items() if own >= USUAL_WAY * calls}:
        # Of two sites that the whole run calls equally often, the one nearer to this stretch's count is less guessed.
        site = max(usual, key=lambda one: (round(calls_at(one, axis.amounts["count"].sum(axis=1))), -usual[one]))
        previous, steps = None, usual[site]
    else:  # the way back to the top of a loop is taken once less than the others
        site, previous, steps = int(after[middle]), int(before[middle]), passes[inside & (passes <= own + 1)].max()
    if round(steps) < FEWEST_STEPS:
        return None
    ranks = axis.steps["rank"][inside[axis.steps["stretch"]]].nunique()
    spent = seconds[inside].sum() - _never_ending(run, after[inside], axis.span(slices))
    return Steps(round(steps), float(max(spent, 0) / ranks / steps), int(loops[middle]), site, previous)


def _never_ending(run: Run, sites: np.ndarray, span: tuple[float, float]) -> float:
    """The ranks' seconds in calls at these sites that had not returned when the log ended. They belong to no step."""
    calls = run.positions[run.positions["site"].isin(sites) & (run.positions["doing"] != Doing.COMPUTING)]
    since = calls.groupby("rank")["since"].min()
    ends = run.tasks.set_index("rank")["end"].reindex(since.index)
    return float((ends.clip(*span) - since.clip(*span)).clip(lower=0).sum())


def _features(run: Run, axis: Axis, timeline: Timeline) -> np.ndarray:
    """A row for each slice: the share of each stretch in its time, that of each part, and the rate of calls."""
    widths, ranks = np.diff(axis.edges).clip(1e-12), len(run.tasks)
    calls = axis.amounts["count"][~_polls(run, axis)].sum(axis=0) / ranks * widths.max() / widths
    pace = np.log(calls + 4)  # a few calls more or less say nothing
    shares = [_seconds(axis) / ranks / widths, *(timeline.seconds[part] / widths for part in PARTS)]
    return np.vstack([*shares, PACE * (pace - np.median(pace)).clip(-1, 1)]).T


def _cuts(features: np.ndarray, widths: np.ndarray) -> list[int]:
    """The partition of the slices with the least squared deviation from its means, plus a penalty for each part.

    This is the optimal partitioning of Jackson and others (IEEE Signal Processing Letters 12(2), 2005).
    """
    count, weight = len(widths), widths.clip(1e-12) / widths.clip(1e-12).max()
    changes = (np.diff(features, axis=0) ** 2).sum(axis=1) * np.minimum(weight[1:], weight[:-1])
    penalty = max(STANDS_OUT * changes.sum(), NOTICEABLE * count)
    sums = np.vstack([np.zeros(features.shape[1]), np.cumsum(features * weight[:, None], axis=0)])
    lengths = np.append(0, np.cumsum(weight))
    cost, start = np.zeros(count + 1), np.zeros(count + 1, int)
    for stop in range(1, count + 1):
        explained = ((sums[stop] - sums[:stop]) ** 2).sum(axis=1) / (lengths[stop] - lengths[:stop])
        options = cost[:stop] + penalty - explained
        cost[stop], start[stop] = options.min(), options.argmin()
    cuts = [count]
    while cuts[0]:
        cuts.insert(0, int(start[cuts[0]]))
    return cuts
