"""A run's entries, reduced to what every recorder logs alike, so that no method can learn which one was used.

| Left out | Because |
|---|---|
| Calls that IPM does not log | Only `ipmviz record` has them |
| All but the top three bits of a size | IPM 2 rounds |
| The source and size of a receive | IPM logs what was asked for, or nothing; the sends say what arrived |
| The sizes of waits, probes and persistent set-up | IPM logs whatever the status held |
| The size of MPI_Alltoallv and its kin | IPM logs only the rank's own block |
| The size of a gather or scatter at its root | IPM logs 0 under MPI_IN_PLACE |
| The size of a call to MPI_PROC_NULL | IPM logs the buffer |
| Regions, and the order of the entries | They follow the recorder's settings and its table |
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from ipmviz.analysis.learning.features import rounded
from ipmviz.model import calls
from ipmviz.model.calls import ORDER, OWN_BLOCK, Kind, kind_of
from ipmviz.model.run import NO_PEER, NO_REGION, Run, table

_UNKNOWN_TO_IPM = ("other", "MPI_Alltoallw", "MPI_Exscan", "MPI_Ibarrier")
_TWO_HALVES = ("MPI_Sendrecv", "MPI_Sendrecv_replace")
_SHARED = np.array([calls.is_mpi(call) and call not in _UNKNOWN_TO_IPM for call in ORDER])
_SIZED = np.array([kind_of(call) in (Kind.SEND, *calls.COLLECTIVES) and call not in OWN_BLOCK for call in ORDER])
_SIZED_WITHOUT_PEER = np.array([kind_of(call) is not Kind.SEND for call in ORDER])
_WITH_PEER = np.array([kind_of(call) in (Kind.SEND, Kind.SEND_SETUP, Kind.ROOTED) for call in ORDER])
_BLOCKS = np.array(
    [kind_of(call) is Kind.ROOTED and ("gather" in call.lower() or "scatter" in call.lower()) for call in ORDER]
)


def logged_by_ipm(call: str) -> bool:
    return call in ORDER and call not in _UNKNOWN_TO_IPM


def comparable(run: Run) -> Run:
    """The run with only such entries, without times, in the order of rank, call, size and peer."""
    call = calls.numbers(run.entries["call"])
    keep = _SHARED[call] & (run.entries["count"].to_numpy() > 0)
    rank, peer, size, count = (run.entries[name].to_numpy()[keep] for name in ("rank", "peer", "bytes", "count"))
    call = call[keep]
    peer = np.where(_WITH_PEER[call], peer, NO_PEER)
    sized = _SIZED[call] & (_SIZED_WITHOUT_PEER[call] | (peer >= 0)) & ~(_BLOCKS[call] & (peer == rank))

    # Rounding the few distinct sizes, and sorting by one packed key, keeps this quick on millions of entries.
    distinct, exact = pd.factorize(np.where(sized, size, 0))
    sizes, size_number = np.unique(rounded(exact), return_inverse=True)
    shape = run.facts.ranks, len(ORDER), max(len(sizes), 1), run.facts.ranks + 1
    key = np.ravel_multi_index((rank, call, size_number[distinct], peer + 1), shape)
    del rank, call, size, peer, distinct
    order = np.argsort(key, kind="stable")
    key = key[order]
    starts = np.flatnonzero(np.diff(key, prepend=-1))
    rank, call, size_number, peer = np.unravel_index(key[starts], shape)
    columns = {
        "rank": rank,
        "call": pd.Categorical.from_codes(call, ORDER),
        "bytes": sizes[size_number],
        "peer": peer - 1,
        "region": pd.Categorical.from_codes(np.zeros(len(rank), np.int8), [NO_REGION]),
        "count": np.add.reduceat(count[order], starts),
    }
    return replace(run, entries=table("entries", columns), transfers=table("transfers"))


def with_implied_receives(run: Run) -> Run:
    """A comparable run with a receive for each send, as if every receive named its source.

    MPI_Sendrecv implies none, because IPM does not log its receive half.
    """
    entries = run.entries
    plain = calls.of_kind(entries["call"], Kind.SEND, Kind.SEND_SETUP) & ~entries["call"].isin(_TWO_HALVES)
    sends = entries[plain & (entries["peer"] >= 0)].drop_duplicates(["rank", "peer"])
    receive = pd.Categorical.from_codes(np.full(len(sends), ORDER.index("MPI_Irecv")), ORDER)
    receives = sends.assign(rank=sends["peer"], peer=sends["rank"], call=receive)
    return replace(run, entries=pd.concat([entries, receives], ignore_index=True))
