"""Large CSV files, against Arrow's own reader, which only parses them."""

import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.material import Material
from benchmarks.measure import Line, process, scaled
from ipmviz.units import size

ROUNDS, MOST_TIME, MOST_MEMORY = 3, 3, 5

_TIMED = "import sys, time, pathlib; {}; start = time.perf_counter(); {}; print(time.perf_counter() - start)"
_OURS = _TIMED.format(
    "from ipmviz.logs import formats, reader", "formats.read(reader.Log.of(pathlib.Path(sys.argv[1])))"
)
_ARROW = _TIMED.format("from pyarrow import csv", "csv.read_csv(sys.argv[1])")


def tables(material: Material) -> Iterator[Line]:
    for name, write in (("edge list", _edge_list), ("sparse matrix", _sparse_matrix), ("full matrix", _full_matrix)):
        path = material.folder / "table.csv"
        write(path, np.random.default_rng(0))
        turns = [[process(sys.executable, "-c", code, path) for code in (_OURS, _ARROW)] for _ in range(ROUNDS)]
        ours, arrow = (statistics.median(float(turn[side].output) for turn in turns) for side in (0, 1))
        peak, file_size = max(turn[0].peak_bytes for turn in turns), path.stat().st_size
        path.unlink()
        yield scaled(f"Read a {file_size / 1e6:.0f} MB {name}, against `pyarrow.csv`", ours, arrow, MOST_TIME)
        measured = f"{peak / file_size:.1f} times the file ({size(peak)})"
        yield Line("Its peak memory", measured, f"at most {MOST_MEMORY}", peak <= MOST_MEMORY * file_size)


def _edge_list(path: Path, random: np.random.Generator, rows: int = 11_000_000, ranks: int = 16_384) -> None:
    highest = {"sender": ranks, "receiver": ranks, "messages": 1000, "bytes": 10**8}
    csv.write_csv(pa.table({name: random.integers(1, high, rows) for name, high in highest.items()}), path)


def _sparse_matrix(path: Path, random: np.random.Generator) -> None:
    _matrix(path, random, ranks=6900, filled=0.01)


def _full_matrix(path: Path, random: np.random.Generator) -> None:
    _matrix(path, random, ranks=3500, filled=1)


def _matrix(path: Path, random: np.random.Generator, ranks: int, filled: float) -> None:
    with path.open("w") as file:
        for _ in range(ranks):
            row = random.integers(1, 10**7, ranks) * (random.random(ranks) < filled)
            file.write(",".join(map(str, row.tolist())) + "\n")
