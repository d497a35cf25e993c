"""Who sends how much to whom."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from ipmviz.logs.calls import Kind, of_kind, spread
from ipmviz.logs.run import Run

# Each measure's unit, and what a format must record for it.
MEASURES = {
    "bytes": ("bytes", {"bytes"}),
    "messages": ("number", {"messages"}),
    "seconds": ("seconds", {"seconds"}),
    "mean size": ("bytes", {"bytes", "messages"}),
    "persistent requests": ("number", {"calls"}),
}
REQUESTS = "persistent requests"


@dataclass(frozen=True)
class Filter:
    """Which entries count. No calls or regions means all; the size bounds are inclusive."""

    calls: tuple[str, ...] = ()
    regions: tuple[str, ...] = ()
    smallest: float = 0
    largest: float = math.inf

    def within(self, run: Run) -> "Filter":
        """The same filter with the regions nested in the chosen ones named too."""
        chosen = set(self.regions)
        while chosen and (nested := set(run.regions["region"][run.regions["parent"].isin(chosen)]) - chosen):
            chosen |= nested
        return Filter(self.calls, tuple(sorted(chosen)), self.smallest, self.largest)

    def mask(self, entries: pd.DataFrame) -> np.ndarray:
        size = entries["bytes"].to_numpy()
        keep = (size >= self.smallest) & (size <= self.largest)
        for column, names in (("call", self.calls), ("region", self.regions)):
            if names:
                keep &= spread(entries[column], [name in names for name in entries[column].cat.categories], bool)
        return keep


EVERYTHING = Filter()


@dataclass(frozen=True, eq=False)
class Matrix:
    """`pairs` has sender, receiver, messages, bytes and seconds, sorted; `known` marks the ranks with data."""

    pairs: pd.DataFrame
    known: np.ndarray
    lacks: tuple[str, ...] = ()

    @property
    def ranks(self) -> int:
        return len(self.known)

    def table(self) -> pd.DataFrame:
        """The pairs, blank where the format records nothing."""
        return self.pairs.assign(**{name: np.nan for name in self.lacks if name in self.pairs})

    def weights(self) -> np.ndarray:
        """Each pair's bytes, or its messages where no bytes were sent or logged."""
        volume = self.pairs["bytes"].to_numpy(float)
        return volume if volume.any() else self.pairs["messages"].to_numpy(float)


class Traffic:
    """A run's sends as sparse pair-by-sort tables, where a sort is one call, region and size.

    A filter picks sorts, so a filtered matrix is one product a measure, however many entries there are.
    """

    def __init__(self, run: Run, kind: Kind = Kind.SEND) -> None:
        entries = run.entries
        self._run, self._known = run, run.known
        rank, peer, count = (entries[name].to_numpy() for name in ("rank", "peer", "count"))
        rows = np.flatnonzero(of_kind(entries["call"], kind) & (peer >= 0) & (count > 0))
        pair = rank[rows].astype(np.int64) * run.facts.ranks + peer[rows]
        order = np.argsort(pair)
        rows, pair = rows[order], pair[order]
        starts = np.flatnonzero(np.diff(pair, prepend=-1))
        self._senders, self._receivers = rank[rows[starts]], peer[rows[starts]]
        del pair, order

        size = entries["bytes"].to_numpy()[rows]
        sort = pd.factorize(size)[0]
        for column in (entries["call"].cat, entries["region"].cat):
            sort = sort * len(column.categories) + column.codes.to_numpy()[rows]
        sort, sorts = pd.factorize(sort)
        example = np.zeros(len(sorts), np.intp)
        example[sort] = rows
        self._sorts = entries.iloc[example][["call", "region", "bytes"]]

        structure = sort.astype(np.int32), np.append(starts, len(rows)).astype(np.int32)
        shape = len(starts), len(sorts)
        self._counts = sparse.csr_array((count[rows].astype(float), *structure), shape)
        self._seconds = sparse.csr_array((np.nan_to_num(entries["seconds"].to_numpy()[rows]), *structure), shape)

    def matrix(self, only: Filter = EVERYTHING) -> Matrix:
        chosen = only.within(self._run).mask(self._sorts).astype(float)
        messages = self._counts @ chosen
        volume = self._counts @ (chosen * self._sorts["bytes"].to_numpy())
        present = slice(None) if messages.all() else np.flatnonzero(messages)
        pairs = {
            "sender": self._senders[present],
            "receiver": self._receivers[present],
            "messages": _whole(messages[present]),
            "bytes": _whole(volume[present]),
            "seconds": (self._seconds @ chosen)[present],
        }
        return Matrix(pd.DataFrame(pairs, copy=False), self._known, self._run.facts.lacks)


def _whole(values: np.ndarray) -> np.ndarray:
    return np.minimum(np.rint(values, out=values), 2.0**62, out=values).astype(np.int64)


def measured(pairs: pd.DataFrame, measure: str) -> np.ndarray:
    if measure == "mean size":
        return pairs["bytes"].to_numpy() / pairs["messages"].to_numpy()
    return pairs["messages" if measure == REQUESTS else measure].to_numpy()


def heaviest(matrix: Matrix, measure: str, most: int) -> pd.DataFrame:
    """The `most` largest pairs, largest first."""
    values = measured(matrix.pairs, measure)
    top = np.arange(len(values))
    if len(values) > most:
        # A quick bound from a sample keeps the sort small on a matrix of a million pairs.
        bound = np.sort(values[:: max(1, len(values) // (20 * most))])[-most]
        top = np.concatenate([np.flatnonzero(values > bound), np.flatnonzero(values == bound)[:most]])
    top = top[np.argsort(-values[top], kind="stable")[:most]]
    table = Matrix(matrix.pairs.iloc[top], matrix.known, matrix.lacks).table().reset_index(drop=True)
    return table.assign(**{"mean size": table["bytes"] / table["messages"]})


def between(run: Run, first: range, second: range, only: Filter = EVERYTHING) -> pd.DataFrame:
    """The calls between two ranks, or two spans of ranks, in both directions.

    Columns: sender (as `0–63`), call, region, size, count, bytes, seconds.
    """
    rank, peer = run.entries["rank"].to_numpy(), run.entries["peer"].to_numpy()
    tables = []
    for senders, receivers in dict.fromkeys([(first, second), (second, first)]):
        rows = np.flatnonzero((rank >= senders.start) & (rank < senders.stop))
        entries = run.entries.iloc[rows[(peer[rows] >= receivers.start) & (peer[rows] < receivers.stop)]]
        entries = entries[of_kind(entries["call"], Kind.SEND, Kind.SEND_SETUP) & only.within(run).mask(entries)]
        grouped = entries.rename(columns={"bytes": "size"}).groupby(["call", "region", "size"], observed=True)
        table = grouped[["count", "seconds"]].sum(min_count=1).reset_index()
        table.insert(0, "sender", span_name(senders))
        table.insert(5, "bytes", (table["size"] * table["count"]).round())
        tables.append(table.sort_values("bytes", ascending=False))
    return pd.concat(tables, ignore_index=True)


def span_name(ranks: range) -> str:
    return str(ranks.start) if len(ranks) == 1 else f"{ranks.start}–{ranks.stop - 1}"
