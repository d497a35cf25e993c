"""The order of a run's calls, without names or addresses, so that it is the same in any build of the program."""

import zlib

import numpy as np
import pandas as pd

from ipmviz.analysis.learning.features import rounded
from ipmviz.model import calls
from ipmviz.model.calls import COLLECTIVES, Kind
from ipmviz.model.evidence import Role
from ipmviz.model.run import Run

PATH_BITS = 4096
TINY = 32  # bytes; a larger size follows the input
MOST_PATHS = 1_000_000
WALKS, WALK_LENGTH = 6, 100


def paths(run: Run) -> np.ndarray:
    """Which three calls can follow each other in the graph of the sites, hashed into packed bits.

    A call is its name, with its size if the site always sends the same tiny one. A log without sites has no bits set.
    """
    bits = np.zeros(PATH_BITS, bool)
    if len(steps := _steps(run)):
        call, sizes = run.sites["call"], _sizes(run)
        fixed = (sizes["min"] == sizes["max"]) & (sizes["max"] <= TINY) & calls.of_kind(call, Kind.SEND, *COLLECTIVES)
        word, words = pd.factorize(call.astype(str) + " " + sizes["max"].where(fixed, -1).astype(int).astype(str))
        into = pd.DataFrame({"first": word[steps["before"]], "site": steps["after"]}).drop_duplicates()
        onward = pd.DataFrame({"site": steps["before"], "last": word[steps["after"]]}).drop_duplicates()
        joined = into.merge(onward).head(MOST_PATHS)
        for path in np.unique(np.column_stack([joined["first"], word[joined["site"]], joined["last"]]), axis=0):
            bits[zlib.crc32(",".join(words[path]).encode()) % PATH_BITS] = True
    return np.packbits(bits)


def walks(run: Run) -> np.ndarray:
    """Sequences of calls that follow the graph of the sites. Axes: walk, step, and then call and size.

    A step's chance grows with the root of its count, so that the main loop does not hide the rest of the program.
    """
    if not len(steps := _steps(run)):
        return np.zeros((0, WALK_LENGTH, 2), np.int32)
    before, after, weight = steps["before"].to_numpy(), steps["after"].to_numpy(), np.sqrt(steps["count"].to_numpy())
    reached, random = np.append(0, np.cumsum(weight)), np.random.default_rng(0)
    site, visited = np.full(WALKS, -1), []
    for _ in range(WALK_LENGTH):
        first, last = np.searchsorted(before, site), np.searchsorted(before, site, "right")
        # At the start, and at the program's end, a walk goes on from anywhere.
        low, high = np.where(first < last, [reached[first], reached[last]], [[0], [reached[-1]]])
        site = after[np.searchsorted(reached, random.uniform(low, high), "right") - 1]
        visited.append(site)
    sized = calls.of_kind(run.sites["call"], Kind.SEND, *COLLECTIVES)
    size = np.where(sized, rounded(_sizes(run)["max"].fillna(0).to_numpy()), 0).clip(max=2**31 - 1)
    return np.column_stack([calls.numbers(run.sites["call"]), size]).astype(np.int32)[np.transpose(visited)]


def _steps(run: Run) -> pd.DataFrame:
    """Of all ranks together, sorted. Columns: before, after, count."""
    flow = run.flow[(run.flow["before"] >= 0) & (run.flow["after"] >= 0) & (run.flow["count"] > 0)]
    return flow.groupby(["before", "after"], as_index=False)["count"].sum() if len(flow) else flow


def _sizes(run: Run) -> pd.DataFrame:
    rows = run.site_entries[run.site_entries["role"] == Role.CALL]
    return rows.groupby("site")["bytes"].agg(["min", "max"]).reindex(run.sites.index)
