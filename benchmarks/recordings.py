"""Write made-up logs of `ipmviz record`, in either format and of any size. Each says that it is generated.

The job is a periodic 3-D stencil with six neighbours and one sum per step. In the second half of the run, one plane of
the grid needs longer. The tables are those that the recorder writes for a job with too many ranks for windows.
"""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

RANKS_PER_HOST, STEPS, SLICES = 64, 1000, 8
WALL, WORK, SLOWER, CALL = 100 * 10**9, 60 * 10**9, 1.5, 10**7  # nanoseconds, but for the factor
FACE_BYTES = (2**17, 2**16, 2**15)
CALLS = ("MPI_Init", "MPI_Irecv", "MPI_Isend", "MPI_Waitall", "MPI_Allreduce", "MPI_Finalize")
INIT, RECEIVE, SEND, WAIT, SUM, END = range(6)
_COMMAND = "./generated-not-a-real-run"
_ORIGIN = 1_700_000_000 * 10**9
_AT_ONCE = 256 * RANKS_PER_HOST


class Ranks:
    """Some ranks of the job, and their rows of each table."""

    def __init__(self, shape: tuple[int, int, int], first: int) -> None:
        self.shape, self.rank = shape, np.arange(first, min(first + _AT_ONCE, math.prod(shape)))
        self._random, self._position = np.random.default_rng(first), np.unravel_index(self.rank, shape, order="F")
        self.early = self._about(WORK // 2)
        self.late = (self._about(WORK // 2) * np.where(self._position[2] == 1, SLOWER, 1)).astype(int)
        self.mpi = WALL - self.early - self.late
        self._receives, self._sends = ([self._about(CALL) for _ in range(6)] for _ in range(2))
        self._waits = self._about(WALL // 20)
        self._sums = self.mpi - self._waits - sum(self._receives) - sum(self._sends)

    def _about(self, value: int) -> np.ndarray:
        return self._random.integers(value * 0.99, value * 1.01, len(self.rank))

    def _table(self, columns: str, *rows: tuple) -> pa.Table:
        """Each rank has these rows. A cell is one value for all ranks, or one for each."""
        cells = zip(*((self.rank, *row) for row in rows), strict=True)
        stacked = [np.column_stack(np.broadcast_arrays(self.rank, *column)[1:]).ravel() for column in cells]
        return pa.table(stacked, ["rank", *columns.split()])

    def _faces(self) -> Iterator[tuple[np.ndarray, int]]:
        for axis, size in enumerate(FACE_BYTES):
            for step in (-1, 1):
                moved = [place + step * (number == axis) for number, place in enumerate(self._position)]
                yield np.ravel_multi_index(moved, self.shape, "wrap", "F"), STEPS * size

    def rows(self, with_waits: bool) -> pa.Table:
        def call(site: int, peer: Any, volume: int, total: np.ndarray) -> tuple:
            return "call", site, peer, 0, STEPS, volume, total, total // STEPS // 4, total // STEPS * 9

        rows = [call(WAIT, -1, 0, self._waits), call(SUM, -1, 8 * STEPS, self._sums)]
        for (peer, volume), received, sent in zip(self._faces(), self._receives, self._sends, strict=True):
            rows += [call(RECEIVE, peer, volume, received), call(SEND, peer, volume, sent)]
            if with_waits:
                rows += [(kind, WAIT, peer, 0, STEPS, volume, 0, 0, 0) for kind in ("wait-receive", "wait-send")]
        return self._table("kind site peer region count bytes total fastest slowest", *rows)

    def flow(self) -> pa.Table:
        return self._table(
            "from to count work io mpi",
            (INIT, RECEIVE, 1, 0, 0, 0),
            (RECEIVE, RECEIVE, 5 * STEPS, 0, 0, sum(self._receives[1:])),
            (RECEIVE, SEND, STEPS, 0, 0, self._sends[0]),
            (SEND, SEND, 5 * STEPS, 0, 0, sum(self._sends[1:])),
            (SEND, WAIT, STEPS, 0, 0, self._waits),
            (WAIT, SUM, STEPS, self.early + self.late, 0, self._sums),
            (SUM, RECEIVE, STEPS - 1, 0, 0, self._receives[0]),
            (SUM, END, 1, 0, 0, 0),
        )

    def axis(self) -> pa.Table:
        rows, small, steps = [], (self.mpi - self._sums) // SLICES, STEPS // SLICES
        for number in range(SLICES):
            work = (self.early if number < SLICES // 2 else self.late) * 2 // SLICES
            mpi = WALL // SLICES - work
            if 2**21 // math.prod(self.shape) >= 2 * SLICES:  # the recorder's budget has room for the largest step
                rows += [(number, WAIT, SUM, steps, work, 0, mpi - small), (number, -1, -1, 13 * steps, 0, 0, small)]
            else:
                rows.append((number, -1, -1, 14 * steps, work, 0, mpi))
        return self._table("slice from to count work io mpi", *rows)

    def tables(self) -> dict[str, pa.Table]:
        rows, cpu, core = self.rows(with_waits=True), self._about(WALL * 49 // 50), self.rank % RANKS_PER_HOST
        task = len(rows) // len(self.rank), "finished", 0, -1, 0, WALL, WALL, cpu, self._about(CALL), self._about(CALL)
        return {
            "tasks": self._table(
                "rows state code site start end wall user system runnable memory mpi delegated io read written whole "
                "coarse dropped",
                (*task, self._about(2**29), self.mpi, 0, 0, 0, 0, 1, 0, 0),
            ),
            "rows": rows,
            "flow": self.flow(),
            "axis": self.axis(),
            "threads": self._table(
                "thread role span cpu runnable busy mpi io core cores",
                (1000 + core, "main", WALL, cpu, self._about(CALL), -1, self.mpi, 0, core, core),
                (2000 + core, "mpi", WALL, 0, 0, -1, 0, 0, core, core),
            ),
        }

    def first_tables(self) -> dict[str, pa.Table]:
        """Those of format 1."""
        rows = self.rows(with_waits=False)
        task = 0, len(rows) // len(self.rank), 1, 0, 0, WALL, self._about(WALL * 49 // 50), self._about(CALL), self.mpi
        return {
            "tasks": self._table(
                "regions rows whole merged dropped wall user system mpi runnable memory host",
                (
                    *task,
                    self._about(CALL),
                    self._about(2**29),
                    np.char.add("n", (self.rank // RANKS_PER_HOST).astype(str)),
                ),
            ),
            "rows": rows.set_column(2, "call", pa.array(CALLS).take(rows["site"])).drop_columns("rank"),
        }


def _text(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    csv.write_csv(table, sink, csv.WriteOptions(include_header=False, delimiter=" ", quoting_style="none"))
    return sink.getvalue().to_pybytes()


def _in_parts(table: pa.Table, rows: int) -> list[bytes]:
    text = _text(table)
    ends = (np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))[rows - 1 :: rows] + 1).tolist()
    return [text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True) if start < end]


def _blocks(ranks: Ranks, tables: dict[str, pa.Table]) -> Iterator[bytes]:
    code = f"# frames {len(CALLS)} frame function file line module offset\n"
    code += "".join(f"{site} main stencil.c {10 * (site + 1)} stencil 0\n" for site in range(len(CALLS)))
    code += f"# sites {len(CALLS)} call helper stack\n" + "".join(f"{call} 0 {n}\n" for n, call in enumerate(CALLS))
    parts = {name: _in_parts(rows, len(rows) // len(ranks.rank) * RANKS_PER_HOST) for name, rows in tables.items()}
    for number, host in enumerate(ranks.rank[::RANKS_PER_HOST] // RANKS_PER_HOST):
        yield (
            f"# node host=n{host} origin={_ORIGIN} start=0 end={WALL} slices={SLICES} until=0 cores={RANKS_PER_HOST} "
            f"user=generated id=1 machine=x86_64 executable=stencil command={_COMMAND}\n{code}"
        ).encode()
        for name, rows in tables.items():
            count = parts[name][number].count(b"\n")
            yield f"# {name} {count} {' '.join(rows.column_names)}\n".encode() + parts[name][number]


def _tasks(ranks: Ranks, tables: dict[str, pa.Table]) -> Iterator[bytes]:
    rows = _in_parts(tables["rows"], len(tables["rows"]) // len(ranks.rank))
    for task, text in zip(tables["tasks"].to_pylist(), rows, strict=True):
        yield f"task {' '.join(f'{key}={value}' for key, value in task.items())}\n".encode() + text


def write_recording(path: Path, shape: tuple[int, int, int], format: int = 2, plain: Path | None = None) -> Path:
    """The folder `plain` gets the same rows, as one file per table with nothing else in it."""
    count = math.prod(shape)
    head, end = {
        1: (f"job ranks={count} started={_ORIGIN // 10**9} user=generated command={_COMMAND}", b"end\n"),
        2: (f"job key={count:016x} token=- ranks={count} holds={count} finished=1 until=0", b"# end\n"),
    }[format]
    lines: Callable[[Ranks, dict[str, pa.Table]], Iterator[bytes]] = _tasks if format == 1 else _blocks
    with path.open("wb") as file:
        file.write(f"ipmviz-record {format}\n{head}\n".encode())
        for first in range(0, count, _AT_ONCE):
            ranks = Ranks(shape, first)
            tables = ranks.first_tables() if format == 1 else ranks.tables()
            file.writelines(lines(ranks, tables))
            for name, rows in tables.items() if plain else ():
                with (Path(plain or "") / name).open("ab") as table:
                    table.write(_text(rows))
        file.write(end)
    return path
