"""The calls of all ranks, by their place in the code."""

import pandas as pd

from ipmviz.model.evidence import Role, place_of
from ipmviz.model.run import Run


def stacks(run: Run) -> pd.DataFrame:
    """Indexed by site. `stack` and `functions` are lists, from the innermost frame outwards."""
    places: list[list[str]] = [[] for _ in range(len(run.sites))]
    functions: list[list[str]] = [[] for _ in range(len(run.sites))]
    frames = run.frames[["site", "function", "file", "line", "module", "offset"]]
    for site, function, *place in frames.itertuples(index=False):
        places[site].append(place_of(function, *place))
        functions[site].append(function)
    return pd.DataFrame({"stack": places, "functions": functions}, dtype=object)


def site_totals(run: Run) -> pd.DataFrame:
    """Indexed by site, the longest time first. Columns: call, stack, functions, helper, ranks, calls, bytes, seconds.

    They are sums over the ranks. A call that sends several messages, such as MPI_Alltoall, has the bytes of all.
    """
    rows = run.site_entries.assign(volume=run.site_entries["bytes"] * run.site_entries["count"])
    totals = (
        rows[rows["role"] == Role.CALL]
        .groupby("site")
        .agg(ranks=("rank", "nunique"), calls=("count", "sum"), bytes=("volume", "sum"), seconds=("seconds", "sum"))
    )
    sent = rows[rows["role"] == Role.SENT].groupby("site")["volume"].sum()
    totals["bytes"] = sent.reindex(totals.index).fillna(totals["bytes"]).round().astype("int64")
    named = run.sites[["call"]].astype("str").join([stacks(run), run.sites["helper"]])
    return named.join(totals, how="inner").sort_values("seconds", ascending=False, kind="stable")
