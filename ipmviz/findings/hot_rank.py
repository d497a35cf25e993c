"""One rank serves all the others, and they wait for it."""

import numpy as np

from ipmviz.analysis.traffic.pattern import Topology
from ipmviz.findings.case import Case, Finding, Kind, Outcome, Unchecked
from ipmviz.model import calls as names
from ipmviz.units import percent

LEAST_MESSAGES = 0.75
LEAST_WAIT = 0.2  # of the wall time, on every worker
POINT_TO_POINT = (*names.MOVING, names.Kind.RECEIVE, names.Kind.WAIT, names.Kind.POLL)


def master(case: Case) -> tuple[int, float] | None:
    """The rank that serves the others, and its share of the messages."""
    if case.pattern.kind is not Topology.MASTER or not case.matrix.known.all():
        return None
    pairs = case.matrix.pairs[case.matrix.pairs["sender"] != case.matrix.pairs["receiver"]]
    handled = sum(np.bincount(pairs[end], pairs["messages"], case.matrix.ranks) for end in ("sender", "receiver"))
    share = float(np.max(handled) / max(pairs["messages"].sum(), 1))
    return (int(np.argmax(handled)), share) if share >= LEAST_MESSAGES else None


def check(case: Case) -> Outcome:
    if not case.matrix.known.all():
        return Unchecked("the log lacks the messages of some ranks")
    if case.covered.misdirected:
        return Unchecked("the log has some wrong peers")
    if not (found := master(case)):
        return None
    if isinstance(calls := case.calls, Unchecked):
        return calls
    rank, share = found
    waits = np.delete(case.per_rank(calls[names.of_kind(calls["call"], *POINT_TO_POINT)], "seconds"), rank)
    if waits.min() < LEAST_WAIT * case.wall:
        return None
    return Finding(
        Kind.HOT_RANK,
        f"Rank {rank} sends or receives {percent(share)} of the messages, and each of the other {len(waits):,} ranks "
        f"waits at least {case.time_and_share(waits.min())} in point-to-point calls.",
        f"Hand out the work in larger pieces, or move some of what rank {rank} does to other ranks.",
        float(waits.min()),
        (rank,),
    )
