"""The ranks had to share cores, so their times say little about the program."""

import math

import numpy as np

from ipmviz.analysis.course.course import Course
from ipmviz.findings.case import Case, Finding, Kind, Outcome, Unchecked
from ipmviz.units import percent

LEAST_CPU = 0.6  # of the wall time
MOST_RUNNABLE = 0.2  # of the wall time


def check(case: Case) -> Outcome:
    times = case.times
    wall, cpu, runnable = times["wall"], times["user"] + times["system"], times["runnable"]
    if not cpu.sum(skipna=False) > 0:
        return Unchecked("the log has no CPU times")
    had = f"The ranks had a core for only {percent(cpu.sum() / wall.sum())} of the wall time"
    if runnable.isna().any():
        if cpu.sum() >= LEAST_CPU * wall.sum():
            return None
        summary = f"{had}, so they shared cores or waited for a device, and the other timings mean little."
    else:
        # Ranks that only take turns at waiting in MPI hold nobody up. What counts is the busiest rank, and the
        # part of each rank's useful time in which it may have been waiting for a core.
        asleep = (wall - cpu - runnable).clip(lower=0)
        inflated = np.minimum(runnable, times["useful"] - asleep).mean()
        held_up = runnable[times["useful"].idxmax()]
        if isinstance(case.course, Course):  # which tells a call that was slow from one that waited for a partner
            # While no rank at all had a core, though all wanted one, another program held the whole job up.
            none_ran = case.wall - cpu.sum() - asleep.min()
            held_up = max(min(runnable.mean(), case.course.mean("transfer")), min(none_ran, runnable.min()))
        if max(held_up, inflated) < MOST_RUNNABLE * case.wall:
            return None
        waited = percent(runnable.sum() / wall.sum())
        summary = f"The ranks spent {waited} of the wall time waiting for a core, so the other timings mean little."
    advice = "Run it again with a core for each rank and thread, and nothing else on those cores."
    return Finding(Kind.SHARED_CORES, summary, advice, math.nan)
