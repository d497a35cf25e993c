"""Some tasks of an IPM log, as columns of entries and rows of the other tables."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ipmviz.errors import InputError
from ipmviz.logs import limits
from ipmviz.logs.ipm import entries as ipm_entries
from ipmviz.logs.ipm import fields, shapes
from ipmviz.logs.ipm.markup import TAG_REST, attributes, real, text
from ipmviz.logs.ipm.tasks import Scanner, Task
from ipmviz.model.calls import WITH_PEER, Kind, is_unknown, kind_of
from ipmviz.model.conventions import NO_PEER

_FUNC = re.compile(rb"<func" + TAG_REST + rb"([^<]*)")
EXTREMES = ("fastest", "slowest")
_ROOTED_IN_VERSION_0 = ("MPI_Bcast", "MPI_Reduce")


@dataclass(frozen=True)
class Batch:
    """Some tasks, parsed. The entries' `call` and `region` are indexes into `names`."""

    entries: dict[str, np.ndarray]
    names: dict[str, list[str]]
    rows: dict[str, list[tuple]]
    damaged: int
    keys: list[float]  # how many each task's table held
    stray_sends: int
    unknown_calls: Counter[str]


def parse_out_of_turn(
    first_version: bool, extremes: bool, buffers: list[bytes]
) -> list[tuple[Scanner, Batch | None] | None]:
    """Each buffer as if the log began with it."""
    results: list[tuple[Scanner, Batch | None] | None] = []
    for buffer in buffers:
        scanner = Scanner()
        try:
            tasks = scanner.feed(buffer)
        except InputError:  # raised in its turn, if the profile goes on so far
            results.append(None)
        else:
            results.append((scanner, parse(tasks, first_version, extremes) if tasks else None))
    return results


def parse(tasks: list[Task], first_version: bool, extremes: bool) -> Batch:
    """Without `extremes`, the entries lack those columns."""
    bodies = [task.entries or memoryview(b"") for task in tasks]
    parsed = shapes.parse(bodies, extremes) or ipm_entries.parse(bodies)
    kinds = [kind_of(call) for call in parsed.calls]
    has_peer = [
        kind in WITH_PEER and (kind is not Kind.ROOTED or not first_version or call in _ROOTED_IN_VERSION_0)
        for call, kind in zip(parsed.calls, kinds, strict=True)
    ]
    call = parsed.call.astype(np.intp)
    outside = parsed.orank >= tasks[0].size
    named = np.array(has_peer, bool)[call] & (parsed.orank >= 0) & ~outside
    # Calls without a peer are logged with rank 0, so only a higher rank shows that an unknown call has one.
    unknown = np.array([name.startswith("MPI_") and is_unknown(name) for name in parsed.calls], bool)[call]
    unknown &= (parsed.orank > 0) & ~outside & (parsed.bytes > 0)
    region, regions = _regions(parsed, tasks)
    times = np.where(np.isfinite(parsed.times), parsed.times, np.nan).clip(-1e30, 1e30)
    entries = {
        "rank": np.array([task.rank for task in tasks], np.int32)[parsed.task],
        "call": parsed.call,
        "bytes": np.maximum(parsed.bytes, 0).astype(np.float64),
        "peer": np.where(named, parsed.orank, NO_PEER).astype(np.int32),
        "region": region,
        "count": np.ascontiguousarray(parsed.count),
        "seconds": times[:, 0].copy(),
    }
    if extremes:
        entries |= {name: times[:, place].astype(np.float32) for place, name in enumerate(EXTREMES, 1)}
    timed = np.zeros(len(tasks), bool)
    timed[parsed.task[~np.isnan(times[:, 0])]] = True
    whole = [(task, timed[i]) for i, task in enumerate(tasks) if i not in parsed.damaged]
    rows: dict[str, list[tuple]] = {
        "tasks": [_task_row(task) for task, _ in whole],
        "totals": [row for task, has_times in whole if not has_times for row in _totals(task)],
        "regions": [row for task, _ in whole for row in task.regions],
        "counters": [row for task, _ in whole for row in task.counters if row[2] != "(null)"],
    }
    return Batch(
        entries,
        {"call": parsed.calls, "region": regions},
        rows,
        damaged=len(parsed.damaged),
        keys=[real(task.tags.get(b"hash", {}).get(b"nkey")) for task, _ in whole],
        stray_sends=sum(kinds[call] is Kind.SEND for call in parsed.call[outside]),
        unknown_calls=Counter(parsed.calls[call] for call in parsed.call[unknown]),
    )


def _regions(parsed: ipm_entries.Entries, tasks: list[Task]) -> tuple[np.ndarray, list[str]]:
    """Region ids are given per task in order of first use, so they are matched across ranks by path."""
    codes, keys = fields.factorize(parsed.region.clip(0, 2**31) * len(tasks) + parsed.task)
    labels: dict[str, int] = {}
    indexes = []
    for key in keys.tolist():
        region, task = divmod(key, len(tasks))
        indexes.append(labels.setdefault(tasks[task].region_paths.get(region, f"region {region}"), len(labels)))
    return np.array(indexes, np.int32)[codes], list(labels)


def _task_row(task: Task) -> tuple:
    perf, switch = task.tags.get(b"perf", {}), task.tags.get(b"switch", {})
    return (
        task.rank,
        task.entries is not None,
        text(task.texts.get(b"host", b"")),
        *map(real, map(perf.get, (b"wtime", b"utime", b"stime", b"mtime", b"gflop"))),
        real(perf.get(b"gbyte")) * 2**30,
        real(switch.get(b"bytes_tx")),
        real(switch.get(b"bytes_rx")),
    )


def _totals(task: Task) -> Iterator[tuple]:
    for region, funcs in task.totals:
        for tag, _, seconds in _FUNC.findall(funcs):
            func = attributes(tag)
            call, count = text(func.get(b"name", b"")), real(func.get(b"count"))
            if not math.isnan(count) and 0 <= count <= limits.VALUE:
                yield task.rank, call, region, int(count), real(func.get(b"bytes")), real(seconds)
