"""What a rank's CPU time shows: that it ran threads, or that it was not computing."""

import numpy as np
import pandas as pd

from ipmviz.analysis.once import once_for_each
from ipmviz.model.calls import Kind, of_kind
from ipmviz.model.run import Run

# CPU time may pass wall time by this share without a second busy thread, since MPI has helper threads of its own.
SLACK = 0.2
# The kernel counts CPU time in ticks, so it says nothing about a shorter run.
SHORTEST = 0.1  # seconds
LONGEST_NAP, MOSTLY = 1.5e-3, 0.7


def busy_cores(tasks: pd.DataFrame) -> pd.Series:
    """Each rank's CPU time over its wall time, or NaN."""
    user, system, wall = (tasks[name].to_numpy() for name in ("user", "system", "wall"))
    return pd.Series((user + system) / np.where(wall >= SHORTEST, wall, np.nan), tasks.index)


def threaded(tasks: pd.DataFrame) -> pd.Series:
    return busy_cores(tasks) > 1 + SLACK


def idle_seconds(times: pd.DataFrame) -> pd.Series:
    """The least of each rank's useful time in which it neither ran nor waited for a core. NaN without CPU times."""
    cpu = times["user"] + times["system"]
    return (times["useful"] - cpu - times["runnable"].fillna(0)).clip(lower=0) * (1 if cpu.any() else np.nan)


def cores_used(run: Run) -> np.ndarray:
    """By rank, and at least 1. Ranks that come near the busiest get as many, since threads wait at times."""
    cores = np.ones(run.facts.ranks, int)
    cores[run.tasks["rank"]] = np.ceil(np.nan_to_num(busy_cores(run.tasks).to_numpy(), nan=1) - SLACK).clip(1, 4096)
    return np.where((cores > 1) & (2 * cores >= cores.max()), cores.max(), cores)


@once_for_each
def naps(run: Run) -> pd.DataFrame:
    """The rows of `flow` in which a rank sleeps between two tests. That is waiting, though it lies outside MPI."""
    tests = np.append(of_kind(run.sites["call"], Kind.POLL) & ~run.sites["helper"], False)
    loops = run.flow[(run.flow["before"] == run.flow["after"]) & tests[run.flow["after"]]]
    loops = loops[loops["work"] <= LONGEST_NAP * loops["count"]]
    tasks = run.tasks.set_index("rank")
    asleep = tasks["wall"] - tasks["user"] - tasks["system"] - tasks["runnable"].fillna(0) - tasks["io"].fillna(0)
    return loops[loops["rank"].map(asleep) >= MOSTLY * loops.groupby("rank")["work"].transform("sum")]
