"""Read an OTF2 trace, as Score-P and EZTrace write it: an anchor file, definitions, and two files per thread."""

import importlib.util
import re
import tempfile
from collections import defaultdict
from contextlib import closing
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from ipmviz.errors import InputError
from ipmviz.logs import checks, limits
from ipmviz.logs.files.content import Content
from ipmviz.logs.reader import OpenLog, Reader
from ipmviz.logs.tracks.tables import flush_warnings, with_course
from ipmviz.model import calls
from ipmviz.model.run import ENTRIES, NO_PEER, Capability, Facts, LogWarning, Run, WarningKind, table
from ipmviz.units import listing, plural, rank_ranges, sentences
from ipmviz.workers import Progress, Worker, WorkerDiedError, WorkFailedError

# The anchor file names the format. The other files begin with the number of their first record, which is 1.
_START = re.compile(rb"\x03[B#](?:OTF2\0|\x01\0{7}|\0{7}\x01)")
_THREAD_FILE = re.compile(r"[0-9]{1,20}\.(?:evt|def)")
_RECORDS = ENTRIES | {
    Capability.EXACT_SIZES,
    Capability.RECEIVED_SIZES,
    Capability.VECTOR_SIZES,
    Capability.WHOLE_HOST_NAMES,
}
_PAUSED = "Recording was switched off for part of the run, and the figures cover only the rest."
_DERIVED = (
    "The sizes of collectives are worked out from Score-P's totals, and can be too low where a call uses MPI_IN_PLACE."
)

# Score-P records these calls, but not their messages.
_SILENT_IN_SCORE_P = ("MPI_Isendrecv", "MPI_Isendrecv_replace", "MPI_Psend_init")

Reports = dict[str, list[dict[str, Any]]]


def recognises(content: Content) -> bool:
    return _START.match(content.raw_head) is not None


def run_of(name: PurePosixPath) -> tuple[PurePosixPath, str]:
    """traces.otf2, traces.def and the files in traces/ belong together."""
    if _THREAD_FILE.fullmatch(name.name):
        return name.parent.parent, name.parent.name
    return name.parent, name.stem


def companions(path: Path) -> list[Path]:
    return [path.with_suffix(".def"), path.with_suffix("")] if path.suffix == ".otf2" else []


def read(opened: OpenLog) -> Run:
    if importlib.util.find_spec("_otf2") is None:
        raise InputError(
            "This is an OTF2 trace, and reading it needs the otf2 package; install ipmviz with its `otf2` extra, "
            "as in pip install '.[otf2]'."
        )
    with tempfile.TemporaryDirectory(prefix="ipmviz-") as folder:
        reports = _reports(_lay_out(opened, Path(folder)), opened.progress)
    trace, ranks = reports["trace"][0], reports["rank"]
    if not limits.check_ranks(trace["ranks"]):
        raise InputError("The trace has no MPI ranks; trace an MPI program, with MPI recording switched on.")
    if not ranks:
        raise InputError(
            "The event files of every rank are missing or cut off; supply the whole folder that holds the .otf2 file."
        )
    entries = _table("entries", ranks, ("call", "bytes", "peer", "count", "seconds", "fastest", "slowest"))
    tasks = {name: [rank[name] for rank in ranks] for name in ("rank", "host", "wall", "mpi")}
    score_p = trace["creator"].startswith("Score-P")
    records = _RECORDS | {Capability.PERSISTENT_VOLUME} if score_p else _RECORDS
    facts = Facts(
        f"OTF2 ({trace['creator']})" if trace["creator"] else "OTF2",
        trace["ranks"],
        records - {Capability.SECONDS} if entries["seconds"].isna().all() else records,
        command=ranks[0]["command"],
        started=trace["started"],
        caption=sentences(
            _PAUSED if any(rank["paused"] for rank in ranks) else "",
            _DERIVED if any(rank["derived_sizes"] for rank in ranks) else "",
        ),
    )
    transfers = _table("transfers", ranks, ("call", "bytes", "peer", "direction", "count"))
    warnings = _lost_ranks(reports, facts.ranks) + _lost_messages(entries, transfers, ranks, score_p)
    flushing, wall = ({rank["rank"]: rank[name] for rank in ranks} for name in ("flushing", "wall"))
    warnings += flush_warnings(flushing, wall, "SCOREP_TOTAL_MEMORY")
    run = Run(facts, entries, table("tasks", tasks), transfers=transfers, warnings=warnings)
    return with_course(run, reports["sites"][0]["sites"], [rank["track"] for rank in ranks if rank["track"]])


def _lay_out(opened: OpenLog, folder: Path) -> Path:
    """The anchor of a copy made of links, since the library finds files by name and ours may be numbered or packed."""
    (folder / "trace").mkdir()
    for path, name, content in zip(opened.log.paths, opened.log.names, opened.contents(), strict=True):
        file = PurePosixPath(name)
        target = folder / "trace" / file.name if _THREAD_FILE.fullmatch(file.name) else folder / f"trace{file.suffix}"
        if target.exists():
            raise InputError(f"The trace has two files called {file.name}; put each trace in a folder of its own.")
        if content.compressed:
            with target.open("wb") as copy:
                copy.writelines(content.raw_chunks())
        else:
            target.symlink_to(path.absolute())
    for suffix in (".otf2", ".def"):
        if not (folder / f"trace{suffix}").exists():
            raise InputError(
                f"This is part of an OTF2 trace whose main {suffix} file is missing or damaged; supply the whole "
                "folder that holds traces.otf2, traces.def and traces/."
            )
    return folder / "trace.otf2"


def _reports(anchor: Path, progress: Progress) -> Reports:
    """The OTF2 library is written in C and can crash on a damaged file, so it gets a process of its own."""
    from ipmviz.logs.otf2.worker import read_trace

    try:
        with closing(Worker()) as worker:
            return defaultdict(list, worker.run(partial(read_trace, anchor), progress))
    except (WorkerDiedError, WorkFailedError, FileNotFoundError):
        raise InputError(
            "The OTF2 library cannot read this trace, most likely because its .otf2 or .def file is damaged; copy "
            "it again, or check it with otf2-print."
        ) from None


def _table(name: str, ranks: list[dict[str, Any]], columns: tuple[str, ...]) -> pd.DataFrame:
    rows = pd.DataFrame([(rank["rank"], *row) for rank in ranks for row in rank[name]], columns=["rank", *columns])
    rows["call"] = rows["call"].astype("str").astype("category")
    rows["bytes"] = rows["bytes"].astype(float)
    if (rows["bytes"] > limits.VALUE).any():
        raise InputError("The trace holds a message of an impossible size, so it is damaged; copy it again.")
    if name == "entries":  # a writer may give a root even to a collective that has none
        rows["peer"] = rows["peer"].mask(calls.of_kind(rows["call"], calls.Kind.COLLECTIVE), NO_PEER)
    return table(name, dict(rows))


def _lost_ranks(reports: Reports, ranks: int) -> tuple[LogWarning, ...]:
    warnings = []
    for report, kind, state in (
        ("cut", WarningKind.TRUNCATED, "cut off or damaged"),
        ("missing", WarningKind.PARTIAL, "missing"),
    ):
        if lost := [fields["rank"] for fields in reports[report]]:
            message = (
                f"The trace's files are {state} for {len(lost):,} of {ranks:,} ranks ({rank_ranges(lost)}), so those "
                "rows are unknown; copy the whole folder again."
            )
            warnings.append(LogWarning(kind, message))
    return tuple(warnings)


def _lost_messages(
    entries: pd.DataFrame, transfers: pd.DataFrame, ranks: list[dict[str, Any]], score_p: bool
) -> tuple[LogWarning, ...]:
    reasons = []
    if strays := sum(rank["strays"] for rank in ranks):
        reasons.append(f"The matrix leaves out {plural(strays, 'message')} whose peer is not a rank of this trace.")
    if silent := _silent_calls(entries, transfers, score_p):
        reasons.append(
            f"The trace has calls of {listing(silent)} but none of their messages, so the matrix lacks that "
            f"traffic; {'' if score_p else 'trace with Score-P, or '}use `ipmviz record`."
        )
    elif unsent := _received_but_not_sent(entries, transfers, [rank["rank"] for rank in ranks]):
        reasons.append(
            f"The matrix lacks {plural(unsent, 'message')} that the trace has as received but not as sent; unless "
            "recording was switched off or filtered, an event file is damaged, so copy the trace again."
        )
    unknown = entries["call"][(entries["peer"] >= 0) & calls.of_kind(entries["call"], calls.Kind.OTHER)]
    partial = (LogWarning(WarningKind.PARTIAL, sentences(*reasons)),) if reasons else ()
    return partial + checks.unknown_calls(unknown.value_counts().to_dict())


def _silent_calls(entries: pd.DataFrame, transfers: pd.DataFrame, score_p: bool) -> list[str]:
    """Those that send, but have no message anywhere. Score-P rightly has none for a send to MPI_PROC_NULL."""
    call = entries["call"]
    silent = set(call[calls.of_kind(call, *calls.MOVING)]) - set(call[entries["peer"] >= 0])
    setups = set(call[calls.of_kind(call, calls.Kind.SEND_SETUP)])
    # In Score-P's traces, started messages are those of the other kinds of request, if there are any.
    if not _started(transfers).any() or (score_p and len(setups) > 1):
        silent |= setups
    return sorted(name for name in silent if not score_p or calls.plain_form(name) in _SILENT_IN_SCORE_P)


def _started(transfers: pd.DataFrame) -> pd.Series:
    """A mask of the messages of persistent requests."""
    return (transfers["direction"] == "sent") & ~calls.of_kind(transfers["call"], *calls.COLLECTIVES)


def _received_but_not_sent(entries: pd.DataFrame, transfers: pd.DataFrame, known: list[int]) -> int:
    """The OTF2 library passes over a record whose type is damaged, so only the other side shows the loss."""

    def per_pair(kind: calls.Kind, others: pd.Series, keys: list[str]) -> pd.Series:
        rows = pd.concat([entries[calls.of_kind(entries["call"], kind)], transfers[others]])
        return rows[rows["peer"].isin(known)].groupby(keys)["count"].sum().rename_axis(["sender", "receiver"])

    sent = per_pair(calls.Kind.SEND, _started(transfers), ["rank", "peer"])
    received = per_pair(calls.Kind.RECEIVE, transfers["direction"] == "received", ["peer", "rank"])
    return int((received - sent.reindex(received.index, fill_value=0)).clip(lower=0).sum())


READER = Reader("otf2", recognises, read, run_of=run_of, suffixes=(".otf2", ".def", ".evt"), companions=companions)
