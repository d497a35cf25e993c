"""The call in which the other ranks wait for the busy ones."""

import numpy as np

from ipmviz.analysis.course.course import Course
from ipmviz.findings.case import WORTH_SAVING, Case, Finding, Kind, Outcome, Unchecked, ranks_in
from ipmviz.model.calls import COLLECTIVES, OWN_BLOCK, kind_of
from ipmviz.units import duration, size

LONGER = 2
MOST = 0.75
SLOWEST_NETWORK = 100e6  # bytes per second
_CAUSES = {Kind.SLOW_HOSTS: "the slow hosts", Kind.LOAD_IMBALANCE: "the busiest ranks"}


def check(case: Case) -> Outcome:
    if not (causes := [case.found[kind] for kind in _CAUSES if kind in case.found]):
        return None
    if isinstance(case.course, Course):  # then the cause's own finding says where the others wait
        return None
    if isinstance(calls := case.calls, Unchecked):
        return calls
    cause = max(causes, key=lambda finding: finding.seconds)
    busy = np.isin(np.arange(len(case.useful)), cause.ranks)
    sums = calls.groupby([busy[calls["rank"]], "call"])[["count", "logged", "seconds"]].sum()
    sums = sums.unstack(0, fill_value=0).swaplevel(axis="columns")
    if set(sums.columns.get_level_values(0)) != {False, True}:
        return None
    on_busy, elsewhere = sums[True] / busy.sum(), sums[False] / (~busy).sum()
    moving = (elsewhere["logged"] - on_busy["logged"]).clip(lower=0) / SLOWEST_NETWORK
    excess, lead = (
        elsewhere["seconds"] - on_busy["seconds"] - moving,
        case.useful[busy].mean() - case.useful[~busy].mean(),
    )
    stands_out = (elsewhere["seconds"] >= LONGER * on_busy["seconds"]) | (excess >= MOST * lead)
    excess = excess[stands_out & sums.index.str.match("MPI_(?!File_)")]
    if not excess.max() >= WORTH_SAVING * case.wall:
        return None
    call = str(excess.idxmax())
    mean_size = elsewhere["logged"][call] / elsewhere["count"][call]
    sized = (
        f" of {size(mean_size)} on average"
        if mean_size and kind_of(call) in COLLECTIVES and call not in OWN_BLOCK
        else ""
    )
    if sized and (one := _size_waited_in(case, call, busy)) is not None and size(one) != size(mean_size):
        sized = f", mostly those of {size(one)},"
    return Finding(
        Kind.WAITING,
        f"Calls to {call}{sized} took {duration(on_busy['seconds'][call])} per rank on {_CAUSES[cause.kind]} but "
        f"{case.time_and_share(elsewhere['seconds'][call])} on the others, which wait there for them.",
        f"Fix the cause, since this waiting is only a symptom; its time is counted under {cause.kind}.",
        0.0,
        ranks_in(~busy),
        calls=(call,),
    )


def _size_waited_in(case: Case, call: str, busy: np.ndarray) -> float | None:
    """The one size that has most of this call's time on the waiting ranks. A mean would hide it among large calls."""
    entries = case.run.entries
    seconds = entries[(entries["call"] == call) & ~busy[entries["rank"]]].groupby("bytes")["seconds"].sum()
    return float(seconds.idxmax()) if seconds.max() > MOST * seconds.sum() else None
