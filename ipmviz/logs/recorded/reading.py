"""Read the log of `ipmviz record`, as a stream. docs/recording.md describes the format."""

import re
from collections.abc import Iterator

import pandas as pd

from ipmviz.errors import InputError
from ipmviz.logs import limits
from ipmviz.logs.files.content import Content
from ipmviz.logs.reader import OpenLog, Reader
from ipmviz.logs.recorded.rows import Rows
from ipmviz.logs.recorded.tasks import (
    DAMAGED,
    DEEPEST,
    MOST_REGIONS,
    Task,
    fields_of,
    optional_number,
    read_task,
    task_table,
    whole_number,
)
from ipmviz.model.calls import is_unknown, spread
from ipmviz.model.run import (
    Capability,
    Facts,
    LogWarning,
    Run,
    WarningKind,
    table_of_rows,
)
from ipmviz.units import listing, plural

VERSION = 1

_START = re.compile(rb"ipmviz-record (\d{1,9})\n")
_PART = re.compile(rb"\n(?=task |end[ \t\r]*\n)")
_RECORDS = frozenset(
    {
        Capability.CALLS,
        Capability.SIZES,
        Capability.MESSAGES,
        Capability.BYTES,
        Capability.SECONDS,
        Capability.EXACT_SIZES,
        Capability.RECEIVED_SIZES,
        Capability.VECTOR_SIZES,
        Capability.PERSISTENT_VOLUME,
        Capability.RANK_MEMORY,
        Capability.WHOLE_HOST_NAMES,
    }
)


def recognises(content: Content) -> bool:
    return content.head.startswith(b"ipmviz-record ")


def read(log: OpenLog) -> Run:
    parts = _parts(log.first)
    facts = _facts(next(parts))
    tasks: list[Task] = []
    rows = Rows(facts.ranks)
    ending = None
    for part in parts:
        if not part.startswith(b"task "):
            ending = part
            break
        task, text = read_task(part)
        if task is None:
            if next(parts, None) is not None:
                raise InputError(DAMAGED)
            break
        if not (tasks[-1].rank if tasks else -1) < task.rank < facts.ranks:
            raise InputError(DAMAGED)
        tasks.append(task)
        rows.add(task, text)
    if not tasks:
        raise InputError("The log ends before its first whole rank; copy it again from where the job wrote it.")
    entries, transfers = rows.tables()
    trailing = ending is not None and (ending.split() != [b"end"] or next(parts, None) is not None)
    return Run(
        facts,
        entries,
        task_table(tasks),
        regions=table_of_rows("regions", (row for task in tasks for row in task.regions)),
        transfers=transfers,
        warnings=tuple(_warnings(tasks, facts.ranks, rows.strays, cut=ending is None, trailing=trailing))
        + _unknown_calls(entries, transfers),
    )


def _parts(content: Content) -> Iterator[bytes]:
    """The head, each rank's lines, and the end. Only the last can lack its line break."""
    rest = b""
    for chunk in content.bounded_chunks():
        *whole, rest = _PART.split(rest + chunk)
        yield from (_trimmed(part + b"\n") for part in whole)
        if len(rest) > 4 * limits.LINE_BYTES:
            raise InputError(DAMAGED)
    yield _trimmed(rest)


def _trimmed(part: bytes) -> bytes:
    """Without the blanks that an editor or another system has left at the ends of lines."""
    if b"\r" not in part and b"\t" not in part and b" \n" not in part:
        return part
    *lines, unfinished = part.split(b"\n")
    return b"\n".join([*(line.rstrip() for line in lines), unfinished])


def _facts(head: bytes) -> Facts:
    start = _START.match(head)
    if start and int(start[1]) != VERSION:
        raise InputError(f"The log has format {int(start[1])}, which this ipmviz does not know; install a newer one.")
    lines = head.split(b"\n")
    if len(lines) < 3:
        raise InputError("The log ends before its first whole rank; copy it again from where the job wrote it.")
    if start is None or len(lines) > 3:
        raise InputError(DAMAGED)
    job = fields_of(lines[1], "job")
    started = optional_number(job, "started")
    return Facts(
        "ipmviz record",
        limits.check_ranks(whole_number(job, "ranks")),
        _RECORDS,
        command=job.get("command", ""),
        user=job.get("user", ""),
        job=job.get("id", ""),
        machine=job.get("machine", ""),
        started=float(started) if 0 < started < 2**33 else None,
    )


def _warnings(tasks: list[Task], ranks: int, strays: int, *, cut: bool, trailing: bool) -> Iterator[LogWarning]:
    whole, merged, dropped = (
        sum(whole_number(task.fields, key) > 0 for task in tasks) for key in ("whole", "merged", "dropped")
    )
    if cut:
        yield LogWarning(
            WarningKind.TRUNCATED,
            f"The log is cut off and holds {len(tasks)} of {ranks} ranks; copy it again from where the job wrote it.",
        )
    if trailing:
        yield LogWarning(
            WarningKind.TRAILING_DATA, "Other data follow the log and were not read; keep each log in its own file."
        )
    partial, full = [], []
    if lost := (len(tasks) if cut else ranks) - whole:
        partial.append(
            f"The traffic of {lost} of {ranks} ranks is unknown, because the recorder ran out of memory there; "
            "record the job with more memory per rank."
        )
    if strays:
        partial.append(
            f"The matrix leaves out {plural(strays, 'message')} to or from processes that the job started or "
            "connected to, which are not recorded."
        )
    if merged:
        full.append(
            f"The recorder's table filled up on {merged} of {ranks} ranks, so some sizes are means of several; "
            "messages and bytes per pair are still exact."
        )
    if dropped:
        full.append(
            f"There are over {MOST_REGIONS:,} regions, or over {DEEPEST} inside each other, on {dropped} of {ranks} "
            "ranks, and the later ones count towards the region around them; use fewer labels."
        )
    for kind, sentences in ((WarningKind.PARTIAL, partial), (WarningKind.TABLE_FULL, full)):
        if sentences:
            yield LogWarning(kind, " ".join(sentences))


def _unknown_calls(entries: pd.DataFrame, transfers: pd.DataFrame) -> tuple[LogWarning, ...]:
    """The recorder gives a size or a peer only to calls that are known here, and to their persistent forms."""
    names: set[str] = set()
    for rows in (entries, transfers):
        strange = [is_unknown(call) and is_unknown(call.removesuffix("_init")) for call in rows["call"].cat.categories]
        rows = rows[spread(rows["call"], strange, bool)]
        names.update(rows["call"][(rows["peer"] >= 0) | (rows["bytes"] > 0)])
    message = (
        f"The log has traffic under {listing(sorted(names))}, which ipmviz does not know, so the matrix may be wrong; "
        "the log is most likely damaged, so copy it again from where the job wrote it."
    )
    return (LogWarning(WarningKind.UNKNOWN_CALL, message),) if names else ()


READER = Reader("recorded", recognises, read)
