"""All that a run's sites, time axis and windows say about its time."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ipmviz.analysis.course import causes, parts
from ipmviz.analysis.course.places import Places
from ipmviz.analysis.course.replay import replay
from ipmviz.analysis.course.sample import Sample, sample_of
from ipmviz.analysis.reasons import Reason, Why
from ipmviz.model.run import Capability, Ending, Run


@dataclass(frozen=True, eq=False)
class Course:
    """`steps` and `cells` are the run's `flow` and `timeline`, with `parts.PARTS` as their times.

    `idle` is the mean time in each slice after ranks had finished. `causes` is the table of `causes.causes`, and
    `chained` the share of each site's waiting that is for a chain. `hidden` is the wall time that a network without
    latency and of unlimited bandwidth would save, or NaN if the log has no windows.
    """

    steps: pd.DataFrame
    cells: pd.DataFrame
    idle: np.ndarray
    sample: Sample
    causes: pd.DataFrame
    chained: pd.Series
    hidden: float

    def mean(self, part: str) -> float:
        """Seconds per rank. A rank that has finished waits for the others."""
        idle = self.idle.sum() if part == "waiting" else 0
        return float(self.steps[part].sum() / self.steps["rank"].nunique() + idle)


def course_of(run: Run) -> Course | Reason:
    if Capability.SITES not in run.facts.records or run.timeline.empty:
        return Reason(Why.NOT_RECORDED, run.facts.format, (Capability.SITES,))
    spinning = parts.spinning_sites(run)
    sample = sample_of(run, spinning)
    steps, cells = parts.split(run, sample, spinning)
    idle, windows = _after_the_end(run), causes.replayed(sample, (run.sites["call"] == "MPI_Finalize").to_numpy())
    blamed = causes.causes(steps, cells, idle, windows, float(run.tasks["wall"].max()), Places(run))
    transfer = steps["transfer"].sum() / steps["rank"].nunique()
    return Course(steps, cells, idle, sample, blamed, windows.chained, transfer * _cost_of_transfer(sample))


def _after_the_end(run: Run) -> np.ndarray:
    ends = np.sort(run.tasks["end"][run.tasks["ending"] == Ending.FINISHED].to_numpy())
    edges = np.append(run.slices["start"], run.slices["end"].iloc[-1])
    ended = np.searchsorted(ends, edges)
    return np.diff(ended * edges - np.append(0, np.cumsum(ends))[ended]) / len(run.tasks)


def _cost_of_transfer(sample: Sample) -> float:
    """The wall time that a second of transfer per rank costs. It is more in a chain, and less beside a busier rank."""
    calls = sample.calls
    known = calls[calls["known"]]
    if not (transfer := (known["end"] - known["start"] - known["waiting"]).sum()):
        return math.nan
    ideal = replay(sample, calls["gap"].to_numpy(), np.zeros(len(calls)))["end"]
    last = known.drop_duplicates(["rank", "window"], keep="last")
    return float((last["end"] - ideal[last.index]).sum() / transfer)
