"""Useful time goes with the host."""

import numpy as np
import pandas as pd

from ipmviz.findings import grid
from ipmviz.findings.case import WORTH_SAVING, Case, Finding, Kind, Outcome, Unchecked, ranks_in
from ipmviz.units import duration, listing

SLOWER = 1.15
MOST_SLOW = 0.6  # of the hosts
LEAST_GAP = 1.04
STANDS_OUT = 2.5  # the gap against the other gaps, and the difference against the spread of ranks and of hosts
AGREEING = 0.85  # of the ranks, on each side


def check(case: Case) -> Outcome:
    host, useful = case.times["host"], case.useful
    if (host == "").any():
        return Unchecked("the log does not name every rank's host")
    by_host = case.times.groupby("host")["useful"]
    if by_host.ngroups < 2:
        return Unchecked("the run used one host")
    if by_host.size().median() < 2:
        return Unchecked("with one rank per host, a slow host looks like a busy rank")
    levels = by_host.median().sort_values(kind="stable")
    if not (count := _slow_count(levels.to_numpy())):
        return None
    hosts, usual = levels.iloc[-count:], levels.iloc[:-count]
    slow, between = host.isin(hosts.index).to_numpy(), (hosts.min() + usual.max()) / 2
    difference = hosts.mean() - usual.mean()
    if (
        hosts.mean() < SLOWER * usual.mean()
        or difference < max(WORTH_SAVING * case.wall, STANDS_OUT * _spread_within(by_host))
        or difference < STANDS_OUT * (usual.quantile(0.75) - usual.quantile(0.25))
        or min((useful[slow] > between).mean(), (useful[~slow] < between).mean()) < AGREEING
        or grid.is_region(slow, case.pattern.shape, inner=count > 1)
        or grid.axis_beats_hosts(useful, case.pattern.shape, by_host.ngroup().to_numpy(), slow)
    ):
        return None
    names = sorted(hosts.index)
    return Finding(
        Kind.SLOW_HOSTS,
        f"{count:,} of the {len(levels):,} hosts ({listing(names, 3)}) computed for "
        f"{duration(useful[slow].mean())} per rank where the rest needed {duration(useful[~slow].mean())}; "
        "a log cannot tell a slow node from one with more work.",
        "Run it again on other nodes: if the same ranks are slow, they have more work; if not, report these hosts.",
        float(max(useful[slow].max() - useful[~slow].max(), useful[slow].mean() - useful[~slow].mean())),
        ranks_in(slow),
        tuple(names),
    )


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
