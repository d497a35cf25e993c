"""Whether busy ranks follow the process grid. `shape` is that of a Pattern, and values are by rank."""

import numpy as np
import scipy

from ipmviz.analysis.traffic.pattern import grid_positions
from ipmviz.units import rank_ranges

EXPLAINED = 0.6  # of the variance
_AS_WELL = 0.02  # of the variance
_ORDINALS = ("first", "second", "third", "fourth")


def place_of(busy: np.ndarray, useful: np.ndarray, shape: tuple[int, ...]) -> str:
    """A clause that names the axis or the corner, or nothing. On a line of ranks, their numbers say it all."""
    if len(shape) < 2:
        return ""
    grid, position = " x ".join(map(str, shape)), grid_positions(shape)
    explained = [_explained(useful, along) for along in position]
    if max(explained) >= EXPLAINED:
        axis = int(np.argmax(explained))
        slices = np.bincount(position[axis], useful) / np.bincount(position[axis])
        top = np.flatnonzero(slices >= (slices.max() + slices.mean()) / 2).tolist()
        most = f"position{'s' if len(top) > 1 else ''} {rank_ranges(top)}"
        return f"the work varies along the {_ORDINALS[axis]} axis of the {grid} grid and is heaviest at {most}"
    last = np.array(shape) - 1
    centre = position[:, busy].mean(axis=1) / last
    corner = np.rint(centre).astype(int) * last
    rank = int(np.ravel_multi_index(tuple(corner), shape, order="F"))
    # On a grid whose axes all have two ranks, every rank is a corner.
    # One busy rank, such as a rank 0 that reads the input, says nothing about the grid.
    if max(shape) > 2 and busy[rank] and busy.sum() > 1 and (np.abs(centre - 0.5) > 1 / 6).all():
        return f"the work is heaviest in the corner of the {grid} grid that holds rank {rank}"
    return ""


def follows_axis(useful: np.ndarray, shape: tuple[int, ...]) -> bool:
    return len(shape) > 1 and max(_explained(useful, along) for along in grid_positions(shape)) >= EXPLAINED


def axis_beats_hosts(useful: np.ndarray, shape: tuple[int, ...], host: np.ndarray, slow: np.ndarray) -> bool:
    """Whether an axis explains the times as well as the hosts do, which are numbered from 0.

    An axis whose every position lies within one host is no rival, since it explains whatever the hosts explain.
    """
    if len(shape) < 2:
        return False
    least = max(EXPLAINED, _explained(useful, slow.astype(int)) - _AS_WELL, _explained(useful, host) - 5 * _AS_WELL)
    return any(
        len(np.unique(host * size + along)) > size and _explained(useful, along) >= least
        for along, size in zip(grid_positions(shape), shape, strict=True)
    )


def is_region(chosen: np.ndarray, shape: tuple[int, ...], inner: bool) -> bool:
    """Whether the ranks are just what uneven work would pick: a slab, both ends of an axis, or a box in a corner.

    A slab in the middle counts only if `inner`.
    """
    if len(shape) < 2:
        return False
    used = [
        np.bincount(along[chosen], minlength=size) > 0 for along, size in zip(grid_positions(shape), shape, strict=True)
    ]
    if np.prod([axis.sum() for axis in used]) != chosen.sum():
        return False
    cut = [axis for axis in used if not axis.all()]
    changes = [int(np.diff(axis).sum()) for axis in cut]
    return changes == [1] or (inner and (changes == [2] or set(changes) == {1}))


def patches(chosen: np.ndarray, shape: tuple[int, ...]) -> int:
    """How many separate pieces of the grid the ranks make. Without a grid, they are taken to lie in a line."""
    return int(scipy.ndimage.label(chosen.reshape(shape or len(chosen), order="F"))[1])


def _explained(values: np.ndarray, groups: np.ndarray) -> float:
    """R squared, adjusted for what so many groups would explain by chance."""
    counts = np.bincount(groups)
    rest = values - (np.bincount(groups, values) / counts)[groups]
    return float(1 - (rest**2).sum() / (len(values) - len(counts)) / values.var(ddof=1))
