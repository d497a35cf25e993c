"""Useful time goes with the host."""

import math
import re

import numpy as np
import pandas as pd

from ipmviz.analysis.course.course import Course
from ipmviz.findings import grid
from ipmviz.findings.case import WORTH_SAVING, Case, Finding, Kind, Outcome, Unchecked, ranks_in
from ipmviz.findings.located.waits import where_they_wait
from ipmviz.units import duration, listing

SLOWER = 1.15
MOST_SLOW = 0.6  # of the hosts
LEAST_GAP = 1.04
STANDS_OUT = 2.5  # the gap against the other gaps, and the difference against the spread of ranks and of hosts
AGREEING = 0.85  # of the ranks, on each side
BY_CHANCE = 1e-3
LEAST_PATCHES = 3


def check(case: Case) -> Outcome:
    host, useful = case.times["host"], case.useful
    if (host == "").any():
        return Unchecked("the log does not name every rank's host")
    by_host = case.times.groupby("host")["useful"]
    if by_host.ngroups < 2:
        return Unchecked("the run used one host")
    if by_host.size().median() < 2:
        return Unchecked("with one rank per host, a slow host looks like a busy rank")
    number = by_host.ngroup().to_numpy()
    # Where both find some, the hosts that are slow only in part count too.
    masks = [mask for find in (_wholly_slow, _partly_slow) if (mask := find(case, by_host, number)) is not None]
    if not masks:
        return None
    slow = np.any(masks, axis=0)
    names, usual = sorted(host[slow].unique(), key=_as_numbered), useful[~host.isin(host[slow]).to_numpy()]
    whose = "The ranks" if slow.sum() == len(useful) - len(usual) else f"{slow.sum():,} ranks"
    waits = (
        where_they_wait(case, case.course, range(len(case.run.slices)), ~slow)
        if isinstance(case.course, Course)
        else ("", [])
    )
    return Finding(
        Kind.SLOW_HOSTS,
        f"{whose} on {len(names):,} of the {by_host.ngroups:,} hosts ({listing(names, 3)}) spent a mean of "
        f"{duration(useful[slow].mean())} outside MPI, against {duration(usual.mean())} on the other hosts.{waits[0]}",
        "Run it again on other nodes: if the same ranks are slow, they have more work; if not, report these hosts.",
        float(max(useful[slow].max() - useful[~slow].max(), useful[slow].mean() - useful[~slow].mean())),
        ranks_in(slow),
        tuple(names),
        sites=case.places.of_sites(*waits[1]),
    )


def _as_numbered(name: str) -> list[str]:
    """So that n4 comes before n13."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def _wholly_slow(case: Case, by_host: pd.api.typing.SeriesGroupBy, number: np.ndarray) -> np.ndarray | None:
    """A mask of the ranks on the hosts whose level stands apart from that of the others."""
    levels, useful = by_host.median().sort_values(kind="stable"), case.useful
    if not (count := _slow_count(levels.to_numpy())):
        return None
    hosts, usual = levels.iloc[-count:], levels.iloc[:-count]
    slow, between = case.times["host"].isin(hosts.index).to_numpy(), (hosts.min() + usual.max()) / 2
    difference = hosts.mean() - usual.mean()
    if (
        hosts.mean() < SLOWER * usual.mean()
        or difference < max(WORTH_SAVING * case.wall, STANDS_OUT * _spread_within(by_host))
        or difference < STANDS_OUT * (usual.quantile(0.75) - usual.quantile(0.25))
        or min((useful[slow] > between).mean(), (useful[~slow] < between).mean()) < AGREEING
        or grid.is_region(slow, case.pattern.shape, inner=count > 1)
        or grid.axis_beats_hosts(useful, case.pattern.shape, number, slow)
    ):
        return None
    return slow


def _partly_slow(case: Case, by_host: pd.api.typing.SeriesGroupBy, number: np.ndarray) -> np.ndarray | None:
    """A mask of the slow ranks, if they gather on scattered hosts and all ranks of the other hosts are alike.

    Uneven work would lie in one or two patches of the grid, and noise would not spare so many hosts.
    """
    useful, most = case.useful, by_host.max().to_numpy()
    surely_usual = useful[(most <= np.quantile(most, 1 - MOST_SLOW))[number]]
    level = np.median(surely_usual)
    slow = useful > level + max((SLOWER - 1) * level, WORTH_SAVING * case.wall, STANDS_OUT * surely_usual.std())
    affected = np.bincount(number, slow) > 0
    on_affected = affected[number]
    if not slow.any() or affected.mean() > MOST_SLOW or np.ptp(useful[~on_affected]) > 2 * (SLOWER - 1) * level:
        return None
    # How likely it is that slow ranks, drawn by lot, would spare any set of that many hosts.
    log_chance = (~on_affected).sum() * math.log1p(-slow.mean()) + math.log(math.comb(len(most), int(affected.sum())))
    if (
        log_chance > math.log(BY_CHANCE)
        or grid.axis_beats_hosts(useful, case.pattern.shape, number, slow)
        or grid.patches(on_affected, case.pattern.shape) < LEAST_PATCHES
    ):
        return None
    return slow


def _slow_count(levels: np.ndarray) -> int:
    """How many of the sorted levels lie above a clear gap. The lowest wide gap wins, so that all slow hosts count."""
    gaps = levels[1:] / levels[:-1].clip(1e-9)
    first = len(levels) - 1 - int(MOST_SLOW * len(levels))
    wide = np.flatnonzero(gaps[first:] >= SLOWER)
    split = first + int(wide[0] if len(wide) else gaps[first:].argmax())
    others = np.delete(gaps, split)
    usual = np.quantile(others, 0.5, method="lower") - 1 if len(others) else 0
    return len(gaps) - split if gaps[split] >= max(LEAST_GAP, 1 + STANDS_OUT * usual) else 0


def _spread_within(by_host: pd.api.typing.SeriesGroupBy) -> float:
    return float((by_host.quantile(0.75) - by_host.quantile(0.25)).median())
