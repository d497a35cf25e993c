"""An order of the ranks that keeps more bytes inside the nodes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import scipy

from ipmviz.analysis.profile.cpu import cores_used
from ipmviz.analysis.reasons import Reason, Why, terse, unrecorded
from ipmviz.analysis.traffic import partition
from ipmviz.analysis.traffic.coverage import Coverage
from ipmviz.analysis.traffic.matrix import Matrix
from ipmviz.analysis.traffic.pattern import Pattern, grid_positions
from ipmviz.model.run import Capability, Run

# A new order must save this share of the bytes that now leave their node, or the present one is kept.
LEAST_GAIN = 0.01
# The search looks at this many of the heaviest links per rank. The shares are always those of all bytes.
LINKS_PER_RANK = 64
IMPROVED = 3  # how many of the best candidates are improved by swaps, unless the graph is large
# On a large grid, blocks are taken without a search if they cut no more than this times what an ideal box would.
LARGE_RANKS, NEARLY_IDEAL = 2**15, 1.1
LIKELY_BLOCKS = 3


@dataclass(frozen=True, eq=False)
class Placement:
    """`before` and `after` are the shares of the bytes between ranks that leave their node.

    `present` and `node` give each rank's node before and after. Every node keeps its number of ranks. `hosts` names
    the nodes if `present` is from the log, and is empty if it is the plain order. `cores` is how many each rank
    kept busy.
    """

    before: float
    after: float
    node: np.ndarray
    ranks_per_node: int
    present: np.ndarray
    hosts: tuple[str, ...]
    cores: np.ndarray

    @property
    def nodes(self) -> int:
        return int(self.node.max()) + 1


def place(
    run: Run, matrix: Matrix, pattern: Pattern, covered: Coverage, ranks_per_node: int | None = None
) -> Placement | Reason:
    """The default for `ranks_per_node` is the most that a host of the log has.

    A new order is given only if it saves more bytes than the matrix can have left out. At worst, all of those stay
    inside the nodes today and would leave them.
    """
    if reason := terse(run.warnings) or unrecorded(run.facts, Capability.BYTES):
        return reason
    if not matrix.known.all():
        return Reason(Why.RANKS_MISSING)
    if covered.misdirected:
        return Reason(Why.WRONG_PEERS)
    if not (volume := matrix.pairs["bytes"][matrix.pairs["sender"] != matrix.pairs["receiver"]].astype(float).sum()):
        return Reason(Why.NO_BYTES_TO_PLACE)
    present, hosts = _own_hosts(run)
    own = int(np.bincount(present).max()) if hosts else None
    if (ranks_per_node := ranks_per_node or own) is None:
        return Reason(Why.NO_RANKS_PER_NODE)
    if ranks_per_node != own:
        present, hosts = np.arange(matrix.ranks) // ranks_per_node, ()
    node = _search(matrix, present, pattern.shape)
    before, after = _leaving(matrix, present), _leaving(matrix, node)
    if after >= before * (1 - LEAST_GAIN):
        node, after = present, before
    elif (before - after) * volume <= covered.most:
        return Reason(Why.OUTWEIGHED)
    return Placement(before, after, node, ranks_per_node, present, hosts, cores_used(run))


def _own_hosts(run: Run) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each rank's host and the hosts' names, or no names unless every rank has one."""
    named = run.tasks[run.tasks["host"] != ""].sort_values("rank")
    codes, names = pd.factorize(named["host"])
    return codes, tuple(names) if len(named) == run.facts.ranks else ()


def _leaving(matrix: Matrix, node: np.ndarray) -> float:
    sender, receiver = (matrix.pairs[end].to_numpy() for end in ("sender", "receiver"))
    volume = matrix.pairs["bytes"].to_numpy(float)
    return float(volume[node[sender] != node[receiver]].sum() / volume[sender != receiver].sum())


def _graph(matrix: Matrix) -> scipy.sparse.csr_array:
    sender, receiver = (matrix.pairs[end].to_numpy() for end in ("sender", "receiver"))
    volume = matrix.pairs["bytes"].to_numpy(float) * (sender != receiver)
    most = LINKS_PER_RANK * matrix.ranks
    kept = np.flatnonzero(volume)
    if len(kept) > most:  # links of equal weight are drawn by lot, so that no part of the ranks loses all of them
        kept = np.random.default_rng(0).permutation(kept)
        kept = kept[np.argpartition(volume[kept], -most)[-most:]]
    one_way = scipy.sparse.csr_array((volume[kept], (sender[kept], receiver[kept])), (matrix.ranks, matrix.ranks))
    return one_way + one_way.T


def _search(matrix: Matrix, present: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    sizes, leaving = np.bincount(present), partial(_leaving, matrix)
    if sizes.max() == 1 or leaving(present) == 0:
        return present
    plain, sides = np.repeat(np.arange(len(sizes)), sizes), list(_sides(shape, int(sizes.max()))) if shape else []
    steps = _steps(matrix, shape) if sides and matrix.ranks >= LARGE_RANKS else None
    blocks = (_in_blocks(shape, one, plain) for one in (sides if steps is None else _likely(sides, steps, shape)))
    best = min(blocks, key=leaving, default=plain)
    if steps is None or not _is_nearly_ideal(best, matrix, steps, shape):
        graph = _graph(matrix)
        cut = partial(partition.cut, graph)
        candidates = sorted([present, best, *partition.proposals(graph, sizes)], key=cut)
        tried = candidates[: IMPROVED if graph.nnz < partition.LINKS_FOR_SEEDS else 1]
        best = min((partition.improved(graph, node) for node in tried), key=cut)
    # Nodes of one size are numbered by their lowest rank, so that rank 0 stays on the first node if it can.
    lowest = np.unique(best, return_index=True)[1]
    number = np.empty(len(sizes), int)
    number[np.lexsort((lowest, sizes))] = np.argsort(sizes, kind="stable")
    return number[best]


def _steps(matrix: Matrix, shape: tuple[int, ...]) -> np.ndarray:
    """By axis and pair, the pair's bytes if it differs along that axis."""
    sender, receiver, volume = (matrix.pairs[name].to_numpy() for name in ("sender", "receiver", "bytes"))
    return np.array([(axis[sender] != axis[receiver]) * volume.astype(np.float32) for axis in grid_positions(shape)])


def _likely(sides: list[tuple[int, ...]], steps: np.ndarray, shape: tuple[int, ...]) -> list[tuple[int, ...]]:
    """The few blocks that should cut the fewest bytes."""
    cuts = np.ceil(np.divide(shape, sides))
    cut_bytes = np.where(cuts > 1, cuts, 0) / shape @ steps.sum(axis=1, dtype=float)
    return [sides[place] for place in np.argsort(cut_bytes)[:LIKELY_BLOCKS]]


def _is_nearly_ideal(node: np.ndarray, matrix: Matrix, steps: np.ndarray, shape: tuple[int, ...]) -> bool:
    """The ideal box has sides of any length. Each is 1, or spans its axis, or is in proportion to the axis's bytes."""
    along, size, ideal = steps.sum(axis=1, dtype=float).clip(1), np.bincount(node).max(), math.inf
    for choice in itertools.product(*((1, whole, math.nan) for whole in shape)):
        sides = np.array(choice, float)
        if (free := np.isnan(sides)).any():
            sides[free] = along[free] * (size / np.nanprod(sides) / along[free].prod()) ** (1 / free.sum())
        if sides.prod() <= size + 1e-6 and (sides >= 1).all():
            ideal = min(ideal, (along / sides)[sides < shape].sum())
    leaves = node[matrix.pairs["sender"]] != node[matrix.pairs["receiver"]]
    return bool(np.sum(steps, dtype=float, where=leaves) <= NEARLY_IDEAL * ideal)


def _in_blocks(shape: tuple[int, ...], sides: tuple[int, ...], plain: np.ndarray) -> np.ndarray:
    """Fill the nodes block by block."""
    block = grid_positions(shape) // np.array(sides)[:, None]
    # Blocks that the grid's edge cuts short come last, so that they do not shift the whole ones.
    short = (block >= (np.array(shape) // sides)[:, None]).any(axis=0)
    node = np.empty_like(plain)
    node[np.lexsort((*block, short))] = plain
    return node


def _sides(shape: tuple[int, ...], size: int) -> Iterator[tuple[int, ...]]:
    if not shape:
        yield ()
    elif size <= math.prod(shape):
        for side in range(1, min(shape[0], size) + 1):
            if size % side == 0 and (len(shape) > 1 or side == size):
                yield from ((side, *rest) for rest in _sides(shape[1:], size // side))
