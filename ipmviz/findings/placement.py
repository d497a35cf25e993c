"""Another order of the ranks would keep clearly more bytes inside the nodes."""

import math

from ipmviz.analysis.placement import place
from ipmviz.analysis.reasons import Reason, Why
from ipmviz.findings.case import Case, Finding, Kind, Outcome, Unchecked
from ipmviz.units import listing, percent, plural

LEAST_GAIN = 0.1  # of all bytes between ranks
MOST_LEFT = 0.85  # of the bytes that now leave their node


def check(case: Case) -> Outcome:
    host = case.run.tasks["host"]
    if not case.matrix.known.all():
        return Unchecked("the log lacks the messages of some ranks")
    if (host == "").any():
        return Unchecked("the log does not name every rank's host")
    if host.nunique() == 1:
        return Unchecked("the run used one host")
    placed = place(case.run, case.matrix, case.pattern)
    if isinstance(placed, Reason):
        return None if placed.why is Why.NO_BYTES_TO_PLACE else Unchecked("the log lacks the bytes between ranks")
    if placed.doubts:
        return Unchecked(f"the log's matrix is in doubt ({listing(placed.doubts)})")
    if placed.before - placed.after < LEAST_GAIN or placed.after > MOST_LEFT * placed.before:
        return None
    return Finding(
        Kind.PLACEMENT,
        f"{percent(placed.before)} of the bytes between ranks leave their node, and with another order of the ranks, "
        f"still {plural(placed.ranks_per_node, 'rank')} per node, only {percent(placed.after)} would.",
        "Try the order from `ipmviz place` and time it, since fewer bytes between nodes need not save time.",
        math.nan,
    )
