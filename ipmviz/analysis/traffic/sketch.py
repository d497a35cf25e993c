"""A run's picture in a few pixels, for galleries."""

from dataclasses import dataclass

import numpy as np

from ipmviz.analysis.profile.calls import RankCalls
from ipmviz.analysis.traffic.binning import Window, bin_matrix, edges
from ipmviz.analysis.traffic.matrix import VALUES, Matrix
from ipmviz.model.calls import COMMUNICATION, of_kind

CELLS = 128
LEVELS = 64
NOTHING, UNKNOWN, LOWEST = 0, 1, 2


@dataclass(frozen=True, eq=False)
class Sketch:
    """Each pixel is NOTHING, UNKNOWN, or one of LEVELS from LOWEST up, on a log scale of three decades."""

    pixels: np.ndarray


def of_matrix(matrix: Matrix) -> Sketch:
    """If few ranks have data, the sketch is of their corner, with a grey band for the rest."""
    measure = VALUES if VALUES in matrix.pairs else "bytes" if matrix.pairs["bytes"].any() else "messages"
    window = Window()
    if matrix.known.mean() < 0.5:
        senders, receivers = (matrix.pairs[end].to_numpy() for end in ("sender", "receiver"))
        window = Window(_span(receivers, matrix.ranks), _span(senders, matrix.ranks))
    grid = bin_matrix(matrix, measure, window, CELLS)
    pixels = _levels(grid.values, grid.unknown)
    if window != Window():
        pixels = np.pad(pixels, ((0, -(-len(pixels) // 4)), (0, 0)), constant_values=UNKNOWN)
    return Sketch(pixels)


def of_calls(by_rank: RankCalls) -> Sketch:
    """For a run without a matrix: a row per rank and a column per call."""
    rows = by_rank.table[of_kind(by_rank.table["call"], *COMMUNICATION)]
    bounds = edges(len(by_rank.covered), cells=CELLS)
    call = rows["call"].cat.remove_unused_categories().cat.codes.to_numpy()
    counts = np.zeros((len(bounds) - 1, call.max(initial=0) + 1))
    np.add.at(counts, (np.searchsorted(bounds, rows["rank"], "right") - 1, call), rows["count"])
    return Sketch(_levels(np.where(counts > 0, counts, np.nan), ~np.logical_or.reduceat(by_rank.covered, bounds[:-1])))


def _span(ranks: np.ndarray, of: int) -> tuple[float, float]:
    return int(ranks.min()) / of, (int(ranks.max()) + 1) / of


def _levels(values: np.ndarray, unknown_rows: np.ndarray) -> np.ndarray:
    filled = ~np.isnan(values)
    top = values[filled].max(initial=0)
    level = 1 + np.log10((values[filled] / top).clip(1e-3)) / 3 if top > 0 else 0
    pixels = np.full(values.shape, NOTHING, np.uint8)
    pixels[filled] = LOWEST + np.rint(level * (LEVELS - 1))
    pixels[unknown_rows] = UNKNOWN
    return pixels
