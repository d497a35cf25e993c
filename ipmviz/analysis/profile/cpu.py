"""What a rank's CPU time shows: that it ran threads, or that it was not computing."""

import numpy as np
import pandas as pd

from ipmviz.model.run import Run

# CPU time may pass wall time by this share without a second busy thread, since MPI has helper threads of its own.
SLACK = 0.2
# The kernel counts CPU time in ticks, so it says nothing about a shorter run.
SHORTEST = 0.1  # seconds


def busy_cores(tasks: pd.DataFrame) -> pd.Series:
    """Each rank's CPU time over its wall time, or NaN."""
    return (tasks["user"] + tasks["system"]) / tasks["wall"].where(tasks["wall"] >= SHORTEST)


def threaded(tasks: pd.DataFrame) -> pd.Series:
    return busy_cores(tasks) > 1 + SLACK


def idle_seconds(times: pd.DataFrame) -> pd.Series:
    """The least of each rank's useful time in which it neither ran nor waited for a core. NaN without CPU times."""
    cpu = times["user"] + times["system"]
    return (times["useful"] - cpu - times["runnable"].fillna(0)).clip(lower=0) * (1 if cpu.any() else np.nan)


def cores_used(run: Run) -> np.ndarray:
    """By rank, and at least 1. Ranks that come near the busiest get as many, since threads wait at times."""
    cores = np.ones(run.facts.ranks, int)
    cores[run.tasks["rank"]] = np.ceil(busy_cores(run.tasks).fillna(1) - SLACK).clip(1, 4096)
    return np.where((cores > 1) & (2 * cores >= cores.max()), cores.max(), cores)
