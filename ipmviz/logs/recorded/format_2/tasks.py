"""The ranks of a log, their regions, and the job's clock."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ipmviz.errors import InputError
from ipmviz.logs.recorded.batches import Result, in_threads
from ipmviz.logs.recorded.fields import DAMAGED, NO_WHOLE_RANK, SECOND, whole_number
from ipmviz.logs.recorded.format_2.blocks import Block, File, read_table, spans
from ipmviz.logs.recorded.format_2.sites import Sites
from ipmviz.logs.recorded.regions import Regions, regions_of
from ipmviz.logs.recorded.tables import Table, named
from ipmviz.model.run import Ending, table
from ipmviz.parallel import Progress

_NUMBERS = (
    "rank rows code site start end wall user system runnable memory mpi delegated io read written whole coarse dropped"
)


@dataclass(frozen=True)
class Tasks:
    """The whole ranks, in the log's order. `zero` is the job's start in nanoseconds of Unix time."""

    blocks: list[Block]
    rows: Table
    rank: np.ndarray
    places: np.ndarray  # of each of the job's ranks in `rows`, or -1
    zero: int
    origins: np.ndarray  # of each block's clock, in nanoseconds after `zero`
    overdue: np.ndarray  # whether a block's keeper has stopped writing without a last word
    progress: Progress

    def read(self, name: str, numbers: str, words: str = "", span: range | None = None) -> Table:
        """A table with a rank in each row."""
        rows = read_table(self.blocks, name, f"rank {numbers}", words, span)
        rank = rows.numbers("rank", 0, len(self.places) - 1)
        return rows if len(self.rank) == len(self.places) else rows.where(self.places[rank] >= 0)

    def batches(self, work: Callable[[Table], Result], name: str, numbers: str, words: str = "") -> Iterator[Result]:
        """What `work` makes of such a table, a few blocks at a time."""
        parts, stage = spans(self.blocks, name), f"Reading the table of {name}"
        self.progress(stage, 0, len(parts))
        for done, result in enumerate(in_threads(lambda span: work(self.read(name, numbers, words, span)), parts), 1):
            self.progress(stage, done, len(parts))
            yield result

    def moments(self, rows: Table, column: str) -> np.ndarray:
        return (rows.numbers(column, 0, 2**61) + self.origins[rows.block]) / SECOND


def read_tasks(file: File, ranks: int, progress: Progress) -> Tasks:
    rows = read_table(file.blocks, "tasks", _NUMBERS, "state")
    if file.cut:
        last = rows.block == len(file.blocks) - 1
        rows = rows.where(
            ~last | ((rows.numbers("rows", 0, 2**32) * last).cumsum() <= file.blocks[-1].sections["rows"].rows)
        )
    if not len(rows):
        raise InputError(NO_WHOLE_RANK)
    rank = rows.small_numbers("rank", 0, ranks - 1)
    places = np.full(ranks, -1, np.int32)
    places[rank] = np.arange(len(rank))
    if (places >= 0).sum() < len(rank):
        raise InputError(DAMAGED)
    origins, until = (np.array([whole_number(one.fields, key) for one in file.blocks]) for key in ("origin", "until"))
    zero = int((rows.numbers("start", 0, 2**61) + origins[rows.block]).min())
    return Tasks(file.blocks, rows, rank, places, zero, origins - zero, (until > 0) & (until < time.time()), progress)


def task_table(tasks: Tasks, sites: Sites) -> pd.DataFrame:
    rows, endings = tasks.rows, list(Ending)
    states = rows.words("state", endings)
    ending = np.array([endings.index(Ending(name)) for name in states.categories])[states.codes]
    ending[(ending == endings.index(Ending.RUNNING)) & tasks.overdue[rows.block]] = endings.index(Ending.KILLED)
    columns = {
        "rank": tasks.rank,
        "detailed": rows.numbers("whole", 0, 1) == 1,
        "host": pd.array([block.fields.get("host", "") for block in tasks.blocks], dtype="str")[rows.block],
        "wall": rows.seconds("wall"),
        "mpi": rows.seconds("mpi") + rows.seconds("delegated"),
        "memory": rows.amounts("memory"),
        "start": tasks.moments(rows, "start"),
        "end": tasks.moments(rows, "end"),
        "ending": named(ending, [str(name) for name in endings]),
        "code": rows.small_numbers("code", -(2**31)),
        "site": sites.of(rows, low=-1),
        "io": rows.seconds("io"),
        "bytes_read": rows.amounts("read"),
        "bytes_written": rows.amounts("written"),
        "host_cores": np.array(
            [min(whole_number({"cores": "0"} | one.fields, "cores"), 2**16) for one in tasks.blocks]
        )[rows.block],
    }
    columns |= {name: rows.amounts(name) / SECOND for name in ("user", "system", "runnable")}
    return table("tasks", columns).sort_values("rank", ignore_index=True)


def read_regions(tasks: Tasks) -> Regions:
    own, rows = tasks.rows, tasks.read("regions", "parent wall mpi", "label")
    totals = {"rank": tasks.rank, "wall": own.seconds("wall"), "mpi": own.seconds("mpi") + own.seconds("delegated")}
    places = {"owner": tasks.places[rows.numbers("rank")], "parent": rows.numbers("parent")}
    return regions_of(totals, places | {name: rows.seconds(name) for name in ("wall", "mpi")}, rows.words("label"))
