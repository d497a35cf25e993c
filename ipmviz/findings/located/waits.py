"""The calls in which ranks wait."""

import numpy as np

from ipmviz.analysis.course.course import Course
from ipmviz.findings.case import Case
from ipmviz.model.conventions import NO_SITE
from ipmviz.units import listing

NAMED = 0.3  # of the waiting at the first site


def where_they_wait(case: Case, course: Course, slices: range, waiting: np.ndarray) -> tuple[str, list[int]]:
    """A sentence that starts with a space, and the sites that it names. `waiting` marks the ranks."""
    cells = course.cells
    cells = cells[cells["slice"].isin(slices) & waiting[cells["rank"]] & (cells["after"] != NO_SITE)]
    unchained = cells["waiting"] * (1 - cells["after"].map(course.chained).fillna(0))
    seconds = unchained.groupby(cells["after"]).sum().nlargest(2)
    who = "The others wait" if len(waiting) > 2 else "The other rank waits"
    if course.idle[slices.start : slices.stop].sum() * len(waiting) > seconds.sum():
        return f" {who} at the end of the job.", []
    sites = seconds.index[seconds >= NAMED * seconds.max()].tolist() if seconds.any() else []
    return (f" {who} in {listing(map(case.places.named, sites))}." if sites else ""), sites
