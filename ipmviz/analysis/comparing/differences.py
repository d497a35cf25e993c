"""Two matrices on the same cells."""

from dataclasses import dataclass, replace

import numpy as np

from ipmviz.analysis.traffic.binning import FEWER_CELLS, Grid, Window, bin_between, bin_matrix, edges
from ipmviz.analysis.traffic.matrix import MEAN_SIZE, Matrix


@dataclass(frozen=True, eq=False)
class Difference:
    """Both runs on the same cells. Each grid keeps its own run's ranks in `rows` and `columns`.

    With different rank counts, a cell is one or more of the smaller run's ranks, and each value is per sending rank.
    What either run does not wholly know is blank in both.
    """

    first: Grid
    second: Grid

    @property
    def smaller(self) -> Grid:
        return min(self.first, self.second, key=lambda grid: grid.ranks)

    def values(self, ratio: bool) -> np.ndarray:
        """B over A or B minus A, where both have traffic."""
        with np.errstate(divide="ignore", invalid="ignore"):
            a, b = self.first.values, self.second.values
            return np.where(a == b, 1, b / a) if ratio else b - a

    def one_sided(self) -> tuple[np.ndarray, np.ndarray]:
        """A's values where B has no traffic, and B's where A has none."""
        a, b = self.first.values, self.second.values
        return np.where(np.isnan(b), a, np.nan), np.where(np.isnan(a), b, np.nan)


def side_by_side(first: Matrix, second: Matrix, measure: str, window: Window) -> tuple[list[Grid], Difference]:
    """Each run on its own cells, and both on the same ones. With different rank counts all are per sending rank."""
    own = [bin_matrix(matrix, measure, window, FEWER_CELLS) for matrix in (first, second)]
    if first.ranks == second.ranks:
        return own, _difference(*own)
    ranks = min(first.ranks, second.ranks)
    rows, columns = edges(ranks, window.senders, FEWER_CELLS), edges(ranks, window.receivers, FEWER_CELLS)
    shared = []
    for matrix in (first, second):
        own_rows, own_columns = (-(-bounds * matrix.ranks // ranks) for bounds in (rows, columns))
        shared.append(_per_sender(bin_between(matrix, measure, own_rows, own_columns), measure))
    return [_per_sender(grid, measure) for grid in own], _difference(*shared)


def _per_sender(grid: Grid, measure: str) -> Grid:
    return grid if measure == MEAN_SIZE else replace(grid, values=grid.values / grid.senders.clip(1)[:, None])


def _difference(first: Grid, second: Grid) -> Difference:
    whole = (first.senders == np.diff(first.rows)) & (second.senders == np.diff(second.rows))
    unmeasured = first.unmeasured | second.unmeasured
    blank = ~whole[:, None] | unmeasured
    return Difference(
        *(
            replace(
                grid, values=np.where(blank, np.nan, grid.values), senders=grid.senders * whole, unmeasured=unmeasured
            )
            for grid in (first, second)
        )
    )
