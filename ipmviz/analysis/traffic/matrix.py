"""Who sends how much to whom."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import scipy

from ipmviz.analysis.filters import EVERYTHING, Filter
from ipmviz.analysis.traffic.volumes import unlogged_receives
from ipmviz.model.calls import MOVING, UNNAMED_COLLECTIVE, Kind, named, of_kind
from ipmviz.model.run import Capability, Direction, Run


@dataclass(frozen=True)
class Measure:
    """`unit` is one of `units.FORMATS`, and `needs` is what a format must record for it."""

    unit: str
    needs: tuple[Capability, ...]


MEAN_SIZE, REQUESTS, INSIDE_COLLECTIVES = "mean size", "persistent requests", "bytes inside collectives"
VALUES = "values"
MEASURES = {
    "bytes": Measure("bytes", (Capability.BYTES,)),
    "messages": Measure("number", (Capability.MESSAGES,)),
    "seconds": Measure("seconds", (Capability.SECONDS,)),
    VALUES: Measure("number", (Capability.VALUES,)),
    MEAN_SIZE: Measure("bytes", (Capability.BYTES, Capability.MESSAGES)),
    REQUESTS: Measure("number", (Capability.CALLS,)),
    INSIDE_COLLECTIVES: Measure("bytes", (Capability.BYTES,)),
}
_AMOUNTS = {"messages": Capability.MESSAGES, "bytes": Capability.BYTES, "seconds": Capability.SECONDS}


@dataclass(frozen=True, eq=False)
class Matrix:
    """`pairs` has sender, receiver, messages, bytes and seconds, sorted; `known` marks the ranks with data.

    A pair's seconds are NaN if any of its messages has no time. `blank` names the columns that the format lacks. A
    file that states no unit lacks all three, and its pairs have `values` too.
    """

    pairs: pd.DataFrame
    known: np.ndarray
    blank: tuple[str, ...] = ()

    @property
    def ranks(self) -> int:
        return len(self.known)

    def table(self) -> pd.DataFrame:
        """The pairs, blank where the format records nothing."""
        return self.pairs.assign(**dict.fromkeys(self.blank, np.nan))

    def total(self, column: str) -> float:
        """Over the ranks with data; NaN if there are none, or if the format does not record it."""
        return self.pairs[column].sum(skipna=False).item() if self.known.any() and column not in self.blank else np.nan

    def weights(self) -> np.ndarray:
        """Each pair's bytes; or its messages where no bytes were sent or logged; or else what there is."""
        for column in ("bytes", "messages"):
            if column not in self.blank and self.pairs[column].any():
                return self.pairs[column].to_numpy(float)
        return np.nan_to_num(self.pairs[VALUES if VALUES in self.pairs else "seconds"].to_numpy(float))


def movements(run: Run, *kinds: Kind) -> tuple[pd.DataFrame, np.ndarray]:
    """Entries in which `rank` is the sender and `peer` the receiver, and a mask of those that move data.

    The mask spares a copy of the entries in the common case, a run with no transfers and no one-sided gets.
    """
    entries = run.entries
    chosen = of_kind(entries["call"], *kinds) & (entries["peer"].to_numpy() >= 0) & (entries["count"].to_numpy() > 0)
    transfers = run.transfers[(run.transfers["direction"] != Direction.RECEIVED) & (Kind.SEND in kinds)]
    backward = of_kind(entries["call"], Kind.GET)
    if transfers.empty and not backward.any():
        return entries, chosen
    backward = np.concatenate([backward[chosen], transfers["direction"] == Direction.FETCHED])
    rows = pd.concat([entries[chosen], transfers], ignore_index=True).astype({"call": "category", "region": "category"})
    rank, peer = rows["rank"], rows["peer"]
    rows = rows.assign(rank=rank.mask(backward, peer), peer=peer.mask(backward, rank))
    return rows, np.ones(len(rows), bool)


def passing(rows: pd.DataFrame, filter: Filter) -> np.ndarray:
    """A mask of movements. The messages that MPI itself makes inside collectives count only if they are asked for."""
    return filter.mask(rows) & (bool(filter.calls) | ~named(rows["call"], (UNNAMED_COLLECTIVE,)))


def whole_matrix(run: Run, kinds: tuple[Kind, ...] = MOVING) -> Matrix:
    """The same as that of `Traffic` without a filter, and quicker where no filter follows."""
    entries, moving = movements(run, *kinds)
    rows = np.flatnonzero(moving & passing(entries, EVERYTHING))
    rank, peer, count, size, seconds = (
        entries[name].to_numpy() for name in ("rank", "peer", "count", "bytes", "seconds")
    )
    order, starts = _by_pair(rank[rows], peer[rows], run.facts.ranks)
    rows = rows[order]
    messages = count[rows].astype(float)
    amounts = (np.add.reduceat(values, starts) for values in (messages, messages * size[rows], seconds[rows]))
    return _matrix(run, rank[rows[starts]], peer[rows[starts]], *amounts)


class Traffic:
    """A run's messages as sparse pair-by-sort tables, where a sort is one call, region and size.

    A filter picks sorts, so a filtered matrix is one product per measure, however many entries there are.
    """

    def __init__(self, run: Run, kinds: tuple[Kind, ...] = MOVING) -> None:
        entries, moving = movements(run, *kinds)
        self._run = run
        rank, peer, count = (entries[name].to_numpy() for name in ("rank", "peer", "count"))
        rows = np.flatnonzero(moving)
        with ThreadPoolExecutor(1) as thread:  # both run outside the GIL
            sorting = thread.submit(_by_pair, rank[rows], peer[rows], run.facts.ranks)
            sort, example = _sorts(entries, rows)
            order, starts = sorting.result()
        self._sorts = entries.iloc[example][["call", "region", "bytes"]]
        rows, sort = rows[order], sort[order]
        del order, sorting
        self._senders, self._receivers = rank[rows[starts]], peer[rows[starts]]

        structure = sort, np.append(starts, len(rows)).astype(np.int32)
        shape = len(starts), len(example)
        seconds = entries["seconds"].to_numpy()[rows]
        untimed = np.isnan(seconds)
        self._counts = scipy.sparse.csr_array((count[rows].astype(float), *structure), shape)
        self._seconds = scipy.sparse.csr_array((np.nan_to_num(seconds, copy=False), *structure), shape)
        self._untimed = scipy.sparse.csr_array((untimed, *structure), shape) if untimed.any() else None

    def matrix(self, filter: Filter = EVERYTHING) -> Matrix:
        chosen = passing(self._sorts, filter.within(self._run)).astype(float)
        messages = self._counts @ chosen
        volume = self._counts @ (chosen * self._sorts["bytes"].to_numpy())
        seconds = self._seconds @ chosen
        if self._untimed is not None:
            seconds[self._untimed @ chosen > 0] = np.nan
        return _matrix(self._run, self._senders, self._receivers, messages, volume, seconds)


def _matrix(run: Run, *columns: np.ndarray) -> Matrix:
    """From each pair's sender, receiver, messages, bytes and seconds."""
    present = slice(None) if columns[2].all() else np.flatnonzero(columns[2])
    senders, receivers, messages, volume, seconds = (column[present] for column in columns)
    plain = {VALUES: volume.copy()} if Capability.VALUES in run.facts.records else {}
    pairs = {
        "sender": senders,
        "receiver": receivers,
        "messages": _whole(messages),
        "bytes": _whole(volume),
        "seconds": seconds,
    }
    blank = tuple(column for column, need in _AMOUNTS.items() if need not in run.facts.records)
    return Matrix(pd.DataFrame(pairs | plain, copy=False), run.known, blank)


def _by_pair(senders: np.ndarray, receivers: np.ndarray, ranks: int) -> tuple[np.ndarray, np.ndarray]:
    """The order that sorts the rows by pair, and where each pair then starts."""
    pair = senders.astype(np.int64)
    pair *= ranks
    pair += receivers
    order = np.argsort(pair)
    pair = pair[order]
    first = np.ones(len(pair), bool)
    first[1:] = pair[1:] != pair[:-1]
    return order, np.flatnonzero(first)


def _sorts(entries: pd.DataFrame, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sort of each of these rows, and a row of each sort."""
    sort = pd.factorize(entries["bytes"].to_numpy()[rows])[0]
    for column in (entries["call"].cat, entries["region"].cat):
        sort *= len(column.categories)
        sort += column.codes.to_numpy()[rows]
    sort, sorts = pd.factorize(sort)
    example = np.zeros(len(sorts), np.intp)
    example[sort] = rows
    return sort.astype(np.int32), example


def _whole(values: np.ndarray) -> np.ndarray:
    return np.minimum(np.rint(values, out=values), 2.0**62, out=values).astype(np.int64)


def measured(pairs: pd.DataFrame, measure: str) -> np.ndarray:
    if measure == MEAN_SIZE:
        return pairs["bytes"].to_numpy() / pairs["messages"].to_numpy()
    return pairs[{REQUESTS: "messages", INSIDE_COLLECTIVES: "bytes"}.get(measure, measure)].to_numpy()


def heaviest(matrix: Matrix, measure: str, most: int) -> pd.DataFrame:
    """The `most` largest pairs, largest first. Pairs whose value is unknown come last."""
    values = np.nan_to_num(measured(matrix.pairs, measure), nan=-np.inf)
    top = np.arange(len(values))
    if len(values) > most:
        # A quick bound from a sample keeps the sort small on a matrix of a million pairs.
        bound = np.sort(values[:: max(1, len(values) // (20 * most))])[-most]
        top = np.concatenate([np.flatnonzero(values > bound), np.flatnonzero(values == bound)[:most]])
    top = top[np.argsort(-values[top], kind="stable")[:most]]
    table = Matrix(matrix.pairs.iloc[top], matrix.known, matrix.blank).table().reset_index(drop=True)
    return table.assign(**{MEAN_SIZE: table["bytes"] / table["messages"]})


def between(run: Run, first: range, second: range, filter: Filter = EVERYTHING) -> pd.DataFrame:
    """The calls between two ranks, or two spans of ranks, in both directions.

    Columns: sender (as `0–63`), call, region, size, count, bytes, seconds.
    """
    entries, moving = movements(run, *MOVING, Kind.SEND_SETUP)
    rank, peer = entries["rank"].to_numpy(), entries["peer"].to_numpy()
    tables = []
    for senders, receivers in dict.fromkeys([(first, second), (second, first)]):
        rows = np.flatnonzero(moving & (rank >= senders.start) & (rank < senders.stop))
        calls = entries.iloc[rows[(peer[rows] >= receivers.start) & (peer[rows] < receivers.stop)]]
        # Setting up a persistent request moves nothing itself.
        sized = ~of_kind(calls["call"], Kind.SEND_SETUP) & (Capability.BYTES in run.facts.records)
        calls = calls.assign(bytes=calls["bytes"].where(sized))
        calls = calls[passing(calls, filter.within(run))].rename(columns={"bytes": "size"})
        groups = calls.groupby(["call", "region", "size"], observed=True, dropna=False)
        table = groups[["count", "seconds"]].sum(skipna=False).reset_index()
        table.insert(0, "sender", span_name(senders))
        table.insert(5, "bytes", (table["size"] * table["count"]).round())
        tables.append(table.sort_values("bytes", ascending=False))
    return pd.concat(tables, ignore_index=True)


def receiving_seconds(run: Run, senders: range, receivers: range, filter: Filter = EVERYTHING) -> float:
    """The receivers' time in the receives that name one of the senders. Waits name nobody, so they are not in it."""
    rows = run.entries[of_kind(run.entries["call"], Kind.RECEIVE) & ~unlogged_receives(run, run.entries)]
    rows = rows[rows["rank"].between(receivers[0], receivers[-1]) & rows["peer"].between(senders[0], senders[-1])]
    return float(rows["seconds"][replace(filter, calls=()).within(run).mask(rows)].sum())


def span_name(ranks: range) -> str:
    return str(ranks.start) if len(ranks) == 1 else f"{ranks.start}–{ranks.stop - 1}"
