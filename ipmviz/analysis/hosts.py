"""Traffic between nodes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ipmviz.analysis.matrix import Matrix
from ipmviz.logs.run import Run

# IPM cuts host names to this length, which can merge nodes.
NAME_LENGTH = 15


@dataclass(frozen=True, eq=False)
class HostTraffic:
    """`matrix` numbers hosts as the rows of `table`: host, ranks, bytes sent, bytes leaving, share leaving.

    `leaving` is the share of bytes that leave their node, among pairs whose two hosts are known.
    """

    matrix: Matrix
    table: pd.DataFrame
    leaving: float
    names_cut: bool


def host_traffic(run: Run, matrix: Matrix) -> HostTraffic | None:
    """None if the log names no hosts."""
    tasks = run.tasks[run.tasks["host"] != ""]
    if tasks.empty:
        return None
    codes, names = pd.factorize(tasks["host"])
    host_of = np.full(matrix.ranks, -1, np.int32)
    host_of[tasks["rank"].to_numpy()] = codes
    pairs = matrix.pairs.assign(**{end: host_of[matrix.pairs[end].to_numpy()] for end in ("sender", "receiver")})
    pairs = pairs[(pairs["sender"] >= 0) & (pairs["receiver"] >= 0)]
    pairs = pairs.groupby(["sender", "receiver"], as_index=False).sum()
    sent = np.bincount(pairs["sender"], pairs["bytes"], len(names))
    leaving = np.bincount(pairs["sender"], pairs["bytes"] * (pairs["sender"] != pairs["receiver"]), len(names))
    table = pd.DataFrame({"host": names, "ranks": np.bincount(codes), "bytes sent": sent, "bytes leaving": leaving})
    table["share leaving"] = table["bytes leaving"] / table["bytes sent"]
    return HostTraffic(
        Matrix(pairs, np.bincount(codes, tasks["detailed"]) > 0, matrix.lacks),
        table,
        leaving.sum() / sent.sum() if sent.any() else np.nan,
        any(len(name) == NAME_LENGTH for name in names),
    )
