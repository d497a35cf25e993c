"""Ranks have stayed where they are for far longer than ever before."""

import numpy as np
import pandas as pd

from ipmviz.analysis.course.blocking import Blocking
from ipmviz.analysis.course.parts import COLLECTIVE_IO, SLOWEST_NETWORK
from ipmviz.findings.case import Case, Finding, several
from ipmviz.findings.stuck.finding import finding_of, where_they_are
from ipmviz.model.evidence import Doing
from ipmviz.model.run import Ending
from ipmviz.units import duration

# A rank outside MPI is overdue after this long, and this many times as long as anything has taken before.
OVERDUE, UNHEARD_OF = 2.0, 10
# A running job may be in a long part that it goes through only once. It gets this long for that.
ONCE = 1800  # seconds
_ON_ALL = rf"MPI_Win_fence|(?:{COLLECTIVE_IO}).*"


def overdue(case: Case, blocking: Blocking, outside: pd.DataFrame, waiting: pd.Index) -> Finding | None:
    """Ranks that have been outside MPI for far longer than ever before, while others wait for them."""
    outside = outside[outside["seconds"] >= max(OVERDUE, UNHEARD_OF * blocking.longest_before())]
    if outside.empty or not len(held := np.intersect1d(blocking.waiting_for(outside.index.to_numpy()), waiting)):
        return None
    first = outside.sort_values("since").iloc[0]
    waited, each = blocking.ranks["seconds"][held].max(), 2 * len(case.run.tasks)
    in_a_loop = first["doing"] != Doing.IO and min(first["passes"], blocking.ranks["passes"][held].min()) > each
    once = max(OVERDUE, case.run.tasks["wall"].max() / 4) if case.run.facts.ending != Ending.RUNNING else ONCE
    if waited < (OVERDUE if in_a_loop else once):
        return None
    who, site = several(tuple(outside.index)), case.places.named(first["site"])
    has = "has" if len(outside) == 1 else "have"
    doing = f"been in {site}" if first["doing"] == Doing.IO else f"made no MPI call since {site}"
    advice = "Look for an endless loop, or a wait for a file or a lock, in the code after that call."
    return finding_of(
        case,
        f"{who} {has} {doing} for {duration(first['seconds'])}, while {where_they_are(case, blocking, held)}.",
        advice if in_a_loop else f"That may be one long serial part, which needs more time. If not: {advice.lower()}",
        outside.index,
        [first["site"], *blocking.ranks["site"][held].value_counts().index],
        first["since"],
    )


def standing_still(case: Case, blocking: Blocking) -> Finding | None:
    """All ranks have been in MPI for far longer than ever before, and their calls seem to match."""
    ranks = blocking.ranks
    enough = max(OVERDUE, UNHEARD_OF * blocking.longest_before(), _transfer_bound(case, ranks))
    if len(case.run.tasks) < case.run.facts.ranks or not (ranks["blocked"] & (ranks["seconds"] >= enough)).all():
        return None
    if ranks.empty:
        return None
    if finding := _left_out(case, blocking):
        return finding
    if ranks["site"].map(case.places.call).str.startswith("MPI_File_").any():
        return None
    # Of the ranks that others wait for, those at a call that nobody has passed are the likeliest cause.
    roots = ranks.loc[ranks.index.intersection(np.concatenate(blocking.roots()))]
    roots = next(rows for rows in (roots[roots["passes"] == 0], roots, ranks) if len(rows))
    return finding_of(
        case,
        f"no rank has got on for {duration(ranks['seconds'].min())}: {where_they_are(case, blocking, ranks.index)}. "
        "The log does not show why.",
        "Check that the counts, types and roots of those calls agree on all ranks, and that the network is sound.",
        roots.index,
        [*roots["site"], *ranks["site"]],
        ranks["since"].min(),
    )


def _left_out(case: Case, blocking: Blocking) -> Finding | None:
    """A collective on a window or a file has no number in the log, but each rank's count of its calls shows."""
    ranks, flow = blocking.ranks, case.run.flow
    for site, inside in ranks[ranks["site"].map(case.places.call).str.fullmatch(_ON_ALL)].groupby("site"):
        calls = flow[flow["before"] == site].groupby("rank")["count"].sum()  # that have returned
        done = calls.reindex(inside.index)
        behind = calls.index[calls <= done.min()].difference(inside.index)
        # Ranks with the same count may belong to another window or file, unless they wait for those inside.
        behind = np.intersect1d(behind, blocking.waiting_for(inside.index.to_numpy()))
        if done.nunique(dropna=False) == 1 and len(behind):
            return finding_of(
                case,
                f"{several(tuple(behind))} left out a collective call: {where_they_are(case, blocking, ranks.index)}.",
                "All ranks of a window or a file must make its collective calls, even those with no data to move.",
                behind,
                [site, *ranks["site"][behind]],
                inside["since"].min(),
            )
    return None


def _transfer_bound(case: Case, ranks: pd.DataFrame) -> float:
    """A call that all the ranks make for the first time may be moving all of their memory."""
    return float(case.run.tasks["memory"].fillna(0).sum() / SLOWEST_NETWORK) if (ranks["passes"] == 0).all() else 0
