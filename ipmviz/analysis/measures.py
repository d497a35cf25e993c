"""A run as a few numbers per rank, which is all that a series of runs needs of it."""

import math
from dataclasses import dataclass

import pandas as pd

from ipmviz.analysis.profile.calls import RankCalls, within_wall_time
from ipmviz.analysis.profile.efficiency import UNKNOWN, Efficiency, efficiency
from ipmviz.analysis.traffic.coverage import Coverage, lacks_some_messages
from ipmviz.analysis.traffic.matrix import Matrix
from ipmviz.analysis.traffic.pattern import Pattern
from ipmviz.model.calls import COLLECTIVES, of_kind
from ipmviz.model.run import Capability, Run, WarningKind

BYTES, MESSAGES, PARTNERS, MEAN_SIZE = "bytes_per_rank", "messages_per_rank", "partners_per_rank", "mean_size"
COLLECTIVE_CALLS, WALL, MPI = "collectives_per_rank", "wall_seconds", "mpi_seconds"
EFFICIENCIES = PARALLEL, BALANCE, COMMUNICATION = "parallel_efficiency", "load_balance", "communication_efficiency"
TIMED = (WALL, MPI, *EFFICIENCIES)
# With these, a log lacks an unknown part of its calls; with the second kind, of its messages; with the third, it has
# messages between the wrong ranks.
CALLS_LOST = (WarningKind.TABLE_FULL, WarningKind.ROWS_SKIPPED, WarningKind.NO_MPI)
MESSAGES_LOST = (*CALLS_LOST, WarningKind.PERSISTENT)
PEERS_LOST = (*MESSAGES_LOST, WarningKind.LOCAL_RANKS, WarningKind.INTERCOMMUNICATOR)


@dataclass(frozen=True)
class Quantity:
    """`unit` is one of `units.FORMATS`."""

    name: str
    unit: str
    plural: bool = False


QUANTITIES = {
    BYTES: Quantity("bytes per rank", "bytes", True),
    MESSAGES: Quantity("messages per rank", "number", True),
    PARTNERS: Quantity("partners per rank", "number", True),
    MEAN_SIZE: Quantity("mean message size", "bytes"),
    COLLECTIVE_CALLS: Quantity("collectives per rank", "number", True),
    WALL: Quantity("wall time", "seconds"),
    MPI: Quantity("MPI time per rank", "seconds"),
    PARALLEL: Quantity("parallel efficiency", "share"),
    BALANCE: Quantity("load balance", "share"),
    COMMUNICATION: Quantity("communication efficiency", "share"),
}


@dataclass(frozen=True, eq=False)
class Measures:
    """Means over all ranks, but the wall time is the longest. A value is NaN, and `calls` is None, unless the log has
    it whole for every rank.

    `calls` has call, calls, bytes, logged and seconds, for each call between the start and the end of MPI. `outside`
    is the mean time outside MPI.
    """

    ranks: int
    values: dict[str, float]
    calls: pd.DataFrame | None
    outside: float = math.nan
    covered: Coverage = Coverage()  # noqa: RUF009 (frozen)
    pattern: Pattern | None = None


def measures(run: Run, matrix: Matrix, by_rank: RankCalls, covered: Coverage, pattern: Pattern) -> Measures:
    ranks, warned = run.facts.ranks, {warning.kind for warning in run.warnings}
    if run.facts.unfinished:  # its totals would pass for those of a faster job
        return Measures(ranks, dict.fromkeys(QUANTITIES, math.nan), None, math.nan, covered, pattern)
    whole = matrix.known.all() and warned.isdisjoint(MESSAGES_LOST) and not lacks_some_messages(run)
    volume, messages = (matrix.total(column) if whole else math.nan for column in ("bytes", "messages"))
    partners = (matrix.pairs["sender"] != matrix.pairs["receiver"]).sum()
    calls, collectives = None, math.nan
    if Capability.CALLS in run.facts.records and by_rank.covered.all() and warned.isdisjoint(CALLS_LOST):
        groups = within_wall_time(by_rank.table).groupby("call", observed=True)[["count", "bytes", "logged", "seconds"]]
        calls = (groups.sum(skipna=False) / ranks).rename(columns={"count": "calls"}).reset_index()
        if Capability.MESSAGES not in run.facts.records:
            calls["calls"] = math.nan
        collectives = calls["calls"][of_kind(calls["call"], *COLLECTIVES)].sum(skipna=False)
        calls = calls.astype({"call": "str"})
    times = run.tasks[["wall", "mpi"]].mean(skipna=False) * (1 if len(run.tasks) == ranks else math.nan)
    pop = known if isinstance(known := efficiency(run), Efficiency) else UNKNOWN
    values = {
        BYTES: volume / ranks,
        MESSAGES: messages / ranks,
        PARTNERS: partners / ranks if whole and warned.isdisjoint(PEERS_LOST) else math.nan,
        MEAN_SIZE: volume / messages if messages else math.nan,
        COLLECTIVE_CALLS: collectives,
        WALL: run.tasks["wall"].max() if times["wall"] >= 0 else math.nan,
        MPI: math.nan if WarningKind.NO_MPI in warned else times["mpi"],
        PARALLEL: pop.parallel,
        BALANCE: pop.load_balance,
        COMMUNICATION: pop.communication,
    }
    outside = float(times["wall"] - values[MPI])
    return Measures(ranks, {name: float(value) for name, value in values.items()}, calls, outside, covered, pattern)
