"""The table of checks, and all that they say of one run."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from ipmviz.analysis.profile import cpu
from ipmviz.analysis.profile.efficiency import Efficiency, efficiency, useful_times
from ipmviz.analysis.reasons import Reason, Why
from ipmviz.analysis.traffic.coverage import Coverage
from ipmviz.analysis.traffic.matrix import Matrix
from ipmviz.analysis.traffic.pattern import Pattern
from ipmviz.findings import hot_rank, imbalance, placement, shared_cores, slow_hosts, small_calls, waiting
from ipmviz.findings.case import LARGE_SHARE, Case, Finding, Kind, Outcome, Unchecked
from ipmviz.model.run import Run

SHORTEST = 0.1  # seconds of wall time


@dataclass(frozen=True)
class Check:
    """`looks_for` names it in a list of what was checked. `view` has the settings of the page that shows it."""

    function: Callable[[Case], Outcome]
    looks_for: str
    view: dict[str, str]


# A check sees what those above it have found.
CHECKS = {
    Kind.SHARED_CORES: Check(shared_cores.check, "shared cores", {"tab": "balance", "first": "Spread over ranks"}),
    Kind.HOT_RANK: Check(hot_rank.check, "one rank that all wait for", {"tab": "matrix", "measure": "messages"}),
    Kind.SLOW_HOSTS: Check(slow_hosts.check, "slow hosts", {"tab": "balance", "first": "Time by host"}),
    Kind.LOAD_IMBALANCE: Check(imbalance.check, "uneven load", {"tab": "balance", "first": "on the grid"}),
    Kind.WAITING: Check(waiting.check, "waiting for busy ranks", {"tab": "balance"}),
    Kind.SMALL_COLLECTIVES: Check(small_calls.collectives, "tiny collectives", {"tab": "calls"}),
    Kind.SMALL_MESSAGES: Check(small_calls.messages, "tiny messages", {"tab": "calls"}),
    Kind.PLACEMENT: Check(placement.check, "a better order of the ranks", {"tab": "hosts"}),
}
_WITHOUT_TIMES = {
    Why.NO_MPI: "the log holds no MPI calls",
    Why.NO_TIMES: "the log lacks the ranks' wall and MPI times",
    Why.TIMES_OVERLAP: "some rank has more MPI time than wall time",
    Why.HELPER_THREAD: "the log cannot tell a helper thread that waits in MPI from the rank waiting",
    Why.LITTLE_MPI: "the job has next to no MPI traffic",
    Why.FLUSHED: "the tracer stopped the ranks to write its buffers",
    Why.TIMES_MISSING: "the log lacks some ranks",
}


@dataclass(frozen=True)
class OnRanks:
    """Something that holds for `count` ranks, with its largest `value` and the `rank` that has that."""

    count: int
    rank: int
    value: float


@dataclass(frozen=True)
class Diagnosis:
    """`findings` start with shared cores, and go on from the largest saving. `wall` is the longest of any rank.

    `unchecked` has the reason for each kind that could not be looked for. `threads` are the cores that the ranks with
    threads kept busy, and `idle` is the share of the wall time in which ranks were neither in MPI nor computing.
    """

    efficiency: Efficiency | Reason
    wall: float
    findings: tuple[Finding, ...]
    unchecked: tuple[tuple[Kind, str], ...]
    threads: OnRanks | None = None
    idle: OnRanks | None = None

    @property
    def shared_cores(self) -> bool:
        return any(finding.kind is Kind.SHARED_CORES for finding in self.findings)


def diagnose(run: Run, matrix: Matrix, pattern: Pattern, covered: Coverage) -> Diagnosis:
    times, efficiencies = useful_times(run), efficiency(run)
    case = Case(run, matrix, pattern, covered, pd.DataFrame() if isinstance(times, Reason) else times)
    unchecked = []
    for kind, check in CHECKS.items():
        outcome = _held_back(kind, case, times if kind is Kind.SHARED_CORES else efficiencies) or check.function(case)
        if isinstance(outcome, Finding):
            case.found[kind] = outcome
        elif outcome:
            unchecked.append((kind, outcome.why))
    findings = sorted(
        case.found.values(),
        key=lambda one: (one.kind is not Kind.SHARED_CORES, math.inf if math.isnan(one.seconds) else -one.seconds),
    )
    wall = float(run.tasks["wall"].max())
    if isinstance(times, Reason):
        return Diagnosis(efficiencies, wall, tuple(findings), tuple(unchecked))
    threads, idle = cpu.busy_cores(times)[cpu.threaded(times)], cpu.idle_seconds(times) / wall
    idle = idle[(idle >= LARGE_SHARE) & (wall >= cpu.SHORTEST)]
    return Diagnosis(efficiencies, wall, tuple(findings), tuple(unchecked), _on_ranks(threads), _on_ranks(idle))


def _on_ranks(values: pd.Series) -> OnRanks | None:
    return OnRanks(len(values), int(values.idxmax()), float(values.max())) if len(values) else None


def _held_back(kind: Kind, case: Case, rests_on: object) -> Unchecked | None:
    if kind is Kind.PLACEMENT:  # it rests on bytes alone
        return None
    if isinstance(rests_on, Reason):
        return Unchecked(_WITHOUT_TIMES[rests_on.why])
    if Kind.SHARED_CORES in case.found:
        return Unchecked("the ranks shared cores")
    if kind is not Kind.SHARED_CORES and case.wall < SHORTEST:
        return Unchecked(f"the run took under {SHORTEST} s")
    return None
