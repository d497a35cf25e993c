"""The rows of a recorded log, as entries and transfers."""

import math
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from ipmviz.errors import InputError
from ipmviz.logs import limits
from ipmviz.logs.recorded.fields import DAMAGED, OUTSIDE_THE_JOB, SECOND
from ipmviz.logs.recorded.format_1.tasks import Task
from ipmviz.model.calls import MOVING, of_kind
from ipmviz.model.run import (
    NO_PEER,
    Direction,
    table,
)

_CALLED = "call"
_NUMBERS = ("peer", "region", "count", "bytes", "total", "fastest", "slowest")
_NAMES = pa.dictionary(pa.int32(), pa.string())
_SCHEMA = pa.schema({"kind": _NAMES, "call": _NAMES} | dict.fromkeys(_NUMBERS, pa.int64()))
_BATCH_BYTES = 2**23


class Rows:
    """The rows of all ranks, parsed a batch at a time."""

    def __init__(self, ranks: int) -> None:
        self._ranks = ranks
        self._waiting: list[tuple[Task, bytes]] = []
        self._waiting_bytes = 0
        self._paths: dict[str, int] = {}
        self._entries: list[pa.Table] = []
        self._transfers: list[pa.Table] = []
        self.strays = 0

    def add(self, task: Task, text: bytes) -> None:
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
        outside = peer == OUTSIDE_THE_JOB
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
            "seconds": total / SECOND,
            "fastest": (fastest / SECOND).astype(np.float32),
            "slowest": (slowest / SECOND).astype(np.float32),
        }
        self._entries.append(pa.table(shared | times).filter(pa.array(called)))
        self._transfers.append(pa.table(shared | {"direction": rows["kind"]}).filter(pa.array(~called & (peer >= 0))))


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
    bounds = {"peer": (OUTSIDE_THE_JOB, ranks - 1), "count": (1, limits.VALUE)}
    for name in _NUMBERS:
        low, high = bounds.get(name, (0, math.inf))
        if len(rows) == 0 or pc.min(rows[name]).as_py() < low or pc.max(rows[name]).as_py() > high:
            raise InputError(DAMAGED)
    kinds, calls = (rows[name].unique().to_pylist() for name in ("kind", "call"))
    if not set(kinds) <= {_CALLED, *Direction} or not all(re.fullmatch("MPI_[A-Za-z_]{1,60}", c) for c in calls):
        raise InputError(DAMAGED)
    return rows
