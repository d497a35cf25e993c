"""Read IPM's XML log, versions 0.98x and 2.x, as a stream."""

import math
import os
import re
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ipmviz.errors import InputError
from ipmviz.logs import checks, ipm_entries, limits
from ipmviz.logs.calls import WITH_PEER, Kind, is_unknown, kind_of
from ipmviz.logs.content import Content
from ipmviz.logs.ipm_tasks import Scanner, Task
from ipmviz.logs.ipm_versions import ROUNDED, Version, true_resources
from ipmviz.logs.markup import TAG_REST, attributes, real, text
from ipmviz.logs.reader import OpenLog, Reader
from ipmviz.logs.run import COLUMNS, NO_PEER, Capability, Facts, Run, table, table_of_rows

_START = re.compile(rb"<ipm_job_profile[\s>]|<task\s[^<>]{0,2000}mpi_(?:rank|size)")
_FUNC = re.compile(rb"<func" + TAG_REST + rb"([^<]*)")
_ROOTED_IN_VERSION_0 = ("MPI_Bcast", "MPI_Reduce")
# More threads than this only wait for the one that scans.
_THREADS = min(4, os.cpu_count() or 1)


@dataclass(frozen=True)
class _Batch:
    """Some tasks, parsed. The entries' `call` and `region` are indexes into `names`."""

    entries: dict[str, np.ndarray]
    names: dict[str, list[str]]
    rows: dict[str, list[tuple]]
    damaged: int
    full_tables: int
    stray_sends: int
    unknown_calls: Counter[str]


class _Columns:
    """The entries so far. Buffers grow in place, so memory never holds the table twice."""

    def __init__(self) -> None:
        self._buffers = {column: bytearray() for column in COLUMNS["entries"]}
        self._codes: dict[str, dict[str, int]] = {"call": {}, "region": {}}

    def take(self, batch: _Batch) -> _Batch:
        for column, buffer in self._buffers.items():
            values = batch.entries.pop(column)
            if column in self._codes:
                codes = self._codes[column]
                recoded = np.zeros(len(batch.names[column]), np.int32)
                for used in np.flatnonzero(np.bincount(values)):
                    recoded[used] = codes.setdefault(batch.names[column][used], len(codes))
                values = recoded[values]
            buffer += values.data
        return batch

    def table(self) -> pd.DataFrame:
        columns = {}
        for column, dtype in COLUMNS["entries"].items():
            values = np.frombuffer(self._buffers.pop(column), np.int32 if column in self._codes else dtype)
            if column in self._codes:
                names = list(self._codes[column])
                values = pd.Categorical.from_codes(values, pd.Index(names, dtype="str")).reorder_categories(
                    sorted(names)
                )
            columns[column] = values
        return table("entries", columns)


def recognises(content: Content) -> bool:
    return _START.search(content.head) is not None and b"\0" not in content.head[:256]


def read(opened: OpenLog) -> Run:
    content = opened.first
    scanner = Scanner(content.chunks())
    tasks = scanner.batches()
    first = next(tasks, None)
    if first is None:
        raise InputError("The log ends or is damaged before its first whole rank; copy it again or rerun the job.")
    version = Version(text(first[0].tags[b"task"].get(b"ipm_version", b"")))
    facts = _facts(first[0], version)
    entries = _Columns()
    batches = [entries.take(batch) for batch in _parse_all(first, tasks, version)]
    tables = {
        name: table_of_rows(name, (row for batch in batches for row in batch.rows[name])) for name in batches[0].rows
    }
    tables["entries"] = entries.table()
    if scanner.repeated:  # two tasks claim one rank, and nothing says which is right
        tables = {
            name: rows[~rows["rank"].isin(scanner.repeated)].reset_index(drop=True) for name, rows in tables.items()
        }
    tables["tasks"] = tables["tasks"].sort_values("rank", ignore_index=True)
    if tables["tasks"].empty:
        raise InputError("Every rank in the log is damaged; copy it again or rerun the job.")
    tables["tasks"], records = true_resources(version, tables["tasks"])
    tables["totals"] = _own_totals(tables["totals"], tables["regions"])
    if len(tables["entries"]) and tables["entries"]["seconds"].isna().all():
        records -= {Capability.SECONDS}
    run = Run(replace(facts, records=records), **tables)
    damaged = scanner.damaged + sum(batch.damaged for batch in batches)
    unfinished = scanner.opened or scanner.cut_in_task or (len(run.tasks) < facts.ranks and not damaged)
    local_ranks = version.logs_local_ranks or b"<comms" in content.head  # what the vendor fork does is not known
    state = checks.FileState(
        cut=content.cut or (unfinished and not scanner.closed),
        trailing=scanner.trailing,
        damaged=damaged > 0,
        full_tables=sum(batch.full_tables for batch in batches),
        stray_sends=sum(batch.stray_sends for batch in batches),
        local_ranks=local_ranks,
        world_ranks=version.is_second and not local_ranks,
        unknown_calls=sum((batch.unknown_calls for batch in batches), Counter()),
    )
    return replace(run, warnings=checks.warnings(run, state))


def _facts(task: Task, version: Version) -> Facts:
    header = task.tags[b"task"]
    started = real(header.get(b"stamp_init"))
    job = text(task.texts.get(b"job", b""))
    return Facts(
        format=f"IPM {version.text}".strip(),
        ranks=task.size,
        records=version.records,
        command=text(task.texts.get(b"cmdline", b"")),
        user=text(header.get(b"username", b"")),
        job="" if job == "unknown" else job,
        machine=text(task.tags.get(b"host", {}).get(b"mach_info", b"")),
        started=started if 0 < started < 2**33 else None,
        caption=ROUNDED if version.is_second else "",
    )


def _parse_all(first: list[Task], rest: Iterator[list[Task]], version: Version) -> Iterator[_Batch]:
    """Arrow parses outside the GIL, so batches are parsed while the next are scanned."""
    yield _parse(first, version)
    waiting: deque[Future[_Batch]] = deque()
    with ThreadPoolExecutor(_THREADS) as threads:
        for tasks in rest:
            waiting.append(threads.submit(_parse, tasks, version))
            if len(waiting) > _THREADS:
                yield waiting.popleft().result()
        for future in waiting:
            yield future.result()


def _parse(tasks: list[Task], version: Version) -> _Batch:
    parsed = ipm_entries.parse([task.entries or memoryview(b"") for task in tasks])
    kinds = [kind_of(call) for call in parsed.calls]
    has_peer = [
        kind in WITH_PEER and (kind is not Kind.ROOTED or not version.is_first or call in _ROOTED_IN_VERSION_0)
        for call, kind in zip(parsed.calls, kinds, strict=True)
    ]
    outside = parsed.orank >= tasks[0].size
    named = np.array(has_peer, bool)[parsed.call] & (parsed.orank >= 0) & ~outside
    # Calls without a peer are logged with rank 0, so only a higher rank shows that an unknown call has one.
    unknown = np.array([call.startswith("MPI_") and is_unknown(call) for call in parsed.calls], bool)[parsed.call]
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
        "fastest": times[:, 1].astype(np.float32),
        "slowest": times[:, 2].astype(np.float32),
    }
    timed = np.bincount(parsed.task[~np.isnan(times[:, 0])], minlength=len(tasks)) > 0
    whole = [(task, timed[i]) for i, task in enumerate(tasks) if i not in parsed.damaged]
    rows: dict[str, list[tuple]] = {
        "tasks": [_task_row(task) for task, _ in whole],
        "totals": [row for task, has_times in whole if not has_times for row in _totals(task)],
        "regions": [row for task, _ in whole for row in task.regions],
        "counters": [row for task, _ in whole for row in task.counters if row[2] != "(null)"],
    }
    return _Batch(
        entries,
        {"call": parsed.calls, "region": regions},
        rows,
        damaged=len(parsed.damaged),
        full_tables=sum(real(task.tags.get(b"hash", {}).get(b"nkey")) >= checks.NEARLY_FULL for task, _ in whole),
        stray_sends=sum(kinds[call] is Kind.SEND for call in parsed.call[outside]),
        unknown_calls=Counter(parsed.calls[call] for call in parsed.call[unknown]),
    )


def _regions(parsed: ipm_entries.Entries, tasks: list[Task]) -> tuple[np.ndarray, list[str]]:
    """Region ids are given per task in order of first use, so they are matched across ranks by path."""
    codes, keys = pd.factorize(parsed.region.clip(0, 2**31) * len(tasks) + parsed.task)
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
        *(real(perf.get(name)) for name in (b"wtime", b"utime", b"stime", b"mtime", b"gflop")),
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


def _own_totals(totals: pd.DataFrame, regions: pd.DataFrame) -> pd.DataFrame:
    """A region repeats the totals of those inside it, so theirs are taken off."""
    nested = regions.loc[regions["parent"] != "", ["region", "parent"]].drop_duplicates("region")
    if totals.empty or nested.empty:
        return totals
    keys, amounts = ["rank", "call", "region"], ["count", "bytes", "seconds"]
    totals = totals.astype({"call": "str", "region": "str"})
    inner = totals.merge(nested, on="region").drop(columns="region").rename(columns={"parent": "region"})
    own = totals.groupby(keys)[amounts].sum(min_count=1)
    own -= inner.groupby(keys)[amounts].sum().reindex(own.index, fill_value=0)
    return table("totals", dict(own[own["count"] > 0].clip(lower=0).reset_index()))


READER = Reader("ipm", recognises, read)
