"""Ranks wait for each other in a chain, although each has as much to do."""

from ipmviz.analysis.course.causes import Cause
from ipmviz.analysis.course.course import Course
from ipmviz.analysis.course.parts import STRETCH
from ipmviz.findings.case import LARGE_SHARE, Case, Finding, Kind, Outcome, Unchecked
from ipmviz.findings.located.span import span_of
from ipmviz.model.calls import COLLECTIVES, kind_of
from ipmviz.model.conventions import NO_SITE
from ipmviz.units import listing

NAMED = 0.25  # of the first site's or stretch's seconds
# With less work than this share of the wall time in the chain, it is one of messages alone.
LEAST_WORK = 0.02
NO_PARTNERS = Unchecked("the log does not show which call waited for which")


def check(case: Case, course: Course) -> Outcome:
    if not course.sample.calls["known"].any():
        return NO_PARTNERS
    blamed = course.causes[(course.causes["cause"] == Cause.CHAIN) & ~course.causes["is_io"]]
    if (saving := float(blamed["seconds"].sum())) < LARGE_SHARE * case.wall or Kind.HOT_RANK in case.found:
        return None
    by_stretch = blamed.groupby(STRETCH)["seconds"].sum().nlargest(2)
    stretches = [one for one in by_stretch.index[by_stretch >= NAMED * by_stretch.max()] if one != (NO_SITE, NO_SITE)]
    work = course.steps.groupby(STRETCH)["computing"].sum().reindex(stretches).sum()
    of_messages = work < LEAST_WORK * case.wall
    if of_messages and case.found.keys() & {Kind.SMALL_MESSAGES, Kind.SMALL_COLLECTIVES}:
        return None
    waiting = (course.steps.groupby("after")["waiting"].sum() * course.chained).dropna().sort_values(ascending=False)
    if (waiting := waiting[waiting > 0]).empty:
        return NO_PARTNERS
    waiting = waiting[waiting >= NAMED * waiting.max()]
    # Those at the head of a chain wait for its tail in the next collective, which is not what makes the chain.
    sites = [site for site in waiting.index if kind_of(case.places.call(site)) not in COLLECTIVES] or [*waiting.index]
    sites, span = sites[:3], span_of(case.run.slices, blamed)
    summary = f"the ranks wait for each other in a chain, in {listing(map(case.places.named, sites))}."
    if of_messages:
        summary += " Each message moves only after the one before it."
        advice = "Start all sends and receives before waiting for any, with MPI_Isend and MPI_Irecv or MPI_Sendrecv."
    else:
        stretches.sort(key=lambda one: one[0] not in sites)
        summary += f" So they do the work {case.places.between(*stretches[0])} one after another."
        advice = (
            "If that work does not need the message, do it first, and exchange with MPI_Isend and MPI_Irecv. If it "
            "does, pass the data on in smaller pieces, so that the next rank can start sooner."
        )
    if case.places.call(sites[0]) == "MPI_Win_lock":
        advice = "Hold the lock for less of the work, or use a shared lock with atomic calls such as MPI_Accumulate."
    places = [*case.places.of_sites(*sites), *(place for one in stretches for place in case.places.of_stretch(*one))]
    return Finding(
        Kind.SERIALISATION,
        span.opening(summary),
        advice,
        saving,
        calls=tuple(map(case.places.call, sites)),
        sites=tuple(dict.fromkeys(places)),
        start=span.start,
        end=span.end,
    )
