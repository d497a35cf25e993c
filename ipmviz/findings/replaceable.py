"""The program spells out what one collective call does. It rests on structure, so no share of the time is asked for."""

import math

from ipmviz.analysis.course.course import Course
from ipmviz.analysis.structure.combinations import Combination, combinations
from ipmviz.analysis.structure.handwritten import Handwritten, handwritten
from ipmviz.analysis.structure.shapes import Form, Operation
from ipmviz.findings.case import Case, Finding, Kind, Unchecked, several
from ipmviz.model.run import Capability
from ipmviz.units import listing, size

MOST_FINDINGS = 5
ALL_NEIGHBOURS = 27  # in a periodic grid of 3 x 3 x 3 ranks, each touches all the others
_SAME = "every rank is sent the same buffer"
_ADDS = "combined, as by a sum or a maximum"
# What it is, and what to do. The log holds no data, so each advice says what the user must check.
OPERATIONS = {
    Operation.BROADCAST: ("a broadcast", f"Use MPI_Bcast, after checking that {_SAME}."),
    Operation.BROADCAST_OR_SCATTER: (
        "a broadcast or a scatter",
        f"Use MPI_Bcast if {_SAME}, or MPI_Scatter if each is sent its own part.",
    ),
    Operation.BROADCAST_OR_REDUCTION: (
        "a broadcast or a reduction",
        "Use MPI_Bcast if each rank passes the buffer on unchanged. If each adds its own part, use MPI_Reduce, or "
        "MPI_Scan if it keeps the sum so far. If each sends data of its own, this is a shift, and no call replaces it.",
    ),
    Operation.SCATTER: ("a scatter", "Use MPI_Scatter, after checking that the parts are passed on unchanged."),
    Operation.UNEQUAL_SCATTER: ("a scatter", "Use MPI_Scatterv, after checking that the root can hold all the parts."),
    Operation.GATHER: ("a gather", "Use MPI_Gather, after checking that the parts are passed on unchanged."),
    Operation.GATHER_OR_REDUCTION: (
        "a gather or a reduction",
        f"Use MPI_Reduce if the parts are {_ADDS}, or MPI_Gather if the root keeps each.",
    ),
    Operation.UNEQUAL_GATHER: ("a gather", "Use MPI_Gatherv, after checking that the root can hold all the parts."),
    Operation.REDUCTION: ("a reduction", f"Use MPI_Reduce, after checking that the parts are {_ADDS}."),
    Operation.ALLGATHER: ("an allgather", "Use MPI_Allgather, after checking that the parts are passed on unchanged."),
    Operation.ALLGATHER_OR_ALLREDUCE: (
        "an allgather or a reduction",
        f"Use MPI_Allgather if each rank keeps all the parts unchanged, or MPI_Allreduce if they are {_ADDS}.",
    ),
    Operation.UNEQUAL_ALLGATHER: (
        "an allgather",
        "Use MPI_Allgatherv, after checking that each rank's part reaches all the others unchanged.",
    ),
    Operation.ALLREDUCE: ("a reduction", f"Use MPI_Allreduce, after checking that the parts are {_ADDS}."),
    Operation.ALLTOALL_OR_ALLGATHER: (
        "an all-to-all or an allgather",
        f"Use MPI_Alltoall if each partner is sent its own part, or MPI_Allgather if {_SAME}.",
    ),
    Operation.UNEQUAL_ALLTOALL: (
        "an all-to-all",
        "Use MPI_Alltoallv, after checking that no message depends on one that arrives in the same round.",
    ),
}
FORMS = {
    Form.LOOP: "a loop",
    Form.CHAIN: "a chain",
    Form.TREE: "a tree",
    Form.RING: "a ring",
    Form.BUTTERFLY: "a butterfly",
    Form.EVERY_PAIR: "a loop over all partners",
}


def check(case: Case) -> tuple[Finding, ...] | Unchecked:
    facts = case.run.facts
    if not {Capability.CALLS, Capability.SIZES} <= facts.records:
        return Unchecked("the log lacks the calls or their sizes")
    if facts.unfinished or not case.run.known.all() or case.covered.misdirected:
        return Unchecked("the log does not have all the messages with their peers")
    findings = [
        *(_of_sends(case, one) for one in handwritten(case.run)),
        *(_of_collectives(case, one) for one in combinations(case.run)),
    ]
    # A function that is called from many places is changed once.
    by_line: dict[tuple[str, ...], Finding] = {}
    for finding in sorted(findings, key=lambda one: -one.seconds if one.seconds > 0 else 0):
        by_line.setdefault((*finding.sites[:1], finding.advice), finding)
    return tuple(by_line.values())[:MOST_FINDINGS]


def _of_sends(case: Case, found: Handwritten) -> Finding:
    shape, (operation, advice) = found.shape, OPERATIONS[found.shape.operation]
    calls = listing(map(case.places.named, found.sites), 4) if found.sites else f"The {listing(found.calls)} calls"
    among = f"all {shape.size:,} ranks" if shape.size == case.run.facts.ranks else several(found.ranks).rstrip(",")
    if shape.groups > 1:
        among = f"each of {shape.groups:,} groups of {shape.size:,} ranks"
    root = f", with rank {shape.roots[0]} as the root" if len(shape.roots) == 1 else ""
    summary = (
        f"{calls} {'makes' if len(found.sites) == 1 else 'make'} up {operation} among {among}, written as "
        f"{FORMS[shape.form]}{root}. It is done {_times(shape.times)}, with messages of {size(found.size)}."
    )
    if shape.form is Form.EVERY_PAIR and shape.size <= ALL_NEIGHBOURS:
        advice += " Check too that the partners are not just neighbours, which would be fewer than all in a larger job."
    if shape.size < case.run.facts.ranks:
        advice += " A communicator of just these ranks comes from MPI_Comm_split."
    return _finding(case, summary, advice, found.ranks, found.calls, found.sites)


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count:,} times"


def _of_collectives(case: Case, found: Combination) -> Finding:
    first, *second = map(case.places.named, found.sites)
    times, calls = _times(found.times), tuple(map(case.places.call, found.sites))
    if second:
        summary = f"{first} is always followed by {second[0]}, with the same root and as much data, {times}."
        check = "the root passes on just what it has received, or that all ranks could make its change to it"
    else:
        summary = f"{first} is called with each rank as its root in turn, {times} each."
        check = "no call needs the result of the one before"
    advice = f"Use one {found.replacement}, after checking that {check}."
    return _finding(case, summary, advice, found.ranks, calls, found.sites)


def _finding(
    case: Case, summary: str, advice: str, ranks: tuple[int, ...], calls: tuple[str, ...], sites: tuple[int, ...]
) -> Finding:
    innermost = [frame.place for site in sites for frame in case.places.stack(site)[:1]]
    places = tuple(dict.fromkeys([*innermost, *case.places.of_sites(*sites)]))
    return Finding(Kind.REPLACEABLE, summary, advice, _most_saved(case, sites), ranks, calls=calls, sites=places)


def _most_saved(case: Case, sites: tuple[int, ...]) -> float:
    """All that the calls cost, with the waits that end them. What the library's own algorithm takes is not known."""
    if not isinstance(course := case.course, Course) or case.found.keys() & {Kind.SHARED_CORES, Kind.BINDING}:
        return math.nan
    steps, names = course.steps, case.run.sites["call"]
    waits = steps["before"].isin(sites) & steps["after"].isin(names.index[names.str.match("MPI_(Wait|Test)")])
    steps = steps[steps["after"].isin(sites) | waits]
    costs = steps["transfer"] + steps["waiting"] * steps["after"].map(course.chained).fillna(0)
    return float(costs.groupby(steps["rank"]).sum().max())
