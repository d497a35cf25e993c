"""What a log is missing, and how to record a better one."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ipmviz.errors import InputError
from ipmviz.logs import limits
from ipmviz.model.calls import COLLECTIVES, MOVING, Kind, mpi_only, of_kind, spread, status_ignored
from ipmviz.model.run import LogWarning, Run, WarningKind
from ipmviz.units import listing, percent, plural

TABLE_KEYS = 65_437
NEARLY_FULL = 65_000
UNMATCHED_SHARE = 0.02
_INTERCOMMUNICATOR_CALLS = (
    "MPI_Intercomm_",
    "MPI_Comm_remote_",
    "MPI_Comm_spawn",
    "MPI_Comm_connect",
    "MPI_Comm_accept",
)
_BLOCK_ROWS = 2**15
_SEND_AND_RECEIVE = ("MPI_Sendrecv", "MPI_Sendrecv_replace")
_TRAILING = (
    "Other data follow the first profile and were not read, as happens when a file name is reused; give each job "
    "its own log file."
)


@dataclass(frozen=True)
class FileState:
    """What the reader saw that the tables do not show."""

    cut: bool = False
    trailing: bool = False
    damaged: bool = False
    full_tables: int = 0
    stray_sends: int = 0
    local_ranks: bool = False  # whether this version of IPM may have logged them
    world_ranks: bool = False  # whether this version of IPM translates peers to ranks in MPI_COMM_WORLD
    unknown_calls: Mapping[str, int] = field(default_factory=dict)  # those with a peer and a size, and their entries


def warnings(run: Run, state: FileState) -> tuple[LogWarning, ...]:
    messages = {
        WarningKind.TRUNCATED: _truncated(run, state),
        WarningKind.TERSE: _terse(run),
        WarningKind.PARTIAL: _partial(run, state),
        WarningKind.NO_MPI: _no_mpi(run),
        WarningKind.TRAILING_DATA: _TRAILING if state.trailing else None,
        WarningKind.PERSISTENT: _persistent(run),
        WarningKind.LOCAL_RANKS: _local_ranks(run) if state.local_ranks else None,
        WarningKind.INTERCOMMUNICATOR: _intercommunicator(run, state),
        WarningKind.TABLE_FULL: _table_full(run, state),
    }
    raised = tuple(LogWarning(kind, text) for kind, text in messages.items() if text)
    return raised + unknown_calls(state.unknown_calls)


def refuse_impossible_totals(run: Run) -> None:
    """The sizes of receives and waits may be those of buffers, or garbage, so they are not added up."""
    for rows in (run.entries, run.transfers):
        if rows.empty:
            continue
        count, size = rows["count"].to_numpy(), rows["bytes"].to_numpy()
        calls = count.sum(dtype=float)
        if calls * np.fmax.reduce(size, initial=1) <= limits.TOTAL:
            continue
        moving = of_kind(rows["call"], *MOVING, *COLLECTIVES) | (rows is run.transfers)
        if max(calls, np.nansum(size[moving] * count[moving])) > limits.TOTAL:
            raise InputError(
                "The log's bytes or calls add up to over 4.6e18, which no job can reach; it is damaged, so copy or "
                "export it again."
            )


def unknown_calls(entries: Mapping[str, int]) -> tuple[LogWarning, ...]:
    """`entries` counts, for each call that is not known here, its entries that have a peer and a size."""
    names = sorted(name for name, count in entries.items() if count)
    message = (
        f"The matrix leaves out {plural(sum(entries.values()), 'entry', 'entries')} with a peer and a size, because "
        f"ipmviz does not know {listing(names)}; in a table, write MPI_Send for any call that sends to its peer."
    )
    return (LogWarning(WarningKind.UNKNOWN_CALL, message),) if names else ()


def skipped_rows(lines: list[int]) -> tuple[LogWarning, ...]:
    message = (
        f"ipmviz left out {plural(len(lines), 'row')} (line {listing(map(str, lines))}), as it does sums, comments, "
        "repeated headers and rows above the table; check that no traffic is among them."
    )
    return (LogWarning(WarningKind.ROWS_SKIPPED, message),) if lines else ()


def _some(count: int, run: Run) -> str:
    return f"{count} of {run.facts.ranks} ranks"


def _truncated(run: Run, state: FileState) -> str | None:
    if not state.cut:
        return None
    return (
        f"The log is cut off and holds {_some(len(run.tasks), run)}; copy it again, or check that the job had "
        "the time and disk space to write it."
    )


def _terse(run: Run) -> str | None:
    if run.tasks["detailed"].any():
        return None
    return (
        f"The log is terse: it has totals for {_some(len(run.tasks), run)} but no peers or sizes; rerun with "
        "IPM_LOG=full (IPM_REPORT=full only changes the banner)."
    )


def _partial(run: Run, state: FileState) -> str | None:
    present, detailed = len(run.tasks), int(run.tasks["detailed"].sum())
    reasons = []
    if state.damaged or (present < run.facts.ranks and not state.cut):
        reasons.append(
            f"Parts of the log are damaged or missing, so it holds {_some(present, run)}; copy it again from "
            "where the job wrote it."
        )
    if 0 < detailed < present:
        reasons.append(
            f"Only {_some(detailed, run)} logged their messages, so the other rows are unknown; export "
            "IPM_LOG=full to all nodes (mpirun -x IPM_LOG)."
        )
    if state.stray_sends:
        reasons.append(
            f"The matrix leaves out {plural(state.stray_sends, 'send entry', 'send entries')} to ranks outside "
            "the job; unless the job starts other processes, copy the log again."
        )
    return " ".join(reasons)


def _no_mpi(run: Run) -> str | None:
    if mpi_only(run.entries["call"]).any() or mpi_only(run.totals["call"]).any():
        return None
    return (
        "The log holds no MPI calls; the usual cause is a Fortran program run without libipmf preloaded, or one "
        "that uses mpi_f08."
    )


def _persistent(run: Run) -> str | None:
    setups = of_kind(run.entries["call"], Kind.SEND_SETUP)
    if not setups.any():
        return None
    return (
        f"{_some(run.entries['rank'][setups].nunique(), run)} send through persistent requests, for which IPM logs "
        "partners but no volume, so the matrix lacks that traffic; `ipmviz record` or a Score-P trace has it."
    )


def _local_ranks(run: Run) -> str | None:
    share = unmatched_share(run)
    if share <= UNMATCHED_SHARE:
        return None
    return (
        f"Sends and receives disagree for {percent(share)} of the pairs, because IPM before 2.0.6 logs ranks within "
        "a sub-communicator, so some traffic is drawn to the wrong rank; record with IPM 2.0.6."
    )


def _intercommunicator(run: Run, state: FileState) -> str | None:
    names = [*run.entries["call"].cat.categories, *run.totals["call"].cat.categories]
    if named := sorted({name for name in names if name.startswith(_INTERCOMMUNICATOR_CALLS)}):
        sign = f"The program calls {listing(named)}"
    elif not state.world_ranks or state.full_tables or not run.known.all():
        return None
    elif _misdirected(run):
        sign = "Some ranks receive messages that were logged as sent to others, which is a sign of intercommunicators"
    elif _only_to_themselves(run) and {"MPI_Comm_split", "MPI_Comm_create"} & set(names):
        sign = "The ranks form groups and seem to send only to themselves, which is a sign of intercommunicators"
    else:
        return None
    return (
        f"{sign}. IPM logs wrong peers on an intercommunicator, so those cannot be trusted; use `ipmviz record` or "
        "a Score-P trace."
    )


def _misdirected(run: Run) -> bool:
    """Whether some ranks get more messages than were sent to them, and others as many fewer.

    Either alone is harmless: a message may never be received, and a receive may be cancelled.
    """
    entries, ranks = run.entries, run.facts.ranks
    call, rank, peer, count = entries["call"], *(entries[name].to_numpy() for name in ("rank", "peer", "count"))
    if of_kind(call, Kind.SEND_SETUP, Kind.RECEIVE_SETUP).any():
        return False

    def total(by: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        sums = np.zeros(ranks)
        for first in range(0, len(by), _BLOCK_ROWS):  # picking millions of rows by a mask takes three times as long
            block = slice(first, first + _BLOCK_ROWS)
            np.add.at(sums, by[block].astype(np.intp), count[block].astype(float) * chosen[block])
        return sums

    receives = of_kind(call, Kind.RECEIVE)
    both = spread(call, [name in _SEND_AND_RECEIVE for name in call.cat.categories], bool)
    sent_to = total(peer, of_kind(call, Kind.SEND) & (peer >= 0))
    unreceived = (sent_to - total(rank, receives | both)).clip(0).sum()
    unsent = (total(rank, receives & (peer >= 0)) - sent_to).clip(0).sum()
    return bool(unreceived > 0 and unreceived / 2 <= unsent <= unreceived * 2)


def _only_to_themselves(run: Run) -> bool:
    rank, peer = run.entries["rank"].to_numpy(), run.entries["peer"].to_numpy()
    sends = of_kind(run.entries["call"], Kind.SEND) & (peer >= 0)
    return run.facts.ranks > 1 and bool(sends.any() and not (sends & (rank != peer)).any())


def _table_full(run: Run, state: FileState) -> str | None:
    if not state.full_tables:
        return None
    return (
        f"IPM's table of {TABLE_KEYS:,} entries is full or nearly so on {_some(state.full_tables, run)}, and IPM "
        "drops further entries silently; record a shorter run or build IPM with a larger MAXSIZE_HASH."
    )


def unmatched_share(run: Run) -> float:
    """The share of pairs whose sends and receives cannot belong together."""
    entries, ranks, known = run.entries, run.facts.ranks, run.known
    rank, peer = entries["rank"].to_numpy(np.int64), entries["peer"].to_numpy(np.int64)
    count = entries["count"].to_numpy()
    receives = of_kind(entries["call"], Kind.RECEIVE)
    ignored = status_ignored(entries)
    both_known = (peer >= 0) & known[peer]
    sends = of_kind(entries["call"], Kind.SEND) & both_known
    named = receives & ~ignored & both_known
    surplus = (
        pd.Series(np.concatenate([count[sends], -count[named]]))
        .groupby(np.concatenate([rank[sends] * ranks + peer[sends], peer[named] * ranks + rank[named]]))
        .sum()
    )
    if surplus.empty:
        return 0.0
    sender, receiver = np.divmod(surplus.index.to_numpy(), ranks)
    extra = surplus.to_numpy()
    unnamed = (receives & (ignored | (peer < 0))) | entries["call"].isin(_SEND_AND_RECEIVE).to_numpy()
    room = np.bincount(rank[unnamed], count[unnamed], ranks)
    overfull = np.bincount(receiver, extra.clip(0), ranks) > room
    persistent = np.bincount(rank[of_kind(entries["call"], Kind.SEND_SETUP, Kind.RECEIVE_SETUP)], minlength=ranks) > 0
    lost = (extra > 0) & overfull[receiver] & ~persistent[receiver]
    # A receive that nobody sent to may have been cancelled, unless some sends went unclaimed too.
    unsent = (extra < 0) & ~persistent[sender] & (extra > 0).any()
    return float((lost | unsent).mean())
