"""Read a log of format 1, as a stream."""

import re
from collections.abc import Iterator

from ipmviz.errors import InputError
from ipmviz.logs import limits
from ipmviz.logs.files.content import Content
from ipmviz.logs.reader import OpenLog
from ipmviz.logs.recorded.fields import (
    DAMAGED,
    FORMAT,
    NO_WHOLE_RANK,
    RECORDS,
    Gaps,
    fields_of,
    optional_number,
    unknown_calls,
    whole_number,
)
from ipmviz.logs.recorded.format_1.rows import Rows
from ipmviz.logs.recorded.format_1.tasks import Task, read_task, task_table
from ipmviz.model.run import Facts, Run, table_of_rows

_PART = re.compile(rb"\n(?=task |end[ \t\r]*\n)")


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
        raise InputError(NO_WHOLE_RANK)
    entries, transfers = rows.tables()
    trailing = ending is not None and (ending.split() != [b"end"] or next(parts, None) is not None)
    return Run(
        facts,
        entries,
        task_table(tasks),
        regions=table_of_rows("regions", (row for task in tasks for row in task.regions)),
        transfers=transfers,
        warnings=tuple(_gaps(tasks, facts.ranks, rows.strays, cut=ending is None, trailing=trailing).warnings())
        + unknown_calls(entries, transfers),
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
    lines = head.split(b"\n")
    if len(lines) < 3:
        raise InputError(NO_WHOLE_RANK)
    if lines[0] != b"ipmviz-record 1" or len(lines) > 3:
        raise InputError(DAMAGED)
    job = fields_of(lines[1], "job")
    started = optional_number(job, "started")
    return Facts(
        FORMAT,
        limits.check_ranks(whole_number(job, "ranks")),
        RECORDS,
        command=job.get("command", ""),
        user=job.get("user", ""),
        job=job.get("id", ""),
        machine=job.get("machine", ""),
        started=float(started) if 0 < started < 2**33 else None,
    )


def _gaps(tasks: list[Task], ranks: int, strays: int, *, cut: bool, trailing: bool) -> Gaps:
    whole, merged, dropped = (
        sum(whole_number(task.fields, key) > 0 for task in tasks) for key in ("whole", "merged", "dropped")
    )
    return Gaps(ranks, len(tasks), cut, trailing, (len(tasks) if cut else ranks) - whole, strays, merged, dropped)
