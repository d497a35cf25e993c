"""Time goes to file I/O, by MPI or not, and to waiting for it."""

import numpy as np
import pandas as pd

from ipmviz.analysis.course.causes import Cause
from ipmviz.analysis.course.course import Course
from ipmviz.analysis.course.parts import STRETCH
from ipmviz.findings.case import LARGE_SHARE, Case, Finding, Kind, Outcome, ranks_in, several
from ipmviz.findings.located.span import span_of
from ipmviz.findings.located.waits import where_they_wait
from ipmviz.model.evidence import FILE_CALLS, Role
from ipmviz.units import duration, listing, number, size

NAMED = 0.25  # of the first site's time
SMALL_PIECES, MANY_CALLS = 4096, 1000


def check(case: Case, course: Course) -> Outcome:
    blamed, ranks = course.causes[course.causes["is_io"]], len(case.useful)
    own = pd.DataFrame({"slice": course.cells["slice"], "seconds": course.cells["io"] / ranks})
    if (saving := course.mean("io") + float(blamed["seconds"].sum())) < LARGE_SHARE * case.wall:
        return None
    seconds = np.bincount(course.steps["rank"], course.steps["io"], ranks)
    busy, span = seconds >= seconds.max() / 2, span_of(case.run.slices, pd.concat([own, blamed[own.columns]]))
    calls = _file_calls(case, busy)
    named = calls[calls["seconds"] >= NAMED * calls["seconds"].max()].nlargest(2, "seconds")
    stretch = course.steps.groupby(STRETCH)["io"].sum().idxmax()

    who = "each rank spends" if busy.all() else f"{several(ranks_in(busy))} spend{'s' if busy.sum() == 1 else ''}"
    summary = f"{who} {case.time_and_share(seconds[busy].mean())} on file I/O"
    in_calls = calls["seconds"].sum() / busy.sum()
    if in_calls < seconds[busy].mean() / 2:
        summary += (
            f" {case.places.between(*stretch)}. Only {duration(in_calls)} of that is inside file calls, but CPU time "
            "shows that the rest is not computing."
        )
    else:
        summary += f", mostly in {listing(map(case.places.named, named.index))}."
    if volume := calls["bytes"].sum():
        summary += f" That moves {size(volume)} in {number(calls['count'][calls['bytes'] > 0].sum())} calls."
    in_turn = blamed["seconds"][blamed["cause"] != Cause.LASTING].sum() > course.mean("io") / 2 and busy.all()
    if in_turn:
        summary += " The ranks do so one after another."
    elif not busy.all():
        summary += where_they_wait(case, course, span.slices, ~busy)[0]
    return Finding(
        Kind.IO,
        span.opening(summary),
        _advice(case, calls, together=busy.all() and not in_turn),
        saving,
        ranks_in(busy),
        calls=tuple(map(case.places.call, named.index)),
        sites=tuple(dict.fromkeys([*case.places.of_sites(*named.index), *case.places.of_stretch(*stretch)])),
        start=span.start,
        end=span.end,
    )


def _file_calls(case: Case, ranks: np.ndarray) -> pd.DataFrame:
    """By site: count, bytes and seconds, of the main threads of these ranks."""
    sites, rows = case.run.sites, case.run.site_entries
    name = sites["call"].astype("str")
    chosen = ((name.isin(FILE_CALLS) | name.str.startswith("MPI_File_")) & ~sites["helper"]).to_numpy()
    rows = rows[(rows["role"] == Role.CALL) & chosen[rows["site"]] & ranks[rows["rank"]]]
    return rows.assign(bytes=rows["bytes"] * rows["count"]).groupby("site")[["count", "bytes", "seconds"]].sum()


def _advice(case: Case, calls: pd.DataFrame, together: bool) -> str:
    top = calls.nlargest(1, "seconds")
    name = "".join(map(case.places.call, top.index))
    if name in ("sync", "MPI_File_sync"):
        return "Force the data to the disk less often, or write in the background while the computing goes on."
    if name in ("open", "close", "MPI_File_open", "MPI_File_close") and top["count"].sum() >= MANY_CALLS:
        return "Keep the files open, or use fewer files."
    if top["count"].sum() >= MANY_CALLS and 0 < top["bytes"].sum() < SMALL_PIECES * top["count"].sum():
        return "Read or write in larger pieces, and in binary form if it is text now."
    if together:
        return "Read or write less, or less often, or do it in the background while the computing goes on."
    return "Let all ranks do their parts at once, as with MPI-IO, or do it less often or in the background."
