"""The ranks of a log, their regions, and the job's clock."""

import time
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ipmviz.errors import InputError
from ipmviz.logs.recorded.fields import DAMAGED, DEEPEST, LABEL_BYTES, NO_WHOLE_RANK, SECOND, whole_number
from ipmviz.logs.recorded.format_2.blocks import Block, File
from ipmviz.logs.recorded.format_2.sites import Sites
from ipmviz.logs.recorded.format_2.tables import Numbering, Table, named, read_table
from ipmviz.model.conventions import PATH_SEPARATOR
from ipmviz.model.run import NO_REGION, Ending, table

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

    def read(self, name: str, numbers: str, words: str = "") -> Table:
        """A table with a rank in each row."""
        rows = read_table(self.blocks, name, f"rank {numbers}", words)
        return rows.where(self.places[rows.numbers("rank", 0, len(self.places) - 1)] >= 0)

    def moments(self, rows: Table, column: str) -> np.ndarray:
        return (rows.numbers(column, 0, 2**61) + self.origins[rows.block]) / SECOND


def read_tasks(file: File, ranks: int) -> Tasks:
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
    return Tasks(file.blocks, rows, rank, places, zero, origins - zero, (until > 0) & (until < time.time()))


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


@dataclass(frozen=True)
class Regions:
    """`numbering` takes a rank's place and its own number of a region to a place in `paths`."""

    table: pd.DataFrame
    paths: list[str]
    numbering: Numbering


def read_regions(tasks: Tasks) -> Regions:
    """Region 0 of each rank is what its outermost regions leave of the run."""
    rows = tasks.read("regions", "parent wall mpi", "label")
    owner, parent, labels = tasks.places[rows.numbers("rank")], rows.numbers("parent"), rows.words("label")
    counts = np.bincount(owner, minlength=len(tasks.rank)) + 1
    firsts = counts.cumsum() - counts
    own = np.arange(len(rows)) + owner + 1  # the place among all regions, with each rank's region 0
    if (np.diff(owner) < 0).any() or (firsts[owner] + parent >= own).any():
        raise InputError(DAMAGED)
    if not all(0 < len(label) <= LABEL_BYTES for label in labels.categories):
        raise InputError(DAMAGED)
    around = firsts[owner] + parent
    path, paths, names = np.full(counts.sum(), -1), [NO_REGION], [NO_REGION]
    path[firsts] = 0
    for _ in range(DEEPEST):  # one level of all ranks at a time
        if not (ready := (path[own] < 0) & (path[around] >= 0)).any():
            break
        pairs, which = np.unique(
            path[around[ready]] * len(labels.categories) + labels.codes[ready], return_inverse=True
        )
        path[own[ready]] = len(paths) + which
        for outer, code in zip(*np.divmod(pairs, len(labels.categories)), strict=True):
            names.append(labels.categories[code])
            paths.append(paths[outer] + PATH_SEPARATOR + names[-1] if outer else names[-1])
    if (path < 0).any():
        raise InputError(DAMAGED)

    outer_path = np.zeros(len(path), int)
    outer_path[own] = path[around]
    columns = {
        "rank": np.repeat(tasks.rank, counts),
        "region": pd.array(paths, dtype="str")[path],
        "label": pd.array(names, dtype="str")[path],
        "parent": pd.array(["", *paths[1:]], dtype="str")[outer_path],
    }
    totals = {"wall": tasks.rows.seconds("wall"), "mpi": tasks.rows.seconds("mpi") + tasks.rows.seconds("delegated")}
    for name, total in totals.items():
        columns[name] = times = np.zeros(len(path))
        times[own] = rows.seconds(name)
        times[firsts] = (total - np.bincount(owner, times[own] * (parent == 0), len(total))).clip(0)
    regions = table("regions", columns).sort_values("rank", kind="stable", ignore_index=True)
    return Regions(regions, paths, Numbering(path, counts))
