"""Groups of ranks that make different calls, such as the PME ranks of GROMACS."""

import numpy as np
import pandas as pd

from ipmviz.model.calls import COMMUNICATION, of_kind
from ipmviz.units import listing, rank_ranges

MOST_GROUPS = 12
# A call gives no rank a role if it is usually less than this share of the calls of the ranks that make it.
MINOR = 0.01
# Nor if that share is under this part of the share of the call that divides the ranks most.
OVERSHADOWED = 0.25


def rank_groups(by_rank: pd.DataFrame) -> pd.DataFrame:
    """From the table of `RankCalls`, largest group first. Columns: size, ranks, also calls, never calls.

    The last two compare a group with the largest. There are no rows if all ranks make the same calls.
    """
    rows = by_rank[of_kind(by_rank["call"], *COMMUNICATION)]
    share = rows["count"] / rows.groupby("rank")["count"].transform("sum")
    ranks = np.unique(by_rank["rank"])
    by_call = share.groupby(rows["call"], observed=True)
    usual_share = by_call.transform("median")[by_call.transform("size") < len(ranks)]
    rows = rows.loc[usual_share.index[usual_share >= max(MINOR, OVERSHADOWED * usual_share.max())]]
    names = np.array(rows["call"].cat.categories)
    makes = np.zeros((len(ranks), len(names)), bool)
    makes[np.searchsorted(ranks, rows["rank"]), rows["call"].cat.codes] = True
    table = []
    if makes.size:
        sets, group, sizes = np.unique(makes, axis=0, return_inverse=True, return_counts=True)
        order = np.argsort(-sizes, kind="stable")[: MOST_GROUPS if len(sets) > 1 else 0]
        for index in order:
            calls, usual = sets[index], sets[order[0]]
            differences = listing(names[calls & ~usual]), listing(names[usual & ~calls])
            table.append((sizes[index], _named(ranks[group.ravel() == index]), *differences))
    return pd.DataFrame(table, columns=["size", "ranks", "also calls", "never calls"])


def _named(ranks: np.ndarray) -> str:
    steps = np.unique(np.diff(ranks))
    if len(ranks) > 4 and len(steps) == 1 and steps[0] > 1:
        return f"{ranks[0]}, {ranks[1]}, {ranks[2]} … {ranks[-1]}"
    return rank_ranges(ranks.tolist())
