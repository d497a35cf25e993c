"""Read the log of `ipmviz record`, as a stream. docs/recording.md describes the format."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from ipmviz.errors import InputError
from ipmviz.logs import limits
from ipmviz.logs.calls import MOVING, of_kind
from ipmviz.logs.content import Content
from ipmviz.logs.conventions import PATH_SEPARATOR
from ipmviz.logs.reader import OpenLog, Reader
from ipmviz.logs.run import (
    NO_PEER,
    NO_REGION,
    Capability,
    Direction,
    Facts,
    LogWarning,
    Run,
    WarningKind,
    table,
    table_of_rows,
)
from ipmviz.units import plural

VERSION = 1
DAMAGED = "The log is damaged; copy it again from where the job wrote it."
MOST_REGIONS, DEEPEST, LABEL_BYTES = 1024, 32, 127  # the recorder's limits

_START = re.compile(rb"ipmviz-record (\d{1,9})\r?\n")
_PART = re.compile(rb"\n(?=task |end\r?\n)")
_OUTSIDE_THE_JOB = -2
_CALLED = "call"
_NUMBERS = ("peer", "region", "count", "bytes", "total", "fastest", "slowest")
_NAMES = pa.dictionary(pa.int32(), pa.string())
_SCHEMA = pa.schema({"kind": _NAMES, "call": _NAMES} | dict.fromkeys(_NUMBERS, pa.int64()))
_BATCH_BYTES = 2**23
_SECOND = 1e9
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


@dataclass(frozen=True)
class _Task:
    """One rank. `regions` has rows for `Run.regions`, in the order of their numbers."""

    rank: int
    fields: dict[str, str]
    regions: list[tuple[int, str, str, str, float, float]]
    rows: int


class _Rows:
    """The rows of all ranks, parsed a batch at a time."""

    def __init__(self, ranks: int) -> None:
        self._ranks = ranks
        self._waiting: list[tuple[_Task, bytes]] = []
        self._waiting_bytes = 0
        self._paths: dict[str, int] = {}
        self._entries: list[pa.Table] = []
        self._transfers: list[pa.Table] = []
        self.strays = 0

    def add(self, task: _Task, text: bytes) -> None:
        self._waiting.append((task, text))
        self._waiting_bytes += len(text)
        if self._waiting_bytes > _BATCH_BYTES:
            self._parse()

    def tables(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Entries and transfers."""
        self._parse()
        entries, transfers = self._columns(self._entries), self._columns(self._transfers)
        # The parts of a persistent collective go under the name that says they are a collective's.
        transfers["call"] = transfers["call"].map(lambda call: call.removesuffix("_init")).astype("category")
        return table("entries", entries), table("transfers", transfers)

    def _columns(self, batches: list[pa.Table]) -> dict[str, pd.Series]:
        rows = pa.concat_tables(batches).to_pandas()
        batches.clear()
        rows["region"] = pd.Categorical.from_codes(rows["region"], pd.Index(self._paths, dtype="str"))
        for name in rows.select_dtypes("category"):
            used = rows[name].cat.remove_unused_categories()
            rows[name] = used.cat.reorder_categories(sorted(used.cat.categories))
        return dict(rows.items())

    def _parse(self) -> None:
        tasks = [task for task, _ in self._waiting]
        rows = _checked_rows(b"".join(text for _, text in self._waiting), self._ranks)
        self._waiting, self._waiting_bytes = [], 0
        peer, region, count, volume, total, fastest, slowest = (rows[name].to_numpy() for name in _NUMBERS)
        task = np.repeat(np.arange(len(tasks)), [task.rows for task in tasks])
        regions = np.array([len(task.regions) for task in tasks], int)
        if len(rows) != len(task) or (region >= regions[task]).any() or (volume // count > limits.VALUE).any():
            raise InputError(DAMAGED)
        paths = [self._paths.setdefault(row[1], len(self._paths)) for task in tasks for row in task.regions]
        called = pc.equal(rows["kind"], _CALLED).to_numpy()
        outside = peer == _OUTSIDE_THE_JOB
        if outside.any():
            strays = rows.filter(outside).to_pandas()
            moves = of_kind(strays["call"], *MOVING) | strays["kind"].isin([Direction.SENT, Direction.FETCHED])
            self.strays += sum(strays["count"][moves].tolist())
        shared = {
            "rank": np.array([task.rank for task in tasks], np.int32)[task],
            "call": rows["call"],
            "bytes": volume // count + volume % count / count,  # whole, unless the row merges several sizes
            "peer": np.where(outside, NO_PEER, peer).astype(np.int32),
            "region": np.array(paths, np.int32)[(regions.cumsum() - regions)[task] + region],
            "count": count,
        }
        times = {
            "seconds": total / _SECOND,
            "fastest": (fastest / _SECOND).astype(np.float32),
            "slowest": (slowest / _SECOND).astype(np.float32),
        }
        self._entries.append(pa.table(shared | times).filter(pa.array(called)))
        self._transfers.append(pa.table(shared | {"direction": rows["kind"]}).filter(pa.array(~called & (peer >= 0))))


def recognises(content: Content) -> bool:
    return content.head.startswith(b"ipmviz-record ")


def read(log: OpenLog) -> Run:
    parts = _parts(log.first)
    facts = _facts(next(parts))
    tasks: list[_Task] = []
    rows = _Rows(facts.ranks)
    ending = None
    for part in parts:
        if not part.startswith(b"task "):
            ending = part
            break
        task, text = _task(part)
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
        _task_table(tasks),
        regions=table_of_rows("regions", (row for task in tasks for row in task.regions)),
        transfers=transfers,
        warnings=tuple(_warnings(tasks, facts.ranks, rows.strays, cut=ending is None, trailing=trailing)),
    )


def _parts(content: Content) -> Iterator[bytes]:
    """The head, each rank's lines, and the end. Only the last can lack its line break."""
    rest = b""
    for chunk in content.chunks():
        *whole, rest = _PART.split(rest + chunk)
        yield from (part + b"\n" for part in whole)
        if len(rest) > 4 * limits.LINE_BYTES:
            raise InputError(DAMAGED)
    yield rest


def _fields(line: bytes, word: str) -> dict[str, str]:
    first, *pairs = line.decode(errors="replace").rstrip("\r").split(" ")
    if first != word or not all("=" in pair for pair in pairs):
        raise InputError(DAMAGED)
    return {key: unquote(value) for key, _, value in (pair.partition("=") for pair in pairs)}


def _whole(fields: dict[str, str], key: str) -> int:
    if not re.fullmatch("[0-9]{1,18}", fields.get(key, "")):
        raise InputError(DAMAGED)
    return int(fields[key])


def _optional(fields: dict[str, str], key: str) -> float:
    return _whole(fields, key) if key in fields else math.nan


def _facts(head: bytes) -> Facts:
    start = _START.match(head)
    if start and int(start[1]) != VERSION:
        raise InputError(f"The log has format {int(start[1])}, which this ipmviz does not know; install a newer one.")
    lines = head.split(b"\n")
    if len(lines) < 3:
        raise InputError("The log ends before its first whole rank; copy it again from where the job wrote it.")
    if start is None or len(lines) > 3:
        raise InputError(DAMAGED)
    job = _fields(lines[1], "job")
    started = _optional(job, "started")
    return Facts(
        "ipmviz record",
        limits.check_ranks(_whole(job, "ranks")),
        _RECORDS,
        command=job.get("command", ""),
        user=job.get("user", ""),
        job=job.get("id", ""),
        machine=job.get("machine", ""),
        started=float(started) if 0 < started < 2**33 else None,
    )


def _task(part: bytes) -> tuple[_Task | None, bytes]:
    """The rank and the text of its rows; None if it stops short."""
    line, ended, rest = part.partition(b"\n")
    if not ended:
        return None, b""
    fields = _fields(line, "task")
    rank, regions, rows = (_whole(fields, key) for key in ("rank", "regions", "rows"))
    if rest.count(b"\n") < regions + rows:
        return None, b""
    if regions > MOST_REGIONS or rest.count(b"\n") > regions + rows:
        raise InputError(DAMAGED)
    *region_lines, text = rest.split(b"\n", regions)
    # What follows the last line break is the beginning of a next part that was cut off.
    return _Task(rank, fields, _regions(rank, fields, region_lines), rows), text[: text.rfind(b"\n") + 1]


def _regions(rank: int, task: dict[str, str], lines: list[bytes]) -> list[tuple[int, str, str, str, float, float]]:
    """Region 0 is what the outermost regions leave of the run."""
    wall_left, mpi_left = _whole(task, "wall"), _whole(task, "mpi")
    paths, depths, rows = [""], [0], []
    for line in lines:
        fields = _fields(line, "region")
        parent, wall, mpi = (_whole(fields, key) for key in ("parent", "wall", "mpi"))
        label = fields.get("label", "")
        if parent >= len(paths) or depths[parent] >= DEEPEST or not 0 < len(label) <= LABEL_BYTES:
            raise InputError(DAMAGED)
        paths.append(paths[parent] + PATH_SEPARATOR + label if parent else label)
        depths.append(depths[parent] + 1)
        rows.append((rank, paths[-1], label, paths[parent], wall / _SECOND, mpi / _SECOND))
        if parent == 0:
            wall_left, mpi_left = wall_left - wall, mpi_left - mpi
    return [(rank, NO_REGION, NO_REGION, "", max(wall_left, 0) / _SECOND, max(mpi_left, 0) / _SECOND), *rows]


def _checked_rows(text: bytes, ranks: int) -> pa.Table:
    if not text:
        return _SCHEMA.empty_table()
    try:
        rows = csv.read_csv(
            pa.BufferReader(text),
            csv.ReadOptions(column_names=_SCHEMA.names, use_threads=False, block_size=len(text) + 1),
            csv.ParseOptions(delimiter=" ", quote_char=False),
            csv.ConvertOptions(column_types=_SCHEMA, null_values=[]),
        )
    except pa.ArrowInvalid:
        raise InputError(DAMAGED) from None
    bounds = {"peer": (_OUTSIDE_THE_JOB, ranks - 1), "count": (1, limits.VALUE)}
    for name in _NUMBERS:
        low, high = bounds.get(name, (0, math.inf))
        if len(rows) == 0 or pc.min(rows[name]).as_py() < low or pc.max(rows[name]).as_py() > high:
            raise InputError(DAMAGED)
    kinds, calls = (rows[name].unique().to_pylist() for name in ("kind", "call"))
    if not set(kinds) <= {_CALLED, *Direction} or not all(re.fullmatch("MPI_[A-Za-z_]{1,60}", c) for c in calls):
        raise InputError(DAMAGED)
    return rows


def _task_table(tasks: list[_Task]) -> pd.DataFrame:
    columns = {
        "rank": [task.rank for task in tasks],
        "detailed": [_whole(task.fields, "whole") == 1 for task in tasks],
        "host": [task.fields.get("host", "") for task in tasks],
        "memory": [_optional(task.fields, "memory") for task in tasks],
    }
    times = ("wall", "user", "system", "mpi", "runnable")
    return table("tasks", columns | {key: [_optional(task.fields, key) / _SECOND for task in tasks] for key in times})


def _warnings(tasks: list[_Task], ranks: int, strays: int, *, cut: bool, trailing: bool) -> Iterator[LogWarning]:
    whole, merged, dropped = (
        sum(_whole(task.fields, key) > 0 for task in tasks) for key in ("whole", "merged", "dropped")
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


READER = Reader("recorded", recognises, read)
