"""A window of a matrix as a picture of bounded size."""

import math
from dataclasses import dataclass

import numpy as np

from ipmviz.analysis.traffic.matrix import MEAN_SIZE, Matrix, measured

CELLS = 256
# For pictures that stand side by side, and share the room and the bytes of one.
FEWER_CELLS = 128


@dataclass(frozen=True)
class Window:
    """What is in view, as fractions of the rank count, so that it fits runs of any size."""

    receivers: tuple[float, float] = (0, 1)
    senders: tuple[float, float] = (0, 1)


WHOLE = Window()


@dataclass(frozen=True, eq=False)
class Grid:
    """`values[row, column]` is NaN without traffic. Row i holds the senders from `rows[i]` to before `rows[i + 1]`."""

    values: np.ndarray
    rows: np.ndarray
    columns: np.ndarray
    senders: np.ndarray  # how many of each row's ranks have data
    unmeasured: np.ndarray  # the cells with traffic whose value the log does not give
    sent: np.ndarray  # each row's and column's total within the window
    received: np.ndarray
    ranks: int

    @property
    def unknown(self) -> np.ndarray:
        """The rows in which no rank has data."""
        return self.senders == 0


def edges(ranks: int, span: tuple[float, float] = (0, 1), cells: int = CELLS) -> np.ndarray:
    """Bins of one width that start at its multiples, so that panning does not change a cell's ranks."""
    low = min(max(math.floor(span[0] * ranks + 1e-6), 0), ranks - 1)
    high = min(max(math.ceil(span[1] * ranks - 1e-6), low + 1), ranks)
    width = math.ceil((high - low) / cells)
    return np.minimum(np.arange(low - low % width, high + width, width), ranks)


def bin_matrix(matrix: Matrix, measure: str, window: Window = WHOLE, cells: int = CELLS) -> Grid:
    ranks = matrix.ranks
    return bin_between(matrix, measure, edges(ranks, window.senders, cells), edges(ranks, window.receivers, cells))


def bin_between(matrix: Matrix, measure: str, rows: np.ndarray, columns: np.ndarray) -> Grid:
    senders = matrix.pairs["sender"].to_numpy()
    starts = np.searchsorted(senders, rows.astype(senders.dtype))
    pairs = matrix.pairs.iloc[starts[0] : starts[-1]]
    height, width = len(rows) - 1, len(columns) - 1
    # Receivers outside the window go to one more column, which is dropped.
    column_of = np.full(matrix.ranks, width)
    column_of[columns[0] : columns[-1]] = np.repeat(np.arange(width), np.diff(columns))
    cell = np.repeat(np.arange(height) * (width + 1), np.diff(starts)) + column_of.take(pairs["receiver"].to_numpy())

    def total(weights: np.ndarray | None) -> np.ndarray:
        return np.bincount(cell, weights, height * (width + 1)).reshape(height, -1)[:, :width].astype(float)

    unmeasured = np.zeros((height, width), bool)
    if measure == MEAN_SIZE:
        volume, messages = total(pairs["bytes"].to_numpy()), total(pairs["messages"].to_numpy())
        with np.errstate(invalid="ignore"):
            values, sent, received = (volume.sum(axis) / messages.sum(axis) for axis in ((), 1, 0))
    else:
        values = total(measured(pairs, measure))
        sent, received = values.sum(1), values.sum(0)
        unmeasured = np.isnan(values)
        values[total(None) == 0] = np.nan
    known = np.add.reduceat(matrix.known[: rows[-1]], rows[:-1], dtype=int)
    return Grid(values, rows, columns, known, unmeasured, sent, received, matrix.ranks)
