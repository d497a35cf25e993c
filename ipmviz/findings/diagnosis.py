"""The table of checks, and all that they say of one run."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import pandas as pd

from ipmviz.analysis.course.course import Course
from ipmviz.analysis.course.parts import PARTS
from ipmviz.analysis.profile import cpu
from ipmviz.analysis.profile.efficiency import Efficiency, efficiency, useful_times, with_ideal_network
from ipmviz.analysis.reasons import Reason, Why
from ipmviz.analysis.traffic.coverage import Coverage
from ipmviz.analysis.traffic.matrix import Matrix
from ipmviz.analysis.traffic.pattern import Pattern
from ipmviz.findings import hot_rank, imbalance, placement, replaceable, shared_cores, slow_hosts, small_calls, waiting
from ipmviz.findings.case import LARGE_SHARE, Case, Finding, Kind, Outcome, Unchecked
from ipmviz.findings.located import chains, files, stretches, threads
from ipmviz.findings.remedies import with_remedy
from ipmviz.findings.stuck import causes as stuck
from ipmviz.model.run import Run

SHORTEST = 0.1  # seconds of wall time


@dataclass(frozen=True)
class Check:
    """`looks_for` names it in a list of what was checked. `view` has the settings of the page that shows it.

    `located` serves for a log with sites, and `function` for any other, or for all if there is no `located`.
    Likewise `located_view` takes the place of `view`.
    """

    looks_for: str
    view: dict[str, str]
    function: Callable[[Case], Outcome | tuple[Finding, ...]] | None = None
    located: Callable[[Case, Course], Outcome] | None = None
    located_view: dict[str, str] | None = None


_ON_RANKS = {"tab": "balance", "first": "Spread over ranks"}
# A check sees what those above it have found.
CHECKS = {
    Kind.STUCK: Check("a job that is stuck", {"tab": "code"}, stuck.check),
    Kind.BINDING: Check("threads that are bound to one core", _ON_RANKS, threads.binding),
    Kind.SHARED_CORES: Check("shared cores", _ON_RANKS, shared_cores.check),
    Kind.HOT_RANK: Check("one rank that all wait for", {"tab": "matrix", "measure": "messages"}, hot_rank.check),
    Kind.SLOW_HOSTS: Check("slow hosts", {"tab": "balance", "first": "Time by host"}, slow_hosts.check),
    Kind.LOAD_IMBALANCE: Check(
        "uneven load",
        {"tab": "balance", "first": "on the grid"},
        imbalance.check,
        stretches.check,
        {"tab": "timeline", "part": "waiting"},
    ),
    Kind.WAITING: Check("waiting for busy ranks", {"tab": "balance"}, waiting.check),
    Kind.IO: Check("file I/O", {"tab": "timeline", "part": "io"}, located=files.check),
    Kind.IDLE_THREADS: Check("idle threads", _ON_RANKS, located=threads.idle),
    Kind.SMALL_COLLECTIVES: Check("tiny collectives", {"tab": "calls"}, small_calls.collectives),
    Kind.SMALL_MESSAGES: Check("tiny messages", {"tab": "calls"}, small_calls.messages),
    Kind.SERIALISATION: Check("chains of waiting", {"tab": "timeline", "first": "Call by call"}, located=chains.check),
    Kind.PLACEMENT: Check("a better order of the ranks", {"tab": "hosts"}, placement.check),
    Kind.REPLACEABLE: Check(
        "code that one collective would replace", {"tab": "blocks"}, replaceable.check, None, {"tab": "code"}
    ),
}
# These come first, and each leaves the times unfit for the checks after it.
_OVERRIDING = {
    Kind.STUCK: "the job is stuck or has failed",
    Kind.BINDING: "the ranks shared cores",
    Kind.SHARED_CORES: "the ranks shared cores",
}
NO_SITES = Unchecked("the log has no call sites")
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
class Split:
    """Where the wall time went, as a mean over the ranks and their threads."""

    computing: float
    idle_threads: float
    io: float
    waiting: float
    transfer: float


@dataclass(frozen=True)
class Diagnosis:
    """`findings` start with any that override the others, and go on from the largest saving. `wall` is the longest.

    `unchecked` has the reason for each kind that could not be looked for. `threads` are the cores that the ranks with
    threads kept busy, and `idle` is the share of the wall time in which ranks were neither in MPI nor computing.
    """

    efficiency: Efficiency | Reason
    wall: float
    findings: tuple[Finding, ...]
    unchecked: tuple[tuple[Kind, str], ...]
    threads: OnRanks | None = None
    idle: OnRanks | None = None
    split: Split | None = None

    @property
    def shared_cores(self) -> bool:
        return any(finding.kind in (Kind.SHARED_CORES, Kind.BINDING) for finding in self.findings)


def diagnose(run: Run, matrix: Matrix, pattern: Pattern, covered: Coverage, course: Course | Reason) -> Diagnosis:
    times, efficiencies = useful_times(run), efficiency(run)
    case = Case(run, matrix, pattern, covered, pd.DataFrame() if isinstance(times, Reason) else times, course)
    found: list[Finding] = []
    unchecked = []
    for kind, check in CHECKS.items():
        outcome = _held_back(kind, case, times if kind in _OVERRIDING else efficiencies) or _outcome(check, case)
        if isinstance(outcome, Unchecked):
            unchecked.append((kind, outcome.why))
        elif outcome:
            of_kind = outcome if isinstance(outcome, tuple) else (outcome,)
            case.found[kind] = of_kind[0]
            found += [with_remedy(finding, run) for finding in of_kind]
    findings = sorted(found, key=_importance)
    wall = float(run.tasks["wall"].max())
    diagnosis = Diagnosis(efficiencies, wall, tuple(findings), tuple(unchecked))
    if isinstance(times, Reason):
        return diagnosis
    cores, idle = cpu.busy_cores(times)[cpu.threaded(times)], cpu.idle_seconds(times) / wall
    if isinstance(course, Course) and isinstance(efficiencies, Efficiency):
        idle = idle - course.steps.groupby("rank")["io"].sum() / wall
        diagnosis = replace(
            diagnosis,
            efficiency=with_ideal_network(efficiencies, course.hidden / wall),
            split=_split(course, efficiencies),
        )
    idle = idle[(idle >= LARGE_SHARE) & (wall >= cpu.SHORTEST)]
    known = isinstance(efficiencies, Efficiency) and efficiencies.threads >= 0
    return replace(diagnosis, threads=None if known else _on_ranks(cores), idle=_on_ranks(idle))


def _importance(finding: Finding) -> tuple[bool, bool, float]:
    """A bound on what a replacement saves does not compare with the predictions, so those findings come last."""
    saving = -math.inf if math.isnan(finding.seconds) else finding.seconds
    return finding.kind not in _OVERRIDING, finding.kind is Kind.REPLACEABLE, -saving


def _outcome(check: Check, case: Case) -> Outcome | tuple[Finding, ...]:
    if check.located and isinstance(case.course, Course):
        return check.located(case, case.course)
    return check.function(case) if check.function else NO_SITES


def _split(course: Course, efficiencies: Efficiency) -> Split:
    computing, io, waiting, transfer = map(course.mean, PARTS)
    idle = min((computing + io) * (1 - efficiencies.threads), computing) if efficiencies.threads >= 0 else 0
    return Split(computing - idle, idle, io, waiting, transfer)


def _on_ranks(values: pd.Series) -> OnRanks | None:
    return OnRanks(len(values), int(values.idxmax()), float(values.max())) if len(values) else None


def _held_back(kind: Kind, case: Case, rests_on: object) -> Unchecked | None:
    if kind in (Kind.PLACEMENT, Kind.REPLACEABLE, Kind.STUCK):  # they rest on no times
        return None
    if isinstance(rests_on, Reason):
        return Unchecked(_WITHOUT_TIMES[rests_on.why])
    if why := next((why for one, why in _OVERRIDING.items() if one in case.found), ""):
        return Unchecked(why)
    if kind is not Kind.SHARED_CORES and case.wall < SHORTEST:
        return Unchecked(f"the run took under {SHORTEST} s")
    return None
