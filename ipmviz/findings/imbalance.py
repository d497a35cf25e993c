"""Useful time is uneven, beyond what slow hosts or a master explain."""

import numpy as np

from ipmviz.analysis.profile import cpu
from ipmviz.findings import grid, hot_rank
from ipmviz.findings.case import WORTH_SAVING, Case, Finding, Kind, Outcome, ranks_in, several
from ipmviz.units import capital, duration, listing

LEAST_BALANCE = 0.85
LEAST_ALONG_AXIS = 0.9  # noise does not follow an axis


def check(case: Case) -> Outcome:
    useful, counted, among = case.useful, np.ones(len(case.useful), bool), ""
    # A master that waits for its workers is not short of work.
    if (master := hot_rank.master(case)) and (Kind.HOT_RANK in case.found or useful[master[0]] < useful.mean()):
        counted[master[0]], among = False, " for the workers"
    if slow := case.found.get(Kind.SLOW_HOSTS):
        counted[list(slow.ranks)], among = False, " on the hosts that are not slow"
    mean, most = useful[counted].mean(), useful[counted].max()
    even = np.where(counted, useful, mean)
    if most - mean < WORTH_SAVING * case.wall:
        return None
    if mean >= (LEAST_ALONG_AXIS if grid.follows_axis(even, case.pattern.shape) else LEAST_BALANCE) * most:
        return None
    # What replacing the slow hosts would save is not counted again.
    saving = min(most - mean, max(most, useful[list(slow.ranks)].max()) - mean - slow.seconds) if slow else most - mean
    busy = counted & (useful >= (mean + most) / 2)
    ranks = ranks_in(busy)
    who = f"{capital(several(ranks))} spent{'' if len(ranks) == 1 else ' up to'}"
    place = grid.place_of(busy, even, case.pattern.shape)
    advice = f"Share the work more evenly{', by moving the cuts of the grid' if place else ' between the ranks'}."
    if hosts := _whole_hosts(case, busy):
        advice = f"{advice[:-1]}, unless a run on other nodes shows that {listing(hosts, 3)} was at fault."
    idle = cpu.idle_seconds(case.times).to_numpy()
    if idle[busy].mean() - idle[counted].mean() >= (useful[busy].mean() - mean) / 2:
        advice = (
            "CPU time shows that most of the extra time was not computing. Look for file I/O, a device or a sleep on "
            f"{'that rank' if len(ranks) == 1 else 'those ranks'}, and share it more evenly."
        )
    against = f"against a mean of {duration(mean)}{among}"
    summary = f"{who} {duration(most)} outside MPI, {against}{'; ' if place else ''}{place}."
    return Finding(Kind.LOAD_IMBALANCE, summary, advice, float(max(saving, 0)), ranks, hosts)


def _whole_hosts(case: Case, busy: np.ndarray) -> tuple[str, ...]:
    """The hosts of the busy ranks, if they hold no others. Then the hosts might be slow instead."""
    host = case.times["host"]
    hosts = tuple(sorted(host[busy].unique()))
    return hosts if "" not in hosts and host.isin(hosts).sum() == busy.sum() else ()
