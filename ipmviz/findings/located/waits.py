"""The calls in which ranks wait."""

import numpy as np

from ipmviz.analysis.course.course import Course
from ipmviz.findings.case import Case
from ipmviz.model.conventions import NO_SITE
from ipmviz.units import listing

NAMED = 0.3  # of the waiting at the first site


def where_they_wait(case: Case, course: Course, slices: range, waiting: np.ndarray) -> tuple[str, list[int]]:
    """A sentence that starts with a space, and the sites that it names. `waiting` marks the ranks."""
    cells, steps = (rows[waiting[rows["rank"]]] for rows in (course.cells, course.steps))
    during = cells["slice"].isin(slices)
    in_run, on_axis, in_span = (rows.groupby("after")["waiting"].sum() for rows in (steps, cells, cells[during]))
    # The larger a job, the fewer steps its time axis names. The others share what is left of each slice.
    share = in_span.get(NO_SITE, 0) / max(on_axis.get(NO_SITE, 0), 1e-9)
    seconds = in_span.add(in_run.sub(on_axis, fill_value=0).clip(lower=0) * share, fill_value=0)
    seconds = seconds.drop(NO_SITE, errors="ignore")
    seconds = (seconds * (1 - course.chained.reindex(seconds.index, fill_value=0))).nlargest(2)
    who = "The others wait" if len(waiting) > 2 else "The other rank waits"
    if course.idle[slices.start : slices.stop].sum() * len(waiting) > seconds.sum():
        return f" {who} at the end of the job.", []
    sites = seconds.index[seconds >= NAMED * seconds.max()].tolist() if seconds.any() else []
    return (f" {who} in {listing(map(case.places.named, sites))}." if sites else ""), sites
