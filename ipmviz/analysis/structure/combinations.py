"""Collective calls that one other call would replace. It needs the order of the calls."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ipmviz.analysis.structure.handwritten import COPYING, PAUSE
from ipmviz.model.evidence import Role
from ipmviz.model.run import Run

# Each pair's one call, and whether the first and the second call have only a rank's part of the data.
PAIRS = {
    ("MPI_Reduce", "MPI_Bcast"): ("MPI_Allreduce", False, False),
    ("MPI_Gather", "MPI_Bcast"): ("MPI_Allgather", True, False),
    ("MPI_Gatherv", "MPI_Bcast"): ("MPI_Allgatherv", True, False),
    ("MPI_Reduce", "MPI_Scatter"): ("MPI_Reduce_scatter_block", False, True),
    ("MPI_Reduce", "MPI_Scatterv"): ("MPI_Reduce_scatter", False, True),
}
# What a call comes to if each rank is its root in turn.
IN_TURN = {
    "MPI_Bcast": "MPI_Allgatherv",
    "MPI_Gather": "MPI_Alltoall",
    "MPI_Scatter": "MPI_Alltoall",
    "MPI_Reduce": "MPI_Reduce_scatter",
}
LEAST_TURNS = 3
MOST_TRIED = 40  # the commonest steps


@dataclass(frozen=True)
class Combination:
    """Two `sites` follow each other, or one is called with each rank as its root."""

    sites: tuple[int, ...]
    replacement: str
    times: int
    ranks: tuple[int, ...]


def combinations(run: Run) -> Iterator[Combination]:
    names, rows = run.sites["call"].to_numpy(object), run.site_entries
    rooted = np.isin(names, [*IN_TURN, *(call for pair in PAIRS for call in pair)])
    rows = rows[(rows["role"] == Role.CALL) & rooted[rows["site"]]]
    if rows.empty:
        return
    rows = rows.assign(volume=rows["bytes"] * rows["count"])
    calls = rows.groupby(["site", "rank", "peer"])[["count", "volume"]].sum()
    rooted = np.append(rooted, False)  # for no site
    flow = run.flow[rooted[run.flow["before"]] & rooted[run.flow["after"]]]
    commonest = flow.groupby(["before", "after"])["count"].sum().sort_values(ascending=False, kind="stable")
    tried = [(one, other) for one, other in commonest.index if one == other or (names[one], names[other]) in PAIRS]
    for first, second in tried[:MOST_TRIED]:
        steps = flow[(flow["before"] == first) & (flow["after"] == second)].set_index("rank")
        one, other = calls.loc[first], calls.loc[second]
        times, ranks = one["count"].groupby("rank").sum(), tuple(one.index.unique("rank").tolist())
        if first != second:
            replacement, *in_parts = PAIRS[names[first], names[second]]
            if _always_together(one, other, steps) and _same_data(one, other, in_parts) and _at_once(one, steps):
                yield Combination((int(first), int(second)), replacement, int(times.max()), ranks)
        elif names[first] in IN_TURN and _in_turn(one, steps):
            yield Combination((int(first),), IN_TURN[names[first]], int(one["count"].max()), ranks)


def _always_together(first: pd.DataFrame, second: pd.DataFrame, steps: pd.DataFrame) -> bool:
    """With the same root. Once may be chance, and in a group of one rank there is nothing to gain."""
    times = first["count"].groupby("rank").sum()
    alike = first["count"].equals(second["count"]) and (times == steps["count"].reindex(times.index)).all()
    return bool(alike and times.min() > 1 and first.groupby("peer").size().min() > 1)


def _same_data(first: pd.DataFrame, second: pd.DataFrame, in_parts: list[bool]) -> bool:
    wholes = [
        rows["volume"].groupby("peer").agg("sum" if part else "max")
        for rows, part in zip((first, second), in_parts, strict=True)
    ]
    return bool(np.allclose(*wholes) and wholes[0].all())


def _at_once(first: pd.DataFrame, steps: pd.DataFrame) -> bool:
    """A root that reads or writes a file in between may well send something else."""
    return not (steps["io"] > 0)[steps.index.isin(first.index.unique("peer"))].any()


def _in_turn(calls: pd.DataFrame, steps: pd.DataFrame) -> bool:
    """With no work in between: a factorisation's next panel depends on the one before."""
    by_rank = calls["count"].groupby("rank").agg(["size", "min", "max", "sum"])
    members, steps = calls.groupby("peer").size(), steps.reindex(by_rank.index)
    even = (by_rank["min"] == by_rank["max"]).all() and np.ptp([*by_rank["size"], *members]) == 0
    pause = PAUSE + (calls["volume"] / calls["count"]).max() / COPYING
    rounds = by_rank["sum"] - steps["count"]
    quick = (steps["work"] / steps["count"]).median() <= pause and not steps["io"].any()
    return bool(even and members.min() >= LEAST_TURNS and ((rounds == by_rank["min"]) | (rounds == 1)).all() and quick)
