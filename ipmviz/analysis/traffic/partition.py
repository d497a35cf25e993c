"""Split a weighted graph into parts of given sizes, with little weight between the parts.

A split is an array with each vertex's part. METIS proposes splits, but misses the sizes by a few vertices, so they
are put right and then improved by swaps.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np
import scipy

try:
    import pymetis
except ImportError:  # it has no wheel for some platforms, and installing must need no compiler
    pymetis = None

MOST_SEEDS = 4
# The work is bounded by counting links, not seconds, so that the result does not depend on the machine's speed.
LINKS_FOR_SEEDS = 200_000
LINKS_FOR_SWAPS = 5_000_000
FEWEST_ROUNDS = 8
SWAP_CHOICES = 3  # the vertices that each of two parts offers to the other


def cut(graph: scipy.sparse.csr_array, part: np.ndarray) -> float:
    """The weight between parts, with each link counted from both of its ends."""
    return float(graph.data[np.repeat(part, np.diff(graph.indptr)) != part[graph.indices]].sum())


def proposals(graph: scipy.sparse.csr_array, sizes: np.ndarray) -> Iterator[np.ndarray]:
    """Splits with exactly these sizes. The graph is symmetric, and has links but no loops."""
    yield _filled(graph, np.full(sizes.sum(), -1), sizes)
    if pymetis is None:
        return
    whole = pymetis.zero_copy_dtype()
    adjacency = pymetis.CSRAdjacency(graph.indptr.astype(whole), graph.indices.astype(whole))
    weights = np.ceil(graph.data * (2**29 / graph.data.sum())).astype(whole)
    targets = None if sizes.min() == sizes.max() else (sizes / sizes.sum()).tolist()
    seeds = np.clip(LINKS_FOR_SEEDS // graph.nnz, 1, MOST_SEEDS)
    # Neither of its two methods, bisection and k-way, is always the better.
    for seed, recursive in itertools.product(range(seeds), (True, False)):
        options = pymetis.Options(seed=seed, ufactor=1 if recursive else 30)
        split = pymetis.part_graph(
            len(sizes), adjacency, eweights=weights, tpwgts=targets, recursive=recursive, options=options
        )
        yield _filled(graph, _trimmed(graph, np.array(split.vertex_part), sizes), sizes)


def _ties(graph: scipy.sparse.csr_array, part: np.ndarray) -> tuple[scipy.sparse.coo_array, np.ndarray]:
    """The weight from each vertex to each part, and that to its own part."""
    members = scipy.sparse.csr_array((np.ones(len(part)), part, np.arange(len(part) + 1)))
    ties = (graph @ members).tocoo()
    return ties, np.bincount(ties.row, ties.data * (ties.col == part[ties.row]), len(part))


def places(sorted_keys: np.ndarray) -> np.ndarray:
    """0, 1, 2 ... within each stretch of equal keys."""
    return np.arange(len(sorted_keys)) - np.searchsorted(sorted_keys, sorted_keys)


def _trimmed(graph: scipy.sparse.csr_array, part: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """A part that is too large loses its most loosely tied vertices, which get the part -1."""
    order = np.lexsort((-_ties(graph, part)[1], part))
    part[order[places(part[order]) >= sizes[part[order]]]] = -1
    return part


def _filled(graph: scipy.sparse.csr_array, part: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Each part that has room takes, one by one, the free vertex that is most strongly tied to it."""
    free = np.flatnonzero(part < 0)
    to_free = graph[:, free]
    by_part, ends = np.argsort(part, kind="stable"), np.bincount(part + 1, minlength=len(sizes) + 1).cumsum()
    # Only the vertices `near` a part are looked at, so the time does not grow with the square of their number.
    pull, near, in_order = np.zeros(len(free)), np.empty(len(free), int), iter(range(len(free)))
    for index in np.flatnonzero(np.diff(ends) < sizes):
        members, seen = by_part[ends[index] : ends[index + 1]].tolist(), 0
        for count in range(sizes[index]):
            if count == len(members):
                most = (pulls := pull[near[:seen]]).max(initial=0)
                chosen = near[:seen][pulls == most].min() if most else next(one for one in in_order if not pull[one])
                pull[chosen] = -np.inf
                members.append(free[chosen])
            row = slice(*to_free.indptr[members[count] : members[count] + 2])
            new = (tied := to_free.indices[row])[pull[tied] == 0]
            near[seen : seen + len(new)] = new
            seen += len(new)
            pull[tied] += to_free.data[row]
        pull[near[:seen]] = pull[near[:seen]].clip(max=0)
        part[members] = index
    return part


def improved(graph: scipy.sparse.csr_array, part: np.ndarray) -> np.ndarray:
    """Swap vertices between parts while that helps. The sizes stay as they are."""
    part = part.copy()
    for _ in range(max(FEWEST_ROUNDS, LINKS_FOR_SWAPS // graph.nnz)):
        # Swaps that share no part do not change each other's gain.
        busy: set[int] = set()
        for first, second in _gainful_swaps(graph, part):
            if busy.isdisjoint(parts := (part[first], part[second])):
                busy.update(parts)
                part[second], part[first] = parts
        if not busy:
            break
    return part


def _gainful_swaps(graph: scipy.sparse.csr_array, part: np.ndarray) -> list[list[int]]:
    """Pairs of vertices, the best first."""
    ties, own = _ties(graph, part)
    away = ties.col != part[ties.row]
    vertex, target, parts = ties.row[away], ties.col[away].astype(np.int64), int(part.max()) + 1
    gain, route = ties.data[away] - own[vertex], part[vertex].astype(np.int64) * parts + target
    order = np.lexsort((-gain, route))
    order = order[places(route[order]) < SWAP_CHOICES]
    vertex, target, gain, route = vertex[order], target[order], gain[order], route[order]
    way_back = target * parts + part[vertex]
    first = np.repeat(np.flatnonzero(route < way_back), SWAP_CHOICES)
    second = (np.searchsorted(route, way_back[first]) + places(first)).clip(max=len(route) - 1)
    hopeful = (route[second] == way_back[first]) & (gain[first] + gain[second] > 0)
    if not hopeful.any():
        return []
    first, second = first[hopeful], second[hopeful]
    total = gain[first] + gain[second] - 2 * graph[vertex[first], vertex[second]]
    best = np.argsort(-total, kind="stable")[: np.count_nonzero(total > 1e-12 * graph.data.max())]
    return np.column_stack([vertex[first[best]], vertex[second[best]]]).tolist()
