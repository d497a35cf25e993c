"""Another order of the ranks would keep clearly more bytes inside the nodes."""

import math

from ipmviz.analysis.reasons import Reason, Why
from ipmviz.analysis.traffic.placement import place
from ipmviz.findings.case import Case, Finding, Kind, Outcome, Unchecked
from ipmviz.units import percent, plural, share_range

LEAST_GAIN = 0.1  # of all bytes between ranks
MOST_LEFT = 0.85  # of the bytes that now leave their node
_WITHOUT_ORDER = {
    Why.WRONG_PEERS: "the log has some wrong peers",
    Why.OUTWEIGHED: "the traffic that the matrix leaves out could outweigh the gain",
}


def check(case: Case) -> Outcome:
    host = case.run.tasks["host"]
    if not case.matrix.known.all():
        return Unchecked("the log lacks the messages of some ranks")
    if (host == "").any():
        return Unchecked("the log does not name every rank's host")
    if host.nunique() == 1:
        return Unchecked("the run used one host")
    placed = place(case.run, case.matrix, case.pattern, case.covered)
    if isinstance(placed, Reason):
        if placed.why is Why.NO_BYTES_TO_PLACE and not case.covered.most:
            return None
        return Unchecked(_WITHOUT_ORDER.get(placed.why, "the log lacks the bytes between ranks"))
    if placed.before - placed.after < LEAST_GAIN or placed.after > MOST_LEFT * placed.before:
        return None
    part = "" if case.covered.whole else f" The matrix holds {share_range(*case.covered.shares)} of the traffic."
    return Finding(
        Kind.PLACEMENT,
        f"{percent(placed.before)} of the bytes between ranks leave their node, and with another order of the ranks, "
        f"still {plural(placed.ranks_per_node, 'rank')} per node, only {percent(placed.after)} would.{part}",
        "Try the order from `ipmviz place` and time it, since fewer bytes between nodes need not save time.",
        math.nan,
    )
