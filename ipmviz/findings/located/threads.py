"""Threads or cores do nothing, or threads share a core while other cores are free."""

import math

import numpy as np
import pandas as pd

from ipmviz.analysis.course.course import Course
from ipmviz.analysis.course.parts import STRETCH
from ipmviz.analysis.profile.threads import cores_in, working
from ipmviz.findings.case import Case, Finding, Kind, Outcome, Unchecked, several
from ipmviz.units import percent, plural, rank_ranges

LEAST_IDLE = 0.25  # of the threads' time outside MPI; every OpenMP program has some serial parts
LEAST_IDLE_SAVING = 0.15  # of the wall time
CROWDED = 1.4  # threads that want to run, per core
# A core may count as two, since hardware threads have numbers of their own.
UNUSED = 2
NO_THREADS = Unchecked("the log does not describe the threads")


def idle(case: Case, course: Course) -> Outcome:
    if (threads := _threads(case)).empty:
        return NO_THREADS
    threads["running"] = np.minimum(threads["work"], threads["cpu"].fillna(0))
    ranks = threads.groupby("rank").agg(
        threads=("work", "size"), work=("work", "sum"), running=("running", "sum"), host=("host", "first")
    )
    distinct = threads.drop_duplicates(["rank", "cores"]).set_index("rank")["allowed"]
    mixed = distinct.index.duplicated(keep=False)
    unions = distinct[mixed].groupby("rank").agg(lambda sets: frozenset().union(*sets))
    ranks["cores"] = pd.concat([distinct[~mixed], unions])
    ranks["own"] = ranks["cores"].map(len) / ranks.groupby(["host", "cores"], sort=False)["work"].transform("size")
    useful = pd.Series(case.useful, case.times.index).reindex(ranks.index)
    outside_io = useful - course.steps.groupby("rank")["io"].sum().reindex(ranks.index, fill_value=0)
    # More threads can do nothing for a rank whose cores are all busy already.
    even = np.maximum(ranks["work"] / ranks["threads"], (ranks["running"] / ranks["own"].clip(lower=1)))
    even = np.minimum(even, outside_io).where(ranks["threads"] > 1, outside_io)
    wasteful = (ranks["threads"] > 1) & (even < (1 - LEAST_IDLE) * outside_io)
    saving = float(useful.max() - (useful - outside_io + even).max())
    if not wasteful.any() or saving < LEAST_IDLE_SAVING * case.wall:
        return _unused_cores(ranks)
    chosen, steps = ranks[wasteful], course.steps[course.steps["rank"].isin(ranks.index[wasteful])]
    stretch = steps.groupby(STRETCH)["computing"].sum().idxmax()
    at_work = chosen["work"].sum() / useful[wasteful].sum()
    who = "Each rank has" if wasteful.all() else f"{several(tuple(chosen.index)).capitalize()} {_has(chosen)}"
    return Finding(
        Kind.IDLE_THREADS,
        f"{who} {plural(int(chosen['threads'].median()), 'thread')}, but on average only {at_work:.1f} of them "
        f"are at work. Most of the time is spent {case.places.between(*stretch)}.",
        "Share that work evenly among the threads, and move serial parts into parallel regions. Or run more ranks with "
        "fewer threads each.",
        saving,
        tuple(chosen.index),
        sites=case.places.of_stretch(*stretch),
    )


def _has(rows: pd.DataFrame) -> str:
    return "has" if len(rows) == 1 else "each have"


def _unused_cores(ranks: pd.DataFrame) -> Outcome:
    """Cores are a rank's own only if it is bound to them, which shows where a host's ranks have different ones."""
    bound = ranks.groupby("host")["cores"].transform("nunique") > 1
    chosen = ranks[bound & (ranks["own"] > UNUSED * ranks["threads"])]
    if len(chosen) < len(ranks) / 2:
        return None
    threads, cores = int(chosen["threads"].median()), int(chosen["own"].median())
    who = (
        "Each rank has" if len(chosen) == len(ranks) else f"{several(tuple(chosen.index)).capitalize()} {_has(chosen)}"
    )
    return Finding(
        Kind.IDLE_THREADS,
        f"{who} {plural(cores, 'core')} to itself, but only {plural(threads, 'thread')} at work.",
        "Start a thread for each core, as with OMP_NUM_THREADS, or run more ranks, or ask for fewer cores.",
        math.nan,
        tuple(chosen.index),
    )


def binding(case: Case) -> Outcome:
    """It needs no sites, and comes before `shared-cores`, which is for a host that has too few cores."""
    threads = _threads(case)
    if threads.empty or threads["runnable"].isna().any() or not case.times["host_cores"].all():
        return NO_THREADS
    wall = threads["rank"].map(case.times["wall"])
    threads = threads.assign(ran=threads["cpu"] / wall, wanted=(threads["cpu"] + threads["runnable"]) / wall)
    groups = threads.groupby(["host", "allowed"], sort=False)
    cores = threads["allowed"].map(len)
    free = threads["rank"].map(case.times["host_cores"]) - threads.groupby("host")["ran"].transform("sum")
    wanted = groups["wanted"].transform("sum")
    outside = threads["rank"].map(case.times["host_cores"]) - cores
    crowded = threads[(cores > 0) & (wanted >= CROWDED * cores) & (np.minimum(free, outside) >= 0.75)]
    if crowded.empty:
        return None
    # With the free cores, a thread would run for this share of the time that it wants to, instead of that one.
    excess = (wanted - cores).clip(lower=0).where(threads.index.isin(crowded.index), 0) / groups["ran"].transform(
        "size"
    )
    gained = (free / excess.groupby(threads["host"]).transform("sum")).clip(upper=1)
    slowed = (cores / (cores + (wanted - cores) * gained))[crowded.index].groupby(crowded["rank"]).max()
    useful = pd.Series(case.useful, case.times.index)
    rest = case.times["wall"].drop(slowed.index).sub(case.times["mpi"]).max()
    saving = case.wall - max((useful * slowed).max(), 0 if math.isnan(rest) else rest)
    worst = crowded[crowded["wanted"] >= 0.25].pipe(lambda rows: rows if len(rows) else crowded)
    worst = worst[(worst["host"] == worst["host"].iloc[0]) & (worst["allowed"] == worst["allowed"].iloc[0])]
    ranks, allowed = tuple(sorted(worst["rank"].unique().tolist())), sorted(worst["allowed"].iloc[0])
    who = several(ranks).capitalize() if len(worst) == len(ranks) else f"{len(worst)} threads of {several(ranks)}"
    more = crowded["rank"].nunique() - len(ranks)
    return Finding(
        Kind.BINDING,
        f"{who} are bound to core{'s' if len(allowed) > 1 else ''} {rank_ranges(allowed)} and wait for "
        f"{'it' if len(allowed) == 1 else 'them'} {percent((worst['runnable'] / wall[worst.index]).mean())} of the "
        f"time, while the job leaves {plural(round(free[worst.index].mean()), 'core')} of that host unused."
        + (f" The same holds for {plural(more, 'more rank')}." if more else ""),
        "Give each rank as many cores as it has threads, and no core to two ranks. Under Open MPI that is "
        "`--map-by slot:PE=N`, and under Slurm `--cpus-per-task=N`. Check the program's own pinning too.",
        float(max(saving, 0)),
        tuple(sorted(crowded["rank"].unique().tolist())),
        tuple(sorted(crowded["host"].unique())),
    )


def _threads(case: Case) -> pd.DataFrame:
    threads = working(case.run)
    allowed = {text: cores_in(text) for text in threads["cores"].unique()}
    return threads.assign(
        host=threads["rank"].map(case.times["host"]), allowed=threads["cores"].astype(object).map(allowed)
    )
