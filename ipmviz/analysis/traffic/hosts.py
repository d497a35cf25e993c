"""Traffic between nodes."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ipmviz.analysis.reasons import Reason, Why
from ipmviz.analysis.traffic.matrix import Matrix
from ipmviz.model.run import Capability, Facts, Run

# IPM cuts host names to this length, which can merge nodes.
NAME_LENGTH = 15


@dataclass(frozen=True, eq=False)
class HostTraffic:
    """`matrix` numbers hosts as the rows of `table`: host, ranks, bytes sent, bytes leaving, share leaving.

    A host's figures are unknown unless all its ranks have entries. What leaves it is unknown too if it sends to a
    rank whose host is not named. `leaving` is the share of bytes that leave their node, of all ranks with entries.
    """

    matrix: Matrix
    table: pd.DataFrame
    leaving: float
    placed: int  # the ranks whose host is named
    names_cut: bool


def host_traffic(run: Run, matrix: Matrix) -> HostTraffic | Reason:
    tasks = run.tasks[run.tasks["host"] != ""]
    if tasks.empty:
        return Reason(Why.NO_HOSTS, run.facts.format)
    codes, names = pd.factorize(tasks["host"])
    host_of = np.full(matrix.ranks, -1, np.int32)
    host_of[tasks["rank"].to_numpy()] = codes
    pairs = matrix.pairs.assign(**{end: host_of[matrix.pairs[end].to_numpy()] for end in ("sender", "receiver")})
    pairs = pairs[pairs["sender"] >= 0].groupby(["sender", "receiver"], as_index=False).sum(skipna=False)
    away = pairs["bytes"].where(pairs["receiver"] >= 0) * (pairs["sender"] != pairs["receiver"])
    sent, leaving = (np.bincount(pairs["sender"], amounts, len(names)) for amounts in (pairs["bytes"], away))
    ranks, detailed = np.bincount(codes), np.bincount(codes, tasks["detailed"])
    amounts = pd.DataFrame({"bytes sent": sent, "bytes leaving": leaving}).where(pd.Series(detailed == ranks), axis=0)
    table = pd.DataFrame({"host": names, "ranks": ranks}).join(amounts)
    table["share leaving"] = table["bytes leaving"] / table["bytes sent"]
    return HostTraffic(
        Matrix(pairs[pairs["receiver"] >= 0], detailed > 0, matrix.blank),
        table,
        leaving.sum() / sent.sum() if sent.any() else np.nan,
        len(tasks),
        names_cut(run.facts, names),
    )


def names_cut(facts: Facts, names: Iterable[str]) -> bool:
    return Capability.WHOLE_HOST_NAMES not in facts.records and any(len(name) == NAME_LENGTH for name in names)


def between_nodes(matrix: Matrix, node: np.ndarray) -> Matrix:
    """For a matrix that has all its ranks, each on its `node`. What a rank sends to itself is left out."""
    pairs = matrix.pairs[matrix.pairs["sender"] != matrix.pairs["receiver"]]
    pairs = pairs.assign(**{end: node[pairs[end].to_numpy()] for end in ("sender", "receiver")})
    pairs = pairs.groupby(["sender", "receiver"], as_index=False).sum(skipna=False)
    return Matrix(pairs, np.ones(node.max() + 1, bool), matrix.blank)
