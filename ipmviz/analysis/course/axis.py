"""Every stretch on the time axis, and what a span of that axis holds.

A slice names only its larger steps. The rest of each stretch is shared among the slices in which it can have been, by
their numbers of calls. The order of the calls says which those are: what comes before a loop is over when the
loop begins.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from ipmviz.analysis.course.course import Course
from ipmviz.analysis.course.parts import PARTS, STRETCH
from ipmviz.analysis.traffic.binning import edges as rank_edges
from ipmviz.model.calls import Kind, of_kind
from ipmviz.model.conventions import NO_SITE
from ipmviz.model.run import Ending, Run

AMOUNTS = ["count", *PARTS]
NO_LOOP = -1
MOST_ROWS = 128


@dataclass(frozen=True, eq=False)
class Axis:
    """`stretches` has before, after, the number of `ranks` that pass it, and the `loop` that it is in, or NO_LOOP.

    `steps` are the course's, each with its `stretch`, and `named` are the cells with a site, each with its `step`.
    `unnamed[stretch, slice]` shares out what those cells leave of a stretch. `amounts` has each of AMOUNTS in the same
    shape, summed over the ranks.
    """

    edges: np.ndarray
    stretches: pd.DataFrame
    steps: pd.DataFrame
    named: pd.DataFrame
    unnamed: np.ndarray
    amounts: dict[str, np.ndarray]

    def slices(self, span: tuple[float, float] | None) -> slice:
        """Those whose middles are in the span, or else the nearest one."""
        middles = (self.edges[1:] + self.edges[:-1]) / 2
        if span is None:
            return slice(0, len(middles))
        first, stop = np.searchsorted(middles, span).tolist()
        nearest = int(np.abs(middles - sum(span) / 2).argmin())
        return slice(first, stop) if stop > first else slice(nearest, nearest + 1)

    def span(self, slices: slice) -> tuple[float, float]:
        return float(self.edges[slices.start]), float(self.edges[slices.stop])

    def steps_in(self, span: tuple[float, float] | None) -> pd.DataFrame:
        """`steps`, with the AMOUNTS that fall in the span."""
        if span is None:
            return self.steps
        slices, step = self.slices(span), self.named["step"].to_numpy()
        inside = self.named["slice"].between(slices.start, slices.stop - 1).to_numpy()
        share = self.unnamed[:, slices].sum(axis=1)[self.steps["stretch"]]
        amounts = {}
        for name in AMOUNTS:
            total, cells = self.steps[name].to_numpy(), self.named[name].to_numpy()
            named, within = (np.bincount(step, values, len(total)) for values in (cells, cells * inside))
            whole = np.maximum(total, named)  # the cells' counts are rounded
            amounts[name] = total * _ratio(within + (whole - named) * share, whole)
        return self.steps.assign(**amounts)


@dataclass(frozen=True, eq=False)
class Timeline:
    """For each of PARTS, `shares[row, slice]` of the time of the ranks from `rows[row]` to before `rows[row + 1]`.

    They are NaN where those ranks have left no record. `seconds` are the means over all ranks, by slice.
    """

    rows: np.ndarray
    edges: np.ndarray
    shares: dict[str, np.ndarray]
    seconds: dict[str, np.ndarray]


def _edges(run: Run) -> np.ndarray:
    return np.append(run.slices["start"], run.slices["end"].iloc[-1])


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, np.inf)


def _summed(rows: np.ndarray, columns: np.ndarray, values: np.ndarray | None, shape: tuple[int, int]) -> np.ndarray:
    cell = rows.astype(np.int64) * shape[1] + columns
    return np.bincount(cell, values, shape[0] * shape[1]).reshape(shape).astype(float)


def timeline_of(run: Run, course: Course) -> Timeline:
    rows, edges, cells = rank_edges(run.facts.ranks, cells=MOST_ROWS), _edges(run), course.cells
    shape, height = (len(rows) - 1, len(edges) - 1), rows[1]
    row, column = cells["rank"].to_numpy() // height, cells["slice"].to_numpy()
    seconds = {part: _summed(row, column, cells[part].to_numpy(), shape) for part in PARTS}
    done = run.tasks[run.tasks["ending"] == Ending.FINISHED]
    after_the_end = np.diff(np.maximum(edges, done["end"].to_numpy()[:, None]))
    np.add.at(seconds["waiting"], done["rank"].to_numpy() // height, after_the_end)
    whole = np.bincount(run.tasks["rank"] // height, minlength=shape[0])[:, None] * np.diff(edges)
    recorded = np.sum([*seconds.values()], axis=0) > 0
    shares = {part: np.where(recorded, _ratio(seconds[part], whole).clip(0, 1), np.nan) for part in PARTS}
    return Timeline(rows, edges, shares, {part: seconds[part].sum(axis=0) / len(run.tasks) for part in PARTS})


def axis_of(run: Run, course: Course) -> Axis:
    edges, cells = _edges(run), course.cells
    steps = course.steps.groupby(["rank", *STRETCH], as_index=False)[AMOUNTS].sum()
    steps["stretch"] = steps.groupby(STRETCH).ngroup()
    stretches = steps.groupby(STRETCH).size().rename("ranks").reset_index()
    shape = len(stretches), len(edges) - 1

    small = (cells["before"] == NO_SITE) & (cells["after"] == NO_SITE)
    named = cells[~small].merge(steps[["rank", *STRETCH, "stretch"]].reset_index(names="step"))
    at = named["stretch"].to_numpy(), named["slice"].to_numpy()
    source, target = _components(stretches, len(run.sites))
    lacking = 1 - _summed(*at, None, shape) / stretches["ranks"].to_numpy()[:, None]
    counted = ~np.append(of_kind(run.sites["call"], Kind.POLL), False)[cells["after"]]
    calls = np.bincount(cells["slice"], cells["count"] * counted, shape[1])
    calls *= np.isin(np.arange(shape[1]), cells["slice"][small])
    # The small terms place a stretch that no slice seems to have room for.
    unnamed = (_possible(named, source, target, shape) + 1e-12) * (lacking.clip(0) * calls + 1e-6)
    unnamed /= unnamed.sum(axis=1, keepdims=True)

    amounts = {}
    for name in AMOUNTS:
        total, known = np.bincount(steps["stretch"], steps[name]), _summed(*at, named[name].to_numpy(), shape)
        placed = known + (total - known.sum(axis=1)).clip(0)[:, None] * unnamed
        amounts[name] = placed * _ratio(total, placed.sum(axis=1))[:, None]
    stretches["loop"] = np.where(source == target, source, NO_LOOP)
    return Axis(edges, stretches, steps, named[["step", "slice", *AMOUNTS]], unnamed, amounts)


def _components(stretches: pd.DataFrame, sites: int) -> tuple[np.ndarray, np.ndarray]:
    """For both ends of each stretch, the number of the group of sites that all lead to each other."""
    before, after = stretches["before"].replace(NO_SITE, sites), stretches["after"].replace(NO_SITE, sites + 1)
    graph = scipy.sparse.csr_array((np.ones(len(before)), (before, after)), (sites + 2, sites + 2))
    component = scipy.sparse.csgraph.connected_components(graph, connection="strong")[1]
    return component[before], component[after]


def _possible(named: pd.DataFrame, source: np.ndarray, target: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """By stretch and slice, whether what must come before it is over, and what must come after has not begun."""
    seen = named.groupby(["stretch", "rank"])["slice"].agg(["min", "max"]).groupby("stretch")
    every, last = np.arange(shape[0]), shape[1] - 1
    earliest = _earliest(source, target, seen["max"].min().reindex(every, fill_value=0).to_numpy())
    latest = last - _earliest(target, source, last - seen["min"].max().reindex(every, fill_value=last).to_numpy())
    return (np.arange(shape[1]) >= earliest[:, None]) & (np.arange(shape[1]) <= latest[:, None])


def _earliest(source: np.ndarray, target: np.ndarray, until: np.ndarray) -> np.ndarray:
    """The first slice in which each stretch can be, given the slice `until` which each is known to have gone on."""
    inner, count = source == target, max(source.max(), target.max()) + 1
    busy, entered = np.zeros(count), np.zeros(count)
    np.maximum.at(busy, source[inner], until[inner])
    while True:
        left, reached = np.maximum(entered, busy)[source], np.full(count, np.inf)
        np.minimum.at(reached, target[~inner], np.maximum(left, until)[~inner])
        reached[np.isinf(reached)] = 0
        if (reached == entered).all():
            return np.where(inner, entered[source], left)
        entered = reached
