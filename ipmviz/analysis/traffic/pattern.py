"""Say in words what a matrix shows.

A pattern is named only if every link that it requires is there, those links stand out from the other pairs,
and it explains most of the traffic. Grids are looked for in the order of MPI_Cart_create and of most
decompositions, where a step along an axis is a fixed step in rank.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cache

import numpy as np

from ipmviz.analysis.traffic.coverage import Coverage
from ipmviz.analysis.traffic.matrix import Matrix
from ipmviz.units import plural, share_range

MOST_AXES = 4
EXPLAINED = 0.75
STANDS_OUT = 3  # how many times heavier than the other pairs a pattern's links are, on average
NEARLY_ALL = 0.9


class Topology(Enum):
    GRID = auto()
    BUTTERFLY = auto()
    ALL_TO_ALL = auto()
    GROUPS = auto()  # all-to-all, but only within each group
    PAIR = auto()
    MASTER = auto()
    IRREGULAR = auto()
    NONE = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Pattern:
    """`shape` starts with the axis along which ranks are consecutive. `share` is of the traffic between ranks.

    `reach` is the most axes along which two neighbours of a grid differ: 1 for faces, 2 with edges, 3 with corners.
    """

    kind: Topology
    text: str
    share: float = math.nan
    shape: tuple[int, ...] = ()
    reach: int = 0
    periodic: bool = False

    def partners(self, ranks: np.ndarray) -> np.ndarray:
        """The mean number per rank in a run of this pattern on so many ranks. NaN if the pattern does not say."""
        if self.kind is Topology.GRID:
            axes = len(self.shape)
            side = ranks ** (1 / axes)
            along = np.minimum(side - 1, 2) if self.periodic else 2 - 2 / side
            return np.sum([math.comb(axes, apart) * along**apart for apart in range(1, self.reach + 1)], axis=0)
        by_kind = {Topology.ALL_TO_ALL: ranks - 1, Topology.BUTTERFLY: np.log2(ranks), Topology.MASTER: 2 - 2 / ranks}
        return by_kind.get(self.kind, ranks * math.nan)


def grid_positions(shape: tuple[int, ...]) -> np.ndarray:
    """Each rank's position along each axis of a Pattern's `shape`, indexed by axis and then rank."""
    return np.array(np.unravel_index(np.arange(math.prod(shape)), shape, order="F"))


class _Links:
    """The pairs without direction, each with its share of the traffic."""

    def __init__(self, matrix: Matrix) -> None:
        self.ranks, self.known = matrix.ranks, matrix.known
        sender, receiver = (matrix.pairs[end].to_numpy(np.int64) for end in ("sender", "receiver"))
        apart = sender != receiver
        self.keys, link = np.unique(self._key(sender[apart], receiver[apart]), return_inverse=True)
        weights = np.bincount(link, matrix.weights()[apart])
        self.share = weights / weights.sum() if weights.any() else np.ones(len(weights)) / max(len(weights), 1)
        self.low, self.high = np.divmod(self.keys, self.ranks)
        self.possible = math.comb(self.ranks, 2) - math.comb(int((~self.known).sum()), 2)

    def _key(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.minimum(first, second) * self.ranks + np.maximum(first, second)

    def required(self, first: np.ndarray, second: np.ndarray) -> np.ndarray | None:
        """The shares of these links, or None if one that the log could show is missing."""
        visible = self.known[first] | self.known[second]
        keys = self._key(first[visible], second[visible])
        place = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return self.share[place] if len(keys) and (self.keys[place] == keys).all() else None

    def degrees(self, chosen: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.bincount(np.concatenate([self.low[chosen], self.high[chosen]]), minlength=self.ranks)


@dataclass(frozen=True)
class _Axis:
    stride: int
    size: int
    periodic: bool
    share: float
    links: int


def describe(matrix: Matrix, covered: Coverage = Coverage()) -> Pattern:  # noqa: B008 (frozen)
    """The text says so if the matrix may hold only a part of the traffic."""
    if covered.misdirected:
        return Pattern(Topology.UNKNOWN, "no pattern can be named, because the log has some wrong peers")
    pattern = _of_matrix(matrix)
    if covered.whole or pattern.kind is Topology.NONE:
        return pattern
    return replace(pattern, text=f"{pattern.text}, in {share_range(*covered.shares)} of the traffic")


def _of_matrix(matrix: Matrix) -> Pattern:
    links = _Links(matrix)
    if len(links.keys) == 0:
        return Pattern(
            Topology.NONE, "ranks send only to themselves" if len(matrix.pairs) else "no messages between ranks"
        )
    if links.ranks == 2:
        return Pattern(Topology.PAIR, "two ranks, each with the other as its only partner")
    if links.ranks == 3 and _one_way_round(matrix):
        return Pattern(Topology.GRID, "1-D torus: 3 ranks, periodic, 2 neighbours", 1.0, (3,), 1, periodic=True)
    grid, butterfly = _grid(links, _explains_most), _butterfly(links)
    if grid and butterfly and set(grid.shape) == {2}:
        # Up to 16 ranks these are one graph. Three axes are the commoner cause, and so are diagonal links.
        if len(grid.shape) < MOST_AXES or grid.share > butterfly.share:
            also = " (the same links as a butterfly)" if math.isclose(grid.share, butterfly.share) else ""
            return replace(grid, text=grid.text + also)
        return Pattern(
            Topology.BUTTERFLY, f"{butterfly.text} (the same links as a 2 x 2 x 2 x 2 grid)", butterfly.share
        )
    if named := butterfly or grid or _master(links) or _all_to_all(links) or _groups(links):
        return named
    if len(links.keys) >= NEARLY_ALL * links.possible and (grid := _grid(links, _lies_under_all_to_all)):
        return replace(grid, text=f"{grid.text}, under light all-to-all traffic")
    partners = links.degrees()[links.known]
    fewest = f"{partners.min()} to " if partners.min() < partners.max() else ""
    return Pattern(Topology.IRREGULAR, f"irregular, with {fewest}{plural(partners.max(), 'partner')} per rank")


def _one_way_round(matrix: Matrix) -> bool:
    """Without their direction, the links of a ring of three are those of an all-to-all."""
    steps = (matrix.pairs["receiver"].astype(int) - matrix.pairs["sender"].astype(int)) % 3
    return steps[steps > 0].tolist() in ([1] * 3, [2] * 3)


def _master(links: _Links) -> Pattern | None:
    carried = np.bincount(links.low, links.share, links.ranks) + np.bincount(links.high, links.share, links.ranks)
    master = int(carried.argmax())
    workers = int(links.degrees()[master])
    if links.known.sum() < 3 or workers < max(2, NEARLY_ALL * (links.ranks - 1)) or carried[master] < EXPLAINED:
        return None
    return Pattern(Topology.MASTER, f"master and workers: rank {master} with {workers} workers", carried[master])


def _all_to_all(links: _Links) -> Pattern | None:
    if len(links.keys) < NEARLY_ALL * links.possible:
        return None
    # What a pair carries far beyond the typical one belongs to some other pattern.
    even = float(np.minimum(links.share, STANDS_OUT * np.median(links.share)).sum())
    return Pattern(Topology.ALL_TO_ALL, "all-to-all", even) if even >= EXPLAINED else None


def _groups(links: _Links) -> Pattern | None:
    """All-to-all along the rows of a 2-D grid, along its columns, or along both, as in a transpose by pencils."""
    for width in (np.flatnonzero(links.ranks % np.arange(2, links.ranks // 2 + 1) == 0) + 2).tolist():
        height = links.ranks // width
        rows = _within(links, links.low // width == links.high // width, width)
        columns = _within(links, links.low % width == links.high % width, height)
        for share, text, size in (
            (rows, f"groups of {width} consecutive ranks", width),
            (columns, f"groups of {height} ranks that are {width} apart", height),
            (rows + columns, f"the rows and the columns of a grid of {width} x {height}", min(width, height)),
        ):
            if share >= NEARLY_ALL and size > 2:
                return Pattern(Topology.GROUPS, f"all-to-all within {text}", share)
    return None


def _within(links: _Links, inside: np.ndarray, size: int) -> float:
    """The share that the links `inside` groups of `size` ranks carry evenly, or 0 unless they are all there."""
    if inside.sum() < links.ranks * (size - 1) // 2:
        return 0.0
    return float(np.minimum(links.share[inside], STANDS_OUT * np.median(links.share[inside])).sum())


def _butterfly(links: _Links) -> Pattern | None:
    stages = links.ranks.bit_length() - 1
    if links.ranks != 2**stages or stages < 3:
        return None
    rank = np.arange(links.ranks)
    axes = []
    for stride in (2**stage for stage in range(stages)):
        lower = rank[rank & stride == 0]
        if (shares := links.required(lower, lower + stride)) is None:
            return None
        axes.append(_Axis(stride, 2, False, shares.sum(), len(shares)))
    share = sum(axis.share for axis in axes)
    if share < EXPLAINED or not _stand_out(axes, links):
        return None
    return Pattern(Topology.BUTTERFLY, f"butterfly of {stages} stages", share)


def _stand_out(axes: list[_Axis], links: _Links) -> bool:
    others = links.possible - sum(axis.links for axis in axes)
    rest = 1 - sum(axis.share for axis in axes)
    return others > 0 and all(axis.share / axis.links > STANDS_OUT * rest / others for axis in axes)


def _explains_most(stencil: np.ndarray, others: np.ndarray) -> bool:
    return bool(stencil.sum() >= NEARLY_ALL)


def _lies_under_all_to_all(stencil: np.ndarray, others: np.ndarray) -> bool:
    """Nearly each of the stencil's links stands out, and the others are light and about even."""
    if not len(others):
        return False
    heavy = STANDS_OUT * np.median(others)
    return bool(
        np.quantile(stencil, 1 - NEARLY_ALL) > heavy
        and np.quantile(others, 0.99) < EXPLAINED * np.median(stencil)
        and stencil.sum() + np.minimum(others, heavy).sum() >= NEARLY_ALL
    )


def _grid(links: _Links, holds: Callable[[np.ndarray, np.ndarray], bool]) -> Pattern | None:
    """`holds` is given the shares of the stencil's links and of the others."""

    def fit(axes: list[_Axis]) -> float:
        return round(sum(axis.share - axis.links / links.possible for axis in axes), 9)

    candidates = sorted((axes for axes in _shapes(links) if _stand_out(axes, links)), key=fit, reverse=True)
    if not links.known.all() and len(candidates) > 1 and fit(candidates[0]) == fit(candidates[1]):
        return None  # the ranks with data do not settle the shape
    for axes in candidates[:8]:
        stencil = _stencil(links, axes)
        share = float(links.share[stencil].sum())
        # A stencil that reaches nearly every rank explains anything, so then only its faces are evidence.
        vacuous = stencil.sum() >= NEARLY_ALL * links.possible and sum(axis.share for axis in axes) < EXPLAINED
        if not vacuous and holds(links.share[stencil], links.share[~stencil]):
            shape = tuple(axis.size for axis in axes)
            words = [f"{len(axes)}-D grid", " x ".join(map(str, shape)) if len(axes) > 1 else f"{shape[0]} ranks"]
            # An axis of two ranks looks the same either way.
            wraps = [axis.periodic for axis in axes if axis.size > 2]
            if any(wraps):
                words[0] = f"{len(axes)}-D torus" if all(wraps) else words[0]
                words.append("periodic" if all(wraps) else f"periodic along {sum(wraps)} of its axes")
            words.append(plural(int(links.degrees(stencil).max()), "neighbour"))
            text, position = f"{words[0]}: {', '.join(words[1:])}", grid_positions(shape)
            reach = int((position[:, links.low[stencil]] != position[:, links.high[stencil]]).sum(axis=0).max())
            return Pattern(Topology.GRID, text, share, shape, reach, any(wraps) and all(wraps))
    return None


def _shapes(links: _Links) -> Iterator[list[_Axis]]:
    """Every way to lay the ranks out in which all neighbours along every axis are linked."""
    ranks = links.ranks
    divisors = np.flatnonzero(ranks % np.arange(1, ranks + 1) == 0) + 1

    @cache
    def axis(stride: int, size: int) -> _Axis | None:
        # Most wrong axes fail on the first ranks.
        rank = np.flatnonzero(links.known[:4096])
        early = rank[rank // stride % size < size - 1]
        if len(early) and links.required(early, early + stride) is None:
            return None
        span, lines = (size - 1) * stride, np.arange(ranks).reshape(-1, size, stride)
        lower, first = lines[:, :-1].ravel(), lines[:, 0].ravel()
        if (inner := links.required(lower, lower + stride)) is None:
            return None
        wrap = links.required(first, first + span) if size > 2 else None
        if wrap is not None and wrap.mean() * STANDS_OUT**2 > inner.mean():
            return _Axis(stride, size, True, inner.sum() + wrap.sum(), len(inner) + len(wrap))
        return _Axis(stride, size, False, inner.sum(), len(inner))

    def extend(axes: list[_Axis], stride: int) -> Iterator[list[_Axis]]:
        if stride == ranks:
            yield axes
        elif len(axes) < MOST_AXES:
            for size in divisors[1:].tolist():
                if ranks // stride % size == 0 and (next_axis := axis(stride, size)):
                    yield from extend([*axes, next_axis], stride * size)

    return extend([], 1)


def _stencil(links: _Links, axes: list[_Axis]) -> np.ndarray:
    """Which links join neighbours: across faces, and across edges and corners where those are in regular use."""
    near = np.ones(len(links.keys), bool)
    steps = np.zeros(len(links.keys), int)
    # The number of pairs that are 0, 1, 2 ... axes apart are the coefficients of this product.
    pairs_apart = np.ones(1)
    for axis in axes:
        distance = np.abs(links.high // axis.stride % axis.size - links.low // axis.stride % axis.size)
        near &= (distance <= 1) | (axis.periodic & (distance == axis.size - 1))
        steps += distance > 0
        pairs_apart = np.convolve(pairs_apart, [axis.size, 2 * (axis.size - 1 + axis.periodic)])
    pairs_apart *= links.known.mean() / 2
    far_mean = links.share[~near].sum() / max(links.possible - pairs_apart[1:].sum(), 1)
    stencil = near & (steps == 1)
    for apart in range(2, len(axes) + 1):
        diagonal = near & (steps == apart)
        if diagonal.sum() >= pairs_apart[apart] / 2 and links.share[diagonal].mean() > STANDS_OUT * far_mean:
            stencil |= diagonal
    return stencil
