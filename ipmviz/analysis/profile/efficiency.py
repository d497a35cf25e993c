"""POP's efficiencies. A rank's useful time is its wall time less its MPI time."""

from dataclasses import astuple, dataclass, replace

import numpy as np
import pandas as pd

from ipmviz.analysis.once import once_for_each
from ipmviz.analysis.profile.cpu import cores_used, naps, threaded
from ipmviz.analysis.profile.threads import busy_share, working
from ipmviz.analysis.reasons import Reason, Why
from ipmviz.model.calls import COLLECTIVES, COMMUNICATION, MOVING, Kind, of_kind
from ipmviz.model.evidence import ThreadRole
from ipmviz.model.run import NO_REGION, Capability, Run, WarningKind

# Clocks and rounding can put MPI time a little above wall time. Beyond this, several threads were in MPI at once.
MOST_MPI = 1.02

# A job that communicates by other means needs no more calls and bytes per rank than these to set those up.
FEW_CALLS, FEW_BYTES = 10, 2**20
NO_WAITING = 0.9  # of the wall time, outside MPI
# Where ranks have threads and MPI has more of the wall time than this on all of them, a helper may be what waits.
MOST_MPI_WITH_THREADS = 0.75


@dataclass(frozen=True)
class Efficiency:
    """`parallel` is the product of the next two, and of `threads` for a job that has some.

    `communication` is the product of `serialisation` and `transfer`, which need a replay.
    """

    parallel: float
    load_balance: float
    communication: float
    serialisation: float = np.nan
    transfer: float = np.nan
    threads: float = np.nan


@dataclass(frozen=True)
class Usage:
    """The longest wall time of any rank, the share of all wall time that is in MPI, and the parallel efficiency.

    `core_hours` are that wall time for each core that the ranks kept busy.
    """

    wall: float = np.nan
    core_hours: float = np.nan
    mpi_share: float = np.nan
    efficiency: float = np.nan


UNKNOWN = Efficiency(np.nan, np.nan, np.nan)


@once_for_each
def useful_times(run: Run) -> pd.DataFrame | Reason:
    """The ranks that the log has, in order, indexed by rank. Columns: those of `run.tasks`, and `useful`."""
    if any(warning.kind is WarningKind.NO_MPI for warning in run.warnings):
        return Reason(Why.NO_MPI)
    times = _with_useful(run.tasks.set_index("rank").sort_index())
    if isinstance(times, pd.DataFrame) and len(run.sites):  # file I/O is useful time, whether through MPI or not
        in_files = np.append(run.sites["call"].astype("str").str.startswith("MPI_File_") & ~run.sites["helper"], False)
        seconds = run.flow["mpi"].where(in_files[run.flow["after"]], 0).groupby(run.flow["rank"]).sum()
        seconds = seconds.sub(naps(run).groupby("rank")["work"].sum(), fill_value=0)
        times = times.assign(useful=np.minimum(times["useful"].add(seconds, fill_value=0), times["wall"]))
    return Reason(Why.HELPER_THREAD) if isinstance(times, pd.DataFrame) and _helper_may_wait(run, times) else times


def _helper_may_wait(run: Run, times: pd.DataFrame) -> bool:
    """A log that adds up a rank's threads cannot tell a helper that waits in MPI from the rank waiting."""
    if Capability.HELPER_THREADS in run.facts.records or not (has_threads := threaded(times)).any():
        return False
    with_threads = times[has_threads]
    longest = run.entries.groupby("rank")["slowest"].max().reindex(with_threads.index)
    nearly_always = with_threads["mpi"] > MOST_MPI_WITH_THREADS * with_threads["wall"]
    return bool((nearly_always | (longest > with_threads["wall"] / 2)).all())


def _little_mpi(run: Run, times: pd.DataFrame) -> bool:
    """Whether MPI saw neither traffic nor waiting. Then the ranks may have waited for each other by other means."""
    if times["useful"].mean() < NO_WAITING * times["wall"].max():
        return False
    rows = run.entries if run.totals.empty else run.totals
    calls = np.sum(rows["count"].to_numpy(), where=of_kind(rows["call"], *MOVING, *COLLECTIVES, Kind.WAIT))
    if calls > FEW_CALLS * run.facts.ranks:
        return False
    ranks, rows = rows["rank"].nunique(), rows[of_kind(rows["call"], *COMMUNICATION)]
    volume = (rows["bytes"] * (rows["count"] if run.totals.empty else 1)).sum()
    waited = (rows["seconds"].sum() + run.threads["mpi"][run.threads["role"] != ThreadRole.MAIN].sum()) / times[
        "wall"
    ].sum()
    return bool(calls <= FEW_CALLS * ranks and volume <= FEW_BYTES * ranks and waited < 1 - NO_WAITING)


@once_for_each
def of_all_ranks(run: Run) -> pd.DataFrame | Reason:
    """`useful_times`, if they can be judged. A missing rank may be the busiest."""
    times = useful_times(run)
    if isinstance(times, Reason):
        return times
    if len(times) < run.facts.ranks:
        return Reason(Why.TIMES_MISSING)
    if any(warning.kind is WarningKind.FLUSHED for warning in run.warnings):
        return Reason(Why.FLUSHED)
    return Reason(Why.LITTLE_MPI) if _little_mpi(run, times) else times


@once_for_each
def efficiency(run: Run) -> Efficiency | Reason:
    times = of_all_ranks(run)
    return times if isinstance(times, Reason) else _with_threads(run, times)


def _with_threads(run: Run, times: pd.DataFrame) -> Efficiency:
    of_ranks, busy = _of_times(times), busy_share(run, times["useful"]) if len(run.threads) else np.nan
    return replace(of_ranks, parallel=of_ranks.parallel * busy, threads=busy) if busy >= 0 else of_ranks


def with_ideal_network(known: Efficiency, saved: float) -> Efficiency:
    """`saved` is the share of the wall time that such a network would save."""
    transfer = float(np.clip(1 - saved, known.communication, 1))
    return replace(known, serialisation=known.communication / transfer if transfer else np.nan, transfer=transfer)


def usage(run: Run) -> Usage:
    """The share and the efficiency need all ranks."""
    wall, times = float(run.tasks["wall"].max()), of_all_ranks(run)
    cores = cores_used(run)
    if len(run.threads):  # a thread that idles has its core too
        cores = np.maximum(cores, np.bincount(working(run)["rank"], minlength=len(cores)))
    core_hours = float(cores.sum() * wall / 3600)
    if isinstance(times, Reason):
        return Usage(wall, core_hours) if wall > 0 else Usage()
    return Usage(wall, core_hours, float(times["mpi"].sum() / times["wall"].sum()), _with_threads(run, times).parallel)


def by_region(run: Run) -> pd.DataFrame:
    """Columns: region, ranks, seconds (the longest wall time), parallel, load_balance, communication.

    Each is over the ranks that entered the region. It is empty if the run itself has no efficiency.
    """
    rows = []
    if not isinstance(of_all_ranks(run), Reason):
        for region, own in run.regions[run.regions["region"] != NO_REGION].groupby("region", sort=False):
            times = _with_useful(own.groupby("rank")[["wall", "mpi"]].sum(skipna=False))
            values = UNKNOWN if isinstance(times, Reason) else _of_times(times)
            rows.append((region, own["rank"].nunique(), own["wall"].max(), *astuple(values)[:3]))
    table = pd.DataFrame(rows, columns=["region", "ranks", "seconds", "parallel", "load_balance", "communication"])
    return table.sort_values("seconds", ascending=False, kind="stable", ignore_index=True)


def _with_useful(times: pd.DataFrame) -> pd.DataFrame | Reason:
    wall, mpi = times["wall"].to_numpy(), times["mpi"].to_numpy()
    if not (wall.max(initial=0) > 0 and (wall >= 0).all() and (mpi >= 0).all()):
        return Reason(Why.NO_TIMES)
    if (mpi > wall + (MOST_MPI - 1) * wall.max()).any():
        return Reason(Why.TIMES_OVERLAP)
    return times.assign(useful=(wall - mpi).clip(0))


def _of_times(times: pd.DataFrame) -> Efficiency:
    mean, most, wall = float(times["useful"].mean()), float(times["useful"].max()), float(times["wall"].max())
    return Efficiency(mean / wall, mean / most if most else np.nan, most / wall)
