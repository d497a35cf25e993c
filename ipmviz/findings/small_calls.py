"""Very many tiny collectives or messages take a large share of the time."""

import pandas as pd

from ipmviz.findings.case import LARGE_SHARE, TINY, WORTH_SAVING, Case, Finding, Kind, Outcome, Unchecked
from ipmviz.findings.hot_rank import POINT_TO_POINT
from ipmviz.model import calls as names
from ipmviz.model.run import NO_PEER, Direction
from ipmviz.units import duration, listing, number, size

MANY_COLLECTIVES, MANY_MESSAGES = 5000, 10000  # per rank
# A call that takes longer than this is waiting for something, and latency does not explain it.
LONGEST_COLLECTIVE, LONGEST_MESSAGE = 10e-3, 200e-6
TINY_IN_ALL = 64 * TINY  # for a collective with one block for each rank
MOSTLY = 0.8
LARGEST_MEAN = 4 * TINY
NO_SIZES = Unchecked("the log lacks the sizes of its many calls")


def collectives(case: Case) -> Outcome:
    if isinstance(case.calls, Unchecked):
        return case.calls
    ranks, rows = len(case.useful), case.sized(*names.COLLECTIVES)
    if _lacks_sizes(case, rows, MANY_COLLECTIVES):
        return NO_SIZES
    in_blocks = names.matching(rows["call"], "gather|scatter|alltoall")
    unequal = names.matching(rows["call"], "[vw]$|reduce_scatter")
    rows = rows[(rows["bytes"] <= TINY) & ~unequal & ~(in_blocks & (rows["bytes"] * ranks > TINY_IN_ALL))]
    # A rare call in which the ranks wait does not become tiny by being added to a frequent one.
    by_call = rows.groupby("call")[["count", "seconds"]].sum().sort_values("seconds", ascending=False)
    by_call = by_call[by_call["seconds"] <= LONGEST_COLLECTIVE * by_call["count"]]
    rows, (count, seconds) = rows[rows["call"].isin(by_call.index)], by_call.sum() / ranks
    if count < MANY_COLLECTIVES or not (saving := _saving(case, rows)):
        return None
    mean = (rows["bytes"] * rows["count"]).sum() / rows["count"].sum()
    main = tuple(by_call.index[by_call["seconds"] >= 0.1 * by_call["seconds"].sum()])
    return Finding(
        Kind.SMALL_COLLECTIVES,
        f"{number(count)} tiny collective calls per rank, of {size(mean)} on average and mostly {listing(main)}, took "
        f"{case.time_and_share(seconds)}, or {duration(seconds / count)} each.",
        "Combine several values into one call, call less often, or overlap the calls with computing.",
        saving,
        calls=main,
    )


def messages(case: Case) -> Outcome:
    if isinstance(calls := case.calls, Unchecked):
        return calls
    transfers = case.run.transfers
    started = transfers[(transfers["direction"] == Direction.SENT) & names.of_kind(transfers["call"], names.Kind.WAIT)]
    sends = pd.concat([rows[["bytes", "count", "peer"]] for rows in (case.sized(*names.MOVING), started)])
    sends = sends[sends["peer"] != NO_PEER]
    if _lacks_sizes(case, sends, MANY_MESSAGES):
        return NO_SIZES
    ranks, total = len(case.useful), sends["count"].sum()
    count = sends["count"][sends["bytes"] <= TINY].sum()
    if Kind.HOT_RANK in case.found or count < max(MANY_MESSAGES * ranks, MOSTLY * total):
        return None
    rows = calls[names.of_kind(calls["call"], *POINT_TO_POINT)]
    if (names.of_kind(calls["call"], *names.COLLECTIVES) & calls["call"].str.startswith("MPI_I")).any():
        rows = rows[~names.of_kind(rows["call"], names.Kind.WAIT, names.Kind.POLL)]  # they may be waits for those
    seconds, mean = rows["seconds"].sum(), (sends["bytes"] * sends["count"]).sum() / total
    if mean > LARGEST_MEAN or seconds > LONGEST_MESSAGE * total or not (saving := _saving(case, rows)):
        return None
    return Finding(
        Kind.SMALL_MESSAGES,
        f"Sending and receiving {number(total / ranks)} messages per rank, of {size(mean)} on average, took "
        f"{case.time_and_share(seconds / ranks)}.",
        "Pack what goes to one partner into fewer, larger messages.",
        saving,
    )


def _lacks_sizes(case: Case, rows: pd.DataFrame, many: int) -> bool:
    return bool(rows["count"][rows["bytes"].isna()].sum() >= many * len(case.useful))


def _saving(case: Case, rows: pd.DataFrame) -> float:
    """Zero unless these calls take a large share of the time, and enough of that is not waiting."""
    if rows["seconds"].sum() < LARGE_SHARE * case.wall * len(case.useful):
        return 0
    saving = case.without_waiting(rows)
    return saving if saving >= WORTH_SAVING * case.wall else 0
