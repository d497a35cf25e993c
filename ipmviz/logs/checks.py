"""What a log is missing, and how to record a better one."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ipmviz.logs.calls import Kind, mpi_only, of_kind, status_ignored
from ipmviz.logs.run import LogWarning, Run, WarningKind
from ipmviz.units import percent, plural

TABLE_KEYS = 65_437
NEARLY_FULL = 65_000
UNMATCHED_SHARE = 0.02


@dataclass(frozen=True)
class FileState:
    """What the reader saw that the tables do not show."""

    cut: bool = False
    trailing: bool = False
    damaged: bool = False
    full_tables: int = 0
    stray_sends: int = 0
    local_ranks: bool = False  # whether this version of IPM may have logged them


def warnings(run: Run, state: FileState) -> tuple[LogWarning, ...]:
    messages = {
        WarningKind.TRUNCATED: _truncated(run, state),
        WarningKind.TERSE: _terse(run),
        WarningKind.PARTIAL: _partial(run, state),
        WarningKind.NO_MPI: _no_mpi(run),
        WarningKind.TRAILING_DATA: state.trailing
        and "Other data follow the first profile and were not read, as happens when a file name is reused; "
        "give each job its own log file.",
        WarningKind.PERSISTENT: _persistent(run),
        WarningKind.LOCAL_RANKS: state.local_ranks and _local_ranks(run),
        WarningKind.TABLE_FULL: state.full_tables
        and f"IPM's table of {TABLE_KEYS:,} entries is full or nearly so on {_some(state.full_tables, run)}, "
        "and IPM drops further entries silently; record a shorter run or build IPM with a larger MAXSIZE_HASH.",
    }
    return tuple(LogWarning(kind, text) for kind, text in messages.items() if isinstance(text, str) and text)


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
        "partners but no volume, so the matrix lacks that traffic; Open MPI's monitoring records it."
    )


def _local_ranks(run: Run) -> str | None:
    share = unmatched_share(run)
    if share <= UNMATCHED_SHARE:
        return None
    return (
        f"Sends and receives disagree for {percent(share)} of the pairs, because IPM before 2.0.6 logs ranks within "
        "a sub-communicator, so some traffic is drawn to the wrong rank; record with IPM 2.0.6."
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
    unnamed = (receives & (ignored | (peer < 0))) | entries["call"].isin(
        ["MPI_Sendrecv", "MPI_Sendrecv_replace"]
    ).to_numpy()
    room = np.bincount(rank[unnamed], count[unnamed], ranks)
    overfull = np.bincount(receiver, extra.clip(0), ranks) > room
    persistent = np.bincount(rank[of_kind(entries["call"], Kind.SEND_SETUP, Kind.RECEIVE_SETUP)], minlength=ranks) > 0
    lost = (extra > 0) & overfull[receiver] & ~persistent[receiver]
    # A receive that nobody sent to may have been cancelled, unless some sends went unclaimed too.
    unsent = (extra < 0) & ~persistent[sender] & (extra > 0).any()
    return float((lost | unsent).mean())
